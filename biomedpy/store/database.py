"""The SQLite file of a run: its tables, and how it is opened. docs/reference/runs.md describes the format."""

import json
import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from numpy.typing import NDArray

from biomedpy.errors import InputError
from biomedpy.recipe import Prepare
from biomedpy.store.checksums import COLUMNS, checksum, checksum_of

logger = logging.getLogger("biomedpy")

FILE = "run.sqlite"
FORMAT_VERSION = 2
APPLICATION_ID = 0x426D5079  # "BmPy"

# The current grid is the splits that have a position, crossed with the recipes that have one.
_FORMAT_1 = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
CREATE TABLE explorations (number INTEGER PRIMARY KEY, provenance TEXT NOT NULL, axes TEXT NOT NULL);
CREATE TABLE splits (key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, position INTEGER, settings TEXT NOT NULL);
CREATE TABLE recipes (key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, position INTEGER, settings TEXT NOT NULL);
CREATE INDEX splits_in_order ON splits (position);
CREATE INDEX recipes_in_order ON recipes (position);
CREATE TABLE held_out (
    split INTEGER PRIMARY KEY, train_rows INTEGER NOT NULL, test_rows INTEGER NOT NULL, validation BLOB, test BLOB
);
CREATE TABLE preparations (split INTEGER, name TEXT, fitted TEXT NOT NULL, PRIMARY KEY (split, name));
CREATE TABLE trials (
    split INTEGER, recipe INTEGER, status TEXT NOT NULL, message TEXT NOT NULL, evaluations INTEGER,
    train_error REAL, train_auc REAL, validation_auc REAL, test_auc REAL, test_pauc REAL, test_specificity REAL,
    test_brier REAL, seconds REAL, resolved TEXT, PRIMARY KEY (split, recipe)
) WITHOUT ROWID;
CREATE TABLE arrays (
    split INTEGER, recipe INTEGER, weights BLOB, links BLOB, validation_scores BLOB, test_scores BLOB,
    PRIMARY KEY (split, recipe)
);
"""
ADDED_IN_2 = {"trials": ("warning TEXT",), "arrays": ("predictor BLOB", "features BLOB")}  # and `checksum` to all

# CROSS JOIN fixes the order of the loops, so the cost follows the stored trials and not the grid.
CURRENT_TRIALS = """
trials CROSS JOIN splits ON splits.key = trials.split CROSS JOIN recipes ON recipes.key = trials.recipe
WHERE splits.position IS NOT NULL AND recipes.position IS NOT NULL
"""


def uri(path: PurePath) -> str:
    """A Windows share's server goes in the path, as SQLite refuses any authority but an empty one."""
    posix = path.as_posix().removeprefix("//?/UNC").removeprefix("//?/")
    slashes = "//" if posix.startswith("/") and path.drive else "/"
    return f"file://{slashes}{quote(os.fsencode(posix.lstrip('/')), safe='/:')}"


def connect(folder: Path, mode: str) -> sqlite3.Connection:
    # The default rollback journal, as WAL needs shared memory, which NFS lacks. `rw` still opens a read-only file.
    connection = sqlite3.connect(f"{uri((folder / FILE).resolve())}?mode={mode}", uri=True, timeout=1)
    connection.create_function("checksum", -1, checksum, deterministic=True)
    return connection


def begin(connection: sqlite3.Connection, writing: bool = False) -> None:
    """Takes the file's lock, so that nothing later waits. SQLite's own wait is deaf to Ctrl-C, so it is kept short."""
    for waited in count():
        try:
            connection.execute("BEGIN EXCLUSIVE" if writing else "BEGIN")
            is_blank(connection)
            return
        except sqlite3.OperationalError as error:
            connection.rollback()
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            if waited == 30:
                logger.warning("Waiting for another program to let go of %s.", FILE)


def is_blank(connection: sqlite3.Connection) -> bool:
    return not connection.execute("SELECT 1 FROM sqlite_master").fetchone()


def format_of(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def check_format(connection: sqlite3.Connection, folder: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID or format_of(connection) < 1:
        raise InputError(f"{folder}: {FILE} is not a biomedpy run. Choose another folder.")
    if (version := format_of(connection)) > FORMAT_VERSION:
        raise InputError(
            f"{folder}: this run has format {version}, from a newer biomedpy. Upgrade biomedpy to open it."
        )


def bring_up_to_date(connection: sqlite3.Connection) -> None:
    """Within the caller's transaction, so that a killed migration leaves the old format."""
    for statement in _FORMAT_1.split(";") if is_blank(connection) else ():
        connection.execute(statement)
    if format_of(connection) == 1:
        for table in COLUMNS:
            for column in (*ADDED_IN_2.get(table, ()), "checksum INTEGER"):
                connection.execute(f"ALTER TABLE {table} ADD COLUMN {column}")
            connection.execute(f"UPDATE {table} SET checksum = {checksum_of(table)}")
        connection.execute("PRAGMA user_version = 2")


def _show_as_current(connection: sqlite3.Connection) -> None:
    for table, columns in ADDED_IN_2.items():
        empty = ", ".join(f"NULL AS {column.split()[0]}" for column in columns)
        connection.execute(f"CREATE TEMP VIEW {table} AS SELECT *, {empty} FROM main.{table}")


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view. It holds up a live run's commits, so keep it short."""
    if not (folder / FILE).is_file():
        raise InputError(f"{folder}: this is not a run, as it has no {FILE}. Give the folder that `explore` wrote.")
    try:
        with closing(connect(folder, "rw")) as connection:
            connection.execute("PRAGMA temp_store = MEMORY")  # for views: reading needs no writable folder
            begin(connection)
            if not is_blank(connection):
                check_format(connection, folder)
            if is_blank(connection) or not connection.execute("SELECT 1 FROM explorations").fetchone():
                raise InputError(f"{folder}: this run has no exploration yet. Wait for `explore`, or start it again.")
            if format_of(connection) == 1:
                _show_as_current(connection)
            yield connection
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # SQLite's message may quote damaged bytes
        raise unreadable(folder, error) from None


def unreadable(folder: Path, error: Exception) -> InputError:
    return InputError(
        f"{folder}: cannot read {FILE}: {error}. Check its permissions, or restore a copy. "
        "Choose another folder to train afresh."
    )


def count_trials(connection: sqlite3.Connection) -> dict[str, int]:
    splits, recipes = (
        connection.execute(f"SELECT count(position) FROM main.{name}").fetchone()[0] for name in ("splits", "recipes")
    )
    stored, done = connection.execute(f"SELECT count(*), total(status = 'ok') FROM {CURRENT_TRIALS}").fetchone()
    return {"trials": splits * recipes, "done": int(done), "failed": stored - int(done)}


def preparation_name(prepare: Prepare) -> str:
    """Ids leave out how a set of columns is spelled, so this must too."""
    columns = prepare.columns and (prepare.columns.name, prepare.columns.found)
    return json.dumps(prepare[:2] if prepare == Prepare(*prepare[:2]) else [*prepare[:2], columns, *prepare[3:]])


def to_blob(array: NDArray[Any] | None, dtype: str) -> bytes | None:
    return None if array is None else array.astype(dtype, copy=False).tobytes()
