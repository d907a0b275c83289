"""Intervals and paired tests for the whole area: DeLong et al. (1988) for rows, and the jackknife for groups."""

import math

import numpy as np
from numpy.typing import ArrayLike

from biomedpy.roc._curve import Curve, ranked
from biomedpy.roc._estimates import Comparison, Estimate, compare, critical_value, group_counts, jackknife_deviations
from biomedpy.roc._inputs import as_groups, as_labels, as_scores


def auc_interval(labels: ArrayLike, scores: ArrayLike, *, groups: ArrayLike | None = None) -> Estimate:
    """The AUC with DeLong's 95% interval or, given groups, with that of leaving out each group in turn.

    There is no interval unless each class has two cases, in two groups.

    Args:
        labels: 1 or True for each positive case, and 0 or False for each negative one.
        scores: A number for each case, higher where it is more likely positive.
        groups: Each row's patient, where a patient can have several rows.

    Returns:
        The AUC, its interval and its variance.

    Example:
        >>> from biomedpy import roc
        >>> labels, scores = [0] * 20 + [1] * 20, [*range(20), *range(10, 30)]
        >>> area = roc.auc_interval(labels, scores)
        >>> round(area.value, 3), round(area.low, 3), round(area.high, 3)
        (0.875, 0.773, 0.977)
        >>> patients = [row // 2 for row in range(40)]  # two rows each
        >>> round(roc.auc_interval(labels, scores, groups=patients).low, 3)
        0.585
    """
    positive = as_labels(labels)
    codes = None if groups is None else as_groups(groups, len(positive))
    area, deviations = _deviations(positive, as_scores(scores, len(positive)), codes)
    if deviations is None:
        return Estimate(area)
    variance = float(deviations @ deviations)
    margin = critical_value(_degrees(positive, codes)) * math.sqrt(variance)
    if codes is None or variance == 0:
        return Estimate(area, max(area - margin, 0.0), min(area + margin, 1.0), variance)
    # Groups are often few, and then a symmetric interval misses too often beside a high area. The logit's does not.
    centre, reach = math.log(area / (1 - area)), margin / (area * (1 - area))
    low, high = ((1 + math.tanh(logit / 2)) / 2 for logit in (centre - reach, centre + reach))
    return Estimate(area, low, high, variance)


def compare_auc(
    labels: ArrayLike, scores_a: ArrayLike, scores_b: ArrayLike, *, groups: ArrayLike | None = None
) -> Comparison:
    """The paired test of two scores for the same cases: DeLong's or, given groups, the jackknife's.

    Args:
        labels: 1 or True for each positive case, and 0 or False for each negative one.
        scores_a: A number for each case, higher where it is more likely positive.
        scores_b: Another score for the same cases, in the same order.
        groups: Each row's patient, where a patient can have several rows.

    Returns:
        The first score's AUC minus the second's, with its interval and test.

    Example:
        >>> from biomedpy import roc
        >>> labels = [0] * 20 + [1] * 20
        >>> strong, weak = [*range(20), *range(12, 32)], [*range(20), *range(22, 2, -1)]
        >>> test = roc.compare_auc(labels, strong, weak)
        >>> round(test.difference, 3), round(test.p, 3)
        (0.281, 0.003)
    """
    positive = as_labels(labels)
    codes = None if groups is None else as_groups(groups, len(positive))
    area_a, deviations_a = _deviations(positive, as_scores(scores_a, len(positive)), codes)
    area_b, deviations_b = _deviations(positive, as_scores(scores_b, len(positive)), codes)
    if deviations_a is None or deviations_b is None:
        return Comparison(area_a - area_b)
    return compare(area_a - area_b, deviations_a, deviations_b, _degrees(positive, codes))


def _degrees(positive: np.ndarray, groups: np.ndarray | None) -> float:
    """Degrees of freedom, set by the class that fewer groups have, as that class dominates the variance."""
    return math.inf if groups is None else min(group_counts(positive, groups)) - 1


def _deviations(positive: np.ndarray, scores: np.ndarray, groups: np.ndarray | None) -> tuple[float, np.ndarray | None]:
    """The AUC, and a term for each row or group. The squares of the terms sum to the AUC's variance."""
    points, levels = ranked(positive, scores)
    area = points.auc
    m, n = int(points.true_positives[-1]), int(points.false_positives[-1])
    if min(m, n) < 2 or _degrees(positive, groups) < 1:
        return area, None
    wins = _wins(positive, points, levels)
    if groups is None:
        others = np.where(positive, n, m)
        peers = (m + n - others).astype(float)
        return area, (wins / others - area) / np.sqrt(peers * (peers - 1))

    group_m = np.bincount(groups, positive)
    group_n = np.bincount(groups) - group_m
    # A pair inside a group is among the wins of both its rows, but leaves only once.
    lost = np.bincount(groups, wins) - _wins_inside(positive, levels, groups, group_m)
    return area, jackknife_deviations((wins[positive].sum() - lost) / ((m - group_m) * (n - group_n)))


def _wins(positive: np.ndarray, points: Curve, levels: np.ndarray) -> np.ndarray:
    """For each row, how many rows of the other class it is rightly ordered against."""
    hits, alarms = points.true_positives, points.false_positives
    negatives_below = alarms[-1] - (alarms[1:] + alarms[:-1]) / 2
    positives_above = (hits[1:] + hits[:-1]) / 2
    return np.where(positive, negatives_below[levels], positives_above[levels])


def _wins_inside(positive: np.ndarray, levels: np.ndarray, groups: np.ndarray, positives: np.ndarray) -> np.ndarray:
    """For each group, its rightly ordered pairs."""
    by_group_then_score = -(groups * (levels.max() + 1) + levels)
    above = _wins(positive, *ranked(positive, by_group_then_score))
    in_earlier_groups = positives.cumsum() - positives
    return np.bincount(groups, np.where(positive, 0, above - in_earlier_groups[groups]))
