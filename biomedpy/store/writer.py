"""The one writer of a run."""

import errno
import json
import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from biomedpy.errors import InputError, RunError
from biomedpy.predictors import packed
from biomedpy.predictors.network import Feedforward
from biomedpy.prepare.preparation import Preparation
from biomedpy.recipe import Prepare, Recipe
from biomedpy.store.checksums import FIGURES, checksum_of, sealed
from biomedpy.store.damage import Damage, find_damage, remove
from biomedpy.store.database import (
    FILE,
    begin,
    bring_up_to_date,
    check_format,
    connect,
    count_trials,
    format_of,
    is_blank,
    preparation_name,
    to_blob,
    unreadable,
)
from biomedpy.store.records import Axes, Provenance, TrialResult, parse_recipe

logger = logging.getLogger("biomedpy")

_LOCK = ".biomedpy.lock"
_PAGE = 5000
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)

Entry = tuple[str, dict[str, Any]]  # a split's or a recipe's id and settings


@dataclass
class BatchResult:
    """Rows for the store's tables. Workers fill them in, so the client has only to insert them."""

    held_out: list[tuple[Any, ...]] = field(default_factory=list)
    preparations: list[tuple[Any, ...]] = field(default_factory=list)
    trials: list[tuple[Any, ...]] = field(default_factory=list)
    arrays: list[tuple[Any, ...]] = field(default_factory=list)
    failed: int = 0

    def add_split(
        self,
        split: int,
        train_rows: int,
        test_rows: int,
        validation: NDArray[np.int32] | None,
        test: NDArray[np.int32] | None,
    ) -> None:
        """`validation` and `test` have three lines: row numbers, labels, and groups or -1."""
        self.held_out.append(sealed(split, train_rows, test_rows, to_blob(validation, "<i4"), to_blob(test, "<i4")))

    def add_preparation(self, split: int, prepare: Prepare, fitted: Preparation) -> None:
        self.preparations.append(sealed(split, preparation_name(prepare), json.dumps(vars(fitted))))

    def add_trial(self, split: int, recipe: int, result: TrialResult) -> None:
        resolved = json.dumps(result.resolved) if result.resolved else None
        figures = (getattr(result, name) for name in FIGURES)
        self.trials.append(sealed(split, recipe, *figures, resolved, result.warning or None))
        self.failed += result.status != "ok"

    def add_arrays(self, split: int, recipe: int, result: TrialResult, keep_scores: bool) -> None:
        """Of a good trial."""
        parts = result.validation_scores, result.test_scores
        scores = [to_blob(part if keep_scores else None, "<f4") for part in parts]
        weights = result.predictor.weights if isinstance(result.predictor, Feedforward) else None
        other = packed(result.predictor) if result.predictor and weights is None else None
        blobs = to_blob(weights, "<f4"), to_blob(result.links, "<f8"), *scores, other, to_blob(result.features, "<i4")
        self.arrays.append(sealed(split, recipe, *blobs))

    def timings(self) -> Iterator[tuple[int, float]]:
        """Each trial's recipe and seconds."""
        return ((row[1], row[2 + FIGURES.index("seconds")] or 0.0) for row in self.trials)

    def extend(self, other: "BatchResult") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)


def check_folder(folder: Path) -> None:
    """Refuses a folder that is neither new, empty nor a run. It changes nothing."""
    try:
        if not folder.exists():
            return
        others = {path.name for path in folder.iterdir()} - {_LOCK, FILE, f"{FILE}-journal"}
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
    check_folder(folder)
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / _LOCK, timeout=0))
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


def _as_json(provenance: Provenance, axes: Axes) -> tuple[str, str]:
    return json.dumps(asdict(provenance)), json.dumps(asdict(axes))


class RunWriter:
    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self._folder, self._connection = folder, connection
        try:
            is_sealed = not is_blank(connection) and format_of(connection) > 1
            self._damage = find_damage(connection) if is_sealed else Damage()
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
        """Whether the current grid has these ids, in this order."""
        if self._damage or is_blank(self._connection):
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
                connection.execute(f"UPDATE {table} SET checksum = {checksum_of(table)} WHERE checksum IS NULL")

    def counts(self) -> dict[str, int]:
        return count_trials(self._connection)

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
                for table, rule in (
                    ("held_out", "IGNORE"),
                    ("preparations", "IGNORE"),
                    ("trials", "REPLACE"),
                    ("arrays", "REPLACE"),
                ):
                    if rows := getattr(batch_result, table):
                        connection.executemany(
                            f"INSERT OR {rule} INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows
                        )
