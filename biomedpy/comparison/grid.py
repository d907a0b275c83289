"""A run's finished trials, and the names by which users choose its axes and metrics."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy.comparison.held_out import tested_rows
from biomedpy.data.dataset import DATA
from biomedpy.errors import InputError, argument, suggest
from biomedpy.outcomes.metrics import METRICS
from biomedpy.outcomes.predictions import Predictions
from biomedpy.resampling.designs import SPLIT_KEYS, Dependence, Design
from biomedpy.store.reader import StoredRun

_ROWS_AT_ONCE = 200_000


class Grid:
    """The trials that succeeded, with the axes along which they vary."""

    def __init__(self, run: StoredRun, baselines: Sequence[str] = ()) -> None:
        self.run, self.dataset = run, run.provenance.dataset
        results = run.results
        self.trials = results[results["status"] == "ok"].reset_index(drop=True) if len(results) else results
        self.positions = np.flatnonzero(results["status"] == "ok")  # of the trials, in the results
        if self.trials.empty:
            raise InputError(f"{run.folder}: no trial has succeeded yet. `biomedpy status` shows how far the run is.")
        self.study = list(run.axes.study)
        self.engines = {label: list(axes) for label, axes in run.axes.engines.items()}
        trained = set(self.trials["engine"].unique())
        self.baseline = next(label for label in (*baselines, *self.engines) if label in trained)
        self.settings = list(dict.fromkeys(axis for axes in self.engines.values() for axis in axes))
        self.data_axes = [axis for axis in self.study if axis in DATA]

    def axis(self, name: str, option: str) -> str:
        """`name`, if it is an axis. A study's setting that has one value is allowed too: it makes a single row."""
        axes = [*self.study, "engine", *self.settings]
        if name in axes or (name in (*SPLIT_KEYS, "scale", "balance", "columns") and name in self.trials):
            return name
        if f"param_{name}" in axes:
            return f"param_{name}"
        if name in ("repeat", "fold", "site"):
            raise InputError(
                f"{argument(option, name)}: tables average over repeats, folds and sites. results.csv has every trial."
            )
        if name in ("layers", "neurons") and "hidden" in axes:
            raise InputError(
                f"{argument(option, name)}: results give a network's layers and neurons as hidden. Use that."
            )
        raise InputError(f"{argument(option, name)}: this run does not vary {name}. {suggest(name, axes)}")

    def keys(self, by: Sequence[str] | None, default: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(self.axis(name, "by") for name in by)) if by else list(default)

    def metric(self, name: str | None) -> str:
        """The column that the argument `metric` means. `pauc` is short for `test_pauc`."""
        name = name or "test_auc"
        column = name if name in METRICS else f"test_{name}"
        if column not in METRICS:
            raise InputError(f"{argument('metric', name)}: there is no such metric. {suggest(name, METRICS)}")
        if self.trials[column].isna().all():
            raise InputError(
                f"{argument('metric', name)}: no trial of this run has a {METRICS[column].label}. Use test_auc."
            )
        return column

    def dependences(self, positions: pd.Series) -> list[Dependence]:
        """Of the designs of some trials."""
        rows = self.trials.iloc[positions].filter([*DATA, *SPLIT_KEYS]).to_dict("records")
        return [
            Dependence.INDEPENDENT if self.dataset(row).simulated else Design.of(row).test.dependence for row in rows
        ]

    def held_out(self, trials: Sequence[str]) -> list[Predictions] | None:
        """The trials' test rows, or None unless all of them are there."""
        return next(self.each_held_out([trials], 1))

    def each_held_out(self, lists: Sequence[Sequence[str]], rows: int) -> Iterator[list[Predictions] | None]:
        """`held_out` of each list, whose trials have about `rows` test rows in all. Small ones are read together."""
        step = max(1, min(200, _ROWS_AT_ONCE // rows))
        for start in range(0, len(lists), step):
            batch = lists[start : start + step]
            found = map(tested_rows, self.run.trials([trial for trials in batch for trial in trials]))
            for trials in batch:
                tested = [held for held in islice(found, len(trials)) if held is not None]
                yield tested if len(tested) == len(trials) else None

    def noted(self, frame: pd.DataFrame, notes: Sequence[str]) -> pd.DataFrame:
        """A finished table, with its caveats."""
        counts = self.run.counts
        if counts["done"] < counts["trials"]:
            notes = [f"Based on {counts['done']:,} of {counts['trials']:,} trials.", *notes]
        frame = frame.reset_index(drop=True)
        frame.attrs["notes"] = list(dict.fromkeys(notes))
        return frame


def cells(frame: pd.DataFrame, columns: Sequence[str]) -> NDArray[np.int64]:
    """A number per row, shared by the rows that agree on `columns`, in order of first appearance."""
    if not columns:
        return np.zeros(len(frame), np.int64)
    return frame.groupby(list(columns), dropna=False, sort=False).ngroup().to_numpy()


def summarise(frame: pd.DataFrame, keys: Sequence[str], **figures: tuple[str, str]) -> pd.DataFrame:
    """One row per combination of `keys`, missing values included, in order of first appearance."""
    codes = cells(frame, keys)
    first = np.unique(codes, return_index=True)[1]
    groups = frame.groupby(codes)
    columns = {key: frame[key].array.take(first) for key in keys}
    columns |= {name: getattr(groups[column], figure)().array for name, (column, figure) in figures.items()}
    return pd.DataFrame(columns)


def spell(value: Any) -> str:
    """A setting's value as an exploration file would give it; empty when it is missing."""
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def describe(row: Mapping[Any, Any] | pd.Series, columns: Sequence[str]) -> str:
    """Such as `haber, test_fraction=0.3`."""
    given = ((column, spell(row[column])) for column in columns)
    named = (
        (column.removeprefix("param_") + "=") * (column not in ("dataset", "engine")) + text
        for column, text in given
        if text
    )
    return ", ".join(named)
