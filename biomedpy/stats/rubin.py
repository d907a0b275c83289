"""Rubin's (1987) rules, which pool the estimates from several imputed copies of a table."""

from typing import NamedTuple

import numpy as np

from biomedpy._utils.arrays import Floats

_FEWEST_DEGREES = 1.0


class Pooled(NamedTuple):
    estimates: Floats
    errors: Floats  # their standard errors
    degrees: Floats  # of freedom, for Student's t


def pool(estimates: Floats, errors: Floats, complete_degrees: Floats | float) -> Pooled:
    """`estimates` and `errors` are (imputation, ...). A table without missing values would have `complete_degrees`.

    The degrees of freedom are those of Barnard and Rubin (1999).
    """
    imputations = len(estimates)
    within = (errors**2).mean(axis=0)
    between = (1 + 1 / imputations) * estimates.var(axis=0, ddof=1)
    total = within + between

    missing_share = between / total  # of the variance
    observed_degrees = (complete_degrees + 1) / (complete_degrees + 3) * complete_degrees * (1 - missing_share)
    degrees = 1 / (missing_share**2 / (imputations - 1) + 1 / observed_degrees)
    return Pooled(estimates.mean(axis=0), np.sqrt(total), np.maximum(degrees, _FEWEST_DEGREES))
