"""ffpso: a global-best particle swarm, equations 4 and 5 of Mazurowski et al. (2008)."""

from functools import partial

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy._utils.settings import NOT_NEGATIVE, POSITIVE, Setting, whole
from biomedpy.engines.base import Engine, Shape, Trained, TrainingInput
from biomedpy.engines.network import (
    SCREENED_COST,
    evaluation_seconds,
    loop_settings,
    network_traits,
    objective_settings,
    train_network,
    weight_count,
)
from biomedpy.kernels.compiling import Kernel, inlined
from biomedpy.kernels.memory import Record
from biomedpy.kernels.random import key_for, words
from biomedpy.kernels.search import chosen_error, copy_network, end_epoch, error_below, halted, network, start_network
from biomedpy.kernels.simd import LANES, Pointer, clip, fma, load, store, to_floats
from biomedpy.recipe import Recipe

_NETWORKS_PER_PARTICLE = 3
_PARTICLES_PER_WEIGHT = 10  # by default
_LARGEST_HALF_WORD = 0xFFFF
_NOBODY = -1


@inlined
def _particle(search: Record, particle: int) -> tuple[Pointer, Pointer, Pointer]:
    """Its position, its velocity and its personal best. Network 0 is the global best."""
    first = 1 + _NETWORKS_PER_PARTICLE * particle
    return network(search, first), network(search, first + 1), network(search, first + 2)


@Kernel
def run_swarm(
    search: Record,
    train: Record,
    validation: Record,
    personal_errors: Floats,  # (particle,) of their personal bests, infinite at first
    inertia: float,
    c1: float,
    c2: float,
    max_velocity: float,
) -> float:
    """v = inertia v + c1 r1 (personal best - x) + c2 r2 (global best - x), within ±max_velocity, and x = x + v.

    Every weight has its own r1 and r2, uniform from 0 to 1: the two halves of a random word.
    """
    global_best = network(search, 0)
    global_error = np.inf
    for epoch in range(search.epochs):
        new_leader = 0 if epoch == 0 else _NOBODY
        for particle in range(len(personal_errors)):
            if halted(search):
                return np.nan
            position, velocity, personal_best = _particle(search, particle)
            if epoch == 0:
                start_network(search, particle, position)
                copy_network(search, position, personal_best)
            else:
                key = key_for(search.seed, search.evaluations)
                for i in range(0, search.network_size, LANES):
                    bits = words(key, i)
                    c1_r1 = to_floats(bits >> 16) * (c1 / _LARGEST_HALF_WORD)
                    c2_r2 = to_floats(bits & _LARGEST_HALF_WORD) * (c2 / _LARGEST_HALF_WORD)
                    x = load(position, i)
                    v = load(velocity, i) * inertia
                    v = fma(c1_r1, load(personal_best, i) - x, v)
                    v = fma(c2_r2, load(global_best, i) - x, v)
                    v = clip(v, max_velocity)
                    store(velocity, i, v)
                    store(position, i, x + v)

            error = error_below(search, train, position, personal_errors[particle])
            search.evaluations += 1
            if error < personal_errors[particle]:
                personal_errors[particle] = error
                copy_network(search, position, personal_best)
                if error < global_error:
                    global_error = error
                    new_leader = particle

        improved = new_leader != _NOBODY
        if improved:  # only between epochs, so that all particles of an epoch follow one global best
            _, _, personal_best = _particle(search, new_leader)
            copy_network(search, personal_best, global_best)
        end_epoch(search, train, validation, global_best, improved)
        if global_error <= search.stop_error:
            break
    return chosen_error(search, train)


def _particle_count(recipe: Recipe, shape: Shape) -> int:
    return recipe["particles"] or _PARTICLES_PER_WEIGHT * weight_count(recipe, shape)


def _train(given: TrainingInput) -> Trained:
    recipe = given.recipe
    rows, inputs = given.train.inputs.shape
    particles = _particle_count(recipe, Shape(rows, inputs, given.train.classes))
    loop = partial(
        run_swarm,
        personal_errors=np.full(particles, np.inf),
        inertia=recipe["inertia"],
        c1=recipe["c1"],
        c2=recipe["c2"],
        max_velocity=recipe["max_velocity"],
    )
    networks = 1 + _NETWORKS_PER_PARTICLE * particles
    return train_network(given, loop, networks=networks, resolved={"particles": particles})


def _seconds(recipe: Recipe, shape: Shape) -> float:
    return SCREENED_COST * recipe["epochs"] * _particle_count(recipe, shape) * evaluation_seconds(recipe, shape)


def _numbers_held(recipe: Recipe, shape: Shape) -> int:
    return _NETWORKS_PER_PARTICLE * _particle_count(recipe, shape) * weight_count(recipe, shape)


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
    train=_train,
    seconds=_seconds,
    traits=network_traits,
    has_network=True,
    numbers_held=_numbers_held,
)
