"""The forward pass."""

import numpy as np
from numpy.typing import NDArray

from biomedpy.kernels.compiling import Kernel, inlined, inner
from biomedpy.kernels.dense import weighted_sums
from biomedpy.kernels.functions import RELU, TANH, sigmoid, tanh
from biomedpy.kernels.memory import Address, Record, address
from biomedpy.kernels.problem import CHUNK, Network, Problem
from biomedpy.kernels.rows import Rows
from biomedpy.kernels.simd import LANES, Pointer, advance, floats, ints, load, positive_part, store

# Arguments of `forward`. For a literal 0, numba would compile it once more.
FIRST_TILE = np.int64(0)
FIRST_OUTPUT = np.int64(0)


@inlined
def _activate(units: Pointer, size: int, activation: int) -> None:
    if activation == TANH:
        for i in range(0, size, LANES):
            store(units, i, tanh(load(units, i)))
    elif activation == RELU:
        for i in range(0, size, LANES):
            store(units, i, positive_part(load(units, i)))
    else:
        for i in range(0, size, LANES):
            store(units, i, sigmoid(load(units, i)))


@inlined
def inlined_forward(problem: Record, weights: Pointer, tiles: Pointer, first: int, end: int, first_output: int) -> None:
    """Fills problem.outputs for tiles first to end - 1, and for the output neurons from `first_output` on."""
    sizes = ints(problem.sizes)
    while first < end:
        chunk = min(CHUNK, end - first)
        layer_weights = weights
        # A layer reads its source and writes its target. A step leads from one tile's values to the next tile's.
        source = advance(tiles, first * problem.tile_size)
        source_step = problem.tile_size
        target = floats(problem.units)
        for layer in range(problem.layer_count):
            inputs = sizes[layer]
            neurons = sizes[layer + 1]
            is_hidden = layer < problem.layer_count - 1
            if is_hidden:  # the target is (tile, neuron, LANES)
                target_step = neurons * LANES
                neuron_stride = LANES
            else:  # the target is (neuron, tile, LANES)
                target_step = LANES
                neuron_stride = problem.stride
                target = advance(floats(problem.outputs), first_output * neuron_stride + first * LANES)
                layer_weights = advance(layer_weights, first_output * (inputs + 1))
                neurons -= first_output
            for tile in range(chunk):
                tile_source = advance(source, tile * source_step)
                tile_target = advance(target, tile * target_step)
                weighted_sums(layer_weights, inputs, neurons, tile_source, tile_target, neuron_stride)
            if is_hidden:
                _activate(target, chunk * target_step, problem.activation)
            layer_weights = advance(layer_weights, (inputs + 1) * neurons)
            source = target
            source_step = target_step
            target = advance(target, CHUNK * target_step)
        first += chunk


@inner
def forward(problem: Record, weights: Pointer, tiles: Pointer, first: int, end: int, first_output: int) -> None:
    """The copy that callers share. Only those that pass a single tile gain from one of their own."""
    inlined_forward(problem, weights, tiles, first, end, first_output)


@Kernel
def forward_all_rows(problem: Record, weights: Address) -> None:
    forward(problem, floats(weights), floats(problem.tiles), FIRST_TILE, problem.tile_count, FIRST_OUTPUT)


def network_outputs(network: Network, weights: NDArray[np.float32], rows: Rows) -> NDArray[np.float32]:
    """(output, row), before the output neurons' activation."""
    if weights.shape != (network.weight_count,):
        raise ValueError(f"A {network.sizes} network has {network.weight_count} weights, not {weights.shape}")
    problem = Problem(rows, network)
    weights = np.ascontiguousarray(weights, np.float32)
    forward_all_rows(problem.record, address(weights))
    return problem.outputs
