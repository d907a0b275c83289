"""Dorfman and Alf's (1969) maximum-likelihood binormal curve, by Newton's method.

A latent score is N(0, 1) for a negative case and N(a / b, 1 / b^2) for a positive one, and cutpoints divide it into the
observed categories. The parameters are a, log b and the cutpoints. Counts are (class, category): the negatives first,
and the lowest category first.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from biomedpy.roc._curve import corners, curve, thin

_MAX_CATEGORIES = 200  # A step's cost grows with their cube, so more runs than this are merged into half as many.
_MAX_STEPS = 200
_MAX_HALVINGS = 40
_LEAST_PROBABILITY = 1e-300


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
    true_positives, false_positives = points.true_positives[kept], points.false_positives[kept]
    if _is_step(true_positives, false_positives) or _is_step(false_positives, true_positives):
        return None
    highest_first = np.diff([false_positives, true_positives])
    return _fit(highest_first[:, ::-1])


def _is_step(rising: np.ndarray, other: np.ndarray) -> bool:
    """Whether one straight step passes through every point. The likelihood then peaks at b = 0 or infinity."""
    is_interior = (rising > 0) & (rising < rising[-1])
    return len(np.unique(other[is_interior])) < 2


def _fit(counts: np.ndarray) -> Binormal | None:
    parameters = _first_guess(counts)
    for _ in range(_MAX_STEPS):
        log_likelihood = _log_likelihood(parameters, counts)
        gradient, information = _derivatives(parameters, counts)
        try:
            step = np.linalg.solve(information, gradient)
        except np.linalg.LinAlgError:
            return None

        decrement = step @ gradient  # twice the rise that the step promises
        if decrement < 1e-13 * max(1, abs(log_likelihood) / 100):
            a, b, cutpoints = _unpack(parameters)
            az = float(ndtr(a / math.hypot(1, b)))
            return Binormal(a, b, az, tuple(cutpoints.tolist()), log_likelihood)

        uphill = _halve_until_uphill(parameters, step, counts, log_likelihood)
        if uphill is None:
            return None
        parameters = parameters + uphill
    return None


def _halve_until_uphill(
    parameters: np.ndarray, step: np.ndarray, counts: np.ndarray, log_likelihood: float
) -> np.ndarray | None:
    step = step / max(1, np.abs(step).max())  # no parameter moves by more than 1
    rounding = 1e-14 * abs(log_likelihood)
    for _ in range(_MAX_HALVINGS):
        if _log_likelihood(parameters + step, counts) >= log_likelihood - rounding:
            return step
        step = step / 2
    return None


def _unpack(parameters: np.ndarray) -> tuple[float, float, np.ndarray]:
    """a, b and the cutpoints."""
    return float(parameters[0]), math.exp(parameters[1]), parameters[2:]


def _first_guess(counts: np.ndarray) -> np.ndarray:
    """A line through the points on normal axes, after smoothing that keeps them apart and off the edges."""
    cumulative = (counts + 0.5 / counts.shape[1]).cumsum(axis=1)
    negative_z, positive_z = ndtri(cumulative[:, :-1] / cumulative[:, -1:])
    b = positive_z.std() / negative_z.std()
    a = b * negative_z.mean() - positive_z.mean()
    cutpoints = (negative_z + (positive_z + a) / b) / 2  # the mean of where each class puts them
    return np.concatenate([[a, math.log(b)], cutpoints])


def _z_scores(parameters: np.ndarray) -> np.ndarray:
    """(class, cutpoint) the cutpoints on each class's own standard normal scale."""
    a, b, cutpoints = _unpack(parameters)
    return np.stack([cutpoints, b * cutpoints - a])


def _probabilities(z: np.ndarray) -> np.ndarray:
    """(class, category)"""
    edges = np.pad(z, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    from_lower_tail = np.diff(ndtr(edges))
    from_upper_tail = -np.diff(ndtr(-edges))
    # Subtract in the nearer tail, where the digits are.
    return np.maximum(np.where(edges[:, :-1] > 0, from_upper_tail, from_lower_tail), _LEAST_PROBABILITY)


def _log_likelihood(parameters: np.ndarray, counts: np.ndarray) -> float:
    cutpoints = parameters[2:]
    if (np.diff(cutpoints) <= 0).any():
        return -math.inf
    return float(np.sum(counts * np.log(_probabilities(_z_scores(parameters)))))


def _derivatives(parameters: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log-likelihood's gradient, and the observed information or else Fisher's."""
    _, b, cutpoints = _unpack(parameters)
    z = _z_scores(parameters)
    probabilities = _probabilities(z)
    density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)

    z_by_parameter = np.zeros((2, len(cutpoints), len(parameters)))  # (class, cutpoint, parameter)
    z_by_parameter[0, :, 2:] = np.eye(len(cutpoints))
    z_by_parameter[1, :, 0] = -1
    z_by_parameter[1, :, 1] = b * cutpoints
    z_by_parameter[1, :, 2:] = b * np.eye(len(cutpoints))
    # Both are (class, category, parameter).
    probability_by_parameter = np.diff(density[:, :, None] * z_by_parameter, axis=1, prepend=0, append=0)
    log_probability_by_parameter = probability_by_parameter / probabilities[:, :, None]
    gradient = np.tensordot(counts, log_probability_by_parameter)

    # The three terms come from the curvature of the logarithm, of the normal distribution function and of z.
    likelihood_by_z = -np.diff(counts / probabilities) * density
    information = _sum_of_outer_products(log_probability_by_parameter, counts)
    information += _sum_of_outer_products(z_by_parameter, likelihood_by_z * z)
    information[1, 1:] -= (likelihood_by_z[1] @ z_by_parameter[1])[1:]  # z's second derivatives all involve log b
    information[2:, 1] = information[1, 2:]
    if _is_positive_definite(information):
        return gradient, information

    # Far from the peak, Newton's step may lead downhill. Fisher's never does, but near the peak it can circle.
    expected_counts = probabilities * counts.sum(axis=1, keepdims=True)
    return gradient, _sum_of_outer_products(log_probability_by_parameter, expected_counts)


def _sum_of_outer_products(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each vector with itself, times its weight."""
    rows = vectors.reshape(weights.size, -1)
    return rows.T @ (rows * weights.reshape(-1, 1))


def _is_positive_definite(matrix: np.ndarray) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True
