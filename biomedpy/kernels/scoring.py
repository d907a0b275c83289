"""Scores of a trained network, and the figures that judge any engine's scores."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from biomedpy.kernels.compiling import Kernel, inlined
from biomedpy.kernels.forward import forward
from biomedpy.kernels.objectives import mean_ranking_error
from biomedpy.kernels.problem import AUC, Network, Problem, Record, Rows, address
from biomedpy.kernels.simd import floats, ints

Scores = NDArray[np.float32]  # (column, row): one column for two classes, else one per class


@Kernel
def _forward(problem: Record, weights: int) -> None:
    forward(problem, floats(weights), floats(problem.tiles), np.int64(0), problem.tile_count, np.int64(0))


def network_outputs(network: Network, weights: NDArray[np.float32], rows: Rows) -> NDArray[np.float32]:
    """(output, row), before the output neurons' activation."""
    if weights.shape != (network.weights,):
        raise ValueError(f"A {network.sizes} network has {network.weights} weights, not {weights.shape}")
    problem, weights = Problem(rows, network), np.ascontiguousarray(weights, np.float32)
    _forward(problem.record, address(weights))
    return problem.outputs


@Kernel
def _ranking_metrics(problem: Record, figures: NDArray[np.float64]) -> None:
    for k in range(len(figures)):
        figures[k] = 1 - mean_ranking_error(problem, AUC + k)


@inlined
def _logistic(x: float) -> float:
    return 1 / (1 + math.exp(-max(x, -600.0)))


@Kernel
def _brier(problem: Record, link: NDArray[np.float64]) -> float:
    scores, starts, columns = floats(problem.outputs), ints(problem.starts), len(link)
    total = 0.0
    for label in range(problem.classes):
        for row in range(starts[label], starts[label + 1]):
            whole = squares = of_label = 0.0
            for c in range(columns):
                probability = _logistic(link[c, 0] * scores[c * problem.stride + row] + link[c, 1])
                whole, squares = whole + probability, squares + probability * probability
                of_label = probability if c == label else of_label
            total += (whole - label) ** 2 if columns == 1 else squares / (whole * whole) - 2 * of_label / whole + 1
    return total / problem.rows


@Kernel
def _platt(problem: Record, link: NDArray[np.float64]) -> None:
    """Platt (1999), with his smoothed targets, by Newton steps that are halved when they overshoot."""
    starts, rows = ints(problem.starts), problem.rows
    for c in range(len(link)):
        scores = floats(problem.outputs + 4 * c * problem.stride)
        first, end = starts[c + (len(link) == 1)], starts[c + (len(link) == 1) + 1]
        positives, negatives = end - first, rows - (end - first)
        mean = spread = 0.0
        for row in range(rows):
            mean += np.float64(scores[row]) / rows
        for row in range(rows):
            spread += (scores[row] - mean) ** 2 / rows
        scale = 1 / math.sqrt(spread) if spread > 1e-24 + 1e-20 * mean * mean else 0.0
        prior = math.log((positives + 1) / (negatives + 1))
        a, b, step_a, step_b, lowest = 0.0, prior, 0.0, 0.0, np.inf
        for _ in range(60):
            loss = slope_a = slope_b = bend_ab = 0.0
            bend_aa = bend_bb = 1e-9
            for row in range(rows):
                x = (scores[row] - mean) * scale
                z = (a + step_a) * x + b + step_b
                target = (positives + 1) / (positives + 2) if first <= row < end else 1 / (negatives + 2)
                small = math.exp(-abs(z))
                p = (1 if z > 0 else small) / (1 + small)
                loss += math.log(1 + small) + max(z, 0.0) - target * z
                slope_a, slope_b = slope_a + (p - target) * x, slope_b + p - target
                bend = p * (1 - p)
                bend_aa, bend_ab, bend_bb = bend_aa + bend * x * x, bend_ab + bend * x, bend_bb + bend
            if loss < lowest:
                a, b, lowest = a + step_a, b + step_b, loss
                determinant = bend_aa * bend_bb - bend_ab * bend_ab
                step_a = (bend_ab * slope_b - bend_bb * slope_a) / determinant
                step_b = (bend_ab * slope_a - bend_aa * slope_b) / determinant
            else:
                step_a, step_b = step_a / 2, step_b / 2
            if abs(step_a) + abs(step_b) < 1e-5:
                break
        if not a > 1e-6:  # a curve is never flipped: useless scores keep their order, close to the prevalence
            a, b = 1e-6, prior
        link[c, 0], link[c, 1] = a * scale, b - a * scale * mean


@cache
def _linear(inputs: int, outputs: int) -> Network:
    return Network((inputs, outputs), "sigmoid")


class Scorer:
    """Measures scores of some rows. A link is (column, 2): the slope and intercept from a score to log-odds."""

    def __init__(self, labels: NDArray[np.int32], classes: int) -> None:
        columns = 1 if classes == 2 else classes
        rows = Rows(np.zeros((len(labels), 1)), labels, classes)
        self._problem = Problem(rows, _linear(rows.features, columns))

    def take(self, scores: Scores) -> "Scorer":
        self._problem.outputs[:] = scores
        return self

    def ranking_metrics(self, count: int) -> list[float]:
        """The first `count` of: AUC, partial AUC index and specificity at 90% sensitivity. -inf for bad scores."""
        figures = np.empty(count)
        _ranking_metrics(self._problem.record, figures)
        return figures.tolist()

    def brier(self, link: NDArray[np.float64]) -> float:
        return _brier(self._problem.record, link)

    def calibration(self) -> NDArray[np.float64]:
        link = np.empty((len(self._problem.outputs), 2))
        _platt(self._problem.record, link)
        return link
