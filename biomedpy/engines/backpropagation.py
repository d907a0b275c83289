"""ffbp: gradient descent, plain or with momentum or Adam, on all rows or on mini-batches."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.settings import NOT_NEGATIVE, POSITIVE, Setting, real, whole
from biomedpy.engines.base import Engine, Shape, Trained, TrainingInput
from biomedpy.engines.network import evaluation_seconds, loop_settings, network_traits, train_network
from biomedpy.kernels.compiling import Kernel, inlined
from biomedpy.kernels.gradient import gradient
from biomedpy.kernels.objectives import labels_and_weights
from biomedpy.kernels.problem import Record
from biomedpy.kernels.random import below, key_for
from biomedpy.kernels.screening import copy_row
from biomedpy.kernels.search import chosen_error, error_below, halted, network, offer, start_network
from biomedpy.kernels.simd import LANES, Pointer, floats, fma, ints, load, splat, sqrt, store, total
from biomedpy.recipe import Recipe

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8  # Kingma and Ba (2015)


@inlined
def _set_penalties(train: Record, l2: float, penalties: Pointer) -> None:
    """The penalty weighs against the summed loss, and spares the biases."""
    sizes, at = ints(train.sizes), 0
    for layer in range(train.layers):
        for _ in range(sizes[layer + 1]):
            for i in range(sizes[layer]):
                penalties[at + i] = l2 / train.mass
            at += sizes[layer] + 1


@inlined
def _gather_batch(train: Record, order: NDArray[np.int32], start: int, rows: int, key: int) -> float:
    """Copies the next rows of a shuffle into the spare tiles, and returns their total weight."""
    tiles, tile_count = floats(train.spare_tiles), (rows + LANES - 1) // LANES
    for i in range((tile_count - 1) * train.tile_size, tile_count * train.tile_size, LANES):
        store(tiles, i, splat(0.0))
    for i in range(start, start + rows):
        other = i + below(key_for(key, i), train.rows - i)
        order[i], order[other] = order[other], order[i]
        copy_row(train, order[i], i - start)
    mass = 0.0
    for tile in range(tile_count):
        mass += total(labels_and_weights(train, tiles, tile)[1])
    return mass


@Kernel
def descend(
    search: Record, train: Record, validation: Record,
    order: NDArray[np.int32], batch_size: int, rate: float, momentum: float, l2: float, adam: bool,
) -> float:  # fmt: skip
    weights, slopes, penalties = network(search, 0), network(search, 1), network(search, 2)
    means, squares = network(search, 3), network(search, 4)
    start_network(search, 0, weights)
    _set_penalties(train, l2, penalties)
    mean_bias = square_bias = 1.0
    for epoch in range(search.epochs):
        for start in range(0, train.rows, batch_size):
            if halted(search):
                return np.nan
            tiles, rows, mass = train.tiles, min(batch_size, train.rows - start), train.mass
            if batch_size < train.rows:
                key = np.int64(key_for(search.seed, epoch))
                tiles, mass = train.spare_tiles, _gather_batch(train, order, start, rows, key)
            gradient(train, weights, floats(tiles), (rows + LANES - 1) // LANES, mass, slopes)
            mean_bias, square_bias = (
                mean_bias * _BETA1 * (mean_bias > 1e-30),
                square_bias * _BETA2 * (square_bias > 1e-30),
            )
            for i in range(0, search.size, LANES):
                slope = fma(load(penalties, i), load(weights, i), load(slopes, i))
                # Adding 1e-18 keeps a dead unit's running means clear of the slow subnormal numbers.
                slope += 1e-18
                if adam:
                    mean = fma(load(means, i), _BETA1, slope * (1 - _BETA1))
                    square = fma(load(squares, i), _BETA2, fma(slope * (1 - _BETA2), slope, 1e-30))
                    store(squares, i, square)
                    move = mean * (1 / (1 - mean_bias)) / (sqrt(square * (1 / (1 - square_bias))) + _EPSILON)
                else:
                    move = mean = fma(load(means, i), momentum, slope)
                store(means, i, mean)
                store(weights, i, fma(move, -rate, load(weights, i)))
        search.evaluations += 1
        offer(search, validation, weights)
        if search.stop_error >= 0 and error_below(search, train, weights, np.inf) <= search.stop_error:
            break
    return chosen_error(search, train)


def train(given: TrainingInput) -> Trained:
    recipe, rows = given.recipe, len(given.train.labels)
    steps = recipe["learning_rate"], recipe["momentum"], recipe["l2"], recipe["optimizer"] == "adam"
    return train_network(given, descend, 5, np.arange(rows, dtype=np.int32), recipe["batch_size"] or rows, *steps)


def _seconds(recipe: Recipe, shape: Shape) -> float:
    rows = min(recipe["batch_size"] or shape.rows, shape.rows)
    gathering = (rows < shape.rows) * rows * 1e-9 * (5 + 2 * shape.inputs)
    step = gathering + 3 * evaluation_seconds(recipe, shape._replace(rows=rows))
    return recipe["epochs"] * shape.rows / rows * step


FFBP = Engine(
    "Feedforward network, trained by backpropagation",
    {
        **loop_settings(epochs=1000, stop_error=None, init_range=0.5),
        "objective": Setting("rms", Literal["rms", "cross_entropy", "auc"], "rms, cross_entropy or a smooth auc"),
        "optimizer": Setting("sgd", Literal["sgd", "adam"], "sgd or adam"),
        "learning_rate": Setting(0.1, POSITIVE, "the step size, on the mean loss"),
        "momentum": Setting(0.0, real(ge=0, lt=1), "the share of the last step that sgd repeats"),
        "l2": Setting(0.0, NOT_NEGATIVE, "the penalty on half the squared weights, against the summed loss"),
        "batch_size": Setting(None, whole(1, 10**8), "rows per step; by default all"),
    },
    train,
    _seconds,
    lambda recipe: network_traits(recipe)._replace(ignores_class_weights=False),  # l2 feels their total
    has_network=True,
)
