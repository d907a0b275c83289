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
from biomedpy.execution.benches import Bench, at_hand, bench_of
from biomedpy.execution.trials import PreparedSplit, train_recipes
from biomedpy.store.database import preparation_name
from biomedpy.store.records import Outcome
from biomedpy.store.writer import Delivery


class Portion(NamedTuple):
    """Trials on one split. The keys are the store's."""

    split_key: int
    split: Split
    recipes: list[tuple[int, Recipe]]


def run_batch(call: str, table: str, pickled: bytes | None, portions: list[Portion], tiny: bool) -> Delivery | None:
    """None if the table is neither here nor given."""
    with bench_of(call) as bench, bench.turn if tiny else nullcontext():
        dataset = at_hand.get(table) or bench.tables.get(table, lambda: pickled and pickle.loads(pickled))
        return dataset and _train(bench, dataset, portions)


def _train(bench: Bench, dataset: Dataset, portions: list[Portion]) -> Delivery:
    delivery, halt = Delivery(), np.frombuffer(bench.halt, np.int32)
    for split_key, split, keyed_recipes in portions:
        for preparing, group in groupby(keyed_recipes, lambda keyed: (keyed[1]["scale"], keyed[1]["select"])):
            if halt[0]:
                return delivery
            keys, recipes = zip(*group, strict=True)
            try:
                prepare = partial(PreparedSplit, dataset, split, *preparing)
                prepared = bench.preparations.get((split_key, preparing), prepare)
                outcomes = list(train_recipes(prepared, recipes, halt))
            except Exception as error:
                outcomes = [Outcome.failure(f"preparing the rows failed: {type(error).__name__}: {error}")] * len(keys)
            else:
                sizes = len(prepared.train.labels), len(prepared.test.labels)
                held_out = (_describe(dataset, rows) for rows in (prepared.validation_indices, prepared.test_indices))
                delivery.add_split(split_key, *sizes, *held_out)
                delivery.preparations.append(
                    (split_key, preparation_name(recipes[0]), json.dumps(vars(prepared.preparation)))
                )
            for key, outcome in zip(keys, outcomes, strict=False):  # fewer outcomes after a halt
                delivery.add_trial(split_key, key, outcome, keep_scores=dataset.table is not None)
    return delivery


def _describe(dataset: Dataset, rows: NDArray[np.intp] | None) -> NDArray[np.int32] | None:
    if rows is None or (table := dataset.table) is None:
        return None
    groups = np.full(len(rows), -1) if table.groups is None else table.groups[rows]
    return np.array([table.row_numbers[rows], table.labels[rows], groups], np.int32)
