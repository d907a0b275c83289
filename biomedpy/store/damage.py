"""Finds the rows of a store that are no longer as they were written, hides them from readers, and removes them."""

import json
import sqlite3
from dataclasses import dataclass, field

from biomedpy._utils.hashing import joined_id
from biomedpy._utils.text import counted
from biomedpy.store.checksums import checksum_of

_NAMED = 10


def _unsound(table: str) -> str:
    return f"checksum IS NOT {checksum_of(table)}"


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
        names = ", ".join(self.names) + ", ..." * (len(self.trials) > len(self.names) > 0)
        return f"run.sqlite is damaged, which costs {counted(len(self.trials), 'trial')}{f' ({names})' * bool(names)}."


def find_damage(connection: sqlite3.Connection) -> Damage:
    """Raises DatabaseError if the file's own structure is broken, as then rows may be lost or misplaced."""
    if (verdict := connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(f"it is damaged ({verdict.splitlines()[-1]})")

    def unsound(columns: str, *tables: str) -> list[tuple[int, ...]]:
        queries = (f"SELECT {columns} FROM main.{table} WHERE {_unsound(table)}" for table in tables)
        return [row for query in queries for row in connection.execute(query)]

    def keys(table: str) -> list[int]:
        return [key for (key,) in unsound("key", table)]

    splits, recipes = keys("splits"), keys("recipes")
    shared = [key for (key,) in unsound("CAST(split AS INTEGER)", "held_out", "preparations")]
    single = unsound("CAST(split AS INTEGER), CAST(recipe AS INTEGER)", "trials", "arrays")
    if not (rows := len(splits + recipes + shared) + len(single) + len(unsound("number", "explorations"))):
        return Damage()
    # A row whose key is damaged has also left its true owner without it.
    trials = connection.execute(
        "SELECT CAST(split AS INTEGER), CAST(recipe AS INTEGER) FROM main.trials "
        "WHERE split IN (SELECT value FROM json_each(?)) OR recipe IN (SELECT value FROM json_each(?)) "
        "OR (split, recipe) IN (SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?)) "
        "OR split NOT IN (SELECT key FROM main.splits) OR recipe NOT IN (SELECT key FROM main.recipes) "
        "OR (status = 'ok' AND split NOT IN (SELECT split FROM main.held_out WHERE split NOT NULL))",
        [json.dumps(each) for each in (splits + shared, recipes, single)],
    ).fetchall()
    query = "SELECT splits.id, recipes.id FROM main.splits, main.recipes WHERE splits.key = ? AND recipes.key = ?"
    nameable = [trial for trial in trials if trial[0] not in splits and trial[1] not in recipes]
    names = [joined_id("t", *ids) for trial in nameable[:_NAMED] for ids in connection.execute(query, trial)]
    return Damage(rows, splits, recipes, trials, names)


def _list_trials(connection: sqlite3.Connection, damage: Damage) -> None:
    connection.execute("CREATE TEMP TABLE damaged (split INTEGER, recipe INTEGER, UNIQUE (split, recipe))")
    connection.executemany("INSERT OR IGNORE INTO damaged VALUES (?, ?)", damage.trials)


def hide(connection: sqlite3.Connection, damage: Damage) -> None:
    """Temporary views take the tables' names, so no query needs to know, and the file stays as it is."""
    _list_trials(connection, damage)
    spared = "NOT EXISTS (SELECT 1 FROM damaged WHERE damaged.split = kept.split AND damaged.recipe = kept.recipe)"
    for table, condition in (
        ("splits", f"key NOT IN ({', '.join(map(str, damage.splits))})"),
        ("recipes", f"key NOT IN ({', '.join(map(str, damage.recipes))})"),
        ("held_out", f"NOT {_unsound('held_out')}"),
        ("trials", spared),
        ("arrays", spared),
    ):
        connection.execute(f"CREATE TEMP VIEW {table} AS SELECT * FROM main.{table} AS kept WHERE {condition}")


def remove(connection: sqlite3.Connection, damage: Damage) -> None:
    _list_trials(connection, damage)
    for table in ("explorations", "splits", "recipes", "held_out", "preparations", "trials", "arrays"):
        connection.execute(f"DELETE FROM {table} WHERE {_unsound(table)}")
    for table in ("trials", "arrays"):
        connection.execute(f"DELETE FROM {table} WHERE (split, recipe) IN (SELECT * FROM damaged)")
    for table in ("held_out", "preparations"):  # a new split may take a removed one's key
        connection.execute(f"DELETE FROM {table} WHERE split NOT IN (SELECT key FROM splits)")
    connection.execute("DROP TABLE damaged")
