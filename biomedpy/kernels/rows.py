"""A table's rows as kernels read them: sorted by class, so that a class's scores lie together, and cut into tiles."""

from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy.kernels.memory import address, aligned_zeros, padded
from biomedpy.kernels.vector_type import LANES


def class_counts(labels: NDArray[Any], classes: int) -> NDArray[np.intp]:
    if np.count_nonzero(labels[1:] < labels[:-1]):
        raise ValueError("The rows must be sorted by class")
    return np.bincount(labels, minlength=classes)


def class_starts(counts: NDArray[np.intp]) -> NDArray[np.int32]:
    """(class + 1,) each class's first row, and then the number of rows."""
    return np.array([0, *accumulate(counts.tolist())], np.int32)


class Rows:
    """A tile holds LANES rows as (line, LANES): a line for each input, then the labels, then the row weights."""

    def __init__(
        self, inputs: NDArray[Any], labels: NDArray[Any], classes: int, class_weights: NDArray[Any] | None = None
    ) -> None:
        self.count, self.inputs = inputs.shape
        self.classes = classes
        counts = class_counts(labels, classes)
        self._starts = class_starts(counts)
        self._class_totals = counts * (1.0 if class_weights is None else class_weights.astype(np.float64))
        self.total_weight = float(np.add.reduce(self._class_totals))

        lines = self.inputs + 2
        by_row = np.zeros((padded(self.count), lines), np.float32)  # the padding has no weight
        by_row[: self.count, :-2] = inputs
        by_row[: self.count, -2] = labels
        by_row[: self.count, -1] = 1 if class_weights is None else class_weights[labels]
        self.tile_count = len(by_row) // LANES
        self.tile_size = lines * LANES
        self._tiles = aligned_zeros(by_row.size)
        self._tiles.reshape(-1, lines, LANES)[:] = by_row.reshape(-1, LANES, lines).transpose(0, 2, 1)

        self.starts_address = address(self._starts)
        self.class_totals_address = address(self._class_totals)
        self.tiles_address = address(self._tiles)
