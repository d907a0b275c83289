"""What a worker runs. It needs no files: the table and the batch arrive as messages."""

import pickle
from contextlib import nullcontext
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.children import ChildDiedError
from biomedpy.data.dataset import Dataset
from biomedpy.execution.prepared import PreparedSplit
from biomedpy.execution.trials import train_recipes
from biomedpy.execution.worker_state import WorkerState, local_tables, state_of
from biomedpy.recipe import Prepare, Recipe
from biomedpy.resampling.splits import Split
from biomedpy.store.records import TrialResult
from biomedpy.store.rows import BatchResult

_CHILD_CALL_ID = ""  # a child serves one call of `explore` in its life


class SplitTrials(NamedTuple):
    """Trials on one split. The keys are the store's."""

    split_key: int
    split: Split
    recipes: list[tuple[int, Recipe]]  # each with its key
    keep_large: bool = False  # whether large predictors, such as forests, are stored


class Work(NamedTuple):
    """A batch, as its worker is told of it."""

    splits: list[SplitTrials]
    is_tiny: bool = False  # its trials spend more time in Python than in kernels
    in_child: bool = False


def single_trials(splits: list[SplitTrials]) -> list[SplitTrials]:
    return [trials._replace(recipes=[keyed_recipe]) for trials in splits for keyed_recipe in trials.recipes]


def failed_trial(single: SplitTrials, reason: str) -> BatchResult:
    """The result of a trial that never came back."""
    [(recipe_key, _)] = single.recipes
    batch_result = BatchResult()
    batch_result.add_trial(single.split_key, recipe_key, TrialResult.failure(reason))
    return batch_result


def run_batch(call_id: str, table_id: str, pickled_table: bytes | None, work: Work) -> BatchResult | None:
    """None if the table is neither here nor given."""
    takes_turns = work.is_tiny and not work.in_child
    with state_of(call_id) as state, state.turn if takes_turns else nullcontext():
        dataset = _find_table(state, table_id, pickled_table)
        if dataset is None:
            return None
        if work.in_child:
            return _train_in_child(state, table_id, dataset, work.splits)
        return _train(state, dataset, work.splits)


def _find_table(state: WorkerState, table_id: str, pickled_table: bytes | None) -> Dataset | None:
    dataset = local_tables.get(table_id)
    if dataset is not None:
        return dataset
    return state.tables.get(table_id, lambda: pickle.loads(pickled_table) if pickled_table else None)


def _train_in_child(state: WorkerState, table_id: str, dataset: Dataset, splits: list[SplitTrials]) -> BatchResult:
    """If the child dies, each trial is tried alone, to find whose fault it was."""
    try:
        return _ask_child(state, table_id, dataset, Work(splits))
    except ChildDiedError as error:
        death = str(error)
    if state.is_halted:  # we stopped it ourselves
        return BatchResult()

    singles = single_trials(splits)
    if len(singles) == 1:
        reason = f"it killed its worker process ({death}). Look for a crash in its code, or too little memory."
        return failed_trial(singles[0], reason)
    batch_result = BatchResult()
    for single in singles:
        batch_result.extend(_train_in_child(state, table_id, dataset, [single]))
    return batch_result


def _ask_child(state: WorkerState, table_id: str, dataset: Dataset, work: Work) -> BatchResult:
    """The table is sent only to a child that turns out to lack it."""
    with state.children.lend() as child:
        batch_result = child.call(run_batch, _CHILD_CALL_ID, table_id, None, work)
        if batch_result is None:
            pickled_table = pickle.dumps(dataset, pickle.HIGHEST_PROTOCOL)
            batch_result = child.call(run_batch, _CHILD_CALL_ID, table_id, pickled_table, work)
    return batch_result


def _train(state: WorkerState, dataset: Dataset, splits: list[SplitTrials]) -> BatchResult:
    batch_result = BatchResult()
    halt = np.frombuffer(state.halt, np.int32)
    for trials in splits:
        for prepare, alike in groupby(trials.recipes, _prepare_of):
            if state.is_halted:
                return batch_result
            _train_alike(state, dataset, trials, prepare, list(alike), halt, batch_result)
    return batch_result


def _prepare_of(keyed_recipe: tuple[int, Recipe]) -> Prepare:
    return keyed_recipe[1].prepare


def _train_alike(
    state: WorkerState,
    dataset: Dataset,
    trials: SplitTrials,
    prepare: Prepare,
    keyed_recipes: list[tuple[int, Recipe]],
    halt: NDArray[np.int32],
    batch_result: BatchResult,
) -> None:
    """Trains those of a split's recipes that prepare its rows alike, and adds their rows to `batch_result`."""
    split_key = trials.split_key
    is_outer = not trials.split.inner  # of an inner fold, tuning needs only the metrics
    recipe_keys, recipes = zip(*keyed_recipes, strict=True)
    try:
        prepared = state.preparations.get((split_key, prepare), partial(PreparedSplit, dataset, trials.split, prepare))
        results = list(train_recipes(prepared, recipes, halt, trials.keep_large and is_outer))
    except Exception as error:
        failure = TrialResult.raised("preparing the rows", error)
        for recipe_key in recipe_keys:
            batch_result.add_trial(split_key, recipe_key, failure)
        return

    batch_result.add_split(
        split_key,
        len(prepared.parts["train"].outcome),
        len(prepared.parts["test"].outcome),
        prepared.held_out_rows("validation"),
        prepared.held_out_rows("test"),
    )
    if is_outer:
        batch_result.add_preparation(split_key, prepare, prepared.preparation)
    for recipe_key, result in zip(recipe_keys, results, strict=False):  # fewer results after a halt
        batch_result.add_trial(split_key, recipe_key, result)
        if is_outer and result.status == "ok":
            batch_result.add_arrays(split_key, recipe_key, result, keep_scores=dataset.table is not None)
