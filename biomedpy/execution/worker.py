"""What a worker runs. It needs no files: the table and the batch arrive as messages."""

import pickle
from contextlib import nullcontext
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from biomedpy.data.dataset import Dataset
from biomedpy.data.splits import Split
from biomedpy.execution.trials import PreparedSplit, train_recipes
from biomedpy.execution.worker_state import WorkerState, local_tables, state_of
from biomedpy.recipe import Recipe
from biomedpy.store.records import TrialResult
from biomedpy.store.writer import BatchResult


class SplitTrials(NamedTuple):
    """Trials on one split. The keys are the store's."""

    split_key: int
    split: Split
    recipes: list[tuple[int, Recipe]]
    keep_large: bool = False


def run_batch(
    call: str, table: str, pickled: bytes | None, splits: list[SplitTrials], tiny: bool
) -> BatchResult | None:
    """None if the table is neither here nor given."""
    with state_of(call) as state, state.turn if tiny else nullcontext():
        dataset = local_tables.get(table) or state.tables.get(table, lambda: pickled and pickle.loads(pickled))
        return dataset and _train(state, dataset, splits)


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
                results = list(train_recipes(prepared, recipes, halt, keep_large))
            except Exception as error:
                results = [TrialResult.failure(f"preparing the rows failed: {type(error).__name__}: {error}")] * len(
                    keys
                )
            else:
                sizes = len(prepared.train.labels), len(prepared.test.labels)
                batch_result.add_split(split_key, *sizes, *prepared.held_out_lines())
                batch_result.add_preparation(split_key, preparing, prepared.preparation)
            for key, result in zip(keys, results, strict=False):  # fewer results after a halt
                batch_result.add_trial(split_key, key, result)
                if result.status == "ok":
                    batch_result.add_arrays(split_key, key, result, keep_scores=dataset.table is not None)
    return batch_result
