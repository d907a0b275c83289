"""A network's error on all rows, by each objective."""

import math

import numpy as np

from biomedpy.kernels.compiling import inlined, inner
from biomedpy.kernels.forward import FIRST_TILE, forward
from biomedpy.kernels.functions import TANH, exp, log, sigmoid, tanh
from biomedpy.kernels.memory import Record
from biomedpy.kernels.problem import AUC, RMS
from biomedpy.kernels.ranking import mean_ranking_error
from biomedpy.kernels.simd import (
    LANES,
    Pointer,
    Vector,
    advance,
    doubles,
    floats,
    fma,
    ints,
    load,
    maximum,
    splat,
    total,
    where,
)


@inlined
def is_ranking(problem: Record) -> bool:
    return problem.objective >= AUC


@inlined
def output_count(problem: Record) -> int:
    return ints(problem.sizes)[problem.layer_count]


@inlined
def labels_and_weights(problem: Record, tiles: Pointer, tile: int) -> tuple[Vector, Vector]:
    """A tile's last two lines."""
    end = (tile + 1) * problem.tile_size
    return load(tiles, end - 2 * LANES), load(tiles, end - LANES)


@inlined
def output(problem: Record, neuron: int, tile: int) -> Vector:
    """Before its activation."""
    return load(floats(problem.outputs), neuron * problem.stride + tile * LANES)


@inlined
def class_of(problem: Record, neuron: int) -> int:
    """A lone output neuron stands for the positive class."""
    return neuron + 1 if output_count(problem) == 1 else neuron


@inlined
def rms_prediction(problem: Record, logits: Vector) -> Vector:
    """The output neurons of a tanh network are tanh too, and those of any other are sigmoid."""
    return tanh(logits) if problem.activation == TANH else sigmoid(logits)


@inlined
def rms_target(problem: Record, in_class: Vector) -> Vector:
    """An end of the range of `rms_prediction`."""
    return where(in_class, 1.0, -1.0 if problem.activation == TANH else 0.0)


@inlined
def softmax_terms(problem: Record, tile: int) -> tuple[Vector, Vector]:
    """The highest output, and the sum of exp(output - highest). A lone output competes with a zero."""
    outputs = output_count(problem)
    highest = splat(0.0) if outputs == 1 else output(problem, 0, tile)
    for neuron in range(outputs):
        highest = maximum(output(problem, neuron, tile), highest)
    exp_sum = exp(0.0 - highest) if outputs == 1 else splat(0.0)
    for neuron in range(outputs):
        exp_sum += exp(output(problem, neuron, tile) - highest)
    return highest, exp_sum


@inlined
def _nan_unless_finite(logits: Vector) -> Vector:
    """Otherwise 0. Clipping and maxima hide a NaN, and adding this to a loss brings it back."""
    return logits - logits


@inner
def tile_loss(problem: Record, tiles: Pointer, tile: int) -> float:
    """The weighted sum over a tile's rows of the squared error, or of the cross-entropy."""
    labels, row_weights = labels_and_weights(problem, tiles, tile)
    losses = splat(0.0)
    if problem.objective == RMS:
        for neuron in range(output_count(problem)):
            logits = output(problem, neuron, tile)
            residuals = rms_prediction(problem, logits) - rms_target(problem, labels == class_of(problem, neuron))
            losses = fma(residuals, residuals, losses) + _nan_unless_finite(logits)
    else:
        highest, exp_sum = softmax_terms(problem, tile)
        true_logits = splat(0.0)  # of each row's own class
        for neuron in range(output_count(problem)):
            logits = output(problem, neuron, tile)
            true_logits = where(labels == class_of(problem, neuron), logits, true_logits)
            losses += _nan_unless_finite(logits)
        losses += log(exp_sum) + (highest - true_logits)
    return np.float64(total(losses * row_weights))


@inlined
def first_read_output(problem: Record) -> int:
    """With two classes, a ranking reads the last output neuron alone."""
    if is_ranking(problem) and problem.classes == 2:
        return output_count(problem) - 1
    return 0


@inlined
def outputs_from(problem: Record, neuron: int) -> Pointer:
    return advance(floats(problem.outputs), neuron * problem.stride)


@inlined
def full_error(problem: Record, weights: Pointer) -> float:
    """On all rows, with no screening."""
    tiles = floats(problem.tiles)
    first_output = first_read_output(problem)
    forward(problem, weights, tiles, FIRST_TILE, problem.tile_count, first_output)
    if is_ranking(problem):
        return mean_ranking_error(
            scores=outputs_from(problem, first_output),
            stride=problem.stride,
            classes=problem.classes,
            starts=ints(problem.starts),
            class_totals=doubles(problem.class_totals),
            objective=problem.objective,
            min_sensitivity=problem.min_sensitivity,
            scratch=problem.scratch,
        )
    loss = 0.0
    for tile in range(problem.tile_count):
        loss += tile_loss(problem, tiles, tile)
    if problem.objective == RMS:
        return math.sqrt(loss / (problem.total_weight * output_count(problem)))
    return loss / problem.total_weight
