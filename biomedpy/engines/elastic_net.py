"""The solver of lasso and enet: proximal Newton steps, as in Friedman, Hastie and Tibshirani (2010).

It minimises the mean log loss + l1 |b| + l2 |b|² / 2. scikit-learn has two solvers for that. liblinear penalises the
intercept and shares one random stream among threads, and saga needs thousands of passes on wide or unscaled tables.
"""

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.engines.log_loss import log_losses, null_logits, probabilities_from
from biomedpy.kernels.compiling import Kernel, inlined

_MOST_SWEEPS = 1000  # over the coordinates of one quadratic
_MOST_ROUNDS = 500  # of a Newton step for each class
_MIN_VARIANCE = 1e-5  # of one row's label
_MIN_STEP_SIZE = 1e-3
_EXTRA_ENTRANTS = 50  # in one step, the inputs in use may double and grow by so many more


@inlined
def _soft_threshold(value: float, threshold: float) -> float:
    if abs(value) <= threshold:
        return 0.0
    return value - threshold if value > 0 else value + threshold


@Kernel
def descend_coordinates(
    hessian: Floats, gradient: Floats, coefficients: Floats, l1: float, l2: float, tolerance: float
) -> None:
    """Minimises a penalised quadratic in place, and keeps its gradient current: the paper's covariance updates."""
    for _ in range(_MOST_SWEEPS):
        largest_change = 0.0
        for j in range(len(gradient)):
            old = coefficients[j]
            denominator = hessian[j, j] + l2 + 1e-300  # a constant input has no curvature
            new = _soft_threshold(hessian[j, j] * old - gradient[j], l1) / denominator
            if new != old:
                coefficients[j] = new
                for k in range(len(gradient)):
                    gradient[k] += hessian[j, k] * (new - old)
                largest_change = max(largest_change, hessian[j, j] * (new - old) ** 2)
        if largest_change < tolerance:
            break


def _active_set(coefficients: Floats, gradient: Floats, l1: float) -> Indices:
    """The inputs in use, and then those that most violate the Karush-Kuhn-Tucker conditions."""
    used = np.flatnonzero(coefficients)
    violating = np.flatnonzero((coefficients == 0) & (np.abs(gradient) > l1))
    worst_first = violating[np.argsort(-np.abs(gradient[violating]), kind="stable")]
    return np.append(used, worst_first[: len(used) + _EXTRA_ENTRANTS])


class ElasticNet:
    """Follows a falling penalty, with warm starts. A row without weight is held out, and still gets logits."""

    def __init__(self, inputs: Floats, targets: Floats, row_weights: Floats, l1_ratio: float) -> None:
        self._inputs = inputs  # (input, row)
        self._targets = targets  # (row, column)
        self._weights = row_weights / row_weights.sum()
        self._l1_ratio = l1_ratio
        self.intercepts = null_logits(targets, row_weights)  # (column,)
        self.coefficients = np.zeros((len(self.intercepts), len(inputs)))  # (column, input)
        self.logits = np.tile(self.intercepts, (len(targets), 1))  # (row, column)

    def max_penalty(self) -> float:
        """The paper's lambda max: the least penalty that keeps every coefficient at 0. Ask before any `fit`."""
        residuals = (probabilities_from(self.logits) - self._targets) * self._weights[:, None]
        steepest = max(float(np.abs(self._inputs @ residuals).max()), 1e-12)
        return steepest * (1 + 1e-9) / self._l1_ratio  # a little more, so that rounding lets no input in

    def fit(self, penalty: float, tolerance: float) -> bool:
        """Steps until no class's step lowers the loss by the tolerance, and tells whether it got there."""
        l1 = penalty * self._l1_ratio
        l2 = penalty * (1 - self._l1_ratio)
        for _ in range(_MOST_ROUNDS):
            gains = [self._newton_step(column, l1, l2, tolerance) for column in range(len(self.intercepts))]
            if max(gains) < tolerance:
                return True
        return False

    def _newton_step(self, column: int, l1: float, l2: float, tolerance: float) -> float:
        """Moves one class's coefficients, and gives the fall in the penalised loss."""
        probabilities = probabilities_from(self.logits)[:, column]
        residuals = (probabilities - self._targets[:, column]) * self._weights
        working_weights = np.maximum(probabilities * (1 - probabilities), _MIN_VARIANCE) * self._weights
        active = _active_set(self.coefficients[column], self._inputs @ residuals, l1)

        # The loss's quadratic approximation. Centring the inputs takes the intercept out of it.
        inputs = self._inputs[active]  # (active input, row)
        center = inputs @ working_weights / working_weights.sum()
        inputs -= center[:, None]
        root_weighted = inputs * np.sqrt(working_weights)
        hessian = root_weighted @ root_weighted.T
        gradient = inputs @ residuals

        old = self.coefficients[column, active]
        new = old.copy()
        descend_coordinates(hessian, gradient, new, l1, l2, tolerance / 100)
        change_at_center = -residuals.sum() / working_weights.sum()
        logit_change = (new - old) @ inputs + change_at_center
        old_logits = self.logits[:, column].copy()

        def move(step_size: float) -> float:
            """Goes that share of the way, and gives the penalised loss there."""
            coefficients = new if step_size == 1 else old + step_size * (new - old)  # a whole step keeps exact zeros
            self.coefficients[column, active] = coefficients
            self.logits[:, column] = old_logits + step_size * logit_change
            mean_loss = self._weights @ log_losses(self.logits, self._targets)
            return mean_loss + l1 * np.abs(coefficients).sum() + l2 * coefficients @ coefficients / 2

        old_loss = move(0)
        step_size = 1.0
        gain = old_loss - move(step_size)
        while gain < 0 and step_size > _MIN_STEP_SIZE:
            step_size /= 2
            gain = old_loss - move(step_size)
        self.intercepts[column] += step_size * (change_at_center - (new - old) @ center)
        return gain
