"""The memory that kernels work on, and the record that tells them where it is.

Kernels take one record by reference and follow its addresses: a call costs a few cycles, where a dozen
arrays would cost a hundred. The Python objects here own the memory and must outlive the call.
"""

import ctypes
import struct
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy.kernels.functions import ACTIVATIONS
from biomedpy.kernels.simd import HALF, LANES

OBJECTIVES = ("rms", "cross_entropy", "auc", "pauc", "specificity")
RMS, CROSS_ENTROPY, AUC, PAUC, SPECIFICITY = range(5)

CHUNK = 4  # tiles that pass through a layer together; their activations stay in the L1 cache

Record = Any  # an element of a structured array

_WHOLE_FIELDS = (
    "rows", "tile_count", "tile_size", "classes", "starts", "masses", "tiles",  # see Rows
    "layers", "sizes", "weights", "activation", "objective",  # see Network
    "outputs", "stride",  # (output, stride): the output neurons' values before their activation
    "units",  # (hidden layer, CHUNK, neuron, LANES)
    "scratch",  # for ranking and sorting
    "spare_tiles",  # the rows in another order: hardest in the middle, or a mini-batch
    "deltas", "sums",  # for gradients
    "focused",  # whether spare_tiles is ready for screening
)  # fmt: skip
_REAL_FIELDS = ("mass", "min_sensitivity", "screen_share")
PROBLEM = np.dtype([(f, np.int64) for f in _WHOLE_FIELDS] + [(f, np.float64) for f in _REAL_FIELDS], align=True)


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def address(array: NDArray[Any]) -> int:
    """A tiny trial asks twenty times, and `array.ctypes` takes five times as long as a buffer."""
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    except (TypeError, ValueError):  # read-only, strided or empty
        return array.ctypes.data


def aligned_zeros(size: int) -> NDArray[np.float32]:
    """Starts on a cache line, so that no vector load spans two."""
    memory = np.zeros(size + 16, np.float32)
    start = -address(memory) % 64 // 4
    return memory[start : start + size]


def scratch_size(rows: int) -> int:
    return 6 * padded(rows) + 512


@dataclass(frozen=True)
class Network:
    """Weights are stored layer by layer and neuron by neuron, each neuron's bias after its inputs' weights."""

    sizes: tuple[int, ...]  # inputs, hidden layers, outputs
    activation: str

    @cached_property
    def weights(self) -> int:
        return sum((inputs + 1) * neurons for inputs, neurons in pairwise(self.sizes))


class Rows:
    """Rows sorted by class, in tiles of (line, LANES): a line per feature, then the labels, then the row weights."""

    def __init__(
        self, inputs: NDArray[Any], labels: NDArray[Any], classes: int, class_weights: NDArray[Any] | None = None
    ) -> None:
        self.count, self.features = inputs.shape
        self.classes = classes
        if np.count_nonzero(labels[1:] < labels[:-1]):
            raise ValueError("The rows must be sorted by class")
        counts = np.bincount(labels, minlength=classes)
        self.starts = np.array([0, *accumulate(counts.tolist())], np.int32)
        self.masses = counts * (1.0 if class_weights is None else class_weights.astype(np.float64))
        self.mass = float(np.add.reduce(self.masses))

        lines = np.zeros((padded(self.count), self.features + 2), np.float32)  # the padding has no weight
        lines[: self.count, :-2] = inputs
        lines[: self.count, -2] = labels
        lines[: self.count, -1] = 1 if class_weights is None else class_weights[labels]
        self.tiles = aligned_zeros(lines.size)
        by_tile = lines.reshape(-1, LANES, self.features + 2)
        self.tiles.reshape(-1, self.features + 2, LANES)[:] = by_tile.transpose(0, 2, 1)
        self.fields = (
            self.count, len(by_tile), (self.features + 2) * LANES, classes,
            address(self.starts), address(self.masses), address(self.tiles),
        )  # fmt: skip


@lru_cache(maxsize=4096)
def _layout(sizes: tuple[int, ...], weights: int, rows: int, features: int, training: bool) -> tuple[int, list[int]]:
    """The outputs' stride, and where each part of a Problem's memory ends."""
    if sizes[0] != features:
        raise ValueError(f"A {sizes} network does not fit {features} inputs")
    stride = padded(rows) + LANES  # a class's last load may reach past the last row
    lengths = [
        padded(len(sizes)),
        stride * sizes[-1],
        CHUNK * LANES * sum(sizes[1:-1]),
        scratch_size(rows),
        padded(rows) * (features + 2) * training,
        2 * CHUNK * LANES * max(sizes[1:]) * training,
        HALF * padded(weights) * training,
    ]
    return stride, list(accumulate(lengths))


class Problem:
    """A network's objective on some rows, with working memory for one thread."""

    def __init__(
        self,
        rows: Rows,
        network: Network,
        objective: str = "auc",
        min_sensitivity: float = 0.9,
        training: bool = False,
    ) -> None:
        if network.sizes[-1] not in (rows.classes, 1 if rows.classes == 2 else 0):
            raise ValueError(f"A {network.sizes} network does not fit {rows.classes} classes")
        self.rows, self.network = rows, network
        stride, ends = _layout(network.sizes, network.weights, rows.count, rows.features, training)
        self._memory = aligned_zeros(ends[-1])  # pages that an engine never touches cost nothing
        struct.pack_into(f"{len(network.sizes)}i", self._memory.data, 0, *network.sizes)
        self.outputs = self._memory[ends[0] : ends[1]].reshape(-1, stride)[:, : rows.count]
        places = [start := address(self._memory), *[start + 4 * end for end in ends[:-1]]]
        fields = (
            *rows.fields,
            len(network.sizes) - 1, places[0], network.weights,
            ACTIVATIONS.index(network.activation), OBJECTIVES.index(objective),
            places[1], stride, *places[2:], False, rows.mass, min_sensitivity, 0.5,
        )  # fmt: skip
        self.record: Record = np.array([fields], PROBLEM)[0]
