"""Euclidean distances from rows to centres, for the engines that have centres."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats

_DISTANCES_AT_ONCE = 2**20


def squared_distances(inputs: NDArray[Any], centres: Floats) -> Iterator[tuple[slice, Floats]]:
    """Some rows, and their (row, centre) distances: a block at a time, to bound the memory."""
    block_rows = max(1, _DISTANCES_AT_ONCE // len(centres))
    for start in range(0, len(inputs), block_rows):
        rows = slice(start, start + block_rows)
        block = inputs[rows].astype(np.float64)
        # |x - c|² = |x|² - 2 x·c + |c|², which rounding can take below 0.
        distances = (block**2).sum(axis=1)[:, None] - 2 * block @ centres.T + (centres**2).sum(axis=1)
        yield rows, np.maximum(distances, 0)
