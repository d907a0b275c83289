"""Newton's method for a logistic regression. Every one outside the engines is fitted here.

Each class but the first has a column of coefficients, for its log-odds against the first. Where the coefficients are
one vector, as for the prior and the information, these columns follow each other.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats

if TYPE_CHECKING:
    from scipy.sparse import sparray

_MAX_STEPS = 100
_TOLERANCE = 1e-8  # of a step, relative to the largest coefficient
_ROUNDING = 1e-10  # of the loss, and of a coefficient at its bound
_SINGULAR = 1e-15  # relative to the Hessian's largest eigenvalue
# Under separation the gains shrink and the steps do not: a step gains next to nothing, and moves some log-odds far.
_NO_GAIN = 1e-7
_FAR = 0.5


class GaussianPrior(NamedTuple):
    mean: Floats  # (coefficient,)
    precision: Floats  # (coefficient, coefficient); 0 where the prior is flat


class LogisticFit(NamedTuple):
    coefficients: Floats  # (term, class but the first)
    probabilities: Floats  # (row, class but the first)
    converged: bool  # False where the likelihood is flat or has no peak, as when the classes are separated
    last_step: Floats  # like the coefficients; it shows which of them run away


def fit_logistic(
    design: "Floats | sparray",
    labels: NDArray[Any],
    *,
    offsets: Floats | None = None,
    weights: Floats | float = 1.0,
    prior: GaussianPrior | None = None,
    lower_bounds: Floats | None = None,
) -> LogisticFit:
    """The peak of the weighted likelihood times the prior.

    `design` is (row, term), with any constant among its terms, and `labels` number the classes from 0. `offsets` are
    added to the log-odds, `weights` are the rows', and `lower_bounds` is (coefficient,), with -inf for none.
    """
    rows, terms = design.shape
    classes = max(int(labels.max(initial=0)) + 1, 2)
    targets = labels[:, None] == np.arange(1, classes)
    size = terms * (classes - 1)
    offsets = np.zeros((rows, 1)) if offsets is None else offsets.reshape(rows, -1)
    row_weights = np.full(rows, weights, float)
    mean, precision = prior or GaussianPrior(np.zeros(size), np.zeros((size, size)))
    lower_bounds = np.full(size, -np.inf) if lower_bounds is None else lower_bounds

    def by_class(vector: Floats) -> Floats:
        return vector.reshape(classes - 1, terms).T

    def probabilities_at(coefficients: Floats) -> Floats:
        log_odds = design @ by_class(coefficients) + offsets
        return np.exp(log_odds - _log_normaliser(log_odds)[:, None])

    def loss(coefficients: Floats) -> float:
        log_odds = design @ by_class(coefficients) + offsets
        log_likelihoods = (log_odds * targets).sum(axis=1) - _log_normaliser(log_odds)
        penalty = (coefficients - mean) @ precision @ (coefficients - mean) / 2
        return float(penalty - row_weights @ log_likelihoods)

    coefficients = np.maximum(mean, lower_bounds)
    converged = False
    for _ in range(_MAX_STEPS + np.isfinite(lower_bounds).sum()):  # a step stops at the first bound that it meets
        probabilities = probabilities_at(coefficients)
        residuals = (probabilities - targets) * row_weights[:, None]
        gradient = (design.T @ residuals).T.ravel() + precision @ (coefficients - mean)
        hessian = information(design, probabilities, row_weights) + precision
        room = coefficients - lower_bounds
        step = _newton_step(gradient, hessian, at_bound=room <= _ROUNDING)

        if -gradient @ step < _NO_GAIN and np.abs(design @ by_class(step)).max(initial=0) > _FAR:
            break
        converged = bool(np.abs(step).max() < _TOLERANCE * max(1, np.abs(coefficients).max()))
        coefficients = coefficients + _halve_until_loss_falls(loss, coefficients, _cut_at_bounds(step, room))
        if converged:
            break
    return LogisticFit(by_class(coefficients), probabilities_at(coefficients), converged, by_class(step))


def information(design: "Floats | sparray", probabilities: Floats, weights: Floats | float = 1.0) -> Floats:
    """Fisher's, which is also the Hessian of the loss. For two classes it is X' diag(w p (1 - p)) X."""

    def block(first: int, second: int) -> Floats:
        if first == second:
            covariances = probabilities[:, first] * (1 - probabilities[:, first])
        else:
            covariances = -probabilities[:, first] * probabilities[:, second]
        product: Any = (design.T * (weights * covariances)) @ design
        return product if isinstance(product, np.ndarray) else product.toarray()

    classes = range(probabilities.shape[1])
    return np.block([[block(first, second) for second in classes] for first in classes])


def _log_normaliser(log_odds: Floats) -> Floats:
    """(row,) log(1 + sum(exp(log_odds))). The 1 is the first class's odds."""
    return np.logaddexp.reduce(log_odds, axis=1, initial=0.0)


def _newton_step(gradient: Floats, hessian: Floats, at_bound: NDArray[np.bool_]) -> Floats:
    """An active-set step: a coefficient at its bound is held there if the gradient or the step would take it below."""
    is_free = ~(at_bound & (gradient > 0))
    while True:
        step = np.zeros(len(gradient))
        step[is_free] = np.linalg.lstsq(hessian[np.ix_(is_free, is_free)], -gradient[is_free], _SINGULAR)[0]
        goes_below = at_bound & (step < 0)
        if not goes_below.any():
            return step
        is_free &= ~goes_below


def _cut_at_bounds(step: Floats, room: Floats) -> Floats:
    """Shortened, so that no coefficient falls by more than its room."""
    falls = step < 0
    return step * (room[falls] / -step[falls]).min(initial=1)


def _halve_until_loss_falls(loss: Callable[[Floats], float], coefficients: Floats, step: Floats) -> Floats:
    """A full step can overshoot, as beside an outlying row."""
    before = loss(coefficients)
    while loss(coefficients + step) > before + _ROUNDING * max(before, 1):
        step = step / 2
    return step
