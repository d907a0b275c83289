"""The results table: one row per stored trial of the current grid."""

import json
import sqlite3
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biomedpy._utils.csv_files import as_csv
from biomedpy._utils.files import replacing
from biomedpy._utils.hashing import joined_id
from biomedpy.data.dataset import SIMULATION
from biomedpy.outcomes.metrics import METRICS, part_of
from biomedpy.recipe import Prepare
from biomedpy.resampling.designs import SPLIT_KEYS
from biomedpy.store.migrations import text_and_evidence
from biomedpy.store.schema import CURRENT_TRIALS, METRIC_COLUMNS, RESULT_COLUMNS

_KEYS = ["split_key", "recipe_key"]
_FIRST = ["trial", "dataset", "repeat", "fold", "engine", "hidden"]
_WHEN_USED = ("site", "inner_folds", "columns", "screen", "gaps")
_PREPARATION = ["scale", "balance", "select"]
_LAST = ["algorithm", "device", "train_rows", "test_rows", "split", "configuration", "warning", "evidence"]
_ROWS_AT_ONCE = 50_000
_DTYPES = {"string": "str"} | dict.fromkeys(("empty", "integer", "floating", "mixed-integer-float"), float)
_EXACT_INTEGERS = 2**53  # of a float


class Stored(NamedTuple):
    """The current grid. The splits and the recipes are indexed by their keys."""

    trials: pd.DataFrame
    splits: pd.DataFrame
    recipes: pd.DataFrame


class Results(NamedTuple):
    outer: pd.DataFrame
    inner: pd.DataFrame  # with `outer`, the position of the trial that each serves, or -1 if that is not stored yet
    keys: pd.DataFrame  # the store's, by the ids of the outer trials
    evidence: pd.Series  # of the outer trials' messages and warnings, for the terminal alone


def read_stored(connection: sqlite3.Connection) -> Stored:
    splits, recipes = _read_settings(connection, "splits"), _read_settings(connection, "recipes")
    sizes = pd.read_sql("SELECT split, train_rows, test_rows FROM held_out", connection, index_col="split", dtype=int)
    return Stored(_read_trials(connection), splits.join(sizes), recipes)


def _read_trials(connection: sqlite3.Connection) -> pd.DataFrame:
    dtypes: dict[str, Any] = dict.fromkeys(_KEYS, int) | dict.fromkeys(RESULT_COLUMNS, float)
    dtypes |= dict.fromkeys(("status", "message", "resolved", "warning", "metrics", "evidence"), "str")
    columns = ", ".join([*RESULT_COLUMNS, "resolved", "warning", "metrics", "evidence"])
    query = f"SELECT split AS split_key, recipe AS recipe_key, {columns} FROM {CURRENT_TRIALS}"
    chunks = pd.read_sql(query, connection, chunksize=_ROWS_AT_ONCE)
    trials = pd.concat([chunk.astype(dtypes) for chunk in chunks], ignore_index=True)
    _set_old_evidence_apart(trials)
    named = trials.pop("metrics").dropna()
    return trials.join(pd.DataFrame(json.loads(f"[{','.join(named)}]"), index=named.index, dtype=float))


def _set_old_evidence_apart(trials: pd.DataFrame) -> None:
    for column in ("message", "warning"):
        is_old = trials["evidence"].isna() & (trials[column].fillna("") != "")
        if is_old.any():
            texts, evidence = zip(*map(text_and_evidence, trials[column][is_old]), strict=True)
            trials.loc[is_old, column] = list(texts)
            trials.loc[is_old, "evidence"] = list(evidence)


def _read_settings(connection: sqlite3.Connection, table: str) -> pd.DataFrame:
    """By key, in the grid's order."""
    cursor = connection.execute(f"SELECT key, id, settings FROM {table} WHERE position IS NOT NULL ORDER BY position")
    pages = []
    while page := cursor.fetchmany(_ROWS_AT_ONCE):
        keys, ids, texts = zip(*page, strict=True)
        settings = json.loads(f"[{','.join(texts)}]")  # one call is much quicker than one for each
        frame = pd.DataFrame(settings, index=list(keys), dtype=object if table == "recipes" else None)
        pages.append(frame.assign(id=list(ids)))
    if not pages:
        raise sqlite3.DatabaseError(f"its {table} are damaged, which the same `biomedpy explore` mends")
    frame = pd.concat(pages)
    if "gaps" in frame:  # stored only where it is not the default
        frame["gaps"] = frame["gaps"].fillna(Prepare().gaps)
    for name in frame.select_dtypes(object, exclude="str"):
        frame[name] = _typed(frame[name])
    return frame


def _typed(setting: pd.Series) -> pd.Series:
    kind = pd.api.types.infer_dtype(setting)
    if kind == "integer" and setting.notna().all():
        return setting.infer_objects()
    if kind == "mixed-integer-float" and str(setting.name).startswith("param_"):  # to an estimator, 1 is not 1.0
        return setting
    return setting.astype(_DTYPES.get(kind, object))


