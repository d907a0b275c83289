"""A network's error, and an exact shortcut for networks that cannot win.

A search only asks whether a network beats a bound, and most do not. Part of the rows gives a lower bound on
the error, and the hardest rows give the highest one. So `focus` copies the rows with the hardest in the
middle, and `error_below` works outwards from there until the answer is clear. A network that survives gets
the error of the plain path, bit for bit.
"""

import math

import numpy as np

from biomedpy.kernels.compiling import Kernel, inlined, inner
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
from biomedpy.kernels.sorting import sort_order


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
def _tile_loss(problem: Record, tiles: Pointer, tile: int) -> float:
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
        own = splat(0.0)
        for j in range(output_count(problem)):
            z = output(problem, j, tile)
            own, loss = where(labels == class_of(problem, j), z, own), loss + (z - z)
        loss += log(powers) + (highest - own)
    return np.float64(total(loss * row_weights))


@inlined
def _unread_outputs(problem: Record) -> int:
    """With two classes, a ranking reads the last output neuron alone."""
    return output_count(problem) - 1 if problem.objective >= AUC and problem.classes == 2 else 0


@inlined
def _last_output(problem: Record) -> Pointer:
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
            own = advance(floats(problem.outputs), positive * problem.stride)
            error += class_ranking_error(
                problem, own if problem.classes > 2 else _last_output(problem), positive, objective
            )
            judged += 1
    return error / judged


@inlined
def _passes_loss_screen(problem: Record, weights: Pointer, bound: float) -> bool:
    tiles = floats(problem.spare_tiles)
    allowed = problem.mass * (bound * bound * output_count(problem) if problem.objective == RMS else bound)
    allowed *= 1 + 1e-5  # more than the rounding that another order of rows can bring
    left = right = np.int64(ints(problem.starts)[1] // LANES)
    loss, left_loss, right_loss = 0.0, np.inf, np.inf
    while left > 0 or right < problem.tile_count:
        leftwards = right == problem.tile_count or (left > 0 and left_loss > right_loss)
        tile = left - 1 if leftwards else right
        forward(problem, weights, tiles, tile, tile + 1, np.int64(0))
        added = _tile_loss(problem, tiles, tile)
        if leftwards:
            left, left_loss = tile, added
        else:
            right, right_loss = tile + 1, added
        loss += added
        if loss > allowed:
            return False
    return True


@inlined
def _screened_ranking_error(problem: Record, weights: Pointer, bound: float) -> float:
    """Tries a share of each class first. The share adapts, so that it settles most networks."""
    tiles, scores, skip = floats(problem.spare_tiles), _last_output(problem), _unread_outputs(problem)
    negatives = np.int64(ints(problem.starts)[1])
    positives = problem.rows - negatives
    first = int(negatives * (1 - problem.screen_share)) // LANES
    end = (negatives + int(positives * problem.screen_share) + LANES - 1) // LANES
    forward(problem, weights, tiles, first, end, skip)
    while True:
        p, n = min(end * LANES, problem.rows) - negatives, negatives - first * LANES
        error = ranking_error(
            advance(scores, negatives), p, positives, advance(scores, first * LANES), n, negatives,
            problem.objective, problem.min_sensitivity, problem.scratch,
        )  # fmt: skip
        if p + n == problem.rows:
            problem.screen_share -= 0.001
            return error
        if error > bound + 1e-12:
            problem.screen_share = max(problem.screen_share - 0.001, 0.01)
            return np.inf
        problem.screen_share = min(problem.screen_share + 0.007, 0.99)
        forward(problem, weights, tiles, np.int64(0), first, skip)
        forward(problem, weights, tiles, end, problem.tile_count, skip)
        first, end = 0, problem.tile_count
        problem.screen_share = max(problem.screen_share, 0.01)


@Kernel
def error_below(problem: Record, weights: Pointer, bound: float) -> float:
    """The network's error if that is below the bound. Otherwise any value that is not, or NaN."""
    if problem.focused and bound < np.inf:
        if problem.objective >= AUC:
            return _screened_ranking_error(problem, weights, bound)
        if not _passes_loss_screen(problem, weights, bound):
            return np.inf
    tiles = floats(problem.tiles)
    forward(problem, weights, tiles, np.int64(0), problem.tile_count, _unread_outputs(problem))
    if problem.objective >= AUC:
        return mean_ranking_error(problem, problem.objective)
    loss = 0.0
    for tile in range(problem.tile_count):
        loss += _tile_loss(problem, tiles, tile)
    return math.sqrt(loss / (problem.mass * output_count(problem))) if problem.objective == RMS else loss / problem.mass


@inlined
def copy_row(problem: Record, source_row: int, target_row: int) -> None:
    """From problem.tiles to problem.spare_tiles."""
    source = advance(floats(problem.tiles), source_row // LANES * problem.tile_size + source_row % LANES)
    target = advance(floats(problem.spare_tiles), target_row // LANES * problem.tile_size + target_row % LANES)
    for line in range(0, problem.tile_size, LANES):
        target[line] = source[line]


@Kernel
def focus(problem: Record, weights: Pointer, _: float) -> float:
    """Sorts each of two classes by a good network's score: the highest negatives then meet the lowest positives."""
    if problem.classes > 2 or problem.tile_count < 3:
        return 0.0
    forward(problem, weights, floats(problem.tiles), np.int64(0), problem.tile_count, output_count(problem) - 1)
    starts = ints(problem.starts)
    for label in range(2):
        start, size = np.int64(starts[label]), np.int64(starts[label + 1] - starts[label])
        order = sort_order(advance(_last_output(problem), start), size, problem.scratch)
        for i in range(size):
            copy_row(problem, start + order[i], start + i)
    problem.focused = True
    return 0.0
