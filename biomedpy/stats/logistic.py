"""Logistic regression without a penalty, as a statistician expects it, and the ways in which it fails."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.stats.covariance import cluster_robust, jackknife_of_contrasts, wald
from biomedpy.stats.newton import fit_logistic
from biomedpy.stats.rubin import pool

_COLLINEAR = 1e-6  # the part of an input's standard deviation that the earlier ones leave unexplained
_LEAST_PART = 1e-4  # the standardised coefficient with which an input takes part in a collinearity
_RUNAWAY = 0.1  # of the largest step


class Regression(NamedTuple):
    """Each class but the first has its log-odds against the first. The intercept comes before the inputs."""

    coefficients: Floats  # (1 + input, class)
    errors: Floats  # their standard errors; NaN where one group holds all that is known of a coefficient
    degrees: Floats  # of freedom, for Student's t; infinite for the normal distribution
    inflation: Floats  # (input,) the variance inflation factor


class CollinearError(ValueError):
    """Its argument is the inputs that repeat each other."""


class SeparationError(ValueError):
    """Its argument is the inputs whose coefficients grow without end."""


def regress(
    inputs: Floats, labels: NDArray[np.int32], groups: NDArray[Any] | None = None, jackknife: bool = False
) -> Regression:
    """By maximum likelihood. The errors are Wald's or, with groups, cluster-robust: the sandwich or the jackknife."""
    means = inputs.mean(axis=0)
    is_constant = np.ptp(inputs, axis=0) == 0
    spreads = np.where(is_constant, np.inf, inputs.std(axis=0))  # a constant becomes exactly 0, and so collinear
    standardised = (inputs - means) / spreads
    inflation = _variance_inflation(standardised)

    design = np.column_stack([np.ones(len(inputs)), standardised])
    fit = fit_logistic(design, labels)
    if not fit.converged:
        raise SeparationError(_separating_inputs(standardised, labels, fit.last_step[1:]))

    # The linear map from standardised coefficients to those in the inputs' own units.
    unscale = np.diag(np.append(1, 1 / spreads))
    unscale[0, 1:] = -means / spreads

    terms, classes = fit.coefficients.shape
    degrees = np.full((terms, classes), np.inf)
    if groups is None:
        variances = _variances(wald(design, fit.probabilities), unscale)
    else:
        residuals = (labels[:, None] == np.arange(1, classes + 1)) - fit.probabilities
        numbered = np.unique(groups, return_inverse=True)[1]
        if jackknife:
            contrasts = np.asarray(np.kron(np.eye(classes), unscale), float)
            found = jackknife_of_contrasts(design, fit.probabilities, residuals, numbered, contrasts)
            variances = found.variances.reshape(classes, terms).T
            degrees = found.degrees.reshape(classes, terms).T
        else:
            variances = _variances(cluster_robust(design, fit.probabilities, residuals, numbered), unscale)
    return Regression(unscale @ fit.coefficients, np.sqrt(np.maximum(variances, 0)), degrees, inflation)


def pooled(of_imputations: Iterable[Regression], units: int) -> Regression:
    """By Rubin's rules. `units` is the number of independent rows or groups."""
    coefficients, errors, degrees, inflation = map(np.array, zip(*of_imputations, strict=True))
    residual_degrees = max(units - coefficients[0].size, 1)
    complete_degrees = np.where(np.isinf(degrees), residual_degrees, degrees).mean(axis=0)
    estimates = pool(coefficients, errors, complete_degrees)
    return Regression(estimates.estimates, estimates.errors, estimates.degrees, inflation.mean(axis=0))


def _variances(covariance: Floats, unscale: Floats) -> Floats:
    """(term, class) in the inputs' own units."""
    terms = len(unscale)
    variances = np.empty((terms, len(covariance) // terms))
    for column in range(variances.shape[1]):
        own = slice(column * terms, (column + 1) * terms)
        variances[:, column] = (unscale @ covariance[own, own] * unscale).sum(axis=1)  # the diagonal of U C U'
    return variances


def _variance_inflation(standardised: Floats) -> Floats:
    """The diagonal of the inverse correlation matrix. That matrix is R'R, for the R of a QR decomposition."""
    r: Any = np.linalg.qr(standardised / np.sqrt(len(standardised)), mode="r")
    is_redundant = np.abs(np.diag(r)) < _COLLINEAR
    if is_redundant.any():
        first = int(is_redundant.argmax())
        on_earlier_inputs = np.linalg.solve(r[:first, :first], r[:first, first])
        raise CollinearError(np.append(np.flatnonzero(np.abs(on_earlier_inputs) > _LEAST_PART), first))
    return (np.linalg.inv(r) ** 2).sum(axis=1)


def _separating_inputs(inputs: Floats, labels: NDArray[np.int32], last_step: Floats) -> Indices:
    """Those on which, each by itself, a class lies wholly at one end; or else those whose coefficients run away."""
    separates = np.zeros(inputs.shape[1], bool)
    for label in np.unique(labels):
        inside, outside = inputs[labels == label], inputs[labels != label]
        separates |= inside.min(axis=0) >= outside.max(axis=0)
        separates |= inside.max(axis=0) <= outside.min(axis=0)
    if separates.any():
        return np.flatnonzero(separates)
    speeds = np.abs(last_step).max(axis=1)
    return np.flatnonzero(speeds >= _RUNAWAY * speeds.max())
