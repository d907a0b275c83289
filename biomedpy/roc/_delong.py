"""Intervals and paired tests for the whole area: DeLong et al. (1988) for rows, and the jackknife for groups."""

import math
from typing import Literal

from numpy.typing import ArrayLike

from biomedpy.errors import InputError
from biomedpy.roc._estimates import Comparison, Estimate, compare
from biomedpy.roc._inputs import as_groups, as_labels, as_scores
from biomedpy.roc._variance import auc_with_variance, interval_of_auc, logit_interval

_FEW_CASES = 20


def auc_interval(
    labels: ArrayLike,
    scores: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    scale: Literal["logit", "plain"] = "logit",
) -> Estimate:
    """The AUC with a 95% interval, from DeLong's variance or, given groups, that of leaving out each in turn.

    There is no interval unless each class has two cases, in two groups.

    Args:
        labels: 1 or True for each positive case, and 0 or False for each negative one.
        scores: A number for each case, higher where it is more likely positive.
        groups: Each row's patient, where a patient can have several rows.
        scale: "logit" gives the interval that every command shows, which has a lower limit for an AUC of 1 too.
            "plain" gives pROC's, the AUC plus and minus 1.96 standard errors, which is too sure of a high AUC.

    Returns:
        The AUC, its interval and its variance.

    Example:
        >>> from biomedpy import roc
        >>> labels, scores = [0] * 20 + [1] * 20, [*range(20), *range(10, 30)]
        >>> area = roc.auc_interval(labels, scores)
        >>> round(area.value, 3), round(area.low, 3), round(area.high, 3)
        (0.875, 0.72, 0.95)
        >>> round(roc.auc_interval(labels, scores, scale="plain").low, 3)
        0.773
        >>> patients = [row // 2 for row in range(40)]  # two rows each
        >>> round(roc.auc_interval(labels, scores, groups=patients).low, 3)
        0.585
    """
    if scale not in ("logit", "plain"):
        raise InputError(f'`scale` must be "logit" or "plain", not {scale!r}.')
    positive = as_labels(labels)
    codes = None if groups is None else as_groups(groups, len(positive))
    auc = auc_with_variance(positive, as_scores(scores, len(positive)), groups=codes)
    if scale == "plain" and auc.fewest_units >= 2:
        return interval_of_auc(auc.value, auc.variance, "plain")
    return logit_interval(auc)


def compare_auc(
    labels: ArrayLike,
    scores_a: ArrayLike,
    scores_b: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    small_sample: bool = True,
) -> Comparison:
    """The paired test of two scores for the same cases: DeLong's or, given groups, the jackknife's.

    Args:
        labels: 1 or True for each positive case, and 0 or False for each negative one.
        scores_a: A number for each case, higher where it is more likely positive.
        scores_b: Another score for the same cases, in the same order.
        groups: Each row's patient, where a patient can have several rows.
        small_sample: Whether Student's t replaces the normal distribution where a class has under 20 cases, as it
            always does with groups. Without it the test is pROC's, which then finds too many differences.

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
    is_students = groups is not None or (small_sample and first.fewest_units < _FEW_CASES)
    degrees = first.fewest_units - 1 if is_students else math.inf
    return compare(difference, first.deviations, second.deviations, degrees)
