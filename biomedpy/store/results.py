"""The results table: one row per stored trial of the current grid."""

import json
import sqlite3
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biomedpy.data.dataset import SIMULATION
from biomedpy.data.designs import SPLIT_KEYS
from biomedpy.files import replacing
from biomedpy.hashing import joined_id
from biomedpy.store.database import CURRENT_TRIALS, FIGURES, reading
from biomedpy.text import spreadsheet_cell

KEYS = ["split_key", "recipe_key"]

_FIRST = ["trial", "dataset", "repeat", "fold", "engine", "hidden"]
_PREPARATION = ["scale", "balance", "select"]
_LAST = ["algorithm", "device", "train_rows", "test_rows", "split", "configuration"]
_CHUNK = 50_000
_DTYPES = {"string": "str"} | dict.fromkeys(("empty", "integer", "floating", "mixed-integer-float"), float)


def read_results(folder: Path) -> pd.DataFrame:
    """With the store's KEYS as two more columns."""
    with reading(folder) as connection:
        splits, recipes = _settings(connection, "splits"), _settings(connection, "recipes")
        query = f"SELECT split AS split_key, recipe AS recipe_key, {', '.join(FIGURES)}, resolved FROM {CURRENT_TRIALS}"
        kinds = {"split_key": int, "recipe_key": int, "status": "str", "message": "str", "resolved": "str"}
        chunks = pd.read_sql(query, connection, chunksize=_CHUNK)
        trials = pd.concat([chunk.astype(dict.fromkeys(FIGURES, float) | kinds) for chunk in chunks], ignore_index=True)
        sizes = pd.read_sql(
            "SELECT split, train_rows, test_rows FROM held_out", connection, index_col="split", dtype=int
        )

    split_at, recipe_at = splits.index.get_indexer(trials["split_key"]), recipes.index.get_indexer(trials["recipe_key"])
    order = np.lexsort((recipe_at, split_at))
    splits = splits.join(sizes).rename(columns={"id": "split"})
    parts = trials.iloc[order], splits.iloc[split_at[order]], recipes.iloc[recipe_at[order]]
    frame = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    recipe_ids = frame.pop("id").tolist()
    for column, letter, first in (("trial", "t", "split"), ("configuration", "c", "study")):
        pairs = zip(frame[first].tolist(), recipe_ids, strict=True)
        frame[column] = pd.array([joined_id(letter, *pair) for pair in pairs], dtype="str")
    _fill_resolved(frame, frame.pop("resolved"))

    frame = frame.drop(columns=["study", "seed", "fingerprint"])
    known = [*_FIRST, *(name for name in (*SIMULATION, *SPLIT_KEYS) if name in frame), *_PREPARATION]
    training = [name for name in frame if name not in (*known, *FIGURES, *_LAST, *KEYS)]
    return frame.reindex(columns=[*known, *training, *FIGURES, *_LAST, *KEYS])


def _settings(connection: sqlite3.Connection, table: str) -> pd.DataFrame:
    """By key, in the grid's order."""
    cursor = connection.execute(f"SELECT key, id, settings FROM {table} WHERE position IS NOT NULL ORDER BY position")
    pages = []
    while page := cursor.fetchmany(_CHUNK):
        settings: list[dict[str, Any]] = json.loads(f"[{','.join(row[2] for row in page)}]")
        pages.append(pd.DataFrame(settings, index=[row[0] for row in page]).assign(id=[row[1] for row in page]))
    frame = pd.concat(pages)
    for name in frame.select_dtypes(object, exclude="str"):
        kind = pd.api.types.infer_dtype(frame[name])
        frame[name] = frame[name].astype(_DTYPES.get(kind, object))
    return frame


def _fill_resolved(frame: pd.DataFrame, resolved: pd.Series) -> None:
    codes, texts = pd.factorize(resolved)
    for name, values in pd.DataFrame([json.loads(text) for text in texts]).items():
        frame[name] = frame[name].fillna(pd.Series(np.append(values.to_numpy(float), np.nan)[codes]))


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    shown = {}
    for name, column in frame.items():
        if name in ("dataset", "engine", "message"):
            shown[name] = column.map({text: spreadsheet_cell(text) for text in column.dropna().unique()})
        elif column.dtype == float and name not in FIGURES[3:] and (column.dropna() % 1 == 0).all():
            shown[name] = column.astype("Int64")  # gaps made whole numbers into floats
    with replacing(path) as partial:
        frame.assign(**shown).to_csv(partial, index=False, lineterminator="\n")
