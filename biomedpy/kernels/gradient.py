"""Backpropagation (Rumelhart, Hinton and Williams, 1986): the gradient of a weighted mean loss over some tiles.

A neuron's delta is the derivative of a row's weighted loss by the neuron's weighted sum. A tile's deltas are
(neuron, LANES).
"""

from biomedpy.kernels.compiling import inlined, inner
from biomedpy.kernels.forward import FIRST_OUTPUT, FIRST_TILE, forward
from biomedpy.kernels.functions import SIGMOID, TANH, derivative, exp, sigmoid
from biomedpy.kernels.memory import Record
from biomedpy.kernels.objectives import (
    class_of,
    labels_and_weights,
    output,
    output_count,
    rms_prediction,
    rms_target,
    softmax_terms,
)
from biomedpy.kernels.problem import AUC, CHUNK, CROSS_ENTROPY
from biomedpy.kernels.simd import (
    HALF,
    LANES,
    Pointer,
    Vector,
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
)

# What the smooth AUC keeps for each output neuron. The positives are the rows of its class.
_AUC_TERMS = 4
_POSITIVE_TARGET, _NEGATIVE_TARGET, _POSITIVE_FACTOR, _NEGATIVE_FACTOR = range(_AUC_TERMS)


@inlined
def _auc_terms(problem: Record, neuron: int) -> Pointer:
    return advance(doubles(problem.scratch), _AUC_TERMS * neuron)


@inlined
def _set_auc_terms(problem: Record, weights: Pointer, tiles: Pointer, tile_count: int, total_weight: float) -> None:
    """The smooth AUC's loss is the mean of (1 - (s - t))² over pairs of a positive's output s and a negative's t.

    Its gradient is that of a squared error whose target is the other side's mean output ± 1, so it takes linear time.
    """
    forward(problem, weights, tiles, FIRST_TILE, tile_count, FIRST_OUTPUT)
    outputs = output_count(problem)
    for neuron in range(outputs):
        positive_weight = 0.0
        negative_weight = 0.0
        positive_sum = 0.0
        negative_sum = 0.0
        for tile in range(tile_count):
            labels, row_weights = labels_and_weights(problem, tiles, tile)
            weights_if_positive = where(labels == class_of(problem, neuron), row_weights, 0.0)
            weights_if_negative = row_weights - weights_if_positive
            scores = sigmoid(output(problem, neuron, tile))
            positive_weight += total(weights_if_positive)
            negative_weight += total(weights_if_negative)
            positive_sum += total(weights_if_positive * scores)
            negative_sum += total(weights_if_negative * scores)

        terms = _auc_terms(problem, neuron)
        if positive_weight > 0 and negative_weight > 0:
            terms[_POSITIVE_TARGET] = negative_sum / negative_weight + 1
            terms[_NEGATIVE_TARGET] = positive_sum / positive_weight - 1
            terms[_POSITIVE_FACTOR] = 2 * total_weight / (positive_weight * outputs)
            terms[_NEGATIVE_FACTOR] = 2 * total_weight / (negative_weight * outputs)
        else:  # a mini-batch may lack a class, and then has no pairs
            for term in range(_AUC_TERMS):
                terms[term] = 0.0


@inlined
def _auc_delta(problem: Record, neuron: int, logits: Vector, in_class: Vector) -> Vector:
    terms = _auc_terms(problem, neuron)
    scores = sigmoid(logits)
    targets = where(in_class, terms[_POSITIVE_TARGET], terms[_NEGATIVE_TARGET])
    factors = where(in_class, terms[_POSITIVE_FACTOR], terms[_NEGATIVE_FACTOR])
    return (scores - targets) * factors * derivative(scores, SIGMOID)


@inlined
def _squared_error_delta(problem: Record, logits: Vector, in_class: Vector) -> Vector:
    predictions = rms_prediction(problem, logits)
    residuals = predictions - rms_target(problem, in_class)
    activation = TANH if problem.activation == TANH else SIGMOID
    return residuals * derivative(predictions, activation) * (2 / output_count(problem))


