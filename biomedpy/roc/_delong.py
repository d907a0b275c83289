"""Intervals and paired tests for the whole area: DeLong et al. (1988) for rows, and the jackknife for groups."""

import math

from numpy.typing import ArrayLike

from biomedpy.roc._estimates import Comparison, Estimate, compare
from biomedpy.roc._inputs import as_groups, as_labels, as_scores
from biomedpy.roc._variance import auc_with_variance, interval_of_auc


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
    auc = auc_with_variance(positive, as_scores(scores, len(positive)), groups=codes)
    if auc.fewest_units < 2:
        return Estimate(auc.value)
    if groups is None:
        return interval_of_auc(auc.value, auc.variance, "plain")
    # Groups are often few. The class that fewer of them have dominates the variance, so it sets the degrees of freedom.
    return interval_of_auc(auc.value, auc.variance, "logit", degrees=auc.fewest_units - 1)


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
    first = auc_with_variance(positive, as_scores(scores_a, len(positive)), groups=codes)
    second = auc_with_variance(positive, as_scores(scores_b, len(positive)), groups=codes)
    difference = first.value - second.value
    if first.fewest_units < 2:
        return Comparison(difference)
    degrees = math.inf if groups is None else first.fewest_units - 1
    return compare(difference, first.deviations, second.deviations, degrees)
