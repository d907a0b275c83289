"""The tables `predictions` and `classes`: the held-out rows of each competition's best configuration."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biomedpy._utils.notes import Note
from biomedpy.comparison.grid import Grid, classes_of, remark
from biomedpy.comparison.leaderboard import competition_keys, leaderboard, setting_columns
from biomedpy.comparison.per_class import PER_CLASS_NOTE, per_class, with_thresholds
from biomedpy.comparison.setting_text import describe
from biomedpy.errors import InputError
from biomedpy.outcomes.predictions import Predictions

MAX_PREDICTIONS = 5_000_000

_PREDICTIONS_NOTE = remark(
    "predictions",
    "`score` and `probability` are each trial's own, and do not pool across folds or repeats. `calibrated` does. "
    "A row occurs once in each repeat that tested it, so group an ROC analysis by `row`, or by `group` if there is "
    "that column. `row` counts data rows from 1, without any line that was skipped, such as an empty one.",
)


class _Winner(NamedTuple):
    trials: pd.DataFrame
    sets: list[Predictions]  # one for each trial
    classes: list[str]
    note: Note  # names it


def predictions(grid: Grid, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    keys = competition_keys(grid, by)
    parts = []
    notes = []
    for winner in _winners(grid, by, metric):
        splits = winner.trials[[*keys, "repeat", "fold"]].to_dict("records")
        for split, held_out in zip(splits, winner.sets, strict=True):
            parts.append(pd.DataFrame(split | _columns(held_out, winner.classes)))
        notes.append(winner.note)
    return grid.noted(pd.concat(parts), [*notes, _PREDICTIONS_NOTE])


def _columns(held_out: Predictions, classes: list[str]) -> dict[str, Any]:
    columns: dict[str, Any] = {"row": held_out.rows, "label": np.array(classes, object)[held_out.labels]}
    if held_out.groups is not None:
        columns["group"] = held_out.groups
    suffixes = [""] if len(classes) == 2 else [f"_{name}" for name in classes]
    arrays = {"score": held_out.scores, "probability": held_out.probabilities, "calibrated": held_out.calibrated}
    for name, array in arrays.items():
        for column, suffix in enumerate(suffixes):
            columns[name + suffix] = array[:, column]
    return columns


def classes(grid: Grid, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    keys = competition_keys(grid, by)
    parts = []
    notes = []
    for winner in _winners(grid, by, metric):
        table = per_class(winner.classes, with_thresholds(grid, winner.trials, winner.sets))
        parts.append(winner.trials[keys].head(1).merge(table, how="cross"))
        notes.append(winner.note)
    return grid.noted(pd.concat(parts), [*notes, PER_CLASS_NOTE])


def _winners(grid: Grid, by: Sequence[str] | None, metric: str) -> Iterator[_Winner]:
    keys = competition_keys(grid, by)
    board = leaderboard(grid, by, metric)
    leaders = board[board["rank"] == 1]
    leaders_trials = grid.trials[grid.trials["configuration"].isin(leaders["configuration"])]
    count = leaders_trials["test_rows"].sum()
    if count > MAX_PREDICTIONS:
        raise InputError(
            f"The winners have {count:,} predictions, and the limit is {MAX_PREDICTIONS:,}. "
            "`by='dataset'` takes one winner for each dataset."
        )
    for leader in leaders.to_dict("records"):
        trials = leaders_trials[leaders_trials["configuration"] == leader["configuration"]]
        sets = grid.held_out(trials)
        if sets is None:
            raise InputError(
                f"{grid.run.folder}: scores on simulated data can be had again only from a network, and "
                f'{leader["engine"]} won. Use the table "best".'
            )
        text = f"The best on {describe(leader, keys)}: {describe(leader, setting_columns(grid, keys))}."
        yield _Winner(trials, sets, classes_of(grid.dataset(trials.iloc[0])), remark("winner", text))
