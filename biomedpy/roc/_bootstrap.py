"""Intervals and paired tests for partial areas, by a stratified bootstrap of rows or groups.

The scores are sorted once, into a table of counts by unit (a row or a group) and stretch of the curve. A resample
is a vector of weights on the units, so a batch of resampled curves is one matrix product. Both sides of the table
are capped, so the resampling takes no more time or memory for a million rows than for ten thousand.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from biomedpy.errors import InputError
from biomedpy.roc._curve import area_index, corners, orient, ranked, thin
from biomedpy.roc._estimates import Comparison, Estimate, compare, group_counts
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
    """The `index` of `partial_auc`, with a 95% percentile interval.

    A resample never holds a case worse than the worst one seen, and the range rests on the few worst. So the lower
    limit is drawn with half a unit more that is as bad as can be, and the upper with half a unit as good as can be.
    That is how Jeffreys' interval treats a proportion. Without it, ten positives give a coverage of about 50%.

    Args:
        labels: 1 or True for each positive case, and 0 or False for each negative one.
        scores: A number for each case, higher where it is more likely positive.
        sensitivity: The range is from this sensitivity, below 1, up to 1.
        specificity: The same for specificity. Give exactly one of the two.
        groups: Each row's patient, where a patient can have several rows.
        resamples: How many bootstrap resamples to draw, 100 or more.
        seed: For the resamples, 0 or more.

    Returns:
        The index and its interval. There is no interval unless each class has two cases, in two groups.

    Example:
        >>> from biomedpy import roc
        >>> labels, scores = [0] * 20 + [1] * 20, [*range(20), *range(10, 30)]
        >>> index = roc.partial_auc_interval(labels, scores, sensitivity=0.9)
        >>> round(index.value, 2), index.low < index.value < index.high
        (0.55, True)
    """
    bootstrap = _Bootstrap(labels, [scores], sensitivity, specificity, groups, resamples, seed)
    (table,) = bootstrap.tables
    if bootstrap.degrees < 1:
        return Estimate(table.index)
    draws = []
    for weights in bootstrap.batches():
        hits, alarms = table.counts(weights)
        extra = bootstrap.rng.gamma(0.5, size=(len(weights), 1))
        worse = alarms + extra * alarms[:, -1:] / table.negative_groups
        better = hits + extra * hits[:, -1:] / table.positive_groups
        draws.append([table.area(hits, alarms), table.area(hits, worse), table.area(better, alarms)])
    plain, lower, upper = np.hstack(draws)
    low, high = float(np.quantile(lower, 0.025)), float(np.quantile(upper, 0.975))
    return Estimate(table.index, min(low, table.index), max(high, table.index), float(plain.var(ddof=1)))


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
    """The paired test of two scores' partial area indices, with the bootstrap's standard error.

    Args:
        labels: 1 or True for each positive case, and 0 or False for each negative one.
        scores_a: A number for each case, higher where it is more likely positive.
        scores_b: Another score for the same cases, in the same order.
        sensitivity: The range is from this sensitivity, below 1, up to 1.
        specificity: The same for specificity. Give exactly one of the two.
        groups: Each row's patient, where a patient can have several rows.
        resamples: How many bootstrap resamples to draw, 100 or more.
        seed: For the resamples, 0 or more.

    Returns:
        The first score's index minus the second's, with its interval and test.

    Example:
        >>> from biomedpy import roc
        >>> labels = [0] * 20 + [1] * 20
        >>> strong, weak = [*range(20), *range(12, 32)], [*range(20), *range(22, 2, -1)]
        >>> test = roc.compare_partial_auc(labels, strong, weak, sensitivity=0.8)
        >>> round(test.difference, 2), test.p < 0.05
        (0.45, True)
    """
    bootstrap = _Bootstrap(labels, [scores_a, scores_b], sensitivity, specificity, groups, resamples, seed)
    a, b = bootstrap.tables
    if bootstrap.degrees < 1:
        return Comparison(a.index - b.index)
    draws = np.hstack([[table.area(*table.counts(weights)) for table in (a, b)] for weights in bootstrap.batches()])
    first, second = (draws - draws.mean(axis=1, keepdims=True)) / math.sqrt(resamples - 1)
    # Only the units in and near the range inform the standard error. The factor of 2 was set by simulation.
    degrees = min(bootstrap.degrees, max(1, 2 * a.width * a.effective_groups))
    return compare(a.index - b.index, first, second, degrees)


class _Bootstrap:
    """A table for each score, and weights that resample them alike."""

    def __init__(
        self,
        labels: ArrayLike,
        score_sets: list[ArrayLike],
        sensitivity: float | None,
        specificity: float | None,
        groups: ArrayLike | None,
        resamples: int,
        seed: int,
    ) -> None:
        if resamples < 100 or seed < 0:
            raise InputError(f"A bootstrap needs 100 resamples or more and a seed from 0, not {resamples} and {seed}.")
        positive = as_labels(labels)
        codes = np.arange(len(positive)) if groups is None else as_groups(groups, len(positive))
        self.resamples, self.rng = resamples, np.random.default_rng(seed)
        self.degrees = min(group_counts(positive, codes)) - 1
        units, self.strata = _units(positive, codes, self.rng)
        self.tables = [
            _Table(*orient(positive, as_scores(scores, len(positive)), sensitivity, specificity), codes, units)
            for scores in score_sets
        ]

    def batches(self) -> Iterator[np.ndarray]:
        for done in range(0, self.resamples, _BATCH):
            yield np.hstack([_weights(size, min(_BATCH, self.resamples - done), self.rng) for size in self.strata])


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
    """One score's cumulative counts, by unit and by point of the curve, with the classes as `orient` left them."""

    def __init__(
        self, positive: np.ndarray, scores: np.ndarray, width: float, groups: np.ndarray, units: np.ndarray
    ) -> None:
        points, levels = ranked(positive, scores)
        self.width = width
        self.positive_groups, self.negative_groups = group_counts(positive, groups)
        sizes = np.bincount(groups[~positive])
        self.effective_groups = float(sizes.sum() ** 2 / (sizes @ sizes))  # Kish's: fewer when their sizes differ.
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

    def counts(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return weights @ self.hits, weights @ self.alarms

    def area(self, hits: np.ndarray, alarms: np.ndarray) -> np.ndarray:
        return np.clip(area_index(hits, alarms, self.width) + self.shift, 0, 1)
