"""Random-effects pooling of sites' figures, as Debray et al. (2017) advise for validation studies.

The variance between sites is REML's, the interval is Knapp and Hartung's, and the prediction interval is that of
Higgins et al. (2009). Each function takes every site's figure, with its sampling variance, under the site's name.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, stdtrit

from biomedpy._utils.arrays import Floats
from biomedpy.roc import Estimate
from biomedpy.stats.undefined import Undefined

Sites = Mapping[str, Estimate | Undefined]


@dataclass(frozen=True)
class Pooled:
    mean: Estimate | Undefined
    prediction: tuple[float, float] | Undefined  # holds a new site's true figure, 95 times in 100
    tau2: float | None  # the variance between sites, on the scale of the pooling
    sites: int  # how many were pooled
    left_out: dict[str, str]  # the other sites, each with a clause that can follow "because"


def pool(sites: Sites) -> Pooled:
    """On the figures' own scale, as suits a calibration slope or intercept."""
    return _pool(sites, lambda value: (value, 1), float)


def pool_aucs(sites: Sites) -> Pooled:
    """On the logit scale."""
    perfect = Undefined("the outcomes are separated perfectly, which makes the AUC's logit infinite")
    usable = {name: perfect if _is_any(site, 0, 1) else site for name, site in sites.items()}
    return _pool(usable, lambda area: (logit(area), 1 / (area * (1 - area))), lambda mean: float(expit(mean)))


def pool_ratios(sites: Sites) -> Pooled:
    """On the log scale, as suits observed over expected."""
    usable = {name: Undefined("no row had the event") if _is_any(site, 0) else site for name, site in sites.items()}
    return _pool(usable, lambda ratio: (math.log(ratio), 1 / ratio), lambda mean: math.exp(min(mean, 700)))


def _is_any(site: Estimate | Undefined, *values: float) -> bool:
    return isinstance(site, Estimate) and site.value in values


def _pool(sites: Sites, onto: Callable[[float], tuple[float, float]], back: Callable[[float], float]) -> Pooled:
    """`onto` gives a figure on the pooling's scale, and that scale's derivative there."""
    left_out, pairs = {}, []
    for name, site in sites.items():
        if isinstance(site, Undefined):
            left_out[name] = site.reason
        elif site.variance is None:
            left_out[name] = "too few patients had one of the outcomes to give a variance"
        elif site.variance <= 0:
            left_out[name] = "the variance is 0, as when every score is the same"
        else:
            value, derivative = onto(site.value)
            pairs.append((value, site.variance * derivative**2))
    if (count := len(pairs)) < 2:
        lack = Undefined(f"pooling needs two sites, and {'only one' if count else 'none'} has this figure")
        return Pooled(lack, lack, None, count, left_out)

    values, variances = np.array(pairs).T
    tau2 = _reml(values, variances)
    weights = 1 / (variances + tau2)
    mean = float(np.average(values, weights=weights))
    variance = float(np.average((values - mean) ** 2, weights=weights)) / (count - 1)
    margin = stdtrit(count - 1, 0.975) * math.sqrt(variance)
    estimate = Estimate(back(mean), back(mean - margin), back(mean + margin))
    if count < 3:
        lack = Undefined("a prediction interval needs three sites, and only two have this figure")
        return Pooled(estimate, lack, tau2, count, left_out)
    reach = stdtrit(count - 2, 0.975) * math.sqrt(tau2 + variance)
    return Pooled(estimate, (back(mean - reach), back(mean + reach)), tau2, count, left_out)


def _reml(values: Floats, variances: Floats) -> float:
    """The restricted likelihood can have several peaks, so each is found and the highest wins."""
    from scipy.optimize import brentq

    def at(tau2: float) -> tuple[float, float]:
        """Twice the log-likelihood, and its slope."""
        weights = 1 / (variances + tau2)
        total, squares = weights.sum(), (values - np.average(values, weights=weights)) ** 2
        height = np.log(weights).sum() - math.log(total) - weights @ squares
        return height, weights**2 @ squares - total + weights @ weights / total

    grid = np.r_[0, np.geomspace(variances.min() / 1000, 10 * (np.ptp(values) ** 2 + variances.max()), 100)]
    rises = np.array([at(tau2)[1] > 0 for tau2 in grid])
    before_peaks = np.flatnonzero(rises[:-1] & ~rises[1:])
    peaks = [brentq(lambda tau2: at(tau2)[1], grid[step], grid[step + 1], xtol=1e-15) for step in before_peaks]
    return float(max([0, *peaks], key=lambda tau2: at(tau2)[0]))
