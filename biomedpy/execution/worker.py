"""What a worker runs. It needs no files: the table and the batch arrive as messages."""

import pickle
from contextlib import nullcontext
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from biomedpy._utils.children import ChildDiedError
from biomedpy.data.dataset import Dataset
from biomedpy.execution.prepared import PreparedSplit
from biomedpy.execution.trials import train_recipes
from biomedpy.execution.worker_state import WorkerState, local_tables, state_of
from biomedpy.recipe import Recipe
from biomedpy.resampling.splits import Split
from biomedpy.store.records import TrialResult
from biomedpy.store.rows import BatchResult


class SplitTrials(NamedTuple):
    """Trials on one split. The keys are the store's."""

    split_key: int
    split: Split
    recipes: list[tuple[int, Recipe]]
    keep_large: bool = False


def run_batch(
    call: str, table: str, pickled: bytes | None, splits: list[SplitTrials], tiny: bool, apart: bool = False
) -> BatchResult | None:
    """None if the table is neither here nor given."""
    with state_of(call) as state, state.turn if tiny and not apart else nullcontext():
        dataset = local_tables.get(table) or state.tables.get(table, lambda: pickled and pickle.loads(pickled))
        return dataset and (_train_apart(state, table, dataset, splits) if apart else _train(state, dataset, splits))


def _train_apart(state: WorkerState, table: str, dataset: Dataset, splits: list[SplitTrials]) -> BatchResult:
    """In a child process. If that dies, each trial is tried alone, to find whose fault it was."""
    batch_result = BatchResult()
    try:
        with state.children.lend() as child:
            run = partial(child.call, run_batch, "", table)
            return run(None, splits, False) or run(pickle.dumps(dataset, pickle.HIGHEST_PROTOCOL), splits, False)
    except ChildDiedError as death:
        singles = [trials._replace(recipes=[recipe]) for trials in splits for recipe in trials.recipes]
        if state.halt[0]:
            return batch_result
        if len(singles) == 1:
            reason = f"it killed its worker process ({death}). Look for a crash in its code, or too little memory."
            batch_result.add_trial(singles[0].split_key, singles[0].recipes[0][0], TrialResult.failure(reason))
            return batch_result
    for single in singles:
        batch_result.extend(_train_apart(state, table, dataset, [single]))
    return batch_result


def _train(state: WorkerState, dataset: Dataset, splits: list[SplitTrials]) -> BatchResult:
    batch_result, halt = BatchResult(), np.frombuffer(state.halt, np.int32)
    for split_key, split, keyed_recipes, keep_large in splits:
        for preparing, group in groupby(keyed_recipes, lambda keyed: keyed[1].prepare):
            if halt[0]:
                return batch_result
            keys, recipes = zip(*group, strict=True)
            try:
                prepare = partial(PreparedSplit, dataset, split, preparing)
                prepared = state.preparations.get((split_key, preparing), prepare)
                results = list(train_recipes(prepared, recipes, halt, keep_large and not split.inner))
            except Exception as error:
                results = [TrialResult.failure(f"preparing the rows failed: {type(error).__name__}: {error}")] * len(
                    keys
                )
            else:
                sizes = len(prepared.parts["train"].outcome), len(prepared.parts["test"].outcome)
                batch_result.add_split(
                    split_key, *sizes, prepared.held_out_rows("validation"), prepared.held_out_rows("test")
                )
                if not split.inner:
                    batch_result.add_preparation(split_key, preparing, prepared.preparation)
            for key, result in zip(keys, results, strict=False):  # fewer results after a halt
                batch_result.add_trial(split_key, key, result)
                if result.status == "ok" and not split.inner:  # an inner fold's figures are all that tuning needs
                    batch_result.add_arrays(split_key, key, result, keep_scores=dataset.table is not None)
    return batch_result
