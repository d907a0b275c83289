"""ffga: a genetic algorithm after Encog 2's, with a finer mutation."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy._utils.settings import POSITIVE, Setting, real, whole
from biomedpy.engines.base import Engine, Shape, Trained, TrainingInput
from biomedpy.engines.network import (
    evaluation_seconds,
    loop_settings,
    network_traits,
    objective_settings,
    train_network,
    weight_count,
)
from biomedpy.kernels.compiling import Kernel, inlined
from biomedpy.kernels.memory import Record
from biomedpy.kernels.random import UNIT, integer_below, key_for, signed_words
from biomedpy.kernels.search import chosen_error, copy_network, end_epoch, error_of, halted, network, start_network
from biomedpy.kernels.simd import LANES, Pointer, first_lanes, load, store, where
from biomedpy.recipe import Recipe

# Each child has these places in the random stream. Two siblings share the first three of the elder.
_DRAWS_PER_CHILD = 5
_FATHER, _FIRST_CUT, _SECOND_CUT, _MUTATES, _MUTATION = range(_DRAWS_PER_CHILD)


@inlined
def _key(search: Record, draw: int) -> np.uint64:
    """For the next child."""
    return key_for(search.seed, _DRAWS_PER_CHILD * search.evaluations + draw)


@inlined
def _breed(
    search: Record,
    parent: Pointer,
    donor: Pointer,
    start: int,
    end: int,
    mutation_rate: float,
    mutation_step: float,
    child: Pointer,
) -> None:
    """Two-point crossover, then mutation: the child is the parent with the donor's weights from start to end - 1."""
    mutates_key = _key(search, _MUTATES)
    mutation_key = _key(search, _MUTATION)
    for i in range(0, search.network_size, LANES):
        inherited = load(parent, i)
        donated_until_end = where(first_lanes(end - i), load(donor, i), inherited)
        crossed = where(first_lanes(start - i), inherited, donated_until_end)
        mutates = signed_words(mutates_key, i) * UNIT < 2 * mutation_rate - 1  # the left is uniform within ±1
        mutations = signed_words(mutation_key, i) * (mutation_step * UNIT)
        store(child, i, crossed + where(mutates, mutations, 0.0))


@inlined
def _insert_by_error(errors: Floats, ranking: NDArray[np.int64], ranked: int, member: int, error: float) -> None:
    """Inserts a member among the first `ranked` of the ranking, after its equals."""
    errors[member] = np.inf if np.isnan(error) else error
    rank = ranked
    while rank > 0 and errors[ranking[rank - 1]] > errors[member]:
        ranking[rank] = ranking[rank - 1]
        rank -= 1
    ranking[rank] = member


@Kernel
def evolve(
    search: Record,
    train: Record,
    validation: Record,
    errors: Floats,  # (member,)
    ranking: NDArray[np.int64],  # (rank,) the members, from the lowest error
    mothers: int,
    mutation_rate: float,
    mutation_step: float,
) -> float:
    """In each epoch the best members have two children each, which replace the worst.

    The search's first networks are the members, and the children wait behind them.
    """
    population = len(errors)
    fathers = 2 * mothers
    children = 2 * mothers
    survivors = population - children
    for member in range(population):
        if halted(search):
            return np.nan
        weights = network(search, member)
        start_network(search, member, weights)
        _insert_by_error(errors, ranking, member, member, error_of(search, train, weights))

    best_error = np.inf
    for epoch in range(search.epochs):
        for mother_rank in range(mothers):
            # Any of the best but the mother herself.
            father_rank = (mother_rank + 1 + integer_below(_key(search, _FATHER), fathers - 1)) % fathers
            first_cut = integer_below(_key(search, _FIRST_CUT), train.weight_count + 1)
            second_cut = integer_below(_key(search, _SECOND_CUT), train.weight_count + 1)
            start = min(first_cut, second_cut)
            end = max(first_cut, second_cut)
            parent = network(search, ranking[mother_rank])
            donor = network(search, ranking[father_rank])
            for child in range(2 * mother_rank, 2 * mother_rank + 2):
                weights = network(search, population + child)
                _breed(search, parent, donor, start, end, mutation_rate, mutation_step, weights)
                parent, donor = donor, parent
                search.evaluations += 1

        for child in range(children):
            if halted(search):
                return np.nan
            member = ranking[survivors + child]
            weights = network(search, member)
            copy_network(search, network(search, population + child), weights)
            _insert_by_error(errors, ranking, survivors + child, member, error_of(search, train, weights))

        best = ranking[0]
        improved = epoch == 0 or errors[best] < best_error
        end_epoch(search, train, validation, network(search, best), improved)
        best_error = errors[best]
        if best_error <= search.stop_error:
            break
    return chosen_error(search, train)


def _mother_count(recipe: Recipe) -> int:
    """The 1e-9 undoes rounding: 0.29 of 100 is 29, not 28.999999999999996."""
    return max(1, int(recipe["population"] * recipe["mating_fraction"] + 1e-9))


def _train(given: TrainingInput) -> Trained:
    recipe = given.recipe
    population = recipe["population"]
    loop = partial(
        evolve,
        errors=np.empty(population),
        ranking=np.empty(population, np.int64),
        mothers=_mother_count(recipe),
        mutation_rate=recipe["mutation_rate"],
        mutation_step=recipe["mutation_step"],
    )
    # A child's place in the ranking needs its whole error, so no child is abandoned early.
    return train_network(given, loop, networks=2 * population, screened=False)


def _seconds(recipe: Recipe, shape: Shape) -> float:
    children = recipe["epochs"] * 2 * _mother_count(recipe)
    return children * evaluation_seconds(recipe, shape)


def _numbers_held(recipe: Recipe, shape: Shape) -> int:
    return 2 * recipe["population"] * weight_count(recipe, shape)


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
    train=_train,
    seconds=_seconds,
    traits=network_traits,
    has_network=True,
    numbers_held=_numbers_held,
)
