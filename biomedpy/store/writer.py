"""The one writer of a run."""

import errno
import json
import logging
import sqlite3
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from itertools import zip_longest
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from biomedpy.errors import InputError, RunError
from biomedpy.recipe import Recipe
from biomedpy.store.checksums import checksum_sql
from biomedpy.store.damage import Damage, find_damage, remove
from biomedpy.store.database import (
    FILE,
    LOCK_FILE,
    begin,
    bring_up_to_date,
    check_format,
    connect,
    count_trials,
    distinct_settings,
    is_blank,
    unreadable,
)
from biomedpy.store.migrations import is_current
from biomedpy.store.records import Axes, Provenance, parse_recipe
from biomedpy.store.rows import BatchResult
from biomedpy.store.schema import COLUMNS

logger = logging.getLogger("biomedpy")

_PAGE = 5000
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
_JOURNAL = f"{FILE}-journal"
_PRIVATE_FOLDER = 0o700
_PRIVATE_FILE = 0o600

Entry = tuple[str, dict[str, Any]]  # a split's or a recipe's id and settings


class StoppedError(RunError):
    """Training stopped part of the way. The argument is the cause, which a job's log may follow on further lines."""

    def advising(self, advice: str) -> str:
        cause, _, log = self.args[0].partition("\n")
        return f"{cause} {advice}\n{log}".rstrip()

    def __str__(self) -> str:
        return self.advising("Stored trials are safe. Run the same command to resume.")


def check_folder(folder: Path) -> None:
    """Refuses a folder that is neither new, empty nor a run. It changes nothing."""
    try:
        if not folder.exists():
            return
        others = {path.name for path in folder.iterdir()} - {LOCK_FILE, FILE, _JOURNAL}
        if (folder / FILE).exists():
            with closing(connect(folder, "rw")) as connection:
                begin(connection)
                if not is_blank(connection):
                    return check_format(connection, folder)
    except (OSError, sqlite3.DatabaseError, UnicodeDecodeError) as error:
        raise InputError(f"{folder}: cannot use this as a run's folder: {error}. Choose another.") from None
    if others:
        raise InputError(f"{folder}: this folder holds {min(others)}, and is not a run. Choose a new or empty one.")


@contextmanager
def open_writer(folder: Path) -> Iterator["RunWriter"]:
    """A run holds patients' labels and scores, so its folder and its file are their owner's alone."""
    check_folder(folder)
    with ExitStack() as stack:
        try:
            folder.mkdir(_PRIVATE_FOLDER, parents=True, exist_ok=True)  # parents get the ordinary mode
            stack.enter_context(FileLock(folder / LOCK_FILE, timeout=0))
            if not (folder / FILE).exists():
                (folder / FILE).touch(_PRIVATE_FILE)  # SQLite gives each journal this file's mode
            for path in (folder, folder / FILE, folder / _JOURNAL):
                _close_to_others(path)
            connection = stack.enter_context(closing(connect(folder, "rwc")))
        except Timeout:
            raise InputError(
                f"{folder}: another `explore` is at work on this run. Wait for it, or use another folder."
            ) from None
        except (OSError, sqlite3.DatabaseError) as error:
            if getattr(error, "errno", None) in _FULL or getattr(error, "sqlite_errorname", "") == "SQLITE_FULL":
                raise RunError(f"{folder}: cannot write here: {error}. Check the free space and your quota.") from None
            raise InputError(f"{folder}: cannot write here: {error}. Choose another folder.") from None
        yield RunWriter(folder, connection)


def _close_to_others(path: Path) -> None:
    """Of a folder that the user made, or a run of an earlier release. The owner's own rights stay as they are."""
    if not path.exists():
        return
    try:
        path.chmod(path.stat().st_mode & stat.S_IRWXU)
    except OSError as error:  # it is somebody else's, or on a share that has no modes
        logger.warning("%s: cannot make this private: %s. A run holds patients' labels.", path, error.strerror)


def _as_json(provenance: Provenance, axes: Axes) -> tuple[str, str]:
    return json.dumps(provenance.to_json()), json.dumps(asdict(axes))


