"""The trials that release 0.1.0 computed wrongly. Their ids are those of right ones, so they are marked instead."""

import json
import sqlite3
from collections import Counter
from contextlib import suppress

from biomedpy.store.checksums import checksum_sql
from biomedpy.store.schema import CURRENT_TRIALS

STALE = "stale"  # a trial's status

_RELEASE = "0.1.0"
_UNSCALED_LOGREG = f"release {_RELEASE} could stop logistic regression early on very large or very small values"
_TINY_COLUMN = f"release {_RELEASE} lost a column of values below 1e-150 when it scaled or selected features"
_TINY = 1e-140  # a little above where squares begin to lose digits
_DAMAGED = ValueError, LookupError, TypeError  # such a row is made again anyway

_CANDIDATES = """
SELECT trials.split, trials.recipe, json_extract(splits.settings, '$.dataset'),
    json_extract(recipes.settings, '$.algorithm'), json_extract(recipes.settings, '$.scale'),
    json_extract(recipes.settings, '$.select')
FROM trials JOIN splits ON splits.key = trials.split JOIN recipes ON recipes.key = trials.recipe
WHERE status = 'ok' AND json_valid(splits.settings) AND json_valid(recipes.settings)
"""
_IN_GRID = """
SELECT 1 FROM splits, recipes WHERE splits.key = ? AND recipes.key = ? AND splits.position + recipes.position NOT NULL
"""


def _find_stale(connection: sqlite3.Connection) -> dict[tuple[int, int], str]:
    """Why each is, by the keys of its split and recipe.

    A store holds neither a table's values nor which release trained a trial, so all that may be wrong are taken.
    """
    tables = _tables_explored_by_the_release(connection)
    if not tables:
        return {}
    tiny_splits = _splits_with_tiny_columns(connection)
    stale = {}
    for split, recipe, dataset, algorithm, scale, select in connection.execute(_CANDIDATES).fetchall():
        if dataset not in tables:
            continue
        if (algorithm, scale) == ("logreg", "none"):
            stale[split, recipe] = _UNSCALED_LOGREG
        elif select is not None or (scale in ("standard", "clipped") and split in tiny_splits):
            stale[split, recipe] = _TINY_COLUMN
    return stale


def stale_in_grid(connection: sqlite3.Connection, is_marked: bool) -> dict[str, int]:
    """How many of the current grid's trials are stale, by reason."""
    if is_marked:
        query = f"SELECT message, count(*) FROM {CURRENT_TRIALS} AND status = ? GROUP BY message"
        return dict(connection.execute(query, [STALE]))
    stale = _find_stale(connection)
    return Counter(reason for trial, reason in stale.items() if connection.execute(_IN_GRID, trial).fetchone())


def mark_stale(connection: sqlite3.Connection) -> None:
    """A damaged trial is left alone, as a new checksum would hide its damage."""
    for (split, recipe), reason in _find_stale(connection).items():
        marked = connection.execute(
            f"UPDATE trials SET status = ?, message = ? WHERE split = ? AND recipe = ? "
            f"AND checksum IS {checksum_sql('trials')}",
            [STALE, reason, split, recipe],
        )
        if marked.rowcount:
            query = f"UPDATE trials SET checksum = {checksum_sql('trials')} WHERE split = ? AND recipe = ?"
            connection.execute(query, [split, recipe])


def _tables_explored_by_the_release(connection: sqlite3.Connection) -> set[str]:
    """Users' own. The bundled and the simulated sets have no such values."""
    names: set[str] = set()
    for (text,) in connection.execute("SELECT CAST(provenance AS BLOB) FROM explorations"):
        with suppress(*_DAMAGED):
            provenance = json.loads(text)
            if provenance["versions"]["biomedpy"].startswith(_RELEASE):
                names |= {dataset["name"] for dataset in provenance["datasets"] if dataset["options"]}
    return names


def _splits_with_tiny_columns(connection: sqlite3.Connection) -> set[int]:
    splits = set()
    for split, text in connection.execute("SELECT split, CAST(fitted AS BLOB) FROM preparations"):
        with suppress(*_DAMAGED):
            preparation = json.loads(text)
            if any(0 < abs(value) < _TINY for name in ("fill", "center", "spread") for value in preparation[name]):
                splits.add(split)
    return splits
