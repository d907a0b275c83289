"""How much to widen a variance over splits whose test rows train each other's models.

Where little real is learned, a pattern in the noise counts twice: it trains the models, and it then rewards them. The
spread between the splits misses that. So near chance the variance is multiplied by

    1 + min(most, (clear / z)²)

where z is the AUC's distance above 0.5 in its own standard errors. The constants come from simulations, such as those
of benchmarks/coverage_studies. Sites need more, since their variance has no allowance for overlap to begin with.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from biomedpy._utils.arrays import Floats
from biomedpy.roc._variance import CHANCE


class _Constants(NamedTuple):
    clear: float  # the z at which the variance is doubled
    most: float


_RESAMPLED_ROWS = _Constants(clear=3.5, most=1.5)
_SITES = _Constants(clear=4.5, most=2.5)


def variance_inflation(auc: ArrayLike, variance: ArrayLike, by_site: bool = False) -> Floats:
    """From a method's mean AUC over the splits, and the variance of that mean: Nadeau and Bengio's, or s² / sites.

    A difference between two methods, in any metric, takes the smaller of their two factors.
    """
    clear, most = _SITES if by_site else _RESAMPLED_ROWS
    above_chance = np.maximum(np.asarray(auc, float) - CHANCE, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        excess = clear**2 * np.asarray(variance, float) / above_chance**2
    return 1 + np.fmin(excess, most)  # an AUC that is always 0.5 gives NaN, and so the most
