"""Estimates with their uncertainty, and the formulas that several statistics share."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

_NO_ERROR = 1e-14  # a smaller standard error is rounding alone


@dataclass(frozen=True)
class Estimate:
    """An estimate with its 95% interval, which is None when there are too few cases or groups to give one.

    Attributes:
        value: The estimate.
        low: The interval's lower limit.
        high: Its upper limit.
        variance: The estimate's sampling variance, which is None when the limits are.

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


def critical_value(degrees: float = math.inf) -> float:
    """The standard errors on each side of a 95% interval: Student's t, which is normal at infinite degrees."""
    return float(ndtri(0.975) if math.isinf(degrees) else stdtrit(degrees, 0.975))


def wilson_limits(share: float, size: float, degrees: float = math.inf) -> tuple[float, float]:
    """Wilson's (1927) 95% score interval for a share of `size` independent trials."""
    z = critical_value(degrees)
    denominator = 1 + z**2 / size
    centre = (share + z**2 / (2 * size)) / denominator
    half_width = z * math.sqrt(share * (1 - share) / size + z**2 / (4 * size**2)) / denominator
    # At either end, rounding could put the limit on the wrong side of the share.
    low = 0.0 if share == 0 else centre - half_width
    high = 1.0 if share == 1 else centre + half_width
    return low, high


def group_counts(positive: np.ndarray, groups: np.ndarray) -> tuple[int, int]:
    """How many groups have a positive row, and how many a negative one."""
    with_positive = np.count_nonzero(np.bincount(groups[positive]))
    with_negative = np.count_nonzero(np.bincount(groups[~positive]))
    return int(with_positive), int(with_negative)


def kish_size(group_sizes: np.ndarray) -> float:
    """Kish's (1965) effective number of groups, which is smaller the more their sizes differ."""
    return float(group_sizes.sum() ** 2 / (group_sizes @ group_sizes))


def jackknife_deviations(left_out: np.ndarray) -> np.ndarray:
    """From an estimate with each group left out in turn, the terms whose squares add up to its jackknife variance."""
    count = len(left_out)
    shifted = left_out - left_out[0]  # so that equal estimates give exactly 0
    return (shifted - shifted.mean()) * math.sqrt((count - 1) / count)


def compare(difference: float, first: np.ndarray, second: np.ndarray, degrees: float) -> Comparison:
    """Wald's test of a difference, from paired deviations whose squares add up to each side's variance."""
    covariance = float(first @ second)
    standard_error = float(np.linalg.norm(first - second))
    if standard_error < _NO_ERROR:
        return Comparison(difference, difference, difference, covariance=covariance)
    z = difference / standard_error
    tail = ndtr(-abs(z)) if math.isinf(degrees) else stdtr(degrees, -abs(z))
    half_width = critical_value(degrees) * standard_error
    low = max(difference - half_width, -1.0)
    high = min(difference + half_width, 1.0)
    return Comparison(difference, low, high, z, 2 * float(tail), covariance)
