"""ffbp: gradient descent, plain or with momentum or Adam, on all rows or on mini-batches."""

from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.settings import NOT_NEGATIVE, POSITIVE, Setting, real, whole
from biomedpy.engines.base import Engine, Shape, Trained, TrainingInput, Traits
from biomedpy.engines.network import evaluation_seconds, loop_settings, network_traits, train_network
from biomedpy.kernels.compiling import Kernel, inlined
from biomedpy.kernels.gradient import gradient
from biomedpy.kernels.memory import Record
from biomedpy.kernels.objectives import labels_and_weights
from biomedpy.kernels.random import integer_below, key_for
from biomedpy.kernels.screening import copy_row
from biomedpy.kernels.search import choose_if_best, chosen_error, error_of, halted, network, start_network
from biomedpy.kernels.simd import LANES, Pointer, floats, fma, ints, load, splat, sqrt, store, total
from biomedpy.recipe import Recipe

# Adam's, from Kingma and Ba (2015).
_BETA1 = 0.9
_BETA2 = 0.999
_EPSILON = 1e-8

# These keep a dead unit's moments, and the powers of the betas, clear of the slow subnormal numbers.
_TINY_GRADIENT = 1e-18
_TINY = 1e-30


@inlined
def _set_penalties(train: Record, l2: float, penalties: Pointer) -> None:
    """Each weight's. The penalty weighs against the summed loss, and spares the biases."""
    sizes = ints(train.sizes)
    first_weight = 0
    for layer in range(train.layer_count):
        inputs = sizes[layer]
        for _ in range(sizes[layer + 1]):
            for i in range(inputs):
                penalties[first_weight + i] = l2 / train.total_weight
            first_weight += inputs + 1


@inlined
def _gather_batch(train: Record, order: NDArray[np.int32], start: int, rows: int, seed: int) -> float:
    """Copies the next rows of a Fisher-Yates shuffle into the spare tiles, and returns their total weight."""
    tiles = floats(train.spare_tiles)
    tile_count = (rows + LANES - 1) // LANES
    for i in range((tile_count - 1) * train.tile_size, tile_count * train.tile_size, LANES):
        store(tiles, i, splat(0.0))  # the last tile's padding has no weight
    for i in range(start, start + rows):
        other = i + integer_below(key_for(seed, i), train.row_count - i)
        order[i], order[other] = order[other], order[i]
        copy_row(train, order[i], i - start)

    batch_weight = 0.0
    for tile in range(tile_count):
        _, row_weights = labels_and_weights(train, tiles, tile)
        batch_weight += total(row_weights)
    return batch_weight


@inlined
def _next_power(power: float, beta: float) -> float:
    return power * beta if power > _TINY else 0.0


@Kernel
def descend(
    search: Record,
    train: Record,
    validation: Record,
    order: NDArray[np.int32],  # (row,) shuffled in place
    batch_size: int,
    learning_rate: float,
    momentum: float,
    l2: float,
    adam: bool,
) -> float:
    # Each is (weight,).
    weights = network(search, 0)
    loss_gradient = network(search, 1)
    penalties = network(search, 2)
    first_moments = network(search, 3)  # without Adam, the velocities
    second_moments = network(search, 4)
    start_network(search, 0, weights)
    _set_penalties(train, l2, penalties)
    beta1_power = 1.0  # to the number of steps, for Adam's bias correction
    beta2_power = 1.0

    for epoch in range(search.epochs):
        for start in range(0, train.row_count, batch_size):
            if halted(search):
                return np.nan
            rows = min(batch_size, train.row_count - start)
            if batch_size < train.row_count:
                batch_weight = _gather_batch(train, order, start, rows, np.int64(key_for(search.seed, epoch)))
                tiles = floats(train.spare_tiles)
            else:
                batch_weight = train.total_weight
                tiles = floats(train.tiles)
            tile_count = (rows + LANES - 1) // LANES
            gradient(train, weights, tiles, tile_count, batch_weight, loss_gradient)

            beta1_power = _next_power(beta1_power, _BETA1)
            beta2_power = _next_power(beta2_power, _BETA2)
            for i in range(0, search.network_size, LANES):
                slope = fma(load(penalties, i), load(weights, i), load(loss_gradient, i)) + _TINY_GRADIENT
                if adam:
                    first_moment = fma(load(first_moments, i), _BETA1, slope * (1 - _BETA1))
                    second_moment = fma(load(second_moments, i), _BETA2, fma(slope * (1 - _BETA2), slope, _TINY))
                    store(first_moments, i, first_moment)
                    store(second_moments, i, second_moment)
                    unbiased_first = first_moment * (1 / (1 - beta1_power))
                    unbiased_second = second_moment * (1 / (1 - beta2_power))
                    direction = unbiased_first / (sqrt(unbiased_second) + _EPSILON)
                else:
                    direction = fma(load(first_moments, i), momentum, slope)
                    store(first_moments, i, direction)
                store(weights, i, fma(direction, -learning_rate, load(weights, i)))

        search.evaluations += 1
        choose_if_best(search, validation, weights)
        may_stop_early = search.stop_error >= 0  # or else the error is not worth a pass
        if may_stop_early and error_of(search, train, weights) <= search.stop_error:
            break
    return chosen_error(search, train)


def _train(given: TrainingInput) -> Trained:
    recipe = given.recipe
    rows = len(given.train.labels)
    loop = partial(
        descend,
        order=np.arange(rows, dtype=np.int32),
        batch_size=recipe["batch_size"] or rows,
        learning_rate=recipe["learning_rate"],
        momentum=recipe["momentum"],
        l2=recipe["l2"],
        adam=recipe["optimizer"] == "adam",
    )
    return train_network(given, loop, networks=5)


def _seconds(recipe: Recipe, shape: Shape) -> float:
    batch_rows = min(recipe["batch_size"] or shape.rows, shape.rows)
    step_seconds = 3 * evaluation_seconds(recipe, shape._replace(rows=batch_rows))
    if batch_rows < shape.rows:  # gathering the batch
        step_seconds += batch_rows * 1e-9 * (5 + 2 * shape.inputs)
    steps = recipe["epochs"] * shape.rows / batch_rows
    return steps * step_seconds


def _traits(recipe: Recipe) -> Traits:
    """Even a ranking feels the class weights here, as l2 weighs against their total."""
    return network_traits(recipe)._replace(ignores_class_weights=False)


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
    train=_train,
    seconds=_seconds,
    traits=_traits,
    has_network=True,
)
