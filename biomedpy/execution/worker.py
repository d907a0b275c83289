"""What a worker runs. It needs no files: the table and the batch arrive as messages."""

import pickle
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.children import Child, ChildDiedError
from biomedpy.data.dataset import Dataset
from biomedpy.execution.local.watchdog import Watchdog, watched
from biomedpy.execution.prepared import PreparedSplit
from biomedpy.execution.trials import train_recipes
from biomedpy.execution.worker_state import Caller, WorkerState, local_tables, state_of
from biomedpy.recipe import Prepare, Recipe
from biomedpy.resampling.splits import Split
from biomedpy.store.records import TrialResult
from biomedpy.store.rows import BatchResult
from biomedpy.store.schema import COLUMNS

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


@dataclass
class _ClockedResult(BatchResult):
    """Its timings are by the clock, since an estimator that waits, or works in other processes, takes no CPU time."""

    clocked: list[tuple[int, float]] = field(default_factory=list)

    def add_clocked(self, part: BatchResult, seconds: float) -> None:
        self.extend(part)
        self.clocked += [(recipe_key, max(seconds, cpu_seconds)) for recipe_key, cpu_seconds in part.timings()]
        # Each trial brings its split's rows and its preparation.
        self.held_out = list(dict.fromkeys(self.held_out))
        self.preparations = list(dict.fromkeys(self.preparations))

    def timings(self) -> Iterator[tuple[int, float]]:
        return iter(self.clocked)


def single_trials(splits: list[SplitTrials]) -> list[SplitTrials]:
    return [trials._replace(recipes=[keyed_recipe]) for trials in splits for keyed_recipe in trials.recipes]


def failed_trial(single: SplitTrials, reason: str) -> BatchResult:
    """The result of a trial that never came back."""
    [(recipe_key, _)] = single.recipes
    batch_result = BatchResult()
    batch_result.add_trial(single.split_key, recipe_key, TrialResult.failure(reason))
    return batch_result


def _failure_of(of_single: BatchResult) -> str:
    """Empty for a good trial."""
    [row] = of_single.trials
    trial = dict(zip(COLUMNS["trials"], row, strict=False))
    return f"{trial['message']} {trial['evidence']}" if of_single.failed else ""


def run_batch(
    call_id: str, table_id: str, pickled_table: bytes | None, work: Work, caller: Caller | None = None
) -> BatchResult | None:
    """None if the table is neither here nor given, or if the training was stopped."""
    state = state_of(call_id, caller)
    takes_turns = work.is_tiny and not work.in_child
    with state.turn if takes_turns else nullcontext():
        dataset = _find_table(state, table_id, pickled_table)
        if dataset is None:
            return None
        if work.in_child:
            batch_result = _InChildren(state, table_id, dataset).train(work.splits)
        else:
            batch_result = _train(state, dataset, work.splits)
    return None if state.is_halted else batch_result


def _find_table(state: WorkerState, table_id: str, pickled_table: bytes | None) -> Dataset | None:
    dataset = local_tables.get(table_id)
    if dataset is not None:
        return dataset
    return state.tables.get(table_id, lambda: pickle.loads(pickled_table) if pickled_table else None)


class _InChildren(NamedTuple):
    """Trains on one table in child processes."""

    state: WorkerState
    table_id: str
    dataset: Dataset

    def train(self, splits: list[SplitTrials]) -> BatchResult:
        """Users' trials go one by one, so that one that fails takes no other with it."""
        batch_result = _ClockedResult()
        built_in = [
            trials._replace(recipes=[(key, recipe) for key, recipe in trials.recipes if recipe.code is None])
            for trials in splits
        ]
        singles = [single for single in single_trials(splits) if single.recipes[0][1].code]
        if any(trials.recipes for trials in built_in):
            try:
                with self.state.children.lend() as child:
                    batch_result.add_clocked(self._ask(child, built_in), 0)
            except ChildDiedError:  # to find whose fault it was
                singles += single_trials(built_in)
        for single in singles:
            if self.state.is_halted:
                break
            batch_result.add_clocked(*self._train_single(single))
        return batch_result

    def _train_single(self, single: SplitTrials, in_new_child: bool = False) -> tuple[BatchResult, float]:
        """With the seconds that it took."""
        [(recipe_key, recipe)] = single.recipes
        limit = recipe.code.time_limit if recipe.code else None
        watchdog = Watchdog(limit, partial(self._report_long_trial, single.split_key, recipe_key))
        was_used = is_doubted = False
        try:
            with self.state.children.lend(in_new_child) as child, watchdog.watching(child):
                was_used = child.is_used
                batch_result = self._ask(child, [single], watchdog)
                if was_used and batch_result.failed and self.state.failures.doubts(_failure_of(batch_result)):
                    is_doubted = True
                    self.state.children.retire(child)
        except ChildDiedError as death:
            if was_used and not watchdog.has_expired:  # an earlier trial may have harmed the process
                return self._train_single(single, in_new_child=True)
            reason = f"it killed its worker process ({death}). Look for a crash in its code, or too little memory."
            batch_result = failed_trial(single, reason)
        if watchdog.has_expired:
            reason = f"it was stopped at its time_limit of {limit:g} s. Raise that, or look for a hang in its code."
            batch_result = failed_trial(single, reason)
        elif is_doubted:
            second_result, seconds = self._train_single(single, in_new_child=True)
            self.state.failures.compare(_failure_of(batch_result), _failure_of(second_result))
            return second_result, seconds
        return batch_result, watchdog.seconds

    def _report_long_trial(self, split_key: int, recipe_key: int, seconds: float) -> None:
        if self.state.caller:
            self.state.caller.report_long_trial(split_key, recipe_key, seconds)

    def _ask(self, child: Child, splits: list[SplitTrials], watchdog: Watchdog | None = None) -> BatchResult:
        """The table is sent only to a child that turns out to lack it."""
        listener = watchdog.hear if watchdog else None
        call = partial(child.call, watched, run_batch, _CHILD_CALL_ID, self.table_id, listener=listener)
        batch_result = call(None, Work(splits))
        if batch_result is None:
            batch_result = call(pickle.dumps(self.dataset, pickle.HIGHEST_PROTOCOL), Work(splits))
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
