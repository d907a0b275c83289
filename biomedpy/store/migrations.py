"""All that opens the runs of earlier releases. A reader sees one as today's format, and a writer converts it."""

import json
import sqlite3
from typing import Any

from biomedpy._utils.notes import Note, Severity
from biomedpy.store.checksums import checksum_sql
from biomedpy.store.schema import COLUMNS, FORMAT_VERSION
from biomedpy.store.stale import mark_stale

# By the format that added them. Format 2 also gave every table its checksum.
_ADDED_COLUMNS = {
    2: {"trials": {"warning": "TEXT"}, "arrays": {"predictor": "BLOB", "features": "BLOB"}},
    3: {"trials": {"metrics": "TEXT"}, "held_out": {"validation_outcome": "BLOB", "test_outcome": "BLOB"}},
}

# Before format 3 a note was a bare sentence, known by its opening.
_NOTE_OPENINGS = {
    "Rows are not independent": ("dependent-rows", Severity.GRAVE),
    "Sites that lack a class": ("untested-sites", Severity.WARNING),
    "Dropped ": ("dropped", Severity.ACTION),
}


def format_of(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def is_current(connection: sqlite3.Connection) -> bool:
    return format_of(connection) == FORMAT_VERSION


def _lacking(table: str, version: int) -> dict[str, str]:
    """The columns that later formats added, with their types."""
    lacking: dict[str, str] = {}
    for later in range(version + 1, FORMAT_VERSION + 1):
        lacking |= _ADDED_COLUMNS[later].get(table, {})
    return lacking


def as_current(connection: sqlite3.Connection, table: str) -> str:
    """What to select from, to get a stored table with today's columns."""
    version = format_of(connection)
    source = f"main.{table}"
    empty_columns = [f"NULL AS {column}" for column in _lacking(table, version)]
    if empty_columns:
        source = f"(SELECT *, {', '.join(empty_columns)} FROM {source})"
    if version == 1:
        source = f"(SELECT *, {checksum_sql(table)} AS checksum FROM {source})"
    return source


def migrate(connection: sqlite3.Connection) -> None:
    """Within the caller's transaction, so that a killed migration leaves the old format."""
    version = format_of(connection)
    if version == FORMAT_VERSION:
        return
    for table in COLUMNS:
        for column, kind in _lacking(table, version).items():
            connection.execute(f"ALTER TABLE {table} ADD COLUMN {column} {kind}")
        if version == 1:
            connection.execute(f"ALTER TABLE {table} ADD COLUMN checksum INTEGER")
            connection.execute(f"UPDATE {table} SET checksum = {checksum_sql(table)}")
    if version < 3:
        mark_stale(connection)
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def current_description(provenance_text: str, axes_text: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """A row of `explorations`, of any format, as today's JSON."""
    provenance, axes = json.loads(provenance_text), json.loads(axes_text)
    axes.setdefault("sampled", {})
    for dataset in provenance["datasets"]:
        dataset["notes"] = [
            _note_from_text(note).to_json() if isinstance(note, str) else note for note in dataset["notes"]
        ]
    return provenance, axes


def _note_from_text(text: str) -> Note:
    for opening, (code, severity) in _NOTE_OPENINGS.items():
        if text.startswith(opening):
            return Note(code, text, severity)
    return Note("earlier-release", text)
