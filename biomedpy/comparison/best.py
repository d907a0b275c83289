"""The table `best`: the leaderboard, with each winner's luck taken out of its estimate. And a winner's settings."""

import ast
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from biomedpy._utils.notes import Note
from biomedpy.comparison.bias_correction import bias_corrected
from biomedpy.comparison.grid import Grid, remark
from biomedpy.comparison.leaderboard import competition_keys, competitions, leaderboard
from biomedpy.comparison.setting_text import spell
from biomedpy.errors import InputError, suggest
from biomedpy.outcomes.metrics import METRIC, METRICS
from biomedpy.outcomes.predictions import Predictions
from biomedpy.store.reader import Key
from biomedpy.store.records import Trial

_CORRECTED_COLUMNS = ("corrected", "corrected_low", "corrected_high")
_TRIAL_COST = 250  # the fixed cost of resampling a trial, in test rows


def best(grid: Grid, by: Sequence[str] | None, metric: str, budget: float = np.inf) -> pd.DataFrame:
    """The leaderboard, with a corrected estimate beside each winner that was cross-validated.

    The correction is left out if it would resample more than `budget` test rows.
    """
    board = leaderboard(grid, by, metric)
    notes = board.attrs.pop("notes")  # or pandas would copy them at every step

    # Resampled rows would say nothing of a new site.
    cross_validated = grid.trials[grid.trials["fold"].notna() & ~grid.holds_out_site()]
    is_affordable = _cost(cross_validated) <= budget
    folds_of = cross_validated.groupby("configuration").indices if is_affordable else {}
    trial_ids = cross_validated["trial"].to_numpy()
    configurations = board["configuration"].to_numpy()

    estimates = np.full((len(board), len(_CORRECTED_COLUMNS)), np.nan)
    dropped_count = 0
    for competition in competitions(board):
        competitors = [folds_of[name] for name in configurations[competition] if name in folds_of]
        if not competitors:
            continue
        winner = cross_validated.iloc[competitors[0]]
        dropped = _dropped_competitors(grid, winner, competition_keys(grid, by))
        if len(dropped) * _cost(winner) > budget:
            is_affordable = False
            continue
        # In an order that ignores the ranking, which has seen the rows left out and must not settle ties.
        current = sorted(list(trial_ids[folds]) for folds in competitors if len(folds) >= len(winner))
        predictions = chain(
            grid.each_held_out(current, int(winner["test_rows"].sum())),
            (_all_predictions(grid.run.trials_at(keys)) for keys in dropped),
        )
        estimates[competition.start] = bias_corrected(predictions, metric)
        dropped_count += len(dropped)

    is_corrected = ~np.isnan(estimates[:, 0])
    if is_corrected.any():
        for name, values in zip(_CORRECTED_COLUMNS, estimates.T, strict=True):
            board.insert(board.columns.get_loc("configuration"), name, values)
        notes.append(_correction_note(metric, dropped_count))
    uncorrected = [competition for competition in competitions(board) if not is_corrected[competition.start]]
    if any(len(competition) > 1 or not is_affordable for competition in uncorrected):
        notes.append(_bias_note(is_affordable))
    board.attrs["notes"] = notes
    return board


def _cost(trials: pd.DataFrame) -> int:
    return int(trials["test_rows"].sum()) + _TRIAL_COST * len(trials)


def _dropped_competitors(grid: Grid, winner: pd.DataFrame, keys: list[str]) -> list[list[Key]]:
    """Those that were trained on the winner's splits and then left the exploration, and so are part of the search."""
    competition = {key: spell(winner[key].iloc[0]) for key in keys}
    return [
        trials
        for settings, trials in grid.run.dropped(list(winner["split"]))
        if all(spell(settings[key]) == value for key, value in competition.items() if key in settings)
    ]


def _all_predictions(trials: Iterable[Trial | None]) -> list[Predictions] | None:
    sets = []
    for trial in trials:
        if trial is None or trial.test is None:
            return None
        sets.append(trial.test)
    return sets


def _correction_note(metric: str, dropped_count: int) -> Note:
    text = (
        f"The best of many is optimistic. The corrected estimate is the {METRICS[metric].label} to expect from "
        "picking the winner, with its 95% interval: the bootstrap bias correction of Tsamardinos et al. (2018), "
        "over every configuration that competed"
    )
    if dropped_count:
        text += f", with {dropped_count:,} since taken out of the file"
    return remark("bias-corrected", f"{text}.")


def _bias_note(is_affordable: bool) -> Note:
    if is_affordable:
        remedy = 'The table "choices" has estimates without that bias.'
    else:
        remedy = 'The table "best" corrects it.'
    text = f"A winner's own estimate is biased upwards, as the same test rows chose it. {remedy}"
    return Note("optimistic-winner", text)


def best_settings(grid: Grid, engine: str, dataset: str | None) -> dict[str, Any]:
    """Those of an engine's best configuration. An estimator's parameters are together, under `params`."""
    board = leaderboard(grid, ["dataset"], METRIC)
    board = _rows_of(grid, board, "dataset", dataset)
    board = _rows_of(grid, board, "engine", engine)
    trials = grid.trials_of(board["configuration"].iloc[0])
    [trial] = filter(None, grid.run.trials(trials["trial"].head(1)))

    stored = trial.recipe.flat()
    settings: dict[str, Any] = {}
    parameters = {}
    for name, value in stored.items():
        if name.startswith("param_"):
            parameters[name.removeprefix("param_")] = _literal(value)
        elif not name.startswith("_") and name not in ("algorithm", "device"):
            settings[name] = value
    is_estimator = "_code" in stored
    if is_estimator:
        settings["params"] = parameters
    return settings


def _rows_of(grid: Grid, board: pd.DataFrame, column: str, value: str | None) -> pd.DataFrame:
    """`value` may be None where the column has only one."""
    known = list(board[column].unique())
    if value is None and len(known) == 1:
        return board
    if value not in known:
        raise InputError(f"{grid.run.folder}: `{column}` must be one with trials. {suggest(value or '', known)}")
    return board[board[column] == value]


def _literal(value: Any) -> Any:
    """A run keeps a list or a mapping as its text."""
    if str(value).startswith(("[", "(", "{")):
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(value)
    return value
