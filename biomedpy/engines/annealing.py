"""ffsa and ffsaroc: Encog 2's annealer, which Biomedtk used. It keeps a proposal only if it is strictly better."""

from functools import partial

import numpy as np

from biomedpy._utils.settings import POSITIVE, Setting, whole
from biomedpy.engines.base import Engine, Shape, Trained, TrainingInput
from biomedpy.engines.network import (
    SCREENED_COST,
    evaluation_seconds,
    loop_settings,
    network_traits,
    objective_settings,
    train_network,
)
from biomedpy.kernels.compiling import Kernel
from biomedpy.kernels.memory import Record
from biomedpy.kernels.random import UNIT, key_for, signed_words
from biomedpy.kernels.search import chosen_error, end_epoch, error_below, error_of, halted, network, start_network
from biomedpy.kernels.simd import LANES, fma, load, store
from biomedpy.recipe import Recipe


@Kernel
def anneal(search: Record, train: Record, validation: Record, cycles: int, step: float, cooling: float) -> float:
    """A proposal moves every weight uniformly. Within each epoch, the half-width falls from step to step * cooling."""
    best = network(search, 0)
    proposal = network(search, 1)
    start_network(search, 0, best)
    best_error = error_of(search, train, best)
    if np.isnan(best_error):
        best_error = np.inf
    cooling_per_cycle = cooling ** (1 / max(cycles - 1, 1))

    for epoch in range(search.epochs):
        improved = epoch == 0
        half_width = step * UNIT
        for _ in range(cycles):
            if halted(search):
                return np.nan
            key = key_for(search.seed, search.evaluations)
            for i in range(0, search.network_size, LANES):
                store(proposal, i, fma(signed_words(key, i), half_width, load(best, i)))
            error = error_below(search, train, proposal, best_error)
            search.evaluations += 1
            if error < best_error:
                best, proposal = proposal, best
                best_error = error
                improved = True
            half_width *= cooling_per_cycle
        end_epoch(search, train, validation, best, improved)
        if best_error <= search.stop_error:
            break
    return chosen_error(search, train)


def _train(given: TrainingInput) -> Trained:
    recipe = given.recipe
    cooling = recipe["end_temp"] / recipe["start_temp"]
    loop = partial(anneal, cycles=recipe["cycles"], step=recipe["step"], cooling=cooling)
    return train_network(given, loop, networks=2)


def _seconds(recipe: Recipe, shape: Shape) -> float:
    return SCREENED_COST * recipe["epochs"] * recipe["cycles"] * evaluation_seconds(recipe, shape)


def _engine(summary: str, objective: str) -> Engine:
    settings = {
        **loop_settings(epochs=200, stop_error=0.0001, init_range=1.0),
        **objective_settings(objective),
        "cycles": Setting(100, whole(1, 10**7), "proposals in an epoch, which is one cooling sweep"),
        "start_temp": Setting(10.0, POSITIVE, "moves shrink by end_temp / start_temp over a sweep"),
        "end_temp": Setting(2.0, POSITIVE, "see start_temp"),
        "step": Setting(0.5, POSITIVE, "the largest move of a weight, at the start of a sweep"),
    }
    return Engine(summary, settings, train=_train, seconds=_seconds, traits=network_traits, has_network=True)


FFSA = _engine("Feedforward network, annealed on the root mean squared error", "rms")
FFSAROC = _engine("Feedforward network, annealed on the AUC", "auc")
