"""From held-out scores to an ensemble: which configurations, their weights and calibration, and a threshold."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from biomedpy import roc
from biomedpy._utils.arrays import Floats
from biomedpy.ensemble.weights import shares
from biomedpy.outcomes.base import Outcome
from biomedpy.outcomes.classes import as_classes
from biomedpy.outcomes.predictions import probabilities
from biomedpy.stats.auc import AucMeasure, Cases, truth_of

MAX_CONFIGURATIONS = 32
_STANDARD_ERRORS = 2  # by which a smaller ensemble must lead
_LOWEST_SLOPE = 0.02  # a curve is never flipped
_PRIOR_PRECISION = np.array([1.0, 0.1])  # of the slope about 1 and the intercept about 0


@dataclass(frozen=True, eq=False)
class Scored:
    """Some rows that one split held out, as each configuration scored them."""

    rows: NDArray[Any]  # (row,) numbers in the table
    outcome: Outcome
    groups: NDArray[np.int32] | None
    log_odds: NDArray[np.float32]  # (configuration, row, column)

    @property
    def labels(self) -> NDArray[np.int32]:
        return as_classes(self.outcome).labels

    @cached_property
    def cases(self) -> Cases:
        truth = truth_of(self.labels, self.log_odds.shape[2])
        return Cases(truth, self.rows if self.groups is None else self.groups)

    @cached_property
    def wins(self) -> Floats:
        """(configuration, column)"""
        return np.array([self.cases.wins(scores).sum(axis=0) for scores in self.log_odds])

    def take(self, kept: NDArray[np.bool_]) -> "Scored":
        groups = None if self.groups is None else self.groups[kept]
        return Scored(self.rows[kept], self.outcome.take(kept), groups, self.log_odds[:, kept])

    def mean(self, chosen: NDArray[np.intp], weights: Floats | None = None) -> Floats:
        if weights is None:
            return self.log_odds[chosen].mean(axis=0, dtype=np.float64)
        return np.einsum("e,erc->rc", weights, self.log_odds[chosen].astype(np.float64))


@dataclass(frozen=True, eq=False)
class Choice:
    configurations: NDArray[np.intp]  # best first
    link: Floats
    threshold: float | None
    weights: Floats | None = None  # they add up to 1; None where they are equal

    @property
    def shares(self) -> Floats:
        return np.full(len(self.configurations), 1 / len(self.configurations)) if self.weights is None else self.weights

    def probabilities(self, scored: Scored) -> Floats:
        return probabilities(scored.mean(self.configurations, self.weights), self.link)


def plain_mean(configurations: NDArray[np.intp], classes: int) -> Choice:
    link = np.tile([1.0, 0.0], (1 if classes == 2 else classes, 1))
    return Choice(configurations, link, 0.5 if classes == 2 else None)


def distinct(evidence: Sequence[Scored], candidates: NDArray[np.intp]) -> NDArray[np.intp]:
    """Without copies, such as a linear network under each activation, which would vote twice."""
    first: dict[bytes, int] = {}
    for candidate in candidates:
        scores = b"".join(scored.log_odds[candidate].tobytes() for scored in evidence)
        first.setdefault(hashlib.sha256(scores).digest(), candidate)
    return np.array(list(first.values()), np.intp)


def choose(
    evidence: Sequence[Scored], candidates: NDArray[np.intp], sensitivity: float | None = None,
    families: NDArray[np.intp] | None = None,
) -> Choice:  # fmt: skip
    """Each of the `teams`, which every configuration has, sends its best few. Several teams are then weighted."""
    truth = np.vstack([scored.cases.truth for scored in evidence])
    # Repeats show the same rows again, and must not outweigh the priors for it.
    weight = len(np.unique(np.concatenate([scored.rows for scored in evidence]))) / max(len(truth), 1)
    playing = np.zeros(len(candidates)) if families is None else families[candidates]
    sent = [_best_few(evidence, candidates[playing == family]) for family in np.unique(playing)]
    chosen, weights = sent[0], None
    if len(sent) > 1:
        each = shares(np.array([np.vstack([scored.mean(few) for scored in evidence]) for few in sent]), truth, weight)
        order = [family for family in np.argsort(-each, kind="stable") if each[family]]
        chosen = np.concatenate([sent[family] for family in order])
        weights = np.concatenate([np.full(len(sent[family]), each[family] / len(sent[family])) for family in order])
    log_odds = np.vstack([scored.mean(chosen, weights) for scored in evidence])
    link = np.array([_calibration(*column, weight) for column in zip(truth.T, log_odds.T, strict=True)])
    return _with_threshold(Choice(chosen, link, None, weights), evidence, sensitivity)


def unchanged(evidence: Sequence[Scored], candidates: NDArray[np.intp], sensitivity: float | None = None) -> Choice:
    """For an equation, whose probabilities must stay its own: only the threshold is chosen."""
    return _with_threshold(plain_mean(candidates, max(2, evidence[0].log_odds.shape[2])), evidence, sensitivity)


def _with_threshold(choice: Choice, evidence: Sequence[Scored], sensitivity: float | None) -> Choice:
    if len(choice.link) > 1:
        return choice
    positive = np.concatenate([scored.cases.truth[:, 0] for scored in evidence])
    chances = np.concatenate([choice.probabilities(scored)[:, 0] for scored in evidence])
    return replace(choice, threshold=_threshold(positive, chances, sensitivity))


def _best_few(evidence: Sequence[Scored], candidates: NDArray[np.intp]) -> NDArray[np.intp]:
    """The largest average of the best 1, 2, 4, ... configurations that no smaller one clearly beats.

    On a small table the ranking is mostly noise, and averaging beats selecting. On a large one the leaders stand out.
    """
    areas = AucMeasure([scored.cases for scored in evidence])
    merit = (np.sum([scored.wins[candidates] for scored in evidence], axis=0) / np.maximum(areas.pairs, 1)).sum(axis=1)
    ranked = candidates[np.argsort(-merit, kind="stable")][:MAX_CONFIGURATIONS]
    sizes = sorted({min(2**power, len(ranked)) for power in range(MAX_CONFIGURATIONS.bit_length())}, reverse=True)
    found = [areas.of([scored.mean(ranked[:size]) for scored in evidence]) for size in sizes]
    leader = max(found, key=lambda area: area.value)
    gaps = [leader - area for area in found]
    return ranked[
        : next(size for size, gap in zip(sizes, gaps, strict=True) if gap.value <= _STANDARD_ERRORS * gap.error)
    ]


def _calibration(positive: NDArray[np.bool_], log_odds: Floats, weight: float) -> Floats:
    """A logistic regression on the log-odds. Its weak prior keeps it finite when the classes are separated."""
    neutral, scale = np.array([1.0, 0.0]), weight * len(positive) + 1

    def loss(link: Floats) -> tuple[float, Floats]:
        sums, pull = link[0] * log_odds + link[1], _PRIOR_PRECISION * (link - neutral)
        misses = expit(sums) - positive
        value = weight * np.logaddexp(0, np.where(positive, -sums, sums)).sum() + pull @ (link - neutral) / 2
        return value / scale, (weight * np.array([(misses * log_odds).sum(), misses.sum()]) + pull) / scale

    return minimize(
        loss, neutral, jac=True, method="L-BFGS-B", bounds=[(_LOWEST_SLOPE, None), (None, None)], tol=1e-9
    ).x


def _threshold(positive: NDArray[np.bool_], chances: Floats, sensitivity: float | None) -> float:
    """Halfway from the operating point to the next lower score, which suits new cases better than either end."""
    if positive.all() or not positive.any():
        return 0.5
    lowest_called = min(roc.operating_point(positive, chances, sensitivity=sensitivity).threshold, 1.0)
    return float(lowest_called + chances[chances < lowest_called].max(initial=0)) / 2
