"""Bootstraps a dataset's held-out rows, with the same draws for every trial that was tested on them."""

from collections.abc import Sequence

import numpy as np

from biomedpy.store.records import HeldOut

DRAWS = 400
SENSITIVITY = 0.9  # of `test_pauc` and `test_specificity`


class Bootstrap:
    """How often each row occurs in each draw. Whole groups are drawn where there are groups; else rows, by class."""

    def __init__(self, tested: Sequence[HeldOut], seed: int = 0) -> None:
        self._rows, first = np.unique(np.concatenate([held.rows for held in tested]), return_index=True)
        if tested[0].groups is None:
            self._unit = np.arange(len(first))
            strata = np.concatenate([held.labels for held in tested])[first]
        else:
            groups = np.concatenate([np.asarray(held.groups) for held in tested])[first]
            self._unit = np.unique(groups, return_inverse=True)[1]
            strata = np.zeros(self._unit.max() + 1, int)
        self.units = len(strata)
        random = np.random.default_rng(seed)
        self._counts = np.zeros((self.units, DRAWS), np.uint8)
        for stratum in np.unique(strata):
            members = np.flatnonzero(strata == stratum)
            for draw in range(DRAWS):
                drawn = random.integers(len(members), size=len(members))
                self._counts[members, draw] = np.bincount(drawn, minlength=len(members))

    def weights(self, held: HeldOut) -> np.ndarray:
        """(row, draw)"""
        return self._counts[self._unit[np.searchsorted(self._rows, held.rows)]]

    def inside(self, tested: Sequence[HeldOut], metric: str) -> np.ndarray:
        """(draw,) a configuration's metric on the rows of each draw."""
        return _over_trials(tested, [self.weights(held) for held in tested], metric)

    def outside(self, tested: Sequence[HeldOut], metric: str, draws: np.ndarray) -> np.ndarray:
        """The same on the rows that each of `draws` left out."""
        return _over_trials(tested, [self.weights(held)[:, draws] == 0 for held in tested], metric)


def _over_trials(tested: Sequence[HeldOut], weights: Sequence[np.ndarray], metric: str) -> np.ndarray:
    """Rows are ranked within a trial, never across trials. Each trial counts by its pairs of unlike rows."""
    columns = tested[0].scores.shape[1]
    total, mass = np.zeros((2, columns, weights[0].shape[1]))
    for held, weight in zip(tested, weights, strict=True):
        for column in range(columns):
            positive = held.labels == (column if columns > 1 else 1)
            values = (held.probabilities if metric == "test_brier" else held.scores)[:, column]
            value, share = weighted_metric(positive, values, weight, metric)
            total[column] += np.where(share > 0, value, 0) * share
            mass[column] += share
    with np.errstate(invalid="ignore"):
        return (total / mass).sum(axis=0) / (1 if metric == "test_brier" else columns)


def weighted_metric(
    positive: np.ndarray, values: np.ndarray, weights: np.ndarray, metric: str
) -> tuple[np.ndarray, np.ndarray]:
    """The metric under each column of (row, draw) weights, and how much data it rests on: 0 where it is undefined."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if metric == "test_brier":
            rows = weights.sum(axis=0, dtype=float)
            return (values - positive) ** 2 @ weights / rows, rows
        if metric == "test_auc":
            return _auc(positive, values, weights)
        return _high_sensitivity(positive, values, weights, metric)


def _running(weights: np.ndarray) -> np.ndarray:
    """The sum of the first i rows, for i from 0. float32 is exact for these counts."""
    sums = np.zeros((len(weights) + 1, weights.shape[1]), np.float32)
    np.cumsum(weights, axis=0, dtype=np.float32, out=sums[1:])
    return sums


def _auc(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    negatives = np.flatnonzero(~positive)
    negatives = negatives[np.argsort(scores[negatives])]
    below = _running(weights[negatives])
    low, high = (np.searchsorted(scores[negatives], scores[positive], side) for side in ("left", "right"))
    own = weights[positive]
    pairs = own.sum(axis=0, dtype=float) * below[-1]
    return ((below[low] + below[high]) * own).sum(axis=0, dtype=float) / (2 * pairs), pairs


def _high_sensitivity(
    positive: np.ndarray, scores: np.ndarray, weights: np.ndarray, metric: str
) -> tuple[np.ndarray, np.ndarray]:
    """Walks the curve from sensitivity 1 down, by blocks of tied scores, until too many positives are missed."""
    order = np.argsort(scores)
    edges = np.r_[0, np.flatnonzero(np.diff(scores[order])) + 1, len(order)]
    missed, cleared = (_running(weights[order] * side[order, None])[edges] for side in (positive, ~positive))
    positives, negatives = missed[-1].astype(float), cleared[-1].astype(float)
    allowed = np.round((1 - SENSITIVITY) * positives, 9)
    step = np.diff(missed, axis=0)
    # The part of each block that lies at or above the required sensitivity.
    part = np.where(step > 0, np.clip((allowed - missed[:-1]) / step, 0, 1), missed[:-1] <= allowed)
    if metric == "test_specificity":  # at a real threshold, which cannot cut through a block
        return ((missed[1:] <= allowed) * np.diff(cleared, axis=0)).sum(axis=0) / negatives, positives * negatives
    gained = part * np.diff(cleared, axis=0)
    return (part * step * (cleared[:-1] + gained / 2)).sum(axis=0) / (allowed * negatives), positives * negatives
