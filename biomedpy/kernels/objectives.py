"""A network's error on all rows, by each objective."""

import math

import numpy as np

from biomedpy.kernels.compiling import inlined, inner
from biomedpy.kernels.forward import forward
from biomedpy.kernels.functions import TANH, exp, log, squash
from biomedpy.kernels.problem import AUC, RMS, Record
from biomedpy.kernels.ranking import ranking_error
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
)  # fmt: skip


@inlined
def output_count(problem: Record) -> int:
    return ints(problem.sizes)[problem.layers]


@inlined
def labels_and_weights(problem: Record, tiles: Pointer, tile: int) -> tuple[Vector, Vector]:
    end = (tile + 1) * problem.tile_size
    return load(tiles, end - 2 * LANES), load(tiles, end - LANES)


@inlined
def output(problem: Record, neuron: int, tile: int) -> Vector:
    return load(floats(problem.outputs), neuron * problem.stride + tile * LANES)


@inlined
def class_of(problem: Record, neuron: int) -> int:
    """A lone output neuron stands for the positive class."""
    return neuron + (output_count(problem) == 1)


@inlined
def softmax_terms(problem: Record, tile: int) -> tuple[Vector, Vector]:
    """The highest output, and the sum of exp(output - highest). A lone output competes with a zero."""
    outputs = output_count(problem)
    highest = splat(0.0) if outputs == 1 else output(problem, 0, tile)
    for j in range(outputs):
        highest = maximum(output(problem, j, tile), highest)
    powers = exp(0.0 - highest) if outputs == 1 else splat(0.0)
    for j in range(outputs):
        powers += exp(output(problem, j, tile) - highest)
    return highest, powers


@inner
def tile_loss(problem: Record, tiles: Pointer, tile: int) -> float:
    labels, row_weights = labels_and_weights(problem, tiles, tile)
    loss = splat(0.0)
    if problem.objective == RMS:
        off = -1.0 if problem.activation == TANH else 0.0
        for j in range(output_count(problem)):
            z = output(problem, j, tile)
            miss = squash(z, problem.activation) - where(labels == class_of(problem, j), 1.0, off)
            loss = fma(miss, miss, loss) + (z - z)  # squash hides a NaN, and this brings it back
    else:
        highest, powers = softmax_terms(problem, tile)
        true_output = splat(0.0)
        for j in range(output_count(problem)):
            z = output(problem, j, tile)
            true_output, loss = where(labels == class_of(problem, j), z, true_output), loss + (z - z)
        loss += log(powers) + (highest - true_output)
    return np.float64(total(loss * row_weights))


@inlined
def unread_outputs(problem: Record) -> int:
    """With two classes, a ranking reads the last output neuron alone."""
    return output_count(problem) - 1 if problem.objective >= AUC and problem.classes == 2 else 0


@inlined
def last_output(problem: Record) -> Pointer:
    return advance(floats(problem.outputs), (output_count(problem) - 1) * problem.stride)


@inner
def class_ranking_error(problem: Record, scores: Pointer, positive: int, objective: int) -> float:
    """One class against the rest. The false-positive rate is a weighted mean over the other classes."""
    starts, masses = ints(problem.starts), doubles(problem.masses)
    p = np.int64(starts[positive + 1] - starts[positive])
    error = rest = 0.0
    for other in range(problem.classes):
        n = np.int64(starts[other + 1] - starts[other])
        if other != positive and n:
            weight = masses[other] if problem.classes > 2 else 1.0
            error += weight * ranking_error(
                advance(scores, starts[positive]), p, p, advance(scores, starts[other]), n, n,
                objective, problem.min_sensitivity, problem.scratch,
            )  # fmt: skip
            rest += weight
    return error / rest


@inlined
def mean_ranking_error(problem: Record, objective: int) -> float:
    """Of problem.outputs, over the classes that have rows."""
    starts, error, judged = ints(problem.starts), 0.0, 0
    for positive in range(1 if problem.classes == 2 else 0, problem.classes):
        if starts[positive + 1] > starts[positive]:
            scores = advance(floats(problem.outputs), positive * problem.stride)
            error += class_ranking_error(
                problem, scores if problem.classes > 2 else last_output(problem), positive, objective
            )
            judged += 1
    return error / judged


@inlined
def plain_error(problem: Record, weights: Pointer) -> float:
    tiles = floats(problem.tiles)
    forward(problem, weights, tiles, np.int64(0), problem.tile_count, unread_outputs(problem))
    if problem.objective >= AUC:
        return mean_ranking_error(problem, problem.objective)
    loss = 0.0
    for tile in range(problem.tile_count):
        loss += tile_loss(problem, tiles, tile)
    return math.sqrt(loss / (problem.mass * output_count(problem))) if problem.objective == RMS else loss / problem.mass
