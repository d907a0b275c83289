"""The Mann-Whitney statistic U: in how many pairs of two samples' scores the second is the higher, a tie counting ½.

Every function gives 2U. That is a whole number, so it is exact, and the order of the rows never matters.
"""

import numpy as np

from biomedpy.kernels.compiling import inlined, inner
from biomedpy.kernels.memory import WORD_BYTES, Address
from biomedpy.kernels.order_statistics import extremes, load_filled
from biomedpy.kernels.simd import (
    LANES,
    WINDOW,
    Pointer,
    count,
    floats,
    ints,
    load,
    load_window,
    maximum,
    minimum,
    ones_where,
    splat,
    store,
    truncate,
    word_total,
    zero_words,
)
from biomedpy.kernels.sorting import sort_order

_PAIRS_PER_ROW = 60  # up to here, comparing every pair is quicker than making buckets
_CROWDED = 128  # a fuller bucket is searched by bisection
_MOST_PAIRS = 2**30  # that `twice_u_by_pairs` takes, as it counts in 32 bits


@inner
def twice_u_by_pairs(first: Pointer, first_size: int, second: Pointer, second_size: int) -> int:
    """Compares every pair. It is quickest with the smaller sample first."""
    counts = zero_words()
    for i in range(0, second_size, LANES):
        scores = load_filled(second, i, second_size, -np.inf)
        for j in range(first_size):
            counts = counts + ones_where(first[j] < scores) + ones_where(first[j] <= scores)
    return word_total(counts)


@inlined
def _assign_buckets(scores: Pointer, size: int, low: float, scale: float, last_bucket: int, buckets: Pointer) -> None:
    for i in range(0, size, LANES):
        position = (load(scores, i) - low) * scale
        store(buckets, i, truncate(minimum(maximum(position, 0.0), last_bucket)))


@inlined
def _twice_rank_by_bisection(ordered: Pointer, start: int, size: int, score: np.float32) -> int:
    """How many of `ordered` are below the score, plus how many are at most it. Its bucket is `size` sorted scores."""
    below = start
    at_most = start
    while size > 1:
        half = size >> 1
        # Products, because the processor would guess a branch wrong half of the time.
        below += half * (ordered[below + half] < score)
        at_most += half * (ordered[at_most + half] <= score)
        size -= half
    below += ordered[below] < score
    at_most += ordered[at_most] <= score
    return below + at_most


@inlined
def _twice_u_by_buckets(first: Pointer, first_size: int, second: Pointer, second_size: int, scratch: Address) -> int:
    """Sorts the first sample into as many buckets of equal width as it has scores.

    A score of the second is then above all earlier buckets and below all later ones, so one short vector usually
    settles it. That takes linear time, or n log n if the scores crowd together.
    """
    room = (first_size + LANES - 1) // LANES * LANES + LANES
    buckets_address = scratch + 2 * WORD_BYTES * room
    ordered = floats(scratch)  # the first sample, bucket by bucket
    starts = ints(scratch + WORD_BYTES * room)  # (bucket + 1,) where each lies in `ordered`
    buckets = ints(buckets_address)  # each score's bucket

    low, high = extremes(first, first_size)
    scale = min(first_size / (np.float64(high) - low + 1e-30), 1e30)  # finite, even if all scores are equal
    _assign_buckets(first, first_size, low, scale, first_size, buckets)

    # A counting sort. `starts` holds each bucket's size, then its end, and at last its start.
    for i in range(0, room, LANES):
        store(starts, i, zero_words())
    for i in range(first_size):
        starts[buckets[i]] += 1
    end = 0
    fullest = 0
    for bucket in range(first_size + 2):
        fullest = max(fullest, starts[bucket])
        end += starts[bucket]
        starts[bucket] = end
    buckets_gain_little = first_size <= 4 * _CROWDED and fullest > first_size // 8
    if buckets_gain_little and first_size * second_size < _MOST_PAIRS:
        return twice_u_by_pairs(first, first_size, second, second_size)
    for i in range(first_size):
        bucket = buckets[i]
        place = starts[bucket] - 1
        starts[bucket] = place
        ordered[place] = first[i]
    if fullest > _CROWDED:  # bisection needs order within the buckets too
        order = sort_order(first, first_size, buckets_address)
        for i in range(first_size):
            ordered[i] = first[order[i]]
    store(ordered, first_size, splat(np.inf))  # for the windows that reach past the end

    _assign_buckets(second, second_size, low, scale, first_size, buckets)
    counted = 0
    for i in range(second_size):
        score = second[i]
        start = starts[buckets[i]]
        end = starts[buckets[i] + 1]
        if end - start > _CROWDED:
            counted += _twice_rank_by_bisection(ordered, start, end - start, score)
            continue
        counted += 2 * start
        while True:  # an empty bucket gets a window too, which is quicker than asking
            window = load_window(ordered, start)
            counted += count(window < score) + count(window <= score)
            start += WINDOW
            if start >= end:
                break
    return counted


@inner
def twice_u(first: Pointer, first_size: int, second: Pointer, second_size: int, scratch: Address) -> int:
    pairs = first_size * second_size
    is_swapped = first_size > second_size  # both methods want the smaller sample first
    if is_swapped:
        first, second = second, first
        first_size, second_size = second_size, first_size
    if pairs <= _PAIRS_PER_ROW * (first_size + second_size):
        counted = twice_u_by_pairs(first, first_size, second, second_size)
    else:
        counted = _twice_u_by_buckets(first, first_size, second, second_size, scratch)
    return 2 * pairs - counted if is_swapped else counted
