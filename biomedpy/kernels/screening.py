"""An exact shortcut for networks that cannot win.

A search only asks whether a network beats a bound, and most do not. Part of the rows gives a lower bound on
the error, and the hardest rows give the highest one. So `focus` copies the rows with the hardest in the
middle, and `error_below` works outwards from there until the answer is clear. A network that survives gets
the error of the plain path, bit for bit.
"""

import numpy as np

from biomedpy.kernels.compiling import Kernel, inlined
from biomedpy.kernels.forward import forward, forward_in_place
from biomedpy.kernels.objectives import last_output, output_count, plain_error, tile_loss, unread_outputs
from biomedpy.kernels.problem import AUC, RMS, Record
from biomedpy.kernels.ranking import all_finite, by_pairs, ranking_error
from biomedpy.kernels.simd import (
    LANES,
    Pointer,
    advance,
    floats,
    ints,
)  # fmt: skip
from biomedpy.kernels.sorting import sort_order

_MOST_PAIRS_BY_TILE = 170_000  # counting pairs is quadratic, so larger tables are screened in two steps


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
        forward_in_place(problem, weights, tiles, tile, tile + 1, np.int64(0))
        added = tile_loss(problem, tiles, tile)
        if leftwards:
            left, left_loss = tile, added
        else:
            right, right_loss = tile + 1, added
        loss += added
        if loss > allowed:
            return False
    return True


@inlined
def _auc_error_tile_by_tile(problem: Record, weights: Pointer, bound: float) -> float:
    """Counts the pairs that each further tile adds, taking tiles from the class that has had the smaller share."""
    tiles, scores, skip = floats(problem.spare_tiles), last_output(problem), unread_outputs(problem)
    border = np.int64(ints(problem.starts)[1])
    positives, all_halves = problem.rows - border, 2 * border * (problem.rows - border)
    start = end = border // LANES * LANES  # the rows seen so far
    halves = 0
    while start > 0 or end < problem.rows:
        leftwards = end > border and (border - start) * positives < (end - border) * border
        tile = start // LANES - 1 if leftwards else end // LANES
        forward_in_place(problem, weights, tiles, tile, tile + 1, skip)
        if leftwards:
            start -= LANES
            first_positive, negatives = border, np.int64(LANES)
        else:
            first_positive, negatives = max(end, border), border - start
            end = min(end + LANES, problem.rows)
        halves += by_pairs(advance(scores, first_positive), end - first_positive, advance(scores, start), negatives)
        if halves / all_halves >= bound:
            return np.inf
    return halves / all_halves if all_finite(scores, problem.rows) else np.inf


@inlined
def _screened_ranking_error(problem: Record, weights: Pointer, bound: float) -> float:
    """Tries a share of each class first. The share adapts, so that it settles most networks."""
    tiles, scores, skip = floats(problem.spare_tiles), last_output(problem), unread_outputs(problem)
    negatives = np.int64(ints(problem.starts)[1])
    positives = problem.rows - negatives
    first = np.int64(negatives * (1 - problem.screen_share)) // LANES
    end = (negatives + int(positives * problem.screen_share) + LANES - 1) // LANES
    forward(problem, weights, tiles, first, end, skip)
    while True:
        p, n = min(end * LANES, problem.rows) - negatives, negatives - first * LANES
        error = ranking_error(
            advance(scores, negatives), p, positives, advance(scores, first * LANES), n, negatives,
            problem.objective, problem.min_sensitivity, problem.scratch,
        )  # fmt: skip
        if p + n == problem.rows:
            problem.screen_share = max(problem.screen_share - 0.001, 0.01)
            return error
        if error > bound + 1e-12:
            problem.screen_share = max(problem.screen_share - 0.001, 0.01)
            return np.inf
        problem.screen_share = min(problem.screen_share + 0.007, 0.99)
        forward(problem, weights, tiles, np.int64(0), first, skip)
        forward(problem, weights, tiles, end, problem.tile_count, skip)
        first, end = np.int64(0), problem.tile_count


@Kernel
def error_below(problem: Record, weights: Pointer, bound: float) -> float:
    """The network's error if that is below the bound. Otherwise any value that is not, or NaN."""
    if problem.focused and bound < np.inf:
        negatives = np.int64(ints(problem.starts)[1])
        if problem.objective == AUC and negatives * (problem.rows - negatives) <= _MOST_PAIRS_BY_TILE:
            return _auc_error_tile_by_tile(problem, weights, bound)
        if problem.objective >= AUC:
            return _screened_ranking_error(problem, weights, bound)
        if not _passes_loss_screen(problem, weights, bound):
            return np.inf
    return plain_error(problem, weights)


@inlined
def copy_row(problem: Record, source_row: int, target_row: int) -> None:
    """From problem.tiles to problem.spare_tiles."""
    source = advance(floats(problem.tiles), source_row // LANES * problem.tile_size + source_row % LANES)
    target = advance(floats(problem.spare_tiles), target_row // LANES * problem.tile_size + target_row % LANES)
    for line in range(0, problem.tile_size, LANES):
        target[line] = source[line]


@Kernel
def focus(problem: Record, weights: Pointer, _: float) -> float:
    """Sorts each of two classes by a good network's score: the highest negatives then meet the lowest positives.

    It has error_below's signature, so that one way of calling by address serves both.
    """
    if problem.classes > 2 or problem.tile_count < 3:
        return 0.0
    forward(problem, weights, floats(problem.tiles), np.int64(0), problem.tile_count, output_count(problem) - 1)
    starts = ints(problem.starts)
    for label in range(2):
        start, size = np.int64(starts[label]), np.int64(starts[label + 1] - starts[label])
        order = sort_order(advance(last_output(problem), start), size, problem.scratch)
        for i in range(size):
            copy_row(problem, start + order[i], start + i)
    problem.focused = True
    return 0.0
