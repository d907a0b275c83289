"""t-tests over arrays of summaries. They use scipy.special, since importing scipy.stats takes over a second."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

ALPHA = 0.05


def t_test(difference: ArrayLike, *parts: tuple[ArrayLike, ArrayLike]) -> tuple[np.ndarray, np.ndarray]:
    """The two-sided p-value, and the half-width of the 95% interval.

    Each part is a variance of the difference with its degrees of freedom; several combine by Satterthwaite's rule.
    Without any variance, no difference has p = 1 and any other has no p-value.
    """
    difference = np.asarray(difference, float)
    terms = [(np.asarray(variance, float), np.asarray(freedom, float)) for variance, freedom in parts]
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = np.sum([part for part, _ in terms], axis=0)
        freedom = variance**2 / np.sum([part**2 / freedom for part, freedom in terms], axis=0)
        p_value = 2 * stdtr(freedom, -np.abs(difference) / np.sqrt(variance))
        margin = stdtrit(freedom, 1 - ALPHA / 2) * np.sqrt(variance)
    constant, equal = variance < 1e-24, np.abs(difference) < 1e-12
    return (
        np.where(constant, np.where(equal, 1, np.nan), p_value),
        np.where(constant, np.where(equal, 0, np.nan), margin),
    )


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment, over the p-values that are not missing."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted
