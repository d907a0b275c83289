"""t-tests over arrays of summaries. They use scipy.special, since importing scipy.stats takes over a second."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

ALPHA = 0.05
_NO_DIFFERENCE = 1e-12  # a smaller difference or standard error is rounding alone


def t_test(difference: ArrayLike, *parts: tuple[ArrayLike, ArrayLike]) -> tuple[np.ndarray, np.ndarray]:
    """The two-sided p-value, and the half-width of the 95% interval.

    Each part is a variance of the difference with its degrees of freedom; several combine by Satterthwaite's rule.
    Without any variance, no difference has p = 1 and any other has no p-value.
    """
    difference = np.asarray(difference, float)
    variances = [np.asarray(variance, float) for variance, _ in parts]
    degrees_of_parts = [np.asarray(degrees, float) for _, degrees in parts]
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = sum(variances)
        degrees = variance**2 / sum(part**2 / own for part, own in zip(variances, degrees_of_parts, strict=True))
        standard_error = np.sqrt(variance)
        p_value = 2 * stdtr(degrees, -np.abs(difference) / standard_error)
        half_width = stdtrit(degrees, 1 - ALPHA / 2) * standard_error

    is_constant = variance < _NO_DIFFERENCE**2
    is_equal = np.abs(difference) < _NO_DIFFERENCE
    p_value = np.where(is_constant, np.where(is_equal, 1, np.nan), p_value)
    half_width = np.where(is_constant, np.where(is_equal, 0, np.nan), half_width)
    return p_value, half_width


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's (1979) step-down adjustment, over the p-values that are not missing."""
    tests = np.count_nonzero(~np.isnan(p_values))
    smallest_first = np.argsort(p_values)[:tests]  # missing values sort last
    multiplied = p_values[smallest_first] * np.arange(tests, 0, -1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[smallest_first] = np.minimum(np.maximum.accumulate(multiplied), 1)
    return adjusted
