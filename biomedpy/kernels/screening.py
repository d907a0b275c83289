"""An exact shortcut for networks that cannot win, on two classes.

A search only asks whether a network beats a bound, and most do not. Part of the rows gives a lower bound on
the error, and the hardest rows give the highest one. So `focus` copies the rows with the hardest in the
middle, where the negatives end and the positives begin, and `error_below` works outwards from there until
the answer is clear. A network that survives gets its `full_error`, bit for bit.
"""

import numpy as np

from biomedpy.kernels.compiling import Kernel, inlined
from biomedpy.kernels.forward import FIRST_OUTPUT, FIRST_TILE, forward, inlined_forward
from biomedpy.kernels.mann_whitney import twice_u_by_pairs
from biomedpy.kernels.memory import Record
from biomedpy.kernels.objectives import first_read_output, full_error, is_ranking, output_count, outputs_from, tile_loss
from biomedpy.kernels.order_statistics import all_finite
from biomedpy.kernels.problem import AUC, RMS
from biomedpy.kernels.ranking import ranking_error
from biomedpy.kernels.simd import LANES, Pointer, advance, floats, ints
from biomedpy.kernels.sorting import sort_order

_FEWEST_TILES = 3  # from which screening can save anything
_MOST_PAIRS_BY_TILE = 170_000  # counting pairs is quadratic, so larger tables are screened in two steps

# More than the rounding that another order of rows can bring.
_LOSS_MARGIN = 1e-5  # relative
_RANKING_MARGIN = 1e-12

# The first step's share of the rows grows when a second step is needed, and shrinks with every network.
# It comes to rest where the first step decides on six networks of seven.
_SHARE_GROWTH = 0.007
_SHARE_DECAY = 0.001
_LEAST_SHARE = 0.01
_MOST_SHARE = 0.99


@inlined
def _class_sizes(problem: Record) -> tuple[np.int64, np.int64]:
    """The negatives' and the positives'. The first is also the row at which the positives begin."""
    negatives = np.int64(ints(problem.starts)[1])
    return negatives, problem.row_count - negatives


@inlined
def _passes_loss_screen(problem: Record, weights: Pointer, bound: float) -> bool:
    """Sums the loss tile by tile, each time on the side whose last tile added more."""
    tiles = floats(problem.spare_tiles)
    allowed_mean_loss = bound * bound * output_count(problem) if problem.objective == RMS else bound
    allowed_loss = problem.total_weight * allowed_mean_loss * (1 + _LOSS_MARGIN)
    negatives, _ = _class_sizes(problem)
    left = negatives // LANES  # tiles left to right - 1 have been seen
    right = left
    left_loss = np.inf
    right_loss = np.inf
    loss = 0.0
    while left > 0 or right < problem.tile_count:
        leftwards = right == problem.tile_count or (left > 0 and left_loss > right_loss)
        tile = left - 1 if leftwards else right
        inlined_forward(problem, weights, tiles, tile, tile + 1, FIRST_OUTPUT)
        added = tile_loss(problem, tiles, tile)
        if leftwards:
            left = tile
            left_loss = added
        else:
            right = tile + 1
            right_loss = added
        loss += added
        if loss > allowed_loss:
            return False
    return True


