"""What a worker runs. It needs no files: the table and the batch arrive as messages."""

import json
import pickle
import threading
from collections import deque
from itertools import groupby
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from biomedpy.data.dataset import Dataset
from biomedpy.data.splits import Split
from biomedpy.engines.base import Recipe
from biomedpy.execution.trials import PreparedSplit, train_recipes
from biomedpy.store.database import preparation_name
from biomedpy.store.records import Outcome
from biomedpy.store.writer import Delivery

_KEPT_PREPARATIONS = 2


class Portion(NamedTuple):
    """Trials on one split. The keys are the store's."""

    split_key: int
    split: Split
    recipes: list[tuple[int, Recipe]]


class _Bench:
    """What this process keeps between the batches of one call of `explore`."""

    def __init__(self) -> None:
        self.halt = np.zeros(1, np.int32)
        self._lock = threading.Lock()
        self._dataset: tuple[bytes, Dataset] | None = None
        self._recent: deque[tuple[Any, PreparedSplit]] = deque(maxlen=_KEPT_PREPARATIONS)

    def dataset(self, pickled: bytes) -> Dataset:
        with self._lock:
            if self._dataset is None or self._dataset[0] is not pickled:
                self._dataset = pickled, pickle.loads(pickled)
            return self._dataset[1]

    def prepared(self, *key: Any) -> PreparedSplit:
        if not (prepared := dict(self._recent.copy()).get(key)):
            prepared = PreparedSplit(*key)
            self._recent.append((key, prepared))
        return prepared


# A bench lasts until its call finishes or the next one comes, so a killed client leaves at most one behind.
_lock = threading.Lock()
_latest: dict[str, _Bench] = {}
_in_use: WeakValueDictionary[str, _Bench] = WeakValueDictionary()


def _bench(call: str) -> _Bench:
    with _lock:
        bench = _in_use.setdefault(call, _Bench())
        _latest.clear()
        _latest[call] = bench
    return bench


def finish(call: str) -> None:
    """Stops the call's training in this process, and lets go of its data."""
    with _lock:
        if bench := _in_use.get(call):
            bench.halt[0] = 1
        _latest.pop(call, None)


def run_batch(call: str, pickled_dataset: bytes, portions: list[Portion]) -> Delivery:
    bench = _bench(call)
    delivery, halt, dataset = Delivery(), bench.halt, bench.dataset(pickled_dataset)
    for split_key, split, keyed_recipes in portions:
        for (scale, select), group in groupby(keyed_recipes, lambda keyed: (keyed[1]["scale"], keyed[1]["select"])):
            if halt[0]:
                return delivery
            keys, recipes = zip(*group, strict=True)
            try:
                prepared = bench.prepared(dataset, split, scale, select)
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
