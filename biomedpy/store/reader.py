"""Reads a run: live, unfinished, or moved away from its data."""

import json
import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biomedpy._utils.arrays import Floats
from biomedpy.errors import InputError
from biomedpy.predictors import unpacked
from biomedpy.predictors.network import Feedforward
from biomedpy.prepare.preparation import Preparation
from biomedpy.store import results
from biomedpy.store.checksums import checksum_of
from biomedpy.store.damage import Damage, find_damage, hide
from biomedpy.store.database import CURRENT_TRIALS, FILE, count_trials, format_of, preparation_name, reading
from biomedpy.store.records import Axes, DatasetRecord, HeldOut, Provenance, Trial, parse_recipe

logger = logging.getLogger("biomedpy")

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
            self.damage = self._check(connection) if format_of(connection) > 1 else Damage()
            latest = connection.execute("SELECT provenance, axes FROM explorations ORDER BY number DESC").fetchone()
            if self.damage:
                hide(connection, self.damage)
                logger.warning("%s: %s", self.folder, self.damage_note)
            self.counts = count_trials(connection)
        provenance, axes = map(json.loads, latest)
        self.provenance = Provenance(**provenance | {"datasets": [DatasetRecord(**d) for d in provenance["datasets"]]})
        engines = {label: tuple(names) for label, names in axes["engines"].items()}
        self.axes = Axes(tuple(axes["study"]), engines, axes.get("sampled", {}))
        self._preparations: dict[tuple[int, str], Preparation] = {}

    def _check(self, connection: sqlite3.Connection) -> Damage:
        damage = find_damage(connection)
        is_sound = f"SELECT checksum IS {checksum_of('explorations')} FROM explorations ORDER BY number DESC"
        if damage and not connection.execute(is_sound).fetchone()[0]:
            raise InputError(
                f"{self.folder}: the run's description in {FILE} is damaged. Its trials are safe: "
                "the same `biomedpy explore` mends it."
            )
        return damage

    @property
    def damage_note(self) -> str:
        return f"{self.damage} What is damaged is left out here, and the next `biomedpy explore` trains it again."

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        with reading(self.folder) as connection:
            if self.damage:
                hide(connection, self.damage)
            yield connection

    @cached_property
    def _frames(self) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        with self._reading() as connection:
            stored = results.read_stored(connection)
        frame, inner = results.assemble(*stored)
        return frame.drop(columns=results.KEYS), inner, frame[results.KEYS].set_index(frame["trial"])

    @property
    def results(self) -> pd.DataFrame:
        """The stored trials of the current grid, in its order, but for those on inner folds."""
        return self._frames[0]

    @property
    def inner(self) -> pd.DataFrame:
        """The trials on inner folds: their figures, and as `outer` the position in `results` of the one they serve."""
        return self._frames[1]

    def failures(self) -> dict[str, int]:
        """The commonest reasons, and how many trials failed for each."""
        with self._reading() as connection:
            query = f"SELECT message, count(*) FROM {CURRENT_TRIALS} AND status = 'failed' GROUP BY 1 ORDER BY 2 DESC"
            return dict(connection.execute(query).fetchmany(10))

    def write_results(self) -> None:
        results.write_csv(self.results, self.folder / "results.csv")

    def trials(self, ids: Sequence[str]) -> Iterator[Trial | None]:
        """None for a trial that failed."""
        return self.trials_at(self._frames[2].loc[list(ids)].to_numpy().tolist())

    def trials_at(self, keys: Sequence[Key]) -> Iterator[Trial | None]:
        """By the store's keys of a split and a recipe, which also reach trials outside the current grid."""
        for start in range(0, len(keys), 100):  # a few at a time: memory stays small, and a live run can commit
            with self._reading() as connection:
                splits: dict[int, Any] = {}
                found = [self._trial(connection, split, recipe, splits) for split, recipe in keys[start : start + 100]]
            yield from found

    def dropped(self, splits: Sequence[str]) -> list[tuple[dict[str, Any], list[Key]]]:
        """Recipes that were trained on all these splits before they left the grid: their settings and their trials."""
        with self._reading() as connection:
            query = "SELECT key FROM splits WHERE id IN (SELECT value FROM json_each(?)) ORDER BY key"
            keys = [key for (key,) in connection.execute(query, [json.dumps(list(splits))])]
            recipes = connection.execute(_DROPPED, {"count": len(keys), "splits": json.dumps(keys)}).fetchall()
        return [(json.loads(settings), [(split, recipe) for split in keys]) for recipe, settings in recipes]

    def _trial(self, connection: sqlite3.Connection, split: int, key: int, splits: dict[int, Any]) -> Trial | None:
        stored = connection.execute(
            "SELECT settings, weights, links, validation_scores, test_scores, predictor, features FROM arrays, recipes "
            "WHERE split = ? AND recipe = ? AND key = recipe",
            [split, key],
        ).fetchone()
        if stored is None:
            return None
        if split not in splits:
            query = "SELECT settings, validation, test FROM splits, held_out WHERE key = ? AND split = key"
            splits[split] = connection.execute(query, [split]).fetchone()
        recipe, links = parse_recipe(stored[0]), np.frombuffer(stored[2], "<f8").reshape(-1, 4)
        validation, test = (_held_out(*blobs, links) for blobs in zip(splits[split][1:], stored[3:5], strict=True))
        classes, features = max(len(links), 2), None if stored[6] is None else np.frombuffer(stored[6], "<i4")
        predictor = stored[1] and Feedforward.of(recipe, classes, np.frombuffer(stored[1], "<f4"))
        predictor = predictor or (stored[5] and unpacked(stored[5], classes))
        preparation = partial(self._preparation, split, preparation_name(recipe.prepare))
        return Trial(json.loads(splits[split][0]), recipe, links, validation, test, preparation, predictor, features)

    def _preparation(self, split: int, name: str) -> Preparation:
        if (split, name) not in self._preparations:
            with self._reading() as connection:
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
