"""Finds the rows of a store that are no longer as they were written, hides them from readers, and removes them."""

import json
import sqlite3
from dataclasses import dataclass, field

from biomedpy._utils.hashing import joined_id
from biomedpy._utils.text import counted
from biomedpy.store.checksums import checksum_sql
from biomedpy.store.migrations import as_current
from biomedpy.store.schema import COLUMNS

_MOST_NAMED = 10

# A row whose key is damaged has also left its true owner without it.
_AFFECTED_TRIALS = """
SELECT CAST(split AS INTEGER), CAST(recipe AS INTEGER) FROM main.trials
WHERE split IN (SELECT value FROM json_each(:splits))
    OR recipe IN (SELECT value FROM json_each(:recipes))
    OR (split, recipe) IN (SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(:trials))
    OR split NOT IN (SELECT key FROM main.splits)
    OR recipe NOT IN (SELECT key FROM main.recipes)
    OR (status = 'ok' AND split NOT IN (SELECT split FROM main.held_out WHERE split NOT NULL))
"""
_IS_SPARED = "NOT EXISTS (SELECT 1 FROM damaged WHERE damaged.split = kept.split AND damaged.recipe = kept.recipe)"


def _is_damaged(table: str) -> str:
    return f"checksum IS NOT {checksum_sql(table)}"


@dataclass
class Damage:
    """By the store's keys."""

    rows: int = 0
    splits: list[int] = field(default_factory=list)  # whose settings are damaged
    recipes: list[int] = field(default_factory=list)
    trials: list[tuple[int, int]] = field(default_factory=list)  # damaged, or resting on a damaged row
    names: list[str] = field(default_factory=list)  # the first trials' ids

    def __bool__(self) -> bool:
        return self.rows > 0

    def __str__(self) -> str:
        if not self.trials:
            return "run.sqlite has damaged rows, which no stored trial needs."
        cost = f"run.sqlite is damaged, which costs {counted(len(self.trials), 'trial')}"
        if not self.names:
            return f"{cost}."
        more = ", ..." if len(self.trials) > len(self.names) else ""
        return f"{cost} ({', '.join(self.names)}{more})."


def find_damage(connection: sqlite3.Connection) -> Damage:
    """Raises DatabaseError if the file's own structure is broken, as then rows may be lost or misplaced."""
    [verdict] = connection.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(f"it is damaged ({verdict.splitlines()[-1]})")

    def damaged(table: str, *keys: str) -> list[tuple[int, ...]]:
        columns = ", ".join(f"CAST({key} AS INTEGER)" for key in keys)
        query = f"SELECT {columns} FROM {as_current(connection, table)} WHERE {_is_damaged(table)}"
        return connection.execute(query).fetchall()

    splits = [key for (key,) in damaged("splits", "key")]
    recipes = [key for (key,) in damaged("recipes", "key")]
    of_splits = [key for (key,) in damaged("held_out", "split") + damaged("preparations", "split")]
    of_trials = damaged("trials", "split", "recipe") + damaged("arrays", "split", "recipe")
    descriptions = damaged("explorations", "number")
    rows = len(splits) + len(recipes) + len(of_splits) + len(of_trials) + len(descriptions)
    if not rows:
        return Damage()

    keys = {"splits": json.dumps(splits + of_splits), "recipes": json.dumps(recipes), "trials": json.dumps(of_trials)}
    trials = connection.execute(_AFFECTED_TRIALS, keys).fetchall()
    with_sound_ids = [(split, recipe) for split, recipe in trials if split not in splits and recipe not in recipes]
    return Damage(rows, splits, recipes, trials, _trial_ids(connection, with_sound_ids[:_MOST_NAMED]))


def _trial_ids(connection: sqlite3.Connection, trials: list[tuple[int, int]]) -> list[str]:
    query = "SELECT splits.id, recipes.id FROM main.splits, main.recipes WHERE splits.key = ? AND recipes.key = ?"
    return [joined_id("t", *ids) for trial in trials for ids in connection.execute(query, trial)]


def is_description_damaged(connection: sqlite3.Connection) -> bool:
    query = f"SELECT {_is_damaged('explorations')} FROM {as_current(connection, 'explorations')} ORDER BY number DESC"
    return bool(connection.execute(query).fetchone()[0])


def _list_trials(connection: sqlite3.Connection, damage: Damage) -> None:
    connection.execute("CREATE TEMP TABLE damaged (split INTEGER, recipe INTEGER, UNIQUE (split, recipe))")
    connection.executemany("INSERT OR IGNORE INTO damaged VALUES (?, ?)", damage.trials)


def show_sound_rows(connection: sqlite3.Connection, damage: Damage) -> None:
    """With today's columns. Temporary views take the tables' names, so no query needs to know, and no byte changes."""
    conditions = {}
    if damage:
        _list_trials(connection, damage)
        conditions = {
            "splits": f"key NOT IN ({', '.join(map(str, damage.splits))})",
            "recipes": f"key NOT IN ({', '.join(map(str, damage.recipes))})",
            "held_out": f"NOT {_is_damaged('held_out')}",
            "trials": _IS_SPARED,
            "arrays": _IS_SPARED,
        }
    for table in COLUMNS:
        source = as_current(connection, table)
        if table in conditions or source != f"main.{table}":
            rows = f"SELECT * FROM {source} AS kept WHERE {conditions.get(table, 'true')}"
            connection.execute(f"CREATE TEMP VIEW {table} AS {rows}")


def remove(connection: sqlite3.Connection, damage: Damage) -> None:
    _list_trials(connection, damage)
    for table in COLUMNS:
        connection.execute(f"DELETE FROM {table} WHERE {_is_damaged(table)}")
    for table in ("trials", "arrays"):
        connection.execute(f"DELETE FROM {table} WHERE (split, recipe) IN (SELECT * FROM damaged)")
    for table in ("held_out", "preparations"):  # a new split may take a removed one's key
        connection.execute(f"DELETE FROM {table} WHERE split NOT IN (SELECT key FROM splits)")
    connection.execute("DROP TABLE damaged")
