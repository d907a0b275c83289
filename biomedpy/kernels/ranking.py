"""The AUC, the partial AUC and the specificity of two classes' scores, exact across ties.

Every count is a whole number, so the order of the rows never matters. A load may reach a vector past the
last score; those lanes are masked.
"""

import math

import numpy as np

from biomedpy.kernels.compiling import inlined, inner
from biomedpy.kernels.problem import AUC, SPECIFICITY
from biomedpy.kernels.simd import (
    LANES,
    WINDOW,
    Pointer,
    Vector,
    count,
    first_lanes,
    floats,
    fma,
    greatest,
    ints,
    lane_numbers,
    least,
    load,
    load_window,
    maximum,
    minimum,
    ones_where,
    splat,
    store,
    total,
    truncate,
    where,
    word_total,
)  # fmt: skip
from biomedpy.kernels.sorting import sort_order

_PAIRS_PER_ROW = 60  # up to here, comparing every pair is quicker than making buckets
_CROWDED = 128  # a fuller bucket is searched by halves


@inlined
def _load(scores: Pointer, start: int, size: int, filler: float) -> Vector:
    if start + LANES <= size:
        return load(scores, start)
    return where(first_lanes(size - start), load(scores, start), filler)


@inlined
def all_finite(scores: Pointer, size: int) -> bool:
    probe = splat(0.0)
    for i in range(0, size, LANES):
        probe = fma(_load(scores, i, size, 0.0), 0.0, probe)
    return total(probe) == 0


@inner
def _extremes(scores: Pointer, size: int) -> tuple[np.float32, np.float32]:
    low = high = splat(scores[0])
    for i in range(0, size, LANES):
        x = _load(scores, i, size, scores[0])
        low, high = minimum(x, low), maximum(x, high)
    return least(low), greatest(high)


@inner
def _count_below(scores: Pointer, size: int, cut: np.float32) -> tuple[int, int]:
    """How many scores are below the cut, and how many are not above it."""
    below = up_to = lane_numbers() * 0
    for i in range(0, size, LANES):
        x = _load(scores, i, size, np.inf)
        below, up_to = below + ones_where(x < cut), up_to + ones_where(x <= cut)
    return word_total(below), word_total(up_to)


@inner
def by_pairs(few: Pointer, m: int, many: Pointer, n: int) -> int:
    """Over all pairs: 2 where the second array's score is higher, and 1 for a tie."""
    halves = lane_numbers() * 0
    for i in range(0, n, LANES):
        x = _load(many, i, n, -np.inf)
        for j in range(m):
            halves = halves + ones_where(few[j] < x) + ones_where(few[j] <= x)
    return word_total(halves)


@inlined
def _bucket_numbers(scores: Pointer, size: int, low: float, scale: float, last: int, numbers: Pointer) -> None:
    for i in range(0, size, LANES):
        store(numbers, i, truncate(minimum(maximum((load(scores, i) - low) * scale, 0.0), last)))


@inlined
def _search(ordered: Pointer, start: int, size: int, score: np.float32) -> int:
    """How many of a sorted array are below the score, plus how many are not above it."""
    below = up_to = start
    while size > 1:
        half = size >> 1
        below += half * (ordered[below + half] < score)
        up_to += half * (ordered[up_to + half] <= score)
        size -= half
    return below + (ordered[below] < score) + up_to + (ordered[up_to] <= score)


