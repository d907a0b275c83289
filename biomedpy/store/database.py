"""Opens a run's SQLite file."""

import json
import logging
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from biomedpy.errors import InputError
from biomedpy.store.checksums import checksum
from biomedpy.store.migrations import format_of, migrate
from biomedpy.store.schema import APPLICATION_ID, CREATE_TABLES, CURRENT_TRIALS, FORMAT_VERSION

logger = logging.getLogger("biomedpy")

FILE = "run.sqlite"
LOCK_FILE = ".biomedpy.lock"  # held by the one writer
_QUIET_SECONDS = 30  # of waiting for the file's lock


def uri(path: PurePath) -> str:
    """A Windows share's server goes in the path, as SQLite refuses any authority but an empty one."""
    posix = path.as_posix().removeprefix("//?/UNC").removeprefix("//?/")
    is_share = posix.startswith("/") and path.drive
    slashes = "//" if is_share else "/"
    return f"file://{slashes}{quote(os.fsencode(posix.lstrip('/')), safe='/:')}"


def connect(folder: Path, mode: str) -> sqlite3.Connection:
    # The default rollback journal, as WAL needs shared memory, which NFS lacks. `rw` still opens a read-only file.
    connection = sqlite3.connect(f"{uri((folder / FILE).resolve())}?mode={mode}", uri=True, timeout=1)
    connection.create_function("checksum", -1, checksum, deterministic=True)
    return connection


def begin(connection: sqlite3.Connection, writing: bool = False) -> None:
    """Takes the file's lock, so that nothing later waits. SQLite's own wait is deaf to Ctrl-C, so it is kept short."""
    for seconds_waited in count():
        try:
            connection.execute("BEGIN EXCLUSIVE" if writing else "BEGIN")
            is_blank(connection)  # a reader gets the lock only with its first query
            return
        except sqlite3.OperationalError as error:
            connection.rollback()
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            if seconds_waited == _QUIET_SECONDS:
                logger.warning("Waiting for another program to let go of %s.", FILE)


def is_blank(connection: sqlite3.Connection) -> bool:
    return not connection.execute("SELECT 1 FROM sqlite_master").fetchone()


def check_format(connection: sqlite3.Connection, folder: Path) -> None:
    version = format_of(connection)
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID or version < 1:
        raise InputError(f"{folder}: {FILE} is not a biomedpy run. Choose another folder.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder}: this run has format {version}, from a newer biomedpy. Upgrade biomedpy to open it."
        )


def bring_up_to_date(connection: sqlite3.Connection) -> None:
    """Gives a blank or an older file today's tables, within the caller's transaction."""
    if is_blank(connection):
        for statement in CREATE_TABLES.split(";"):  # executescript would commit first
            connection.execute(statement)
    migrate(connection)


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
            yield connection
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # SQLite's message may quote damaged bytes
        raise unreadable(folder, error) from None


def unreadable(folder: Path, error: Exception) -> InputError:
    return InputError(
        f"{folder}: cannot read {FILE}: {error}. Check its permissions, or restore a copy. "
        "Choose another folder to train afresh."
    )


def count_trials(connection: sqlite3.Connection) -> dict[str, int]:
    [splits] = connection.execute("SELECT count(position) FROM main.splits").fetchone()
    [recipes] = connection.execute("SELECT count(position) FROM main.recipes").fetchone()
    query = f"SELECT total(status = 'ok'), total(status = 'failed') FROM {CURRENT_TRIALS}"
    done, failed = connection.execute(query).fetchone()
    return {"trials": splits * recipes, "done": int(done), "failed": int(failed)}


def distinct_settings(connection: sqlite3.Connection, names: Sequence[str]) -> list[dict[str, Any]]:
    """Each combination of these settings among the current grid's recipes. One that a recipe lacks is None."""
    query = (
        f"SELECT DISTINCT json_extract(settings, {', '.join('?' for _ in names)}) FROM recipes WHERE position NOT NULL"
    )
    rows = connection.execute(query, [f"$.{name}" for name in names])
    return [dict(zip(names, json.loads(values), strict=True)) for (values,) in rows]
