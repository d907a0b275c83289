"""Backpropagation: the gradient of a weighted mean loss over some tiles."""

import numpy as np

from biomedpy.kernels.compiling import inlined, inner
from biomedpy.kernels.forward import forward
from biomedpy.kernels.functions import SIGMOID, TANH, exp, sigmoid, slope, squash
from biomedpy.kernels.objectives import class_of, labels_and_weights, output, output_count, softmax_terms
from biomedpy.kernels.problem import AUC, CHUNK, CROSS_ENTROPY, Record
from biomedpy.kernels.simd import (
    HALF,
    LANES,
    Pointer,
    add_products,
    advance,
    doubles,
    floats,
    fma,
    ints,
    load,
    products_total,
    splat,
    store,
    total,
    where,
)  # fmt: skip


@inlined
def _set_auc_targets(problem: Record, weights: Pointer, tiles: Pointer, tile_count: int, mass: float) -> None:
    """The surrogate is the mean of (1 - (s - t))² over pairs of a positive's output s and a negative's t.

    Its gradient is that of a squared error whose target is the other side's mean output ± 1, so it takes linear
    time. This leaves each neuron's two targets and two row factors in the scratch memory.
    """
    forward(problem, weights, tiles, np.int64(0), tile_count, np.int64(0))
    terms, outputs = doubles(problem.scratch), output_count(problem)
    for j in range(outputs):
        own_mass = other_mass = own_sum = other_sum = 0.0
        for tile in range(tile_count):
            labels, row_weights = labels_and_weights(problem, tiles, tile)
            class_weights = where(labels == class_of(problem, j), row_weights, 0.0)
            other, value = row_weights - class_weights, sigmoid(output(problem, j, tile))
            own_mass, other_mass = own_mass + total(class_weights), other_mass + total(other)
            own_sum, other_sum = own_sum + total(class_weights * value), other_sum + total(other * value)
        for k in range(4):
            terms[4 * j + k] = 0.0
        if own_mass > 0 and other_mass > 0:  # a mini-batch may lack a class
            terms[4 * j], terms[4 * j + 1] = other_sum / other_mass + 1, own_sum / own_mass - 1
            terms[4 * j + 2], terms[4 * j + 3] = 2 * mass / (own_mass * outputs), 2 * mass / (other_mass * outputs)


@inlined
def _output_deltas(problem: Record, tiles: Pointer, tile: int, deltas: Pointer) -> None:
    labels, row_weights = labels_and_weights(problem, tiles, tile)
    outputs = output_count(problem)
    softmax = problem.objective == CROSS_ENTROPY and outputs > 1
    highest, powers = softmax_terms(problem, tile) if softmax else (labels, labels)
    for j in range(outputs):
        z, in_class = output(problem, j, tile), labels == class_of(problem, j)
        if problem.objective == CROSS_ENTROPY:
            delta = (exp(z - highest) / powers if softmax else sigmoid(z)) - where(in_class, 1.0, 0.0)
        elif problem.objective == AUC:
            terms, value = advance(doubles(problem.scratch), 4 * j), sigmoid(z)
            delta = (
                (value - where(in_class, terms[0], terms[1]))
                * where(in_class, terms[2], terms[3])
                * slope(value, SIGMOID)
            )
        else:
            kind = TANH if problem.activation == TANH else SIGMOID
            value = squash(z, kind)
            delta = (value - where(in_class, 1.0, -1.0 if kind == TANH else 0.0)) * slope(value, kind) * (2 / outputs)
        store(deltas, j * LANES, delta * row_weights)


@inlined
def _accumulate(sums: Pointer, deltas: Pointer, neurons: int, source: Pointer, inputs: int) -> None:
    for j in range(neurons):
        delta = load(deltas, j * LANES)
        for i in range(inputs):
            add_products(sums, i * HALF, delta, load(source, i * LANES))
        add_products(sums, inputs * HALF, delta, splat(1.0))
        sums = advance(sums, (inputs + 1) * HALF)


@inlined
def _propagate(
    weights: Pointer, deltas: Pointer, neurons: int, units: Pointer, inputs: int, activation: int, earlier: Pointer
) -> None:
    for i in range(inputs):
        blame = load(deltas, 0) * weights[i]
        for j in range(1, neurons):
            blame = fma(load(deltas, j * LANES), weights[j * (inputs + 1) + i], blame)
        store(earlier, i * LANES, blame * slope(load(units, i * LANES), activation))


@inner
def gradient(problem: Record, weights: Pointer, tiles: Pointer, tile_count: int, mass: float, result: Pointer) -> None:
    """`mass` is the rows' total weight. The loss of `rms` is the mean squared error, without the root."""
    sizes, sums = ints(problem.sizes), floats(problem.sums)
    for i in range(0, problem.weights * HALF, LANES):
        store(sums, i, splat(0.0))
    if problem.objective == AUC:
        _set_auc_targets(problem, weights, tiles, tile_count, mass)
    widest, hidden_units = output_count(problem), 0
    for layer in range(1, problem.layers):
        widest, hidden_units = max(widest, sizes[layer]), hidden_units + sizes[layer]
    step = widest * LANES

    for first in range(0, tile_count, CHUNK):
        chunk = min(CHUNK, tile_count - first)
        forward(problem, weights, tiles, first, first + chunk, np.int64(0))
        deltas, earlier = (
            floats(problem.deltas),
            advance(floats(problem.deltas), CHUNK * step),
        )  # (CHUNK, widest, LANES)
        for t in range(chunk):
            _output_deltas(problem, tiles, first + t, advance(deltas, t * step))
        at, units = problem.weights, advance(floats(problem.units), hidden_units * CHUNK * LANES)
        for layer in range(problem.layers - 1, -1, -1):
            inputs, neurons = sizes[layer], sizes[layer + 1]
            at -= (inputs + 1) * neurons
            units = advance(units, -inputs * CHUNK * LANES)
            for t in range(chunk):
                source = (
                    advance(units, t * inputs * LANES) if layer else advance(tiles, (first + t) * problem.tile_size)
                )
                tile_deltas = advance(deltas, t * step)
                _accumulate(advance(sums, at * HALF), tile_deltas, neurons, source, inputs)
                if layer:
                    _propagate(
                        advance(weights, at),
                        tile_deltas,
                        neurons,
                        source,
                        inputs,
                        problem.activation,
                        advance(earlier, t * step),
                    )
            deltas, earlier = earlier, deltas
    for i in range(problem.weights):
        result[i] = products_total(sums, i * HALF) / mass
