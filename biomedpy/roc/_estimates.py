"""Figures with their uncertainty."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, which is None when there are too few cases or groups to give one.

    Attributes:
        value: The figure.
        low: The interval's lower limit.
        high: Its upper limit.
        variance: The figure's sampling variance, which is None when the limits are.

    Example:
        >>> from biomedpy import roc
        >>> roc.auc_interval([0, 0, 1], [1, 2, 3])  # one positive case is too few
        Estimate(value=1.0, low=None, high=None, variance=None)
    """

    value: float
    low: float | None = None
    high: float | None = None
    variance: float | None = None


@dataclass(frozen=True)
class Comparison:
    """The first score's area minus the second's, with its 95% interval and two-sided test.

    With too few cases or groups, all but the difference is None.

    Attributes:
        difference: The first area minus the second.
        low: The interval's lower limit.
        high: Its upper limit.
        z: The difference over its standard error, or None when that error is 0.
        p: The two-sided p-value, which is None when `z` is.
        covariance: That of the two areas.

    Example:
        >>> from biomedpy import roc
        >>> labels = [0] * 20 + [1] * 20
        >>> strong, weak = [*range(20), *range(12, 32)], [*range(20), *range(22, 2, -1)]
        >>> test = roc.compare_auc(labels, strong, weak)
        >>> round(test.low, 2), round(test.high, 2), round(test.z, 2)
        (0.09, 0.47, 2.94)
    """

    difference: float
    low: float | None = None
    high: float | None = None
    z: float | None = None
    p: float | None = None
    covariance: float | None = None


def critical_value(degrees: float) -> float:
    """The standard errors on each side of a 95% interval: Student's t, which is normal at infinite degrees."""
    from scipy.special import ndtri, stdtrit

    return float(ndtri(0.975) if math.isinf(degrees) else stdtrit(degrees, 0.975))


def group_counts(positive: np.ndarray, groups: np.ndarray) -> list[int]:
    """How many groups have a positive row, and how many a negative one."""
    return [int(np.count_nonzero(np.bincount(groups[rows]))) for rows in (positive, ~positive)]


def jackknife_deviations(left_out: np.ndarray) -> np.ndarray:
    """From a figure with each group left out in turn, the terms whose squares sum to its jackknife variance."""
    shifted = left_out - left_out[0]  # Equal figures must give exactly 0.
    return (shifted - shifted.mean()) * math.sqrt(1 - 1 / len(left_out))


def compare(difference: float, first: np.ndarray, second: np.ndarray, degrees: float) -> Comparison:
    """The test of a difference, from paired terms whose squares sum to each side's variance."""
    from scipy.special import ndtr, stdtr

    covariance = float(first @ second)
    error = float(np.linalg.norm(first - second))
    if error < 1e-14:  # Rounding alone.
        return Comparison(difference, difference, difference, covariance=covariance)
    z = difference / error
    p = 2 * float(ndtr(-abs(z)) if math.isinf(degrees) else stdtr(degrees, -abs(z)))
    margin = critical_value(degrees) * error
    return Comparison(difference, max(difference - margin, -1.0), min(difference + margin, 1.0), z, p, covariance)
