"""ffpso: a global-best particle swarm, equations 4 and 5 of Mazurowski et al. (2008)."""

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.settings import NOT_NEGATIVE, POSITIVE, Setting, whole
from biomedpy.engines.base import Engine, Shape, Trained, TrainingInput
from biomedpy.engines.network import (
    evaluation_seconds,
    loop_settings,
    network_traits,
    objective_settings,
    train_network,
    weight_count,
)
from biomedpy.kernels.compiling import Kernel
from biomedpy.kernels.problem import Record
from biomedpy.kernels.random import key_for, words
from biomedpy.kernels.search import chosen_error, copy_network, end_epoch, error_below, halted, network, start_network
from biomedpy.kernels.simd import LANES, fma, limit, load, store, to_floats
from biomedpy.recipe import Recipe


@Kernel
def run_swarm(
    search: Record, train: Record, validation: Record,
    own_errors: NDArray[np.float64], inertia: float, c1: float, c2: float, max_velocity: float,
) -> float:  # fmt: skip
    leader, lowest = network(search, 0), np.inf
    for epoch in range(search.epochs):
        winner = 0 if epoch == 0 else -1
        for particle in range(len(own_errors)):
            if halted(search):
                return np.nan
            position = network(search, 3 * particle + 1)
            velocity, own_best = network(search, 3 * particle + 2), network(search, 3 * particle + 3)
            if epoch == 0:
                start_network(search, particle, position)
                copy_network(search, position, own_best)
            else:
                key = key_for(search.seed, search.evaluations)
                for i in range(0, search.size, LANES):
                    x, bits = load(position, i), words(key, i)  # half a word for each of the two pulls
                    v = load(velocity, i) * inertia
                    v = fma(to_floats(bits >> 16) * (c1 / 65535), load(own_best, i) - x, v)
                    v = limit(fma(to_floats(bits & 65535) * (c2 / 65535), load(leader, i) - x, v), max_velocity)
                    store(velocity, i, v)
                    store(position, i, x + v)
            error = error_below(search, train, position, own_errors[particle])
            search.evaluations += 1
            if error < own_errors[particle]:
                own_errors[particle] = error
                copy_network(search, position, own_best)
                if error < lowest:
                    winner, lowest = particle, error
        if winner >= 0:  # only now, so that all particles of an epoch follow one leader
            copy_network(search, network(search, 3 * winner + 3), leader)
        end_epoch(search, train, validation, leader, winner >= 0)
        if lowest <= search.stop_error:
            break
    return chosen_error(search, train)


def _particles(recipe: Recipe, shape: Shape) -> int:
    return recipe["particles"] or 10 * weight_count(recipe, shape)


def train(given: TrainingInput) -> Trained:
    recipe, (rows, inputs) = given.recipe, given.train.inputs.shape
    particles = _particles(recipe, Shape(rows, inputs, given.train.classes))
    pulls = recipe["inertia"], recipe["c1"], recipe["c2"], recipe["max_velocity"]
    return train_network(given, run_swarm, 3 * particles + 1, np.full(particles, np.inf), *pulls, particles=particles)


FFPSO = Engine(
    "Feedforward network, trained by a particle swarm",
    {
        **loop_settings(epochs=100, stop_error=0.0, init_range=1.0),
        **objective_settings("auc"),
        "particles": Setting(None, whole(2, 10**6), "the swarm's size; by default 10 x the number of weights"),
        "inertia": Setting(0.9, NOT_NEGATIVE, "the share of its velocity that a particle keeps"),
        "c1": Setting(2.0, NOT_NEGATIVE, "the pull towards a particle's own best"),
        "c2": Setting(2.0, NOT_NEGATIVE, "the pull towards the swarm's best"),
        "max_velocity": Setting(0.2, POSITIVE, "a weight's largest move; the swarm diverges with a high limit"),
    },
    train,
    lambda recipe, shape: 0.7 * recipe["epochs"] * _particles(recipe, shape) * evaluation_seconds(recipe, shape),
    network_traits,
    has_network=True,
    numbers_held=lambda recipe, shape: 3 * _particles(recipe, shape) * weight_count(recipe, shape),
)
