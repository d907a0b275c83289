"""Sites whose true values are normal about a mean, with a deviation tau that is itself uncertain.

Given tau, the mean's likelihood is about normal. The intervals average those normals over tau, each weighted by the
restricted likelihood times Jeffreys' prior, as Bodnar et al. (2017) do for normal estimates. Where sites differ far
more than chance explains, that is Student's interval. Where they seem alike, it still allows for what they could hide.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import ndtr, softmax

from biomedpy._utils.arrays import Floats

_TAUS = 1000  # over which the intervals average
_FITTED_TAUS = 30  # at which a mixed model is fitted. A spline fills in the others
_LEAST_TAU = 0.02  # in standard errors of the mean
_MOST_TAU = 5  # for a mixed model: sites whose odds typically differ 150-fold
_MOST_TAU_IN_SPREADS = 1000  # for normal estimates
_NODES, _NODE_WEIGHTS = hermegauss(11)
_MAX_STEPS = 100
_TOLERANCE = 1e-6
_LEAST_INFORMATION = 1e-9


@dataclass(frozen=True, eq=False)
class GivenTau:
    """Each array is (tau,), on a grid that is even in log tau."""

    taus: Floats
    means: Floats
    variances: Floats  # of the mean
    log_likelihoods: Floats  # restricted: the mean is integrated out
    information: Floats  # (site,) the inverse of the variance within each

    @property
    def tau2(self) -> float:
        """At the restricted likelihood's peak."""
        peak = int(self.log_likelihoods.argmax())
        return 0.0 if peak == 0 else float(self.taus[peak] ** 2)

    @property
    def mean(self) -> float:
        """At that peak."""
        return float(self.means[self.log_likelihoods.argmax()])

    def of_mean(self, share: float) -> float:
        """The quantile of the sites' mean."""
        return self._quantile(share, np.sqrt(self.variances))

    def of_new_site(self, share: float) -> float:
        """The quantile of a new site's true value."""
        return self._quantile(share, np.sqrt(self.variances + self.taus**2))

    def _quantile(self, share: float, deviations: Floats) -> float:
        from scipy.optimize import brentq

        site_weights = self.information / (1 + self.taus[:, None] ** 2 * self.information)
        prior = self.taus**2 * np.linalg.norm(site_weights, axis=1)  # Jeffreys', as a density of log tau
        weights = softmax(self.log_likelihoods + np.log(prior))

        def excess(value: float) -> float:
            return float(weights @ ndtr((value - self.means) / deviations)) - share

        return float(brentq(excess, (self.means - 10 * deviations).min(), (self.means + 10 * deviations).max()))


def normal_model(values: Floats, variances: Floats) -> GivenTau:
    """Each site's estimate is normal about its true value, with a known variance."""
    least = _LEAST_TAU / math.sqrt((1 / variances).sum())
    most = _MOST_TAU_IN_SPREADS * math.sqrt(values.var() + variances.max())
    taus = np.geomspace(least, most, _TAUS)
    weights = 1 / (variances + taus[:, None] ** 2)  # (tau, site)
    totals = weights.sum(axis=1)
    means = weights @ values / totals
    squares = (weights * (values - means[:, None]) ** 2).sum(axis=1)
    log_likelihoods = (np.log(weights).sum(axis=1) - np.log(totals) - squares) / 2
    return GivenTau(taus, means, 1 / totals, log_likelihoods, 1 / variances)


def mixed_model(grid: Floats, log_likelihoods: Floats) -> GivenTau:
    """Each site brings its own log-likelihood, which need have no peak (Stijnen et al. 2010).

    They are (grid point, site), concave, and on a scale like that of log-odds. Their sum must peak within the grid.
    """
    from scipy.interpolate import CubicSpline

    sites = _Likelihoods(grid, log_likelihoods)
    start = float(grid[log_likelihoods.sum(axis=1).argmax()])
    information = sites.at(np.full(log_likelihoods.shape[1], start)).information + _LEAST_INFORMATION
    least = _LEAST_TAU * min(1 / math.sqrt(information.sum()), 1)
    fitted_taus = np.geomspace(least, _MOST_TAU, _FITTED_TAUS)
    means, variances, restricted = _fit_means(sites, fitted_taus, start)

    taus = np.geomspace(least, _MOST_TAU, _TAUS)
    spline = CubicSpline(np.log(fitted_taus), np.column_stack([means, np.log(variances), restricted]))
    means, log_variances, restricted = spline(np.log(taus)).T
    return GivenTau(taus, means, np.exp(log_variances), restricted, information)


