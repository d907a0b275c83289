"""Dorfman and Alf's (1969) maximum-likelihood binormal curve, by Newton's method."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from biomedpy.roc._curve import corners, curve, thin

_MAX_CATEGORIES = 200  # A step's cost grows with their cube, so more runs than this are merged into half as many.
_MAX_STEPS = 200


@dataclass(frozen=True)
class Binormal:
    """The curve sensitivity = Φ(a + b Φ⁻¹(1 - specificity)), whose area is `az`.

    Attributes:
        a: How far the positives' mean lies above the negatives', in the positives' standard deviations.
        b: The negatives' standard deviation over the positives'.
        az: The area under the fitted curve.
        cutpoints: The limits between the categories, rising, on the negatives' N(0, 1) scale.
        log_likelihood: That of the fit, without the multinomial constants.

    Example:
        >>> from biomedpy import roc
        >>> labels, scores = [0] * 20 + [1] * 20, [*range(20), *range(10, 30)]
        >>> fit = roc.binormal(labels, scores)
        >>> round(fit.a, 2), round(fit.b, 2)
        (1.68, 1.0)
    """

    a: float
    b: float
    az: float
    cutpoints: tuple[float, ...]
    log_likelihood: float

    def sensitivity(self, specificity: ArrayLike) -> np.ndarray:
        """The fitted sensitivity at each specificity.

        Args:
            specificity: A fraction from 0 to 1, or an array of them.

        Returns:
            The sensitivities, in the same shape.

        Example:
            >>> from biomedpy import roc
            >>> labels, scores = [0] * 20 + [1] * 20, [*range(20), *range(10, 30)]
            >>> roc.binormal(labels, scores).sensitivity([0.5, 0.9]).round(2).tolist()
            [0.95, 0.66]
        """
        from scipy.special import ndtr, ndtri

        return ndtr(self.a - self.b * ndtri(np.asarray(specificity, dtype=float)))


def binormal(labels: ArrayLike, scores: ArrayLike) -> Binormal | None:
    """The binormal fit, or None when it is degenerate, as for constant, two-valued or separating scores.

    The categories are the runs of truth states, so the fit depends on the scores' order alone.

    Args:
        labels: 1 or True for each positive case, and 0 or False for each negative one.
        scores: A number for each case, higher where it is more likely positive.

    Returns:
        The maximum-likelihood curve, or None.

    Example:
        >>> from biomedpy import roc
        >>> labels, scores = [0] * 20 + [1] * 20, [*range(20), *range(10, 30)]
        >>> round(roc.binormal(labels, scores).az, 2)
        0.88
        >>> roc.binormal([0, 0, 1, 1], [1, 2, 3, 4]) is None
        True
    """
    points = curve(labels, scores)
    kept = corners(points)
    if len(kept) - 1 > _MAX_CATEGORIES:
        kept = thin(points, kept, _MAX_CATEGORIES // 2)
    hits, alarms = points.true_positives[kept], points.false_positives[kept]
    if _is_step(hits, alarms) or _is_step(alarms, hits):
        return None
    return _fit(np.diff([alarms, hits])[:, ::-1])


def _is_step(rising: np.ndarray, other: np.ndarray) -> bool:
    """Whether one straight step passes through every point. The likelihood then peaks at b = 0 or infinity."""
    return len(np.unique(other[(rising > 0) & (rising < rising[-1])])) < 2


def _fit(counts: np.ndarray) -> Binormal | None:
    """From counts [negative and positive, categories from the lowest]. The parameters are a, log b and the cuts."""
    from scipy.special import ndtr

    parameters = _first_guess(counts)
    likelihood = _log_likelihood(parameters, counts)
    for _ in range(_MAX_STEPS):
        try:
            step, gain = _newton_step(parameters, counts)
        except np.linalg.LinAlgError:
            return None
        if gain < 1e-13 * max(1, abs(likelihood) / 100):
            a, b = float(parameters[0]), math.exp(parameters[1])
            return Binormal(a, b, float(ndtr(a / math.hypot(1, b))), tuple(parameters[2:].tolist()), likelihood)
        step /= max(1, np.abs(step).max())
        for _ in range(40):
            trial = _log_likelihood(parameters + step, counts)
            if trial >= likelihood * (1 + 1e-14):
                break
            step /= 2
        else:
            return None
        parameters, likelihood = parameters + step, trial
    return None


def _first_guess(counts: np.ndarray) -> np.ndarray:
    """A line through the points on normal axes, after smoothing that keeps them apart and off the edges."""
    from scipy.special import ndtri

    smoothed = (counts + 0.5 / counts.shape[1]).cumsum(axis=1)
    negative, positive = ndtri(smoothed[:, :-1] / smoothed[:, -1:])
    b = positive.std() / negative.std()
    a = b * negative.mean() - positive.mean()
    return np.concatenate([[a, math.log(b)], (negative + (positive + a) / b) / 2])


def _probabilities(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cuts on each class's own scale [2, cuts], and each category's probability [2, categories]."""
    from scipy.special import ndtr

    cuts = parameters[2:]
    z = np.stack([cuts, math.exp(parameters[1]) * cuts - parameters[0]])
    edges = np.pad(z, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    # Subtract in the nearer tail, where the digits are.
    return z, np.maximum(np.where(edges[:, :-1] > 0, -np.diff(ndtr(-edges)), np.diff(ndtr(edges))), 1e-300)


def _log_likelihood(parameters: np.ndarray, counts: np.ndarray) -> float:
    if (np.diff(parameters[2:]) <= 0).any():
        return -math.inf
    return float(np.sum(counts * np.log(_probabilities(parameters)[1])))


def _newton_step(parameters: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, float]:
    """The step, and twice the rise in log-likelihood that it promises."""
    z, probabilities = _probabilities(parameters)
    b, cuts = math.exp(parameters[1]), parameters[2:]
    slopes = np.zeros((2, len(cuts), len(parameters)))  # Of z, by parameter.
    slopes[0, :, 2:] = np.eye(len(cuts))
    slopes[1] = np.column_stack([np.full(len(cuts), -1), b * cuts, b * np.eye(len(cuts))])
    density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    # Of each category's log-probability, by parameter.
    scores = np.diff(density[:, :, None] * slopes, axis=1, prepend=0, append=0) / probabilities[:, :, None]
    gradient = np.tensordot(counts, scores)

    pull = -np.diff(counts / probabilities) * density  # The log-likelihood's slope in each z.
    information = _weighted_square(scores, counts) + _weighted_square(slopes, pull * z)
    information[1, 1:] -= (pull[1] @ slopes[1])[1:]  # The second derivatives of z all involve log b.
    information[2:, 1] = information[1, 2:]
    try:
        np.linalg.cholesky(information)
    except np.linalg.LinAlgError:
        # Far from the peak, Newton's step may lead downhill. Fisher's never does, but near the peak it can circle.
        information = _weighted_square(scores, probabilities * counts.sum(axis=1, keepdims=True))
    step = np.linalg.solve(information, gradient)
    return step, float(step @ gradient)


def _weighted_square(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted sum of each vector's outer product with itself."""
    rows = vectors.reshape(weights.size, -1)
    return rows.T @ (rows * weights.reshape(-1, 1))
