"""A problem: a network's objective on some rows, with the working memory to evaluate it."""

import struct
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from biomedpy.kernels.functions import ACTIVATIONS
from biomedpy.kernels.memory import (
    WORD_BYTES,
    Address,
    address,
    aligned_zeros,
    new_record,
    padded,
    record_type,
    score_stride,
    scratch_size,
)
from biomedpy.kernels.rows import Rows
from biomedpy.kernels.simd import HALF, LANES

# Losses are sums over rows. The objectives from AUC on are rankings, which compare rows.
OBJECTIVES = ("rms", "cross_entropy", "auc", "pauc", "specificity")
RMS, CROSS_ENTROPY, AUC, PAUC, SPECIFICITY = range(5)

CHUNK = 4  # tiles that pass through a layer together; their activations stay in the L1 cache


@dataclass(frozen=True)
class Network:
    """Weights are stored layer by layer and neuron by neuron, each neuron's bias after its inputs' weights."""

    sizes: tuple[int, ...]  # inputs, hidden layers, outputs
    activation: str

    @cached_property
    def weight_count(self) -> int:
        return sum((inputs + 1) * neurons for inputs, neurons in pairwise(self.sizes))


class _Fields(NamedTuple):
    """What kernels see as `problem`."""

    # The rows
    row_count: int
    tile_count: int
    tile_size: int
    classes: int
    starts: Address  # (class + 1,) int32: each class's first row
    class_totals: Address  # (class,) float64: the weight of each class's rows
    total_weight: float
    tiles: Address  # (tile, line, LANES)
    # The network and its objective
    layer_count: int  # of neurons, so without the inputs
    sizes: Address  # (layer + 1,) int32
    weight_count: int
    activation: int
    objective: int
    min_sensitivity: float
    # Working memory
    outputs: Address  # (output, stride): the output neurons' values before their activation
    stride: int
    units: Address  # (hidden layer, CHUNK, neuron, LANES): the hidden neurons' values after their activation
    scratch: Address  # for ranking and sorting
    spare_tiles: Address  # the rows in another order: hardest in the middle, or a mini-batch
    deltas: Address  # (2, CHUNK, widest layer, LANES): for backpropagation, of two neighbouring layers
    gradient_sums: Address  # (weight, HALF)
    # The state of screening.py
    focused: bool = False  # whether spare_tiles has the hardest rows in the middle
    screen_share: float = 0.5  # of each class's rows, which a large table's screen ranks first


PROBLEM = record_type(_Fields)


class _Layout(NamedTuple):
    """Where each part of a problem's memory starts, in words. The layers' sizes come first."""

    outputs: int
    units: int
    scratch: int
    spare_tiles: int
    deltas: int
    gradient_sums: int
    end: int


@lru_cache(maxsize=4096)
def _layout(sizes: tuple[int, ...], weight_count: int, row_count: int, tile_words: int, training: bool) -> _Layout:
    lengths = [
        padded(len(sizes)),
        score_stride(row_count) * sizes[-1],  # outputs
        CHUNK * LANES * sum(sizes[1:-1]),  # units
        scratch_size(row_count),
        tile_words if training else 0,  # spare_tiles
        2 * CHUNK * LANES * max(sizes[1:]) if training else 0,  # deltas
        HALF * padded(weight_count) if training else 0,  # gradient_sums
    ]
    return _Layout._make(accumulate(lengths))


def _check_fit(network: Network, rows: Rows) -> None:
    """Kernels check no index."""
    outputs = network.sizes[-1]
    if outputs != rows.classes and (outputs, rows.classes) != (1, 2):
        raise ValueError(f"A {network.sizes} network does not fit {rows.classes} classes")
    if network.sizes[0] != rows.inputs:
        raise ValueError(f"A {network.sizes} network does not fit {rows.inputs} inputs")


class Problem:
    """For one thread. Only with `training` is there room for screening and for gradients."""

    def __init__(
        self,
        rows: Rows,
        network: Network,
        objective: str = "auc",
        min_sensitivity: float = 0.9,
        training: bool = False,
    ) -> None:
        _check_fit(network, rows)
        self.rows = rows
        self.network = network
        layout = _layout(network.sizes, network.weight_count, rows.count, rows.tile_count * rows.tile_size, training)
        stride = score_stride(rows.count)
        self._memory = aligned_zeros(layout.end)  # pages that an engine never touches cost nothing
        struct.pack_into(f"{len(network.sizes)}i", self._memory.data, 0, *network.sizes)
        self.outputs = self._memory[layout.outputs : layout.units].reshape(-1, stride)[:, : rows.count]  # (output, row)

        start = address(self._memory)
        fields = _Fields(
            row_count=rows.count,
            tile_count=rows.tile_count,
            tile_size=rows.tile_size,
            classes=rows.classes,
            starts=rows.starts_address,
            class_totals=rows.class_totals_address,
            total_weight=rows.total_weight,
            tiles=rows.tiles_address,
            layer_count=len(network.sizes) - 1,
            sizes=start,
            weight_count=network.weight_count,
            activation=ACTIVATIONS.index(network.activation),
            objective=OBJECTIVES.index(objective),
            min_sensitivity=min_sensitivity,
            outputs=start + WORD_BYTES * layout.outputs,
            stride=stride,
            units=start + WORD_BYTES * layout.units,
            scratch=start + WORD_BYTES * layout.scratch,
            spare_tiles=start + WORD_BYTES * layout.spare_tiles,
            deltas=start + WORD_BYTES * layout.deltas,
            gradient_sums=start + WORD_BYTES * layout.gradient_sums,
        )
        self.record = new_record(fields, PROBLEM)