class RunWriter:
    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self._folder, self._connection = folder, connection
        try:
            self._damage = Damage() if is_blank(connection) else find_damage(connection)
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise unreadable(folder, error) from None

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._connection:
                begin(self._connection, writing=True)
                bring_up_to_date(self._connection)
                yield self._connection
        except sqlite3.DatabaseError as error:
            raise RunError(
                f"{self._folder}: cannot write to {FILE}: {error}. Check the free space and your quota."
            ) from None

    def has_grid(self, splits: Iterable[Entry], recipes: Iterable[Entry]) -> bool:
        """Whether the store is sound and of today's format, and its grid has these ids in this order."""
        if self._damage or not is_current(self._connection):
            return False
        return self._has_ids("splits", splits) and self._has_ids("recipes", recipes)

    def _has_ids(self, table: str, entries: Iterable[Entry]) -> bool:
        query = f"SELECT id FROM {table} WHERE position IS NOT NULL ORDER BY position"
        with closing(self._connection.execute(query)) as rows:
            stored = (entry_id for (entry_id,) in rows)
            wanted = (entry_id for entry_id, _ in entries)
            return all(ours == theirs for ours, theirs in zip_longest(stored, wanted))

    def has_description(self, provenance: Provenance, axes: Axes) -> bool:
        latest = "SELECT provenance, axes FROM explorations ORDER BY number DESC LIMIT 1"
        return self._connection.execute(latest).fetchone() == _as_json(provenance, axes)

    def set_grid(self, provenance: Provenance, axes: Axes, splits: Iterable[Entry], recipes: Iterable[Entry]) -> None:
        """Makes these splits and recipes the current grid. Sound trials stay stored."""
        with self._transaction() as connection:
            if self._damage:
                logger.warning("%s: %s The damaged rows are made again.", self._folder, self._damage)
                remove(connection, self._damage)
                self._damage = Damage()
            connection.execute("INSERT INTO explorations (provenance, axes) VALUES (?, ?)", _as_json(provenance, axes))
            for table, entries in (("splits", splits), ("recipes", recipes)):
                connection.execute(f"UPDATE {table} SET position = NULL, checksum = NULL WHERE position IS NOT NULL")
                connection.executemany(
                    f"INSERT INTO {table} (id, position, settings) VALUES (?, ?, ?) "
                    "ON CONFLICT (id) DO UPDATE SET position = excluded.position, settings = excluded.settings, "
                    "checksum = NULL",
                    ((name, position, json.dumps(settings)) for position, (name, settings) in enumerate(entries)),
                )
            for table in ("explorations", "splits", "recipes"):
                connection.execute(f"UPDATE {table} SET checksum = {checksum_sql(table)} WHERE checksum IS NULL")

    def counts(self) -> dict[str, int]:
        return count_trials(self._connection)

    def distinct_settings(self, names: Sequence[str]) -> list[dict[str, Any]]:
        if self._damage or is_blank(self._connection):
            return []
        return distinct_settings(self._connection, names)

    def split_key(self, position: int) -> int:
        return self._connection.execute("SELECT key FROM splits WHERE position = ?", [position]).fetchone()[0]

    def missing(self, split: int) -> Iterator[tuple[int, Recipe]]:
        """The key and settings of each recipe that has no good trial on the split. No cursor stays open."""
        position = -1
        while True:
            page = self._connection.execute(
                "SELECT position, key, settings FROM recipes WHERE position > ? AND NOT EXISTS "
                "(SELECT 1 FROM trials WHERE split = ? AND recipe = key AND status = 'ok') ORDER BY position LIMIT ?",
                [position, split, _PAGE],
            ).fetchall()
            yield from ((key, parse_recipe(settings)) for _, key, settings in page)
            if len(page) < _PAGE:
                return
            position = page[-1][0]

    def commit(self, batch_results: Iterable[BatchResult]) -> None:
        """A trial that arrives twice is the same both times, and a retried one replaces its failure."""
        with self._transaction() as connection:
            for batch_result in batch_results:
                _insert(connection, "held_out", batch_result.held_out, on_conflict="IGNORE")
                _insert(connection, "preparations", batch_result.preparations, on_conflict="REPLACE")
                _insert(connection, "trials", batch_result.trials, on_conflict="REPLACE")
                _insert(connection, "arrays", batch_result.arrays, on_conflict="REPLACE")


def _insert(connection: sqlite3.Connection, table: str, rows: list[tuple[Any, ...]], on_conflict: str) -> None:
    columns = [*COLUMNS[table], "checksum"]
    places = ", ".join("?" for _ in columns)
    connection.executemany(f"INSERT OR {on_conflict} INTO {table} ({', '.join(columns)}) VALUES ({places})", rows)