def assemble(stored: Stored) -> Results:
    trials, splits, recipes = stored
    if "outer" not in splits:
        outer, inner = _with_settings(trials, splits, recipes), trials.head(0).assign(outer=0)
    else:
        outer_ids = splits["outer"].dropna()  # by the keys of the inner splits
        outer_splits = splits[splits["outer"].isna()].drop(columns=["outer", "inner"])
        is_inner = trials["split_key"].isin(outer_ids.index)
        outer, inner = _with_settings(trials[~is_inner], outer_splits, recipes), trials[is_inner]

        outer_keys = outer_ids.map(pd.Series(outer_splits.index, outer_splits["id"]))
        served = pd.MultiIndex.from_arrays([inner["split_key"].map(outer_keys), inner["recipe_key"]])
        inner = inner.assign(outer=pd.MultiIndex.from_frame(outer[_KEYS]).get_indexer(served))
    keys = outer[_KEYS].set_index(outer["trial"])
    evidence = outer["evidence"].fillna("")
    return Results(outer.drop(columns=[*_KEYS, "evidence"]), inner.drop(columns="evidence"), keys, evidence)


def _with_settings(trials: pd.DataFrame, splits: pd.DataFrame, recipes: pd.DataFrame) -> pd.DataFrame:
    """The trials in the grid's order, each beside its split's and its recipe's settings."""
    split_positions = splits.index.get_indexer(trials["split_key"])
    recipe_positions = recipes.index.get_indexer(trials["recipe_key"])
    order = np.lexsort((recipe_positions, split_positions))
    splits = splits.rename(columns={"id": "split"})
    recipes = recipes.drop(columns=[name for name in recipes if name.startswith("_")])  # they serve the id alone
    parts = trials.iloc[order], splits.iloc[split_positions[order]], recipes.iloc[recipe_positions[order]]
    frame = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)

    recipe_ids = frame.pop("id").tolist()
    frame["trial"] = _joined_ids("t", frame["split"].tolist(), recipe_ids)
    frame["configuration"] = _joined_ids("c", frame["study"].tolist(), recipe_ids)
    _fill_automatic_settings(frame, frame.pop("resolved"))
    other_metrics = [name for name in trials if name not in (*_KEYS, *RESULT_COLUMNS, "resolved", *_LAST)]
    return _in_order(frame.drop(columns=["study", "seed", "fingerprint"]), other_metrics)


def _joined_ids(letter: str, firsts: list[str], seconds: list[str]) -> Any:
    return pd.array([joined_id(letter, *pair) for pair in zip(firsts, seconds, strict=True)], dtype="str")


def _fill_automatic_settings(frame: pd.DataFrame, resolved: pd.Series) -> None:
    codes, texts = pd.factorize(resolved)  # a trial without any gets -1, which finds the NaN at the end
    for name, values in pd.DataFrame([json.loads(text) for text in texts]).items():
        frame[name] = frame[name].fillna(pd.Series(np.append(values.to_numpy(float), np.nan)[codes]))


def _in_order(frame: pd.DataFrame, other_metrics: list[str]) -> pd.DataFrame:
    study = [name for name in (*SIMULATION, *SPLIT_KEYS, *_WHEN_USED) if name in frame]
    first = [*_FIRST, *study, *_PREPARATION]
    last = [
        "status",
        "message",
        "evaluations",
        "train_error",
        *METRIC_COLUMNS,
        *other_metrics,
        "seconds",
        *_LAST,
        *_KEYS,
    ]
    training = [name for name in frame if name not in (*first, *last)]
    return frame.reindex(columns=[*first, *training, *last])


def without_outcomes(frame: pd.DataFrame, is_hidden: pd.Series) -> pd.DataFrame:
    """Those rows lose all that their test rows gave. The training rows' count would give the others away."""
    if not is_hidden.any():
        return frame
    names = [name for name in frame if name in METRICS and part_of(name) == "test"]
    names += [name for name in ("test_rows", "train_rows") if name in frame]
    return frame.assign(**{name: frame[name].mask(is_hidden) for name in names})


def write_results(frame: pd.DataFrame, path: Path) -> None:
    measured = {"train_error", "seconds", *METRICS}
    # Missing values have made some whole numbers into floats.
    whole = {
        name: column.astype("Int64") for name, column in frame.items() if name not in measured and _is_whole(column)
    }
    with replacing(path) as partial:
        as_csv(frame.assign(**whole), partial)


def _is_whole(column: pd.Series) -> bool:
    if column.dtype != float:
        return False
    return (column.dropna() % 1 == 0).all() and not (column.abs() > _EXACT_INTEGERS).any()
