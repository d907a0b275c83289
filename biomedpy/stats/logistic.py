"""Logistic regression without a penalty, as a statistician expects it, and the ways in which it fails."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from biomedpy._utils.arrays import Floats, Indices

_MOST_STEPS = 50
_SETTLED = 1e-8  # a step of standardised coefficients
_COLLINEAR = 1e-6  # the part of an input's deviation that the earlier ones leave unexplained


class Regression(NamedTuple):
    """Each class but the first has its log-odds against the first. The intercept comes before the inputs."""

    coefficients: Floats  # (1 + input, class)
    errors: Floats  # their standard errors
    inflation: Floats  # (input,) by how much the other inputs raise its variance


class CollinearError(ValueError):
    """Its argument is the inputs that repeat each other."""


class SeparationError(ValueError):
    """Its argument is the inputs whose coefficients grow without end."""


def regress(inputs: Floats, labels: NDArray[np.int32], groups: NDArray[Any] | None = None) -> Regression:
    """By Newton's method. With groups, the errors are cluster-robust, with the small-sample factor of Stata."""
    center, spread = inputs.mean(axis=0), np.where(np.ptp(inputs, axis=0) > 0, inputs.std(axis=0), np.inf)
    design = np.column_stack([np.ones(len(inputs)), (inputs - center) / spread])
    inflation = _inflation(design[:, 1:])
    truth = labels[:, None] == np.arange(labels.max() + 1)
    found, chances = _maximum(design, truth)
    covariance = np.linalg.inv(_information(design, chances))
    if groups is not None:
        units = np.unique(groups, return_inverse=True)[1]
        scores = np.zeros((count := units.max() + 1, found.size))
        np.add.at(scores, units, np.hstack([design * misses[:, None] for misses in (truth[:, 1:] - chances).T]))
        factor = count / (count - 1) * (len(design) - 1) / (len(design) - found.size)
        covariance = factor * covariance @ (scores.T @ scores) @ covariance
    to_units = np.diag(np.append(1, 1 / spread))
    to_units[0, 1:] = -center / spread
    blocks = covariance.reshape(2 * found.shape[::-1])
    variances = [(to_units @ blocks[at, :, at] * to_units).sum(axis=1) for at in range(found.shape[1])]
    return Regression(to_units @ found, np.sqrt(np.maximum(variances, 0)).T, inflation)


def _inflation(standard: Floats) -> Floats:
    triangle: Any = np.linalg.qr(standard / np.sqrt(len(standard)), mode="r")
    for at in np.flatnonzero(np.abs(np.diag(triangle)) < _COLLINEAR)[:1]:
        parts = np.linalg.solve(triangle[:at, :at], triangle[:at, at])
        raise CollinearError(np.append(np.flatnonzero(np.abs(parts) > 1e-4), at))
    return (np.linalg.inv(triangle) ** 2).sum(axis=1)


def _information(design: Floats, chances: Floats) -> Floats:
    classes = range(chances.shape[1])
    return np.block(
        [[(design.T * (chances[:, a] * ((a == b) - chances[:, b]))) @ design for b in classes] for a in classes]
    )


def _maximum(design: Floats, truth: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """The coefficients, and their probabilities. Under separation the steps never shrink, while the gains do."""

    def logs(coefficients: Floats) -> Floats:
        return log_softmax(np.column_stack([np.zeros(len(design)), design @ coefficients]), axis=1)

    found: Any = np.zeros((design.shape[1], truth.shape[1] - 1))
    for _ in range(_MOST_STEPS):
        chances = np.exp(now := logs(found))[:, 1:]
        slopes = design.T @ (truth[:, 1:] - chances)
        step = np.linalg.lstsq(_information(design, chances), slopes.ravel("F"), 1e-15)[0].reshape(-1, len(found)).T
        if (slopes * step).sum() < 1e-7 and np.abs(design @ step).max() > 0.5:
            break
        if np.abs(step).max() < _SETTLED * max(1, np.abs(found).max()):
            return found + step, chances
        while logs(found + step)[truth].sum() < now[truth].sum() - 1e-9:
            step = step / 2
        found = found + step
    raise SeparationError(_alone(design[:, 1:], truth) or _largest(step[1:]))


def _alone(inputs: Floats, truth: NDArray[np.bool_]) -> Sequence[int]:
    """The inputs on which, each by itself, some class lies wholly at one end."""
    separates = np.zeros(inputs.shape[1], bool)
    for members in truth.T:
        inside, outside = inputs[members], inputs[~members]
        separates |= (inside.min(axis=0) >= outside.max(axis=0)) | (inside.max(axis=0) <= outside.min(axis=0))
    return np.flatnonzero(separates).tolist()


def _largest(steps: NDArray[Any]) -> Indices:
    sizes = np.abs(steps).max(axis=1)
    return np.flatnonzero(sizes >= sizes.max() / 10)
