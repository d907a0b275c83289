"""ffga: a genetic algorithm after Encog 2's, with a finer mutation."""

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.settings import POSITIVE, Setting, real, whole
from biomedpy.engines.base import Engine, Trained, TrainingInput
from biomedpy.engines.network import (
    evaluation_seconds,
    loop_settings,
    network_traits,
    objective_settings,
    train_network,
    weight_count,
)
from biomedpy.kernels.compiling import Kernel, inlined
from biomedpy.kernels.problem import Record
from biomedpy.kernels.random import UNIT, below, key_for, signed_words
from biomedpy.kernels.search import chosen_error, copy_network, end_epoch, error_below, halted, network, start_network
from biomedpy.kernels.simd import LANES, Pointer, first_lanes, load, store, where
from biomedpy.recipe import Recipe


@inlined
def _breed(
    search: Record, parent: Pointer, donor: Pointer, start: int, end: int, rate: float, step: float, child: Pointer
) -> None:
    """The parent with the donor's weights from start to end - 1, then mutated."""
    picks, moves = key_for(search.seed, 5 * search.evaluations + 3), key_for(search.seed, 5 * search.evaluations + 4)
    for i in range(0, search.size, LANES):
        inherited = load(parent, i)
        mixed = where(first_lanes(start - i), inherited, where(first_lanes(end - i), load(donor, i), inherited))
        mutates = signed_words(picks, i) * UNIT < 2 * rate - 1
        store(child, i, mixed + where(mutates, signed_words(moves, i) * (step * UNIT), 0.0))


@inlined
def _rank_last(errors: NDArray[np.float64], ranking: NDArray[np.int64], size: int, member: int, error: float) -> None:
    """Inserts a member among the first `size` of the ranking, after its equals."""
    errors[member] = error if error < np.inf else np.inf
    while size > 0 and errors[ranking[size - 1]] > errors[member]:
        ranking[size] = ranking[size - 1]
        size -= 1
    ranking[size] = member


@Kernel
def evolve(
    search: Record, train: Record, validation: Record,
    errors: NDArray[np.float64], ranking: NDArray[np.int64], mothers: int, rate: float, step: float,
) -> float:  # fmt: skip
    population, lowest = len(errors), np.inf
    survivors = population - 2 * mothers
    for member in range(population):
        if halted(search):
            return np.nan
        start_network(search, member, network(search, member))
        _rank_last(errors, ranking, member, member, error_below(search, train, network(search, member), np.inf))
    for epoch in range(search.epochs):
        for rank in range(mothers):
            draw = 5 * search.evaluations
            partner = (rank + 1 + below(key_for(search.seed, draw), 2 * mothers - 1)) % (2 * mothers)
            a, b = (
                below(key_for(search.seed, draw + 1), train.weights + 1),
                below(key_for(search.seed, draw + 2), train.weights + 1),
            )
            parent, donor = network(search, ranking[rank]), network(search, ranking[partner])
            for child in range(2 * rank, 2 * rank + 2):
                _breed(search, parent, donor, min(a, b), max(a, b), rate, step, network(search, population + child))
                parent, donor = donor, parent
                search.evaluations += 1
        for child in range(2 * mothers):
            if halted(search):
                return np.nan
            member = ranking[survivors + child]
            copy_network(search, network(search, population + child), network(search, member))
            error = error_below(search, train, network(search, member), np.inf)
            _rank_last(errors, ranking, survivors + child, member, error)
        end_epoch(search, train, validation, network(search, ranking[0]), epoch == 0 or errors[ranking[0]] < lowest)
        lowest = errors[ranking[0]]
        if lowest <= search.stop_error:
            break
    return chosen_error(search, train)


def _mothers(recipe: Recipe) -> int:
    return max(1, int(recipe["population"] * recipe["mating_fraction"] + 1e-9))


def train(given: TrainingInput) -> Trained:
    recipe, size = given.recipe, given.recipe["population"]
    breeding = _mothers(recipe), recipe["mutation_rate"], recipe["mutation_step"]
    # A child's place in the ranking needs its whole error, so no child is abandoned early.
    return train_network(given, evolve, 2 * size, np.empty(size), np.empty(size, np.int64), *breeding, shortcuts=False)


FFGA = Engine(
    "Feedforward network, trained by a genetic algorithm",
    {
        **loop_settings(epochs=200, stop_error=0.0001, init_range=1.0),
        **objective_settings("rms"),
        "population": Setting(200, whole(4, 10**4), "how many networks live at once"),
        "mating_fraction": Setting(0.25, real(gt=0, le=0.45), "the best share, who mate with partners from twice it"),
        "mutation_rate": Setting(0.1, real(ge=0, le=1), "the chance that a child's weight mutates"),
        "mutation_step": Setting(0.5, POSITIVE, "the largest mutation"),
    },
    train,
    lambda recipe, shape: recipe["epochs"] * 2 * _mothers(recipe) * evaluation_seconds(recipe, shape),
    network_traits,
    has_network=True,
    numbers_held=lambda recipe, shape: 2 * recipe["population"] * weight_count(recipe, shape),
)
