"""What a worker runs. It needs no files: the table and the batch arrive as messages."""

import json
import pickle
from contextlib import nullcontext
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy.data.dataset import Dataset
from biomedpy.data.splits import Split
from biomedpy.engines.base import Recipe
from biomedpy.execution.trials import PreparedSplit, train_recipes
from biomedpy.execution.worker_state import WorkerState, local_tables, state_of
from biomedpy.store.database import preparation_name
from biomedpy.store.records import TrialResult
from biomedpy.store.writer import BatchResult


class SplitTrials(NamedTuple):
    """Trials on one split. The keys are the store's."""

    split_key: int
    split: Split
    recipes: list[tuple[int, Recipe]]


def run_batch(
    call: str, table: str, pickled: bytes | None, splits: list[SplitTrials], tiny: bool
) -> BatchResult | None:
    """None if the table is neither here nor given."""
    with state_of(call) as state, state.turn if tiny else nullcontext():
        dataset = local_tables.get(table) or state.tables.get(table, lambda: pickled and pickle.loads(pickled))
        return dataset and _train(state, dataset, splits)


def _train(state: WorkerState, dataset: Dataset, splits: list[SplitTrials]) -> BatchResult:
    batch_result, halt = BatchResult(), np.frombuffer(state.halt, np.int32)
    for split_key, split, keyed_recipes in splits:
        for preparing, group in groupby(keyed_recipes, lambda keyed: (keyed[1]["scale"], keyed[1]["select"])):
            if halt[0]:
                return batch_result
            keys, recipes = zip(*group, strict=True)
            try:
                prepare = partial(PreparedSplit, dataset, split, *preparing)
                prepared = state.preparations.get((split_key, preparing), prepare)
                results = list(train_recipes(prepared, recipes, halt))
            except Exception as error:
                results = [TrialResult.failure(f"preparing the rows failed: {type(error).__name__}: {error}")] * len(
                    keys
                )
            else:
                sizes = len(prepared.train.labels), len(prepared.test.labels)
                held_out = (_describe(dataset, rows) for rows in (prepared.validation_indices, prepared.test_indices))
                batch_result.add_split(split_key, *sizes, *held_out)
                batch_result.preparations.append(
                    (split_key, preparation_name(recipes[0]), json.dumps(vars(prepared.preparation)))
                )
            for key, result in zip(keys, results, strict=False):  # fewer results after a halt
                batch_result.add_trial(split_key, key, result, keep_scores=dataset.table is not None)
    return batch_result


def _describe(dataset: Dataset, rows: NDArray[np.intp] | None) -> NDArray[np.int32] | None:
    if rows is None or (table := dataset.table) is None:
        return None
    groups = np.full(len(rows), -1) if table.groups is None else table.groups[rows]
    return np.array([table.row_numbers[rows], table.labels[rows], groups], np.int32)
