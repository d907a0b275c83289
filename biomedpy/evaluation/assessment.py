"""How predictions for rows that had no say in them turned out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from biomedpy import roc
from biomedpy._utils.arrays import Floats
from biomedpy.model.classifier import calls, for_every_class
from biomedpy.outcomes.predictions import Predictions
from biomedpy.stats.auc import FEWEST_GROUPS, Auc, AucMeasure, Cases, truth_of
from biomedpy.stats.pooling import Pooled, pool_aucs


@dataclass(frozen=True, eq=False)
class Assessment:
    predictions: Sequence[Predictions]
    counts: list[int]  # different rows of each class
    auc: roc.Estimate
    brier: float
    class_aucs: list[roc.Estimate]  # for each column
    accuracies: list[roc.Accuracy]  # likewise
    baseline: roc.Estimate | None = None  # logistic regression's AUC on the same rows,
    lead: roc.Estimate | None = None  # and ours less that
    is_baseline: bool = False  # whether the model is logistic regression itself
    groups: list[int] | None = None  # that have each class, if rows are grouped
    sites: "Sites | None" = None

    @property
    def has_few_groups(self) -> bool:
        """Then nothing has an interval."""
        return self.groups is not None and min(self.groups) < FEWEST_GROUPS and not self.sites


class Sites(NamedTuple):
    aucs: dict[str, roc.Estimate]
    counts: dict[str, list[int]]  # rows of each class
    pooled: Pooled | None  # None where too many could not be, and the AUC is their plain mean


def assess(
    predictions: Sequence[Predictions],
    crossed: bool,
    baseline: Sequence[Floats] = (),
    sites: Sequence[str] | None = None,
) -> Assessment:
    """`crossed` is as in Area.interval. With the site of each set of predictions, the site is the unit."""
    sets, chances = (
        [Cases(part.truth, part.units) for part in predictions],
        [part.probabilities for part in predictions],
    )
    labels = np.concatenate([part.labels for part in predictions])
    truth, units = np.vstack([cases.truth for cases in sets]), np.concatenate([cases.units for cases in sets])
    called = truth_of(
        np.concatenate([calls(part.probabilities, part.threshold) for part in predictions]), truth.shape[1]
    )
    groups = units if len(np.unique(units)) < len(units) else None  # a row's repeats are no more independent
    if sites:
        groups = np.repeat(np.unique(sites, return_inverse=True)[1], [len(cases.units) for cases in sets])

    def measured(scores: Sequence[Floats], column: slice = slice(None)) -> dict[str, Auc]:
        """By site, or else all as one."""
        parts: dict[str, list[int]] = {}
        for at in range(len(sets)):
            parts.setdefault(sites[at] if sites else "", []).append(at)
        return {
            name: AucMeasure([Cases(sets[at].truth[:, column], sets[at].units) for at in own]).of(
                [scores[at][:, column] for at in own]
            )
            for name, own in parts.items()
        }

    def estimate(areas: dict[str, Auc]) -> roc.Estimate:
        return _over_sites(areas)[0] if sites else areas[""].interval(crossed)

    ours, counts = measured(chances), _counts(predictions)
    found = Assessment(
        predictions,
        counts,
        estimate(ours),
        float(((np.vstack(chances) - truth) ** 2).sum(axis=1).mean()),
        [estimate(measured(chances, slice(column, column + 1))) for column in range(truth.shape[1])],
        [roc.accuracy(*column, groups=groups) for column in zip(truth.T, called.T, strict=True)],
    )
    if baseline:
        simple = measured(baseline)
        leads = [ours[name] - simple[name] for name in ours]
        lead = _mean([each.value for each in leads], -1) if sites else leads[0].interval(crossed, is_difference=True)
        found = replace(found, baseline=estimate(simple), lead=lead)
        if sites and not _over_sites(ours)[1]:  # the two must be averaged alike
            found = replace(found, baseline=_mean([area.value for area in simple.values()], 0))
    if predictions[0].groups is not None:
        found = replace(found, groups=[len(np.unique(units[labels == label])) for label in range(len(counts))])
    if sites:
        each = {
            name: _counts([part for part, at in zip(predictions, sites, strict=True) if at == name]) for name in ours
        }
        aucs = {name: area.interval(crossed=False) for name, area in ours.items()}
        found = replace(found, sites=Sites(aucs, each, _over_sites(ours)[1]))
    if found.has_few_groups:
        found = replace(_bare(found), class_aucs=[roc.Estimate(each.value) for each in found.class_aucs])
    if found.has_few_groups or (sites and len(ours) < FEWEST_GROUPS):
        found = replace(found, accuracies=list(map(_bare, found.accuracies)))
    return found


def _counts(predictions: Sequence[Predictions]) -> list[int]:
    labels, rows = (np.concatenate([getattr(part, name) for part in predictions]) for name in ("labels", "rows"))
    classes = for_every_class(predictions[0].probabilities[:1]).shape[1]
    return np.bincount(labels[np.unique(rows, return_index=True)[1]], minlength=classes).tolist()


def _over_sites(areas: dict[str, Auc]) -> tuple[roc.Estimate, Pooled | None]:
    """Pooling must leave out a perfect site, or one with a single event. Leaving out many would bias it."""
    pooled = pool_aucs({name: area.interval(crossed=False) for name, area in areas.items()})
    if isinstance(pooled.mean, roc.Estimate) and 5 * len(pooled.left_out) <= len(areas):
        return pooled.mean, pooled
    return _mean([area.value for area in areas.values()], 0), None


def _mean(values: Sequence[float], lowest: float) -> roc.Estimate:
    """With Student's interval, unless the values do not vary."""
    mean, reach = float(np.mean(values)), float(stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1))
    reach /= len(values) ** 0.5
    return roc.Estimate(mean, max(mean - reach, lowest), min(mean + reach, 1)) if reach > 1e-12 else roc.Estimate(mean)


def _bare(figures: Any) -> Any:
    """A dataclass, with no interval left in its fields."""
    estimates = {name: value for name, value in vars(figures).items() if isinstance(value, roc.Estimate)}
    return replace(figures, **{name: roc.Estimate(each.value) for name, each in estimates.items()})
