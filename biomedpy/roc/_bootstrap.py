"""Intervals and paired tests for partial areas, by a stratified bootstrap of rows or groups.

The scores are sorted once, into a table of counts by unit (a row or a group) and stretch of the curve. A resample
is a vector of weights on the units, so a batch of resampled curves is one matrix product. Both sides of the table
are capped, so the resampling takes no more time or memory for a million rows than for ten thousand.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from biomedpy.errors import InputError
from biomedpy.roc._curve import area_index, corners, orient, ranked, thin
from biomedpy.roc._estimates import Comparison, Estimate, compare, critical_value, group_degrees
from biomedpy.roc._inputs import as_groups, as_labels, as_scores

_MAX_UNITS = 1000  # In one stratum.
_MAX_STRETCHES = 200  # On each side of the range's limit.
_BATCH = 250


def partial_auc_interval(
    labels: ArrayLike,
    scores: ArrayLike,
    *,
    sensitivity: float | None = None,
    specificity: float | None = None,
    groups: ArrayLike | None = None,
    resamples: int = 2000,
    seed: int = 0,
) -> Estimate:
    """The `index` of `partial_auc`, with a 95% percentile interval."""
    from scipy.special import ndtr

    (index,), draws, degrees = _resample(labels, [scores], sensitivity, specificity, groups, resamples, seed)
    if draws is None:
        return Estimate(index)
    # Plain percentiles are too narrow for few units, so they move out to where Student's t would put them.
    tail = ndtr(-critical_value(degrees) * math.sqrt(1 + 1 / degrees))
    low, high = np.quantile(draws[0], [tail, 1 - tail])
    return Estimate(index, min(float(low), index), max(float(high), index), float(draws[0].var(ddof=1)))


def compare_partial_auc(
    labels: ArrayLike,
    scores_a: ArrayLike,
    scores_b: ArrayLike,
    *,
    sensitivity: float | None = None,
    specificity: float | None = None,
    groups: ArrayLike | None = None,
    resamples: int = 2000,
    seed: int = 0,
) -> Comparison:
    """The paired test of two scores' partial area indices, with the bootstrap's standard error."""
    (a, b), draws, degrees = _resample(labels, [scores_a, scores_b], sensitivity, specificity, groups, resamples, seed)
    if draws is None:
        return Comparison(a - b)
    first, second = (draws - draws.mean(axis=1, keepdims=True)) * math.sqrt((1 + 1 / degrees) / (resamples - 1))
    return compare(a - b, first, second, degrees)


def _resample(
    labels: ArrayLike,
    score_sets: list[ArrayLike],
    sensitivity: float | None,
    specificity: float | None,
    groups: ArrayLike | None,
    resamples: int,
    seed: int,
) -> tuple[list[float], np.ndarray | None, int]:
    """Each score's index, its draws [scores, resamples] unless units are too few, and the degrees of freedom."""
    if resamples < 100 or seed < 0:
        raise InputError(f"The bootstrap needs at least 100 resamples and a seed from 0, not {resamples} and {seed}.")
    positive = as_labels(labels)
    codes = np.arange(len(positive)) if groups is None else as_groups(groups, len(positive))
    rng = np.random.default_rng(seed)
    units, strata = _units(positive, codes, rng)
    tables = [
        _Table(*orient(positive, as_scores(scores, len(positive)), sensitivity, specificity), units)
        for scores in score_sets
    ]
    indices, degrees = [table.index for table in tables], group_degrees(positive, codes)
    if degrees < 1:
        return indices, None, degrees
    draws = []
    for done in range(0, resamples, _BATCH):
        weights = np.hstack([_weights(size, min(_BATCH, resamples - done), rng) for size in strata])
        draws.append([table.draws(weights) for table in tables])
    return indices, np.hstack(draws), degrees


def _units(positive: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, list[int]]:
    """Each row's unit, numbered stratum by stratum, and the strata's sizes.

    The strata are the negative, the positive and the mixed groups, so every resample has both classes. A large
    stratum is dealt at random into bundles, which are as independent of each other as their groups are.
    """
    positives = np.bincount(groups, positive)
    stratum_of = (positives > 0).astype(int) + (positives == np.bincount(groups))
    unit_of = np.empty_like(stratum_of)
    sizes: list[int] = []
    for stratum in np.unique(stratum_of):
        members = np.flatnonzero(stratum_of == stratum)
        unit_of[members] = sum(sizes) + rng.permutation(len(members)) % _MAX_UNITS
        sizes.append(min(len(members), _MAX_UNITS))
    return unit_of[groups], sizes


def _weights(units: int, resamples: int, rng: np.random.Generator) -> np.ndarray:
    """How often each unit is drawn: [resamples, units]."""
    drawn = rng.integers(units, size=(resamples, units)) + units * np.arange(resamples)[:, None]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)


class _Table:
    """One score's cumulative counts, by unit and by point of the curve."""

    def __init__(self, positive: np.ndarray, scores: np.ndarray, width: float, units: np.ndarray) -> None:
        points, levels = ranked(positive, scores)
        self.width = width
        self.index = float(area_index(points.true_positives, points.false_positives, width))

        kept = corners(points)
        inside = np.searchsorted(1 - points.specificity[kept], width) + 1
        kept = np.concatenate([thin(points, side, _MAX_STRETCHES) for side in (kept[:inside], kept[inside:])])
        shape = (int(units.max()) + 1, len(kept))
        cells = units * len(kept) + np.searchsorted(kept, np.arange(1, len(points.thresholds)))[levels]
        self.hits, self.alarms = (
            np.bincount(cells[rows], minlength=math.prod(shape)).reshape(shape).cumsum(axis=1, dtype=float)
            for rows in (positive, ~positive)
        )
        # Thinning moves the area a little, and every resample's with it.
        self.shift = self.index - area_index(self.hits.sum(axis=0), self.alarms.sum(axis=0), width)

    def draws(self, weights: np.ndarray) -> np.ndarray:
        return np.clip(area_index(weights @ self.hits, weights @ self.alarms, self.width) + self.shift, 0, 1)
