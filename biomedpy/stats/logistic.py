"""Logistic regression without a penalty, as a statistician expects it, and the ways in which it fails."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.stats.covariance import cluster_robust, wald
from biomedpy.stats.newton import fit_logistic

_COLLINEAR = 1e-6  # the part of an input's standard deviation that the earlier ones leave unexplained
_LEAST_PART = 1e-4  # the standardised coefficient with which an input takes part in a collinearity
_RUNAWAY = 0.1  # of the largest step


class Regression(NamedTuple):
    """Each class but the first has its log-odds against the first. The intercept comes before the inputs."""

    coefficients: Floats  # (1 + input, class)
    errors: Floats  # their standard errors
    inflation: Floats  # (input,) the variance inflation factor


class CollinearError(ValueError):
    """Its argument is the inputs that repeat each other."""


class SeparationError(ValueError):
    """Its argument is the inputs whose coefficients grow without end."""


def regress(inputs: Floats, labels: NDArray[np.int32], groups: NDArray[Any] | None = None) -> Regression:
    """By maximum likelihood. The errors are Wald's or, with groups, cluster-robust."""
    means = inputs.mean(axis=0)
    is_constant = np.ptp(inputs, axis=0) == 0
    spreads = np.where(is_constant, np.inf, inputs.std(axis=0))  # a constant becomes exactly 0, and so collinear
    standardised = (inputs - means) / spreads
    inflation = _variance_inflation(standardised)

    design = np.column_stack([np.ones(len(inputs)), standardised])
    fit = fit_logistic(design, labels)
    if not fit.converged:
        raise SeparationError(_separating_inputs(standardised, labels, fit.last_step[1:]))

    terms, classes = fit.coefficients.shape
    if groups is None:
        covariance = wald(design, fit.probabilities)
    else:
        residuals = (labels[:, None] == np.arange(1, classes + 1)) - fit.probabilities
        covariance = cluster_robust(design, fit.probabilities, residuals, np.unique(groups, return_inverse=True)[1])

    # The linear map from standardised coefficients to those in the inputs' own units.
    unscale = np.diag(np.append(1, 1 / spreads))
    unscale[0, 1:] = -means / spreads
    variances = np.empty((terms, classes))
    for column in range(classes):
        own = slice(column * terms, (column + 1) * terms)
        variances[:, column] = (unscale @ covariance[own, own] * unscale).sum(axis=1)  # the diagonal of U C U'
    return Regression(unscale @ fit.coefficients, np.sqrt(np.maximum(variances, 0)), inflation)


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