@inlined
def _auc_error_tile_by_tile(problem: Record, weights: Pointer, bound: float) -> float:
    """Counts the pairs that each further tile adds, taking tiles from the class that has had the smaller share."""
    tiles = floats(problem.spare_tiles)
    neuron = first_read_output(problem)
    scores = outputs_from(problem, neuron)
    negatives, positives = _class_sizes(problem)
    twice_pairs = 2 * negatives * positives
    twice_misordered = 0
    start = negatives // LANES * LANES  # rows start to end - 1 have been seen
    end = start
    while start > 0 or end < problem.row_count:
        seen_negatives = negatives - start
        seen_positives = end - negatives
        leftwards = seen_positives > 0 and seen_negatives * positives < seen_positives * negatives
        tile = start // LANES - 1 if leftwards else end // LANES
        inlined_forward(problem, weights, tiles, tile, tile + 1, neuron)
        if leftwards:  # the new negatives meet all positives seen
            start -= LANES
            first_positive = negatives
            negative_count = np.int64(LANES)
        else:  # the new positives meet all negatives seen
            first_positive = max(end, negatives)
            negative_count = seen_negatives
            end = min(end + LANES, problem.row_count)
        twice_misordered += twice_u_by_pairs(
            advance(scores, first_positive), end - first_positive, advance(scores, start), negative_count
        )
        if twice_misordered / twice_pairs >= bound:
            return np.inf
    if not all_finite(scores, problem.row_count):
        return np.inf
    return twice_misordered / twice_pairs


@inlined
def _ranking_error_of_tiles(problem: Record, first: int, end: int) -> float:
    """A lower bound from the outputs of tiles first to end - 1, which span the middle."""
    scores = outputs_from(problem, first_read_output(problem))
    negatives, positives = _class_sizes(problem)
    return ranking_error(
        positives=advance(scores, negatives),
        positive_count=min(end * LANES, problem.row_count) - negatives,
        all_positives=positives,
        negatives=advance(scores, first * LANES),
        negative_count=negatives - first * LANES,
        all_negatives=negatives,
        objective=problem.objective,
        min_sensitivity=problem.min_sensitivity,
        scratch=problem.scratch,
    )


@inlined
def _ranking_error_in_two_steps(problem: Record, weights: Pointer, bound: float) -> float:
    """Ranks the hardest share of each class, and all rows only if the network may still beat the bound."""
    tiles = floats(problem.spare_tiles)
    neuron = first_read_output(problem)
    negatives, positives = _class_sizes(problem)
    share = problem.screen_share
    first = np.int64(negatives * (1 - share)) // LANES
    end = (negatives + int(positives * share) + LANES - 1) // LANES
    forward(problem, weights, tiles, first, end, neuron)
    error = _ranking_error_of_tiles(problem, first, end)

    if first > 0 or end < problem.tile_count:
        if error > bound + _RANKING_MARGIN:
            error = np.inf
        else:
            share = min(share + _SHARE_GROWTH, _MOST_SHARE)
            forward(problem, weights, tiles, FIRST_TILE, first, neuron)
            forward(problem, weights, tiles, end, problem.tile_count, neuron)
            error = _ranking_error_of_tiles(problem, FIRST_TILE, problem.tile_count)
    problem.screen_share = max(share - _SHARE_DECAY, _LEAST_SHARE)
    return error


@Kernel
def error_below(problem: Record, weights: Pointer, bound: float) -> float:
    """The network's error if that is below the bound. Otherwise any value that is not, or NaN."""
    if problem.focused and bound < np.inf:
        negatives, positives = _class_sizes(problem)
        if problem.objective == AUC and negatives * positives <= _MOST_PAIRS_BY_TILE:
            return _auc_error_tile_by_tile(problem, weights, bound)
        if is_ranking(problem):
            return _ranking_error_in_two_steps(problem, weights, bound)
        if not _passes_loss_screen(problem, weights, bound):
            return np.inf
    return full_error(problem, weights)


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
    if problem.classes > 2 or problem.tile_count < _FEWEST_TILES:
        return 0.0
    last_neuron = output_count(problem) - 1
    forward(problem, weights, floats(problem.tiles), FIRST_TILE, problem.tile_count, last_neuron)
    scores = outputs_from(problem, last_neuron)
    starts = ints(problem.starts)
    for label in range(2):
        start = np.int64(starts[label])
        size = np.int64(starts[label + 1]) - start
        order = sort_order(advance(scores, start), size, problem.scratch)
        for i in range(size):
            copy_row(problem, start + order[i], start + i)
    problem.focused = True
    return 0.0
