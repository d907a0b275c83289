"""Each stored row's checksum. SQLite checks how its pages fit together, but not what they hold."""

import struct
import zlib
from typing import Any

FIGURES = (
    "status", "message", "evaluations", "train_error", "train_auc", "validation_auc",
    "test_auc", "test_pauc", "test_specificity", "test_brier", "seconds",
)  # fmt: skip

# In the tables' order. `checksum` follows them.
COLUMNS = {
    "explorations": ("number", "provenance", "axes"),
    "splits": ("key", "id", "position", "settings"),
    "recipes": ("key", "id", "position", "settings"),
    "held_out": ("split", "train_rows", "test_rows", "validation", "test"),
    "preparations": ("split", "name", "fitted"),
    "trials": ("split", "recipe", *FIGURES, "resolved", "warning"),
    "arrays": ("split", "recipe", "weights", "links", "validation_scores", "test_scores", "predictor", "features"),
}
_TEXTS = {"provenance", "axes", "id", "settings", "name", "fitted", "status", "message", "resolved", "warning"}
_number = struct.Struct("<d").pack


def checksum(*values: Any) -> int:
    """CRC-32, which notices every single flipped bit. SQLite stores NaN as NULL, and may store -0.0 as 0."""
    parts = [
        b"" if value is None or value != value
        else b"b" + value if isinstance(value, bytes)
        else b"b" + value.encode() if isinstance(value, str)
        else b"n" + _number(value + 0.0)
        for value in values
    ]  # fmt: skip
    return zlib.crc32(b",".join(parts))


def sealed(*values: Any) -> tuple[Any, ...]:
    return *values, checksum(*values)


def checksum_of(table: str) -> str:
    """As SQL. Text goes as bytes, since damage may leave no UTF-8, and what should be text but is not goes as -1."""
    as_bytes = "CASE typeof({0}) WHEN 'text' THEN CAST({0} AS BLOB) WHEN 'null' THEN NULL ELSE -1 END"
    others = "CASE typeof({0}) WHEN 'text' THEN -1 ELSE {0} END"
    return f"checksum({', '.join((as_bytes if name in _TEXTS else others).format(name) for name in COLUMNS[table])})"
