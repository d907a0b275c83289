"""How much each of several engines counts in an ensemble."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from biomedpy._utils.arrays import Floats

_EQUALITY = 15.0  # the prior's precision of the weights about their mean: it rules a small table, and fades in a large
_UNIT_SUM = 5.0  # and of their sum about 1
_LEAST_SHARE = 0.02  # a smaller one is not worth its members' size


def shares(log_odds: Floats, truth: NDArray[np.bool_], row_weight: float) -> Floats:
    """A logistic regression on held-out (engine, row, column) log-odds. No weight is negative, and they add to 1."""
    engines, scale = len(log_odds), row_weight * truth.size + 1
    centred = log_odds - log_odds.mean(axis=1, keepdims=True)

    def loss(found: Floats) -> tuple[float, Floats]:
        weights, intercepts = found[:engines], found[engines:]
        sums = np.einsum("e,erc->rc", weights, centred) + intercepts
        misses, uneven, excess = row_weight * (expit(sums) - truth), weights - weights.mean(), weights.sum() - 1
        value = row_weight * np.logaddexp(0, np.where(truth, -sums, sums)).sum()
        value += (_EQUALITY * uneven @ uneven + _UNIT_SUM * excess**2) / 2
        slopes = np.einsum("erc,rc->e", centred, misses) + _EQUALITY * uneven + _UNIT_SUM * excess
        return value / scale, np.append(slopes, misses.sum(axis=0)) / scale

    start = np.append(np.full(engines, 1 / engines), log_odds.mean(axis=(0, 1)))
    bounds = [(1e-6, None)] * engines + [(None, None)] * truth.shape[1]
    weights = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-11).x[:engines]
    weights[weights < min(_LEAST_SHARE * weights.sum(), weights.max())] = 0
    return weights / weights.sum()
