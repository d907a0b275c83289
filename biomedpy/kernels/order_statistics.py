"""Extremes, counts and quantiles of an array of scores, a vector at a time.

A load may reach a vector past the last score; those lanes are masked.
"""

import numpy as np

from biomedpy.kernels.compiling import inlined, inner
from biomedpy.kernels.simd import (
    LANES,
    Pointer,
    Vector,
    first_lanes,
    fma,
    greatest,
    least,
    load,
    maximum,
    minimum,
    ones_where,
    splat,
    total,
    where,
    word_total,
    zero_words,
)


@inlined
def load_filled(scores: Pointer, start: int, size: int, filler: float) -> Vector:
    """The filler stands in the lanes past the last score."""
    if start + LANES <= size:
        return load(scores, start)
    return where(first_lanes(size - start), load(scores, start), filler)


@inlined
def all_finite(scores: Pointer, size: int) -> bool:
    """A finite score times 0 is 0, and any other gives NaN."""
    zeros = splat(0.0)
    for i in range(0, size, LANES):
        zeros = fma(load_filled(scores, i, size, 0.0), 0.0, zeros)
    return total(zeros) == 0


@inner
def extremes(scores: Pointer, size: int) -> tuple[np.float32, np.float32]:
    lowest = splat(scores[0])
    highest = splat(scores[0])
    for i in range(0, size, LANES):
        x = load_filled(scores, i, size, scores[0])
        lowest = minimum(x, lowest)
        highest = maximum(x, highest)
    return least(lowest), greatest(highest)


@inner
def count_below(scores: Pointer, size: int, threshold: np.float32) -> tuple[int, int]:
    """How many scores are below the threshold, and how many are at most it."""
    below = zero_words()
    at_most = zero_words()
    for i in range(0, size, LANES):
        x = load_filled(scores, i, size, np.inf)
        below += ones_where(x < threshold)
        at_most += ones_where(x <= threshold)
    return word_total(below), word_total(at_most)


@inlined
def nth_lowest(scores: Pointer, size: int, rank: int) -> np.float32:
    """Rank 1 is the lowest. It bisects the range of values, as quickselect would stall on its branches."""
    low, high = extremes(scores, size)
    _, at_most = count_below(scores, size, low)
    if at_most >= rank:
        return low
    while True:  # fewer than `rank` scores are at most `low`, and at least `rank` are at most `high`
        middle = np.float32((np.float64(low) + high) / 2)
        if not low < middle < high:
            return high
        _, at_most = count_below(scores, size, middle)
        if at_most == rank:
            break
        if at_most < rank:
            low = middle
        else:
            high = middle

    # Exactly `rank` scores are at most `middle`, so it is the highest of them.
    highest = splat(low)
    for i in range(0, size, LANES):
        x = load_filled(scores, i, size, low)
        highest = maximum(where(x <= middle, x, low), highest)
    return greatest(highest)
