"""One step of chained equations: a column's missing values, drawn from a regression on the rows that have it.

Each draw is proper, in Rubin's sense: the regression's coefficients are drawn first, and then the values.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit, ndtr

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.stats.newton import GaussianPrior, fit_logistic, information

_RIDGE = 1e-8  # per row, so that predictors may repeat each other
_PRIOR_DEVIATION = 2.5  # of a logistic coefficient. It keeps a perfect prediction finite (Gelman et al. 2008)
_FEWEST_DONORS = 10  # Morris, White and Royston (2014)
_TIED_DECIMALS = 9


class Rows(NamedTuple):
    design: Floats  # (row, predictor), standardised, with a constant
    strata: Indices  # of the outcome
    clusters: Indices | None


def draw_numbers(known: Rows, values: Floats, wanted: Rows, random: Generator) -> Floats:
    """Local residual draws (Schenker and Taylor 1996), within the range of the known values.

    A row gets its prediction plus the residual of a donor with a similar prediction and the same outcome. So a skewed
    marker keeps its shape, and its spread may differ between the outcomes.
    """
    rows, predictors = known.design.shape
    hessian = known.design.T @ known.design + _RIDGE * rows * np.eye(predictors)
    coefficients = np.linalg.solve(hessian, known.design.T @ values)
    fitted = known.design @ coefficients
    degrees = max(rows - predictors, 1)
    residuals = (values - fitted) * np.sqrt(rows / random.chisquare(degrees))  # with a draw of their deviation

    quantiles = _quantiles(wanted, _intraclass_correlation(residuals, known.clusters), random)
    predicted = wanted.design @ coefficients
    drawn = wanted.design @ (coefficients + _sampling_error(known, residuals, hessian, random))
    for stratum in np.unique(wanted.strata):
        takers = wanted.strata == stratum
        donors = np.flatnonzero(known.strata == stratum)
        if len(donors) < _FEWEST_DONORS:
            donors = np.arange(rows)
        nearest = donors[_nearest(fitted[donors], predicted[takers], random)]
        drawn[takers] += _at_quantiles(residuals[nearest], quantiles[takers])
    return np.clip(drawn, values.min(), values.max())


def draw_indicators(known: Rows, values: Floats, wanted: Rows, random: Generator) -> Floats:
    """0 or 1, by logistic regression."""
    predictors = known.design.shape[1]
    prior = GaussianPrior(np.zeros(predictors), np.eye(predictors) / _PRIOR_DEVIATION**2)
    fit = fit_logistic(known.design, values.astype(np.intp), prior=prior)
    hessian = information(known.design, fit.probabilities) + prior.precision
    residuals = values - fit.probabilities[:, 0]
    coefficients = fit.coefficients[:, 0] + _sampling_error(known, residuals, hessian, random)

    # The correlation of the normal variables whose signs have this one.
    correlation = np.sin(np.pi / 2 * _intraclass_correlation(residuals, known.clusters))
    return (_quantiles(wanted, correlation, random) < expit(wanted.design @ coefficients)).astype(float)


def _sampling_error(known: Rows, residuals: Floats, hessian: Floats, random: Generator) -> Floats:
    """A normal draw with the coefficients' sandwich covariance, by the score bootstrap of Kline and Santos (2012)."""
    if known.clusters is None:
        multipliers = random.standard_normal(len(residuals))
    else:
        multipliers = random.standard_normal(known.clusters.max() + 1)[known.clusters]
    return np.asarray(np.linalg.solve(hessian, known.design.T @ (multipliers * residuals)), float)


def _intraclass_correlation(residuals: Floats, clusters: Indices | None) -> float:
    """The mean product of two residuals of one cluster, over the mean square."""
    if clusters is None:
        return 0.0
    sizes = np.bincount(clusters)
    pairs = sizes @ (sizes - 1)
    squares = residuals @ residuals
    if pairs == 0 or squares == 0:
        return 0.0
    products = (np.bincount(clusters, residuals) ** 2).sum() - squares
    return float(np.clip((products / pairs) / (squares / len(residuals)), 0, 1))


def _quantiles(wanted: Rows, correlation: float, random: Generator) -> Floats:
    """Uniform draws that are alike within a cluster, by a Gaussian copula.

    Independent ones would make a patient's five missing values count as those of five patients.
    """
    own = random.standard_normal(len(wanted.strata))
    if wanted.clusters is None:
        return np.asarray(ndtr(own))
    shared = random.standard_normal(wanted.clusters.max() + 1)[wanted.clusters]
    return np.asarray(ndtr(np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own))


def _nearest(of_donors: Floats, of_takers: Floats, random: Generator) -> Indices:
    """(taker, donor) the donors on both sides of each taker's prediction. Among equals, chance decides."""
    count = min(max(_FEWEST_DONORS, int(np.sqrt(len(of_donors)))), len(of_donors))
    of_donors = of_donors.round(_TIED_DECIMALS)
    of_takers = of_takers.round(_TIED_DECIMALS)
    shuffled = random.permutation(len(of_donors))
    order = shuffled[np.argsort(of_donors[shuffled], kind="stable")]
    ascending = of_donors[order]
    first_equal = np.searchsorted(ascending, of_takers, "left")
    past_equal = np.searchsorted(ascending, of_takers, "right")
    places = random.integers(first_equal, past_equal, endpoint=True)
    starts = np.clip(places - count // 2, 0, len(order) - count)
    return order[starts[:, None] + np.arange(count)]


def _at_quantiles(residuals: Floats, quantiles: Floats) -> Floats:
    """One of each row of (taker, donor)."""
    takers, donors = residuals.shape
    ranks = np.minimum((quantiles * donors).astype(np.intp), donors - 1)
    return np.sort(residuals, axis=1)[np.arange(takers), ranks]
