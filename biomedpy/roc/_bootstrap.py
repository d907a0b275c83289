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
from biomedpy.roc._curve import Curve, area_index, corners, orient, ranked, thin
from biomedpy.roc._estimates import Comparison, Estimate, compare, group_counts, kish_size
from biomedpy.roc._inputs import as_groups, as_labels, as_scores

_MAX_UNITS = 1000  # in one stratum
_MAX_STRETCHES = 200  # on each side of the range's limit
_BATCH = 250  # resamples
_FEWEST_RESAMPLES = 100
_DEGREES_PER_UNIT = 2  # for each unit in the range; set by simulation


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
    bootstrap = _Bootstrap(labels, groups, resamples, seed)
    table = bootstrap.table(scores, sensitivity, specificity)
    if bootstrap.degrees < 1:
        return Estimate(table.index)

    plain, pessimistic, optimistic = [], [], []
    for weights in bootstrap.batches():
        true_positives, false_positives = table.counts(weights)
        extra_units = bootstrap.random.gamma(0.5, size=(len(weights), 1))  # half a unit on average
        # An extra unit has its class's mean number of rows, and outscores every other.
        extra_negatives = extra_units * false_positives[:, -1:] / table.negative_groups
        extra_positives = extra_units * true_positives[:, -1:] / table.positive_groups
        plain.append(table.indices(true_positives, false_positives))
        pessimistic.append(table.indices(true_positives, false_positives + extra_negatives))
        optimistic.append(table.indices(true_positives + extra_positives, false_positives))

    low = float(np.quantile(np.concatenate(pessimistic), 0.025))
    high = float(np.quantile(np.concatenate(optimistic), 0.975))
    variance = float(np.concatenate(plain).var(ddof=1))
    return Estimate(table.index, min(low, table.index), max(high, table.index), variance)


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
    bootstrap = _Bootstrap(labels, groups, resamples, seed)
    first = bootstrap.table(scores_a, sensitivity, specificity)
    second = bootstrap.table(scores_b, sensitivity, specificity)
    difference = first.index - second.index
    if bootstrap.degrees < 1:
        return Comparison(difference)

    batches = [[first.resampled(weights), second.resampled(weights)] for weights in bootstrap.batches()]
    draws = np.hstack(batches)  # (score, resample)
    deviations = (draws - draws.mean(axis=1, keepdims=True)) / math.sqrt(resamples - 1)
    # Only the units in and near the range inform the standard error.
    units_in_range = first.width * first.effective_negative_groups
    degrees = float(np.clip(_DEGREES_PER_UNIT * units_in_range, 1, bootstrap.degrees))
    return compare(difference, deviations[0], deviations[1], degrees)


class _Bootstrap:
    """The units of some cases, and weights that resample every score of those cases alike."""

    def __init__(self, labels: ArrayLike, groups: ArrayLike | None, resamples: int, seed: int) -> None:
        if resamples < _FEWEST_RESAMPLES or seed < 0:
            raise InputError(
                f"A bootstrap needs {_FEWEST_RESAMPLES} resamples or more and a seed from 0, "
                f"not {resamples} and {seed}."
            )
        self.positive = as_labels(labels)
        rows = len(self.positive)
        self.groups = np.arange(rows) if groups is None else as_groups(groups, rows)
        self.degrees = min(group_counts(self.positive, self.groups)) - 1
        self.resamples = resamples
        self.random = np.random.default_rng(seed)
        self.units, self.stratum_sizes = _stratified_units(self.positive, self.groups, self.random)

    def table(self, scores: ArrayLike, sensitivity: float | None, specificity: float | None) -> "_CountTable":
        checked = as_scores(scores, len(self.positive))
        positive, oriented, width = orient(self.positive, checked, sensitivity, specificity)
        return _CountTable(positive, oriented, width, self.groups, self.units)

    def batches(self) -> Iterator[np.ndarray]:
        """(resample, unit) how often each unit is drawn."""
        for done in range(0, self.resamples, _BATCH):
            resamples = min(_BATCH, self.resamples - done)
            yield np.hstack([_times_drawn(size, resamples, self.random) for size in self.stratum_sizes])


def _stratified_units(
    positive: np.ndarray, groups: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, list[int]]:
    """Each row's unit, numbered stratum by stratum, and the strata's sizes.

    The strata are the negative, the mixed and the positive groups, so every resample has both classes. A large
    stratum is divided at random into bundles, which are as independent of each other as their groups are.
    """
    has_positive = np.bincount(groups, positive) > 0
    has_negative = np.bincount(groups, ~positive) > 0
    unit_of_group = np.empty(len(has_positive), np.intp)
    sizes: list[int] = []
    for stratum in [~has_positive, has_positive & has_negative, ~has_negative]:
        count = int(stratum.sum())
        if count:
            unit_of_group[stratum] = sum(sizes) + random.permutation(count) % _MAX_UNITS
            sizes.append(min(count, _MAX_UNITS))
    return unit_of_group[groups], sizes


def _times_drawn(units: int, resamples: int, random: np.random.Generator) -> np.ndarray:
    """(resample, unit) where each resample draws as many units as there are, with replacement."""
    drawn = random.integers(units, size=(resamples, units))
    cells = drawn + units * np.arange(resamples)[:, None]  # so that one bincount serves every resample
    return np.bincount(cells.ravel(), minlength=cells.size).reshape(resamples, units).astype(float)


class _CountTable:
    """One score's cumulative counts, by unit and by point of the curve, with the classes as `orient` left them."""

    def __init__(
        self, positive: np.ndarray, scores: np.ndarray, width: float, groups: np.ndarray, units: np.ndarray
    ) -> None:
        points, levels = ranked(positive, scores)
        self.width = width
        self.index = float(area_index(points.true_positives, points.false_positives, width))
        self.positive_groups, self.negative_groups = group_counts(positive, groups)
        self.effective_negative_groups = kish_size(np.bincount(groups[~positive]))

        kept = _kept_points(points, width)
        stretch_of_level = np.searchsorted(kept, np.arange(1, len(points.thresholds)))
        shape = (int(units.max()) + 1, len(kept))
        cells = np.ravel_multi_index((units, stretch_of_level[levels]), shape)
        self._true_positives = _cumulative_counts(cells[positive], shape)
        self._false_positives = _cumulative_counts(cells[~positive], shape)

        # Thinning moves the area a little, and every resample's with it.
        thinned_index = area_index(self._true_positives.sum(axis=0), self._false_positives.sum(axis=0), width)
        self._thinning_error = thinned_index - self.index

    def counts(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(resample, point) the true positives and the false positives."""
        return weights @ self._true_positives, weights @ self._false_positives

    def indices(self, true_positives: np.ndarray, false_positives: np.ndarray) -> np.ndarray:
        """(resample,) partial area indices."""
        return np.clip(area_index(true_positives, false_positives, self.width) - self._thinning_error, 0, 1)

    def resampled(self, weights: np.ndarray) -> np.ndarray:
        true_positives, false_positives = self.counts(weights)
        return self.indices(true_positives, false_positives)


def _kept_points(points: Curve, width: float) -> np.ndarray:
    """The curve's corners, thinned on each side of the range's limit, so that a narrow range keeps its detail."""
    kept = corners(points)
    inside = np.searchsorted(1 - points.specificity[kept], width) + 1
    return np.concatenate([thin(points, kept[:inside], _MAX_STRETCHES), thin(points, kept[inside:], _MAX_STRETCHES)])


def _cumulative_counts(cells: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape).cumsum(axis=1, dtype=float)
