"""A closer look at the best configurations' held-out rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from biomedpy.comparison.best import contest_keys, leaderboard, setting_columns
from biomedpy.comparison.grid import Grid, describe
from biomedpy.errors import InputError
from biomedpy.outcomes.class_metrics import auc
from biomedpy.outcomes.predictions import Predictions

MAX_PREDICTIONS = 5_000_000


def predictions(grid: Grid, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    parts = []
    notes: list[str] = []
    for keys, trials, tested in _winners(grid, by, metric, notes):
        classes = grid.dataset(trials.iloc[0]).classes
        endings = [""] if len(classes) == 2 else [f"_{name}" for name in classes]
        for trial, held in zip(trials[[*keys, "repeat", "fold"]].to_dict("records"), tested, strict=True):
            part = trial | {"row": held.rows, "label": np.array(classes, object)[held.labels]}
            if held.groups is not None:
                part["group"] = held.groups
            for name, values in (
                ("score", held.scores),
                ("probability", held.probabilities),
                ("calibrated", held.calibrated),
            ):
                part |= {name + ending: column for ending, column in zip(endings, values.T, strict=True)}
            parts.append(pd.DataFrame(part))
    notes.append(
        "`score` and `probability` are each trial's own, and do not pool across folds or repeats. `calibrated` does. "
        "A row occurs once in each repeat that tested it, so group an ROC analysis by `row`, or by `group` if there is "
        "that column. `row` counts data rows from 1, without any line that was skipped, such as an empty one."
    )
    return grid.noted(pd.concat(parts), notes)


def classes(grid: Grid, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    parts = []
    notes: list[str] = []
    for keys, trials, tested in _winners(grid, by, metric, notes):
        table = per_class(grid.dataset(trials.iloc[0]).classes, tested)
        parts.append(pd.concat([trials[keys].iloc[[0] * len(table)].reset_index(drop=True), table], axis=1))
    return grid.noted(pd.concat(parts), [*notes, CLASSES_NOTE])


CLASSES_NOTE = (
    "The AUC is of one class against the rest, averaged over the splits. Recall and precision assign each row to the "
    "class with the highest calibrated probability. A row is tested once in each repeat."
)


def per_class(names: list[str], tested: list[Predictions]) -> pd.DataFrame:
    matrix = confusion(len(names), tested)
    first = np.unique(np.concatenate([held.rows for held in tested]), return_index=True)[1]
    labels = np.concatenate([held.labels for held in tested])[first]
    with np.errstate(invalid="ignore"):
        return pd.DataFrame(
            {
                "class": names,
                "rows": np.bincount(labels, minlength=len(names)),
                "tested": matrix.sum(axis=1),
                "auc": [pd.Series([_class_auc(held, index) for held in tested]).mean() for index in range(len(names))],
                "recall": matrix.diagonal() / matrix.sum(axis=1),
                "precision": matrix.diagonal() / matrix.sum(axis=0),
            }
        )


def confusion(count: int, tested: list[Predictions]) -> np.ndarray:
    """(true class, predicted class)"""
    matrix = np.zeros((count, count), int)
    for held in tested:
        predicted = held.calibrated.argmax(axis=1) if count > 2 else (held.calibrated[:, 0] >= 0.5).astype(int)
        np.add.at(matrix, (held.labels, predicted), 1)
    return matrix


def _class_auc(held: Predictions, index: int) -> float:
    column = min(index, held.scores.shape[1] - 1)
    return auc(held.truth[:, column], held.scores[:, column], np.ones((len(held.rows), 1)))[0][0]


def _winners(
    grid: Grid, by: Sequence[str] | None, metric: str, notes: list[str]
) -> Iterator[tuple[list[str], pd.DataFrame, list[Predictions]]]:
    """Each contest's keys, its winner's trials and their test rows. Names the winners in `notes`."""
    keys, board = contest_keys(grid, by), leaderboard(grid, by, metric)
    leaders = board[board["rank"] == 1]
    chosen = grid.trials[grid.trials["configuration"].isin(leaders["configuration"])]
    if (count := chosen["test_rows"].sum()) > MAX_PREDICTIONS:
        raise InputError(
            f"The winners have {count:,} predictions, and the limit is {MAX_PREDICTIONS:,}. "
            "`by='dataset'` takes one winner for each dataset."
        )
    for leader in leaders.to_dict("records"):
        trials = chosen[chosen["configuration"] == leader["configuration"]]
        if (tested := grid.held_out(list(trials["trial"]))) is None:
            raise InputError(
                f"{grid.run.folder}: scores on simulated data can be had again only from a network, and "
                f'{leader["engine"]} won. Use the table "best".'
            )
        notes.append(f"The best on {describe(leader, keys)}: {describe(leader, setting_columns(grid, keys))}.")
        yield keys, trials, tested
