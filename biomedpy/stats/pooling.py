"""Random-effects pooling of sites' estimates, as Debray et al. (2017) advise for validation studies.

The variance between sites is REML's, the interval is Knapp and Hartung's, and the prediction interval is that of
Higgins et al. (2009). Each function takes every site's estimate, with its variance, under the site's name.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from biomedpy._utils.arrays import Floats
from biomedpy.roc import Estimate
from biomedpy.roc._estimates import critical_value
from biomedpy.stats.undefined import Undefined

Sites = Mapping[str, Estimate | Undefined]

_HIGHEST_LOG = 700  # exp would overflow a little above this
_GRID_POINTS = 100  # between which peaks of the likelihood are sought


@dataclass(frozen=True)
class Pooled:
    mean: Estimate | Undefined
    prediction: tuple[float, float] | Undefined  # holds a new site's true value, 95 times in 100
    tau2: float | None  # the variance between sites, on the scale of the pooling
    sites: int  # how many were pooled
    left_out: dict[str, str]  # the other sites, each with a clause that can follow "because"


class _Scale(NamedTuple):
    """On which estimates are about normal."""

    transform: Callable[[float], float]
    derivative: Callable[[float], float]  # for the delta method
    inverse: Callable[[float], float]


_PLAIN = _Scale(float, lambda value: 1.0, float)
_LOGIT = _Scale(logit, lambda auc: 1 / (auc * (1 - auc)), lambda value: float(expit(value)))
_LOG = _Scale(math.log, lambda ratio: 1 / ratio, lambda value: math.exp(min(value, _HIGHEST_LOG)))


def pool(sites: Sites) -> Pooled:
    """On the estimates' own scale, as suits a calibration slope or intercept."""
    return _pool(sites, _PLAIN)


def pool_aucs(sites: Sites) -> Pooled:
    """On the logit scale."""
    reason = "the outcomes are separated perfectly, which makes the AUC's logit infinite"
    return _pool(_undefined_at(sites, (0, 1), reason), _LOGIT)


def pool_ratios(sites: Sites) -> Pooled:
    """On the log scale, as suits observed over expected."""
    return _pool(_undefined_at(sites, (0,), "no row had the event"), _LOG)


def _undefined_at(sites: Sites, values: tuple[float, ...], reason: str) -> Sites:
    """For the values that a scale makes infinite."""
    return {
        name: Undefined(reason) if isinstance(site, Estimate) and site.value in values else site
        for name, site in sites.items()
    }


def _pool(sites: Sites, scale: _Scale) -> Pooled:
    values, variances, left_out = _on_scale(sites, scale)
    count = len(values)
    if count < 2:
        too_few = Undefined(f"pooling needs two sites, and {'only one' if count else 'none'} has this estimate")
        return Pooled(too_few, too_few, None, count, left_out)

    def limits(centre: float, variance: float, degrees: int) -> tuple[float, float]:
        half_width = critical_value(degrees) * math.sqrt(variance)
        return scale.inverse(centre - half_width), scale.inverse(centre + half_width)

    tau2 = _reml_tau2(values, variances)
    weights = 1 / (variances + tau2)
    mean = float(np.average(values, weights=weights))
    variance_of_mean = float(np.average((values - mean) ** 2, weights=weights)) / (count - 1)  # Knapp and Hartung's
    low, high = limits(mean, variance_of_mean, degrees=count - 1)

    prediction: tuple[float, float] | Undefined
    if count < 3:
        prediction = Undefined("a prediction interval needs three sites, and only two have this estimate")
    else:
        prediction = limits(mean, tau2 + variance_of_mean, degrees=count - 2)
    return Pooled(Estimate(scale.inverse(mean), low, high), prediction, tau2, count, left_out)


def _on_scale(sites: Sites, scale: _Scale) -> tuple[Floats, Floats, dict[str, str]]:
    """The values and variances of the sites that can be pooled, and why each other one cannot."""
    values, variances, left_out = [], [], {}
    for name, site in sites.items():
        if isinstance(site, Undefined):
            left_out[name] = site.reason
        elif site.variance is None:
            left_out[name] = "too few patients had one of the outcomes to give a variance"
        elif site.variance <= 0:
            left_out[name] = "the variance is 0, as when every score is the same"
        else:
            values.append(scale.transform(site.value))
            variances.append(site.variance * scale.derivative(site.value) ** 2)
    return np.array(values), np.array(variances), left_out


def _reml_tau2(values: Floats, variances: Floats) -> float:
    """The restricted likelihood (Viechtbauer 2005) can have several peaks, so each is found and the highest wins."""
    from scipy.optimize import brentq

    def weights_and_squares(tau2: float) -> tuple[Floats, Floats]:
        weights = 1 / (variances + tau2)
        return weights, (values - np.average(values, weights=weights)) ** 2

    def log_likelihood(tau2: float) -> float:
        weights, squares = weights_and_squares(tau2)
        return (np.log(weights).sum() - math.log(weights.sum()) - weights @ squares) / 2

    def derivative(tau2: float) -> float:
        weights, squares = weights_and_squares(tau2)
        return (weights**2 @ squares - weights.sum() + weights @ weights / weights.sum()) / 2

    lowest = variances.min() / 1000
    highest = 10 * (np.ptp(values) ** 2 + variances.max())
    grid = np.append(0, np.geomspace(lowest, highest, _GRID_POINTS))
    rises = np.array([derivative(tau2) > 0 for tau2 in grid])
    before_peaks = np.flatnonzero(rises[:-1] & ~rises[1:])
    peaks = [brentq(derivative, grid[at], grid[at + 1], xtol=1e-15) for at in before_peaks]
    return float(max([0, *peaks], key=log_likelihood))