@inlined
def _set_output_deltas(problem: Record, tiles: Pointer, tile: int, deltas: Pointer) -> None:
    labels, row_weights = labels_and_weights(problem, tiles, tile)
    outputs = output_count(problem)
    if problem.objective == CROSS_ENTROPY and outputs > 1:
        highest, exp_sum = softmax_terms(problem, tile)
        for neuron in range(outputs):
            probabilities = exp(output(problem, neuron, tile) - highest) / exp_sum
            targets = where(labels == class_of(problem, neuron), 1.0, 0.0)
            store(deltas, neuron * LANES, (probabilities - targets) * row_weights)
        return

    for neuron in range(outputs):
        logits = output(problem, neuron, tile)
        in_class = labels == class_of(problem, neuron)
        if problem.objective == CROSS_ENTROPY:
            delta = sigmoid(logits) - where(in_class, 1.0, 0.0)
        elif problem.objective == AUC:
            delta = _auc_delta(problem, neuron, logits, in_class)
        else:
            delta = _squared_error_delta(problem, logits, in_class)
        store(deltas, neuron * LANES, delta * row_weights)


@inlined
def _add_to_gradient(sums: Pointer, deltas: Pointer, neurons: int, source: Pointer, inputs: int) -> None:
    """A weight's derivative is its neuron's delta times its input. The layer's sums are (neuron, input + 1, HALF)."""
    for neuron in range(neurons):
        delta = load(deltas, neuron * LANES)
        for i in range(inputs):
            add_products(sums, i * HALF, delta, load(source, i * LANES))
        add_products(sums, inputs * HALF, delta, splat(1.0))  # the bias
        sums = advance(sums, (inputs + 1) * HALF)


@inlined
def _propagate_back(
    weights: Pointer,
    deltas: Pointer,
    neurons: int,
    source: Pointer,
    inputs: int,
    activation: int,
    source_deltas: Pointer,
) -> None:
    """From a layer's deltas to those of the hidden layer that feeds it."""
    for i in range(inputs):
        weighted_deltas = load(deltas, 0) * weights[i]
        for neuron in range(1, neurons):
            weighted_deltas = fma(load(deltas, neuron * LANES), weights[neuron * (inputs + 1) + i], weighted_deltas)
        store(source_deltas, i * LANES, weighted_deltas * derivative(load(source, i * LANES), activation))


@inner
def gradient(
    problem: Record, weights: Pointer, tiles: Pointer, tile_count: int, total_weight: float, result: Pointer
) -> None:
    """`total_weight` is that of the tiles' rows. The loss of `rms` is the mean squared error, without the root."""
    sizes = ints(problem.sizes)
    sums = floats(problem.gradient_sums)
    for i in range(0, problem.weight_count * HALF, LANES):
        store(sums, i, splat(0.0))
    if problem.objective == AUC:
        _set_auc_terms(problem, weights, tiles, tile_count, total_weight)

    widest = output_count(problem)
    hidden_neurons = 0
    for layer in range(1, problem.layer_count):
        widest = max(widest, sizes[layer])
        hidden_neurons += sizes[layer]
    delta_step = widest * LANES  # from one tile's deltas to the next tile's

    for first in range(0, tile_count, CHUNK):
        chunk = min(CHUNK, tile_count - first)
        forward(problem, weights, tiles, first, first + chunk, FIRST_OUTPUT)
        deltas = floats(problem.deltas)  # (CHUNK, widest, LANES)
        source_deltas = advance(deltas, CHUNK * delta_step)
        for tile in range(chunk):
            _set_output_deltas(problem, tiles, first + tile, advance(deltas, tile * delta_step))

        # Both start past the end, and step back a layer at a time.
        first_weight = problem.weight_count
        units = advance(floats(problem.units), hidden_neurons * CHUNK * LANES)
        for layer in range(problem.layer_count - 1, -1, -1):
            inputs = sizes[layer]
            neurons = sizes[layer + 1]
            first_weight -= (inputs + 1) * neurons
            units = advance(units, -inputs * CHUNK * LANES)
            layer_weights = advance(weights, first_weight)
            layer_sums = advance(sums, first_weight * HALF)
            for tile in range(chunk):
                if layer == 0:
                    source = advance(tiles, (first + tile) * problem.tile_size)
                else:
                    source = advance(units, tile * inputs * LANES)
                tile_deltas = advance(deltas, tile * delta_step)
                _add_to_gradient(layer_sums, tile_deltas, neurons, source, inputs)
                if layer > 0:
                    target = advance(source_deltas, tile * delta_step)
                    _propagate_back(layer_weights, tile_deltas, neurons, source, inputs, problem.activation, target)
            deltas, source_deltas = source_deltas, deltas

    for i in range(problem.weight_count):
        result[i] = products_total(sums, i * HALF) / total_weight