class _Point(NamedTuple):
    log_likelihood: Floats
    score: Floats
    information: Floats


class _Likelihoods:
    """Cubic splines through the sites' log-likelihoods, which go on as straight lines beyond the grid."""

    def __init__(self, grid: Floats, log_likelihoods: Floats) -> None:
        from scipy.interpolate import CubicSpline

        self.count = log_likelihoods.shape[1]
        self._grid = grid
        self._coefficients = CubicSpline(grid, log_likelihoods).c  # (power, piece, site)

    def at(self, values: Floats) -> _Point:
        """`values` is (..., site): each site is taken at its own."""
        inside = np.clip(values, self._grid[0], self._grid[-1])
        piece = np.searchsorted(self._grid[1:-1], inside)
        x = inside - self._grid[piece]
        cubic, square, linear, constant = self._coefficients[:, piece, np.arange(self.count)]
        score = (3 * cubic * x + 2 * square) * x + linear
        height = ((cubic * x + square) * x + linear) * x + constant + score * (values - inside)
        information = np.where(values == inside, np.maximum(-6 * cubic * x - 2 * square, 0), 0)
        return _Point(height, score, information)


def _fit_means(sites: _Likelihoods, taus: Floats, start: float) -> tuple[Floats, Floats, Floats]:
    """(tau,) the likeliest mean, its variance and the restricted log-likelihood, by Newton's method.

    Each site's true value is integrated out by adaptive Gauss-Hermite quadrature (Liu and Pierce 1994).
    """
    tau = taus[:, None]
    mean = np.full_like(tau, start)
    modes = np.full((len(taus), sites.count), start)
    nodes = _NODES[:, None, None]
    for _ in range(_MAX_STEPS):
        modes, spreads = _modes(sites, mean, tau, modes)
        values = modes + spreads * nodes  # (node, tau, site)
        z = (values - mean) / tau
        log_terms = sites.at(values).log_likelihood + (nodes**2 - z**2) / 2 + np.log(spreads / tau)
        highest = log_terms.max(axis=0)
        terms = np.exp(log_terms - highest) * _NODE_WEIGHTS[:, None, None]
        integrals = terms.sum(axis=0)

        # The mean's score and information follow from the moments of each site's true value, given its rows.
        mean_z = (terms * z).sum(axis=0) / integrals
        variance_z = (terms * (z - mean_z) ** 2).sum(axis=0) / integrals
        score = mean_z.sum(axis=1) / taus
        information = np.maximum((1 - variance_z).sum(axis=1) / taus**2, _LEAST_INFORMATION)
        step = np.clip(score / information, -1, 1)
        mean = mean + step[:, None]
        if (step**2 * information).max() < _TOLERANCE:
            break
    restricted = (highest + np.log(integrals)).sum(axis=1) - np.log(information) / 2  # Laplace's approximation
    return mean[:, 0], 1 / information, restricted


def _modes(sites: _Likelihoods, mean: Floats, tau: Floats, start: Floats) -> tuple[Floats, Floats]:
    """(tau, site) each site's likeliest true value, and its standard error."""
    modes = start
    for _ in range(_MAX_STEPS):
        point = sites.at(modes)
        information = point.information + 1 / tau**2
        step = np.clip((point.score - (modes - mean) / tau**2) / information, -1, 1)
        modes = modes + step
        if (step**2 * information).max() < _TOLERANCE:
            break
    return modes, 1 / np.sqrt(information)