@inlined
def _by_buckets(few: Pointer, m: int, many: Pointer, n: int, scratch: int) -> int:
    """Deals the few into m buckets of equal width. A score then beats all earlier buckets and loses to all later
    ones, so one short vector usually settles it: linear time, or n log n if the scores crowd together."""
    room = (m + LANES - 1) // LANES * LANES + LANES
    ordered, starts, numbers = floats(scratch), ints(scratch + 4 * room), ints(scratch + 8 * room)
    low, high = _extremes(few, m)
    scale = min(m / (np.float64(high) - low + 1e-30), 1e30)
    _bucket_numbers(few, m, low, scale, m, numbers)
    for i in range(0, room, LANES):
        store(starts, i, lane_numbers() * 0)
    for i in range(m):
        starts[numbers[i]] += 1
    end = fullest = 0
    for bucket in range(m + 2):
        fullest = max(fullest, starts[bucket])
        end += starts[bucket]
        starts[bucket] = end
    if m <= 4 * _CROWDED and fullest > m // 8 and m * n < 2**30:  # by_pairs counts in 32 bits
        return by_pairs(few, m, many, n)
    for i in range(m):
        place = starts[numbers[i]] - 1
        starts[numbers[i]], ordered[place] = place, few[i]
    if fullest > _CROWDED:
        order = sort_order(few, m, scratch + 8 * room)
        for i in range(m):
            ordered[i] = few[order[i]]
    store(ordered, m, splat(np.inf))

    _bucket_numbers(many, n, low, scale, m, numbers)
    halves = 0
    for i in range(n):
        start, end, score = starts[numbers[i]], starts[numbers[i] + 1], many[i]
        if end - start > _CROWDED:
            halves += _search(ordered, start, end - start, score)
            continue
        halves += 2 * start
        while True:
            window = load_window(ordered, start)
            halves += count(window < score) + count(window <= score)
            start += WINDOW
            if start >= end:
                break
    return halves


@inner
def _misordered_halves(positives: Pointer, p: int, negatives: Pointer, n: int, scratch: int) -> int:
    """Over all pairs: 2 where the negative scores higher, and 1 for a tie."""
    few, m, many, size = (positives, p, negatives, n) if p <= n else (negatives, n, positives, p)
    small = p * n <= _PAIRS_PER_ROW * (p + n)
    halves = by_pairs(few, m, many, size) if small else _by_buckets(few, m, many, size, scratch)
    return halves if p <= n else 2 * p * n - halves


@inlined
def _nth_lowest(scores: Pointer, size: int, rank: int) -> np.float32:
    """Halves the range of values: vector passes, where quickselect would stall on its branches."""
    low, high = _extremes(scores, size)
    if _count_below(scores, size, low)[1] >= rank:
        return low
    while True:  # fewer than `rank` scores are at most `low`, and at least `rank` are at most `high`
        middle = np.float32((np.float64(low) + high) / 2)
        if not low < middle < high:
            return high
        up_to = _count_below(scores, size, middle)[1]
        if up_to == rank:
            break
        low, high = (middle, high) if up_to < rank else (low, middle)
    highest = splat(low)
    for i in range(0, size, LANES):
        x = _load(scores, i, size, low)
        highest = maximum(where(x <= middle, x, low), highest)
    return greatest(highest)


@inner
def ranking_error(
    positives: Pointer, p: int, all_positives: int, negatives: Pointer, n: int, all_negatives: int,
    objective: int, min_sensitivity: float, scratch: int,
) -> float:  # fmt: skip
    """1 - the objective. Given only some of the rows, it takes the rest as ranked perfectly: a lower bound."""
    if not (all_finite(positives, p) and all_finite(negatives, n)):
        return np.inf
    if objective == AUC:
        return _misordered_halves(positives, p, negatives, n, scratch) / (2 * all_positives * all_negatives)

    may_miss = (1 - min_sensitivity) * all_positives
    # The 1e-9 undoes rounding: a tenth of 100 positives is 10, not 9.999999999999998.
    if objective == SPECIFICITY:
        rank = min(math.floor(may_miss + 1e-9) + 1, all_positives)
    else:
        rank = max(math.ceil(may_miss - 1e-9), 1)
    if rank > p:
        return 0.0
    cut = _nth_lowest(positives, p, rank)
    negatives_below, negatives_up_to = _count_below(negatives, n, cut)
    if objective == SPECIFICITY:
        return (n - negatives_below) / all_negatives

    # Positives below the cut count whole. Those at the cut lie on a straight segment, of which a part counts.
    lowest, below, tied = floats(scratch), 0, 0
    for i in range(p):
        lowest[below] = positives[i]
        below += positives[i] < cut
        tied += positives[i] == cut
    area = _misordered_halves(lowest, below, negatives, n, scratch + 4 * (below // LANES + 1) * LANES) / 2
    part = may_miss - below
    area += part * (n - negatives_below - (negatives_up_to - negatives_below) * part / (2 * tied))
    return area / (may_miss * all_negatives)
