"""ffsa and ffsaroc: Encog 2's annealer, which Biomedtk used. It keeps a proposal only if it is strictly better."""

import numpy as np

from biomedpy._utils.settings import POSITIVE, Setting, whole
from biomedpy.engines.base import Engine, Trained, TrainingInput
from biomedpy.engines.network import (
    evaluation_seconds,
    loop_settings,
    network_traits,
    objective_settings,
    train_network,
)
from biomedpy.kernels.compiling import Kernel
from biomedpy.kernels.problem import Record
from biomedpy.kernels.random import UNIT, key_for, signed_words
from biomedpy.kernels.search import chosen_error, end_epoch, error_below, halted, network, start_network
from biomedpy.kernels.simd import LANES, fma, load, store


@Kernel
def anneal(search: Record, train: Record, validation: Record, cycles: int, step: float, cooling: float) -> float:
    best, proposal = network(search, 0), network(search, 1)
    start_network(search, 0, best)
    lowest = error_below(search, train, best, np.inf)
    lowest = lowest if lowest < np.inf else np.inf
    per_cycle = cooling ** (1 / max(cycles - 1, 1))
    for epoch in range(search.epochs):
        improved, reach = epoch == 0, step * UNIT
        for _ in range(cycles):
            if halted(search):
                return np.nan
            key = key_for(search.seed, search.evaluations)
            for i in range(0, search.size, LANES):
                store(proposal, i, fma(signed_words(key, i), reach, load(best, i)))
            error = error_below(search, train, proposal, lowest)
            search.evaluations += 1
            if error < lowest:
                best, proposal, lowest, improved = proposal, best, error, True
            reach *= per_cycle
        end_epoch(search, train, validation, best, improved)
        if lowest <= search.stop_error:
            break
    return chosen_error(search, train)


def train(given: TrainingInput) -> Trained:
    recipe = given.recipe
    return train_network(given, anneal, 2, recipe["cycles"], recipe["step"], recipe["end_temp"] / recipe["start_temp"])


def _engine(summary: str, objective: str) -> Engine:
    settings = {
        **loop_settings(epochs=200, stop_error=0.0001, init_range=1.0),
        **objective_settings(objective),
        "cycles": Setting(100, whole(1, 10**7), "proposals in an epoch, which is one cooling sweep"),
        "start_temp": Setting(10.0, POSITIVE, "moves shrink by end_temp / start_temp over a sweep"),
        "end_temp": Setting(2.0, POSITIVE, "see start_temp"),
        "step": Setting(0.5, POSITIVE, "the largest move of a weight, at the start of a sweep"),
    }
    return Engine(
        summary,
        settings,
        train,
        lambda recipe, shape: 0.7 * recipe["epochs"] * recipe["cycles"] * evaluation_seconds(recipe, shape),
        network_traits,
        has_network=True,
    )


FFSA = _engine("Feedforward network, annealed on the root mean squared error", "rms")
FFSAROC = _engine("Feedforward network, annealed on the AUC", "auc")
