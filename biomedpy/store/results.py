"""The results table: one row per stored trial of the current grid."""

import json
import sqlite3
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biomedpy._utils.files import replacing
from biomedpy._utils.hashing import joined_id
from biomedpy._utils.text import spreadsheet_cell
from biomedpy.data.dataset import SIMULATION
from biomedpy.recipe import Prepare
from biomedpy.resampling.designs import SPLIT_KEYS
from biomedpy.store.checksums import FIGURES
from biomedpy.store.database import CURRENT_TRIALS

KEYS = ["split_key", "recipe_key"]

_FIRST = ["trial", "dataset", "repeat", "fold", "engine", "hidden"]
_PREPARATION = ["scale", "balance", "select"]
_WHEN_USED = ("site", "inner_folds", "columns", "screen", "gaps")
_LAST = ["algorithm", "device", "train_rows", "test_rows", "split", "configuration", "warning"]
_CHUNK = 50_000
_DTYPES = {"string": "str"} | dict.fromkeys(("empty", "integer", "floating", "mixed-integer-float"), float)


def read_stored(connection: sqlite3.Connection) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The current trials, splits and recipes."""
    splits, recipes = _settings(connection, "splits"), _settings(connection, "recipes")
    columns = [*KEYS, *FIGURES, "resolved", "warning"]
    kinds = dict.fromkeys(FIGURES, float) | dict.fromkeys(KEYS, int)
    kinds |= dict.fromkeys(("status", "message", "resolved", "warning"), "str")  # type: ignore[arg-type]
    query = f"SELECT split AS split_key, recipe AS recipe_key, {', '.join(columns[2:])} FROM {CURRENT_TRIALS}"
    chunks = pd.read_sql(query, connection, chunksize=_CHUNK)
    trials = pd.concat([chunk.astype(kinds) for chunk in chunks], ignore_index=True)
    sizes = pd.read_sql("SELECT split, train_rows, test_rows FROM held_out", connection, index_col="split", dtype=int)
    return trials, splits.join(sizes), recipes


def assemble(trials: pd.DataFrame, splits: pd.DataFrame, recipes: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The results, with the store's KEYS as two more columns, and the trials on inner folds."""
    if "outer" not in splits:
        return _results(trials, splits, recipes), trials.head(0).assign(outer=0)
    inner_splits, splits = splits["outer"].dropna(), splits[splits["outer"].isna()].drop(columns=["outer", "inner"])
    is_inner = trials["split_key"].isin(inner_splits.index)
    frame, inner = _results(trials[~is_inner], splits, recipes), trials[is_inner]
    served = inner["split_key"].map(inner_splits.map(pd.Series(splits.index, splits["id"])))
    outer = pd.MultiIndex.from_frame(frame[KEYS]).get_indexer(pd.MultiIndex.from_arrays([served, inner["recipe_key"]]))
    return frame, inner.assign(outer=outer)  # -1 where that trial is not stored yet


def _results(trials: pd.DataFrame, splits: pd.DataFrame, recipes: pd.DataFrame) -> pd.DataFrame:
    split_at, recipe_at = splits.index.get_indexer(trials["split_key"]), recipes.index.get_indexer(trials["recipe_key"])
    order = np.lexsort((recipe_at, split_at))
    splits = splits.rename(columns={"id": "split"})
    recipes = recipes.drop(columns=[name for name in recipes if name.startswith("_")])  # they serve the id alone
    parts = trials.iloc[order], splits.iloc[split_at[order]], recipes.iloc[recipe_at[order]]
    frame = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    recipe_ids = frame.pop("id").tolist()
    for column, letter, first in (("trial", "t", "split"), ("configuration", "c", "study")):
        pairs = zip(frame[first].tolist(), recipe_ids, strict=True)
        frame[column] = pd.array([joined_id(letter, *pair) for pair in pairs], dtype="str")
    _fill_resolved(frame, frame.pop("resolved"))

    frame = frame.drop(columns=["study", "seed", "fingerprint"])
    known = [*_FIRST, *(name for name in (*SIMULATION, *SPLIT_KEYS, *_WHEN_USED) if name in frame), *_PREPARATION]
    training = [name for name in frame if name not in (*known, *FIGURES, *_LAST, *KEYS)]
    return frame.reindex(columns=[*known, *training, *FIGURES, *_LAST, *KEYS])


def _settings(connection: sqlite3.Connection, table: str) -> pd.DataFrame:
    """By key, in the grid's order."""
    cursor = connection.execute(f"SELECT key, id, settings FROM {table} WHERE position IS NOT NULL ORDER BY position")
    pages = []
    while page := cursor.fetchmany(_CHUNK):
        settings: list[dict[str, Any]] = json.loads(f"[{','.join(row[2] for row in page)}]")
        frame = pd.DataFrame(settings, index=[row[0] for row in page], dtype=object if table == "recipes" else None)
        pages.append(frame.assign(id=[row[1] for row in page]))
    if not pages:
        raise sqlite3.DatabaseError(f"its {table} are damaged, which the same `biomedpy explore` mends")
    frame = pd.concat(pages)
    if "gaps" in frame:  # stored only where it is not the default
        frame["gaps"] = frame["gaps"].fillna(Prepare().gaps)
    for name in frame.select_dtypes(object, exclude="str"):
        kind = pd.api.types.infer_dtype(frame[name])
        if kind == "integer" and frame[name].notna().all():
            frame[name] = frame[name].infer_objects()
        elif not (kind == "mixed-integer-float" and name.startswith("param_")):  # to an estimator, 1 is not 1.0
            frame[name] = frame[name].astype(_DTYPES.get(kind, object))
    return frame


def _fill_resolved(frame: pd.DataFrame, resolved: pd.Series) -> None:
    codes, texts = pd.factorize(resolved)
    for name, values in pd.DataFrame([json.loads(text) for text in texts]).items():
        frame[name] = frame[name].fillna(pd.Series(np.append(values.to_numpy(float), np.nan)[codes]))


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    shown = {}
    for name, column in frame.items():
        if column.dtype in ("str", object) and name not in ("trial", "split", "configuration"):
            texts = {text: spreadsheet_cell(text) for text in column.dropna().unique() if isinstance(text, str)}
            if changed := {text: cell for text, cell in texts.items() if cell != text}:
                shown[name] = column.replace(changed)
        elif (
            column.dtype == float
            and name not in FIGURES[3:]
            and (column.dropna() % 1 == 0).all()
            and not (column.abs() > 2**53).any()
        ):
            shown[name] = column.astype("Int64")  # gaps made whole numbers into floats
    with replacing(path) as partial:
        frame.assign(**shown).to_csv(partial, index=False, lineterminator="\n")
