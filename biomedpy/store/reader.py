"""Reads a run: live, unfinished, or moved away from its data."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy.store import results
from biomedpy.store.database import count_trials, from_blob, preparation_name, reading
from biomedpy.store.records import Axes, DatasetRecord, HeldOut, Provenance, probabilities


@dataclass(frozen=True, eq=False)
class StoredTrial:
    """Everything kept of a good trial. A simulated set's trials have no `validation` or `test`."""

    split: dict[str, Any]  # its settings, with `seed` and the dataset's `fingerprint`
    recipe: dict[str, Any]
    preparation: dict[str, Any]  # the fields of data.prepare.Preparation
    weights: NDArray[np.float32] | None
    links: NDArray[np.float64]  # see TrialResult.links
    validation: HeldOut | None
    test: HeldOut | None


class StoredRun:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        with reading(self.folder) as connection:
            latest = connection.execute("SELECT provenance, axes FROM explorations ORDER BY number DESC").fetchone()
            self.counts = count_trials(connection)
        provenance, axes = map(json.loads, latest)
        self.provenance = Provenance(**provenance | {"datasets": [DatasetRecord(**d) for d in provenance["datasets"]]})
        self.axes = Axes(tuple(axes["study"]), {label: tuple(names) for label, names in axes["engines"].items()})

    @cached_property
    def _keyed_results(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        frame = results.read_results(self.folder)
        return frame.drop(columns=results.KEYS), frame[results.KEYS].set_index(frame["trial"])

    @property
    def results(self) -> pd.DataFrame:
        """The stored trials of the current grid, in its order."""
        return self._keyed_results[0]

    def write_results(self) -> None:
        results.write_csv(self.results, self.folder / "results.csv")

    def trials(self, ids: Sequence[str]) -> Iterator[StoredTrial | None]:
        """None for a trial that failed."""
        return self.trials_at(self._keyed_results[1].loc[list(ids)].to_numpy().tolist())

    def trials_at(self, keys: Sequence[Sequence[int]]) -> Iterator[StoredTrial | None]:
        """By the store's keys of a split and a recipe, which also reach trials outside the current grid."""
        for start in range(0, len(keys), 100):  # a few at a time: memory stays small, and a live run can commit
            with reading(self.folder) as connection:
                splits: dict[int, Any] = {}
                found = [_read_trial(connection, split, recipe, splits) for split, recipe in keys[start : start + 100]]
            yield from found

    def held_out(self, trials: Sequence[str]) -> list[HeldOut | None]:
        """Test rows in the table's order. A simulated set is drawn again, which serves only networks."""
        return [(trial.test or _drawn_again(trial)) if trial else None for trial in self.trials(trials)]


def _read_trial(connection: sqlite3.Connection, split: int, recipe: int, splits: dict[int, Any]) -> StoredTrial | None:
    stored = connection.execute(
        "SELECT settings, weights, links, validation_scores, test_scores FROM arrays, recipes "
        "WHERE split = ? AND recipe = ? AND key = recipe",
        [split, recipe],
    ).fetchone()
    if stored is None:
        return None
    if split not in splits:
        query = "SELECT settings, validation, test FROM splits, held_out WHERE key = ? AND split = key"
        splits[split] = connection.execute(query, [split]).fetchone()
    settings, links = json.loads(stored[0]), np.frombuffer(stored[2], "<f8").reshape(-1, 4)
    query = "SELECT fitted FROM preparations WHERE split = ? AND name = ?"
    [preparation] = connection.execute(query, [split, preparation_name(settings)]).fetchone()
    validation, test = (
        None if scores is None else _held_out(from_blob(rows, "<i4", 3), from_blob(scores, "<f4", len(links)), links)
        for rows, scores in zip(splits[split][1:], stored[3:], strict=True)
    )
    weights = None if stored[1] is None else np.frombuffer(stored[1], "<f4")
    return StoredTrial(
        json.loads(splits[split][0]), settings, json.loads(preparation), weights, links, validation, test
    )


def _held_out(lines: NDArray[np.int32], scores: NDArray[np.float32], links: NDArray[np.float64]) -> HeldOut:
    order = np.argsort(lines[0], kind="stable")
    (rows, labels, groups), scores = lines[:, order], scores.T[order]
    own, calibrated = probabilities(scores, links[:, :2]), probabilities(scores, links[:, 2:])
    return HeldOut(rows, labels, None if groups[0] < 0 else groups, scores, own, calibrated)


def _drawn_again(trial: StoredTrial) -> HeldOut | None:
    from biomedpy.data.prepare import Preparation
    from biomedpy.data.simulate import Gaussian
    from biomedpy.data.splits import simulated_test
    from biomedpy.engines.base import Sample
    from biomedpy.engines.network import network_scores

    if trial.weights is None:
        return None
    split = trial.split
    test = simulated_test(Gaussian(split["features"], split["correlated"]), split["seed"], split["test_size"])
    sample = Sample(Preparation(**trial.preparation).apply(test.values).astype(np.float32), test.labels, 2)
    lines = np.array([np.arange(len(test.labels)) + 1, test.labels, np.full(len(test.labels), -1)], np.int32)
    return _held_out(lines, network_scores(trial.recipe, trial.weights, sample), trial.links)
