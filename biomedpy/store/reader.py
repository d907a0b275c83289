"""Reads a run: live, unfinished, or moved away from its data."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biomedpy.data.prepare import Preparation
from biomedpy.data.table import Floats
from biomedpy.predictors.network import Feedforward
from biomedpy.store import results
from biomedpy.store.database import CURRENT_TRIALS, count_trials, preparation_name, reading
from biomedpy.store.records import Axes, DatasetRecord, HeldOut, Provenance, Trial, parse_recipe

_DROPPED = """
SELECT recipes.key, recipes.settings FROM recipes WHERE position IS NULL AND :count = (
    SELECT count(*) FROM json_each(:splits) AS wanted CROSS JOIN trials
    WHERE trials.split = wanted.value AND trials.recipe = recipes.key AND status = 'ok'
) ORDER BY recipes.id
"""

Key = Sequence[int]  # the store's, of a split and a recipe


class StoredRun:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        with reading(self.folder) as connection:
            latest = connection.execute("SELECT provenance, axes FROM explorations ORDER BY number DESC").fetchone()
            self.counts = count_trials(connection)
        provenance, axes = map(json.loads, latest)
        self.provenance = Provenance(**provenance | {"datasets": [DatasetRecord(**d) for d in provenance["datasets"]]})
        self.axes = Axes(tuple(axes["study"]), {label: tuple(names) for label, names in axes["engines"].items()})
        self._preparations: dict[tuple[int, str], Preparation] = {}

    @cached_property
    def _keyed_results(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        frame = results.read_results(self.folder)
        return frame.drop(columns=results.KEYS), frame[results.KEYS].set_index(frame["trial"])

    @property
    def results(self) -> pd.DataFrame:
        """The stored trials of the current grid, in its order."""
        return self._keyed_results[0]

    def failures(self) -> dict[str, int]:
        """The commonest reasons, and how many trials failed for each."""
        with reading(self.folder) as connection:
            query = f"SELECT message, count(*) FROM {CURRENT_TRIALS} AND status = 'failed' GROUP BY 1 ORDER BY 2 DESC"
            return dict(connection.execute(query).fetchmany(10))

    def write_results(self) -> None:
        results.write_csv(self.results, self.folder / "results.csv")

    def trials(self, ids: Sequence[str]) -> Iterator[Trial | None]:
        """None for a trial that failed."""
        return self.trials_at(self._keyed_results[1].loc[list(ids)].to_numpy().tolist())

    def trials_at(self, keys: Sequence[Key]) -> Iterator[Trial | None]:
        """By the store's keys of a split and a recipe, which also reach trials outside the current grid."""
        for start in range(0, len(keys), 100):  # a few at a time: memory stays small, and a live run can commit
            with reading(self.folder) as connection:
                splits: dict[int, Any] = {}
                found = [self._trial(connection, split, recipe, splits) for split, recipe in keys[start : start + 100]]
            yield from found

    def dropped(self, splits: Sequence[str]) -> list[tuple[dict[str, Any], list[Key]]]:
        """Recipes that were trained on all these splits before they left the grid: their settings and their trials."""
        with reading(self.folder) as connection:
            query = "SELECT key FROM splits WHERE id IN (SELECT value FROM json_each(?)) ORDER BY key"
            keys = [key for (key,) in connection.execute(query, [json.dumps(list(splits))])]
            recipes = connection.execute(_DROPPED, {"count": len(keys), "splits": json.dumps(keys)}).fetchall()
        return [(json.loads(settings), [(split, recipe) for split in keys]) for recipe, settings in recipes]

    def _trial(self, connection: sqlite3.Connection, split: int, key: int, splits: dict[int, Any]) -> Trial | None:
        stored = connection.execute(
            "SELECT settings, weights, links, validation_scores, test_scores FROM arrays, recipes "
            "WHERE split = ? AND recipe = ? AND key = recipe",
            [split, key],
        ).fetchone()
        if stored is None:
            return None
        if split not in splits:
            query = "SELECT settings, validation, test FROM splits, held_out WHERE key = ? AND split = key"
            splits[split] = connection.execute(query, [split]).fetchone()
        recipe, links = parse_recipe(stored[0]), np.frombuffer(stored[2], "<f8").reshape(-1, 4)
        validation, test = (_held_out(*blobs, links) for blobs in zip(splits[split][1:], stored[3:], strict=True))
        network = stored[1] and Feedforward.of(recipe, max(len(links), 2), np.frombuffer(stored[1], "<f4"))
        preparation = partial(self._preparation, split, preparation_name(recipe.prepare))
        return Trial(json.loads(splits[split][0]), recipe, links, validation, test, preparation, network)

    def _preparation(self, split: int, name: str) -> Preparation:
        if (split, name) not in self._preparations:
            with reading(self.folder) as connection:
                query = "SELECT fitted FROM preparations WHERE split = ? AND name = ?"
                [fitted] = connection.execute(query, [split, name]).fetchone()
            self._preparations[split, name] = Preparation(**json.loads(fitted))
        return self._preparations[split, name]


def _held_out(rows: bytes, scores: bytes | None, links: Floats) -> HeldOut | None:
    """In the table's order."""
    if scores is None:
        return None
    lines = np.frombuffer(rows, "<i4").reshape(3, -1)
    order = np.argsort(lines[0], kind="stable")
    return HeldOut.of(lines[:, order], np.frombuffer(scores, "<f4").reshape(len(links), -1)[:, order], links)
