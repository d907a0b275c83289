"""Ranks configurations by their held-out results, and takes the winner's luck out of its figure."""

import ast
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from biomedpy.comparison.bootstrap import DRAWS, Bootstrap
from biomedpy.comparison.grid import Grid, cells, spell, summarise
from biomedpy.errors import InputError, argument, suggest
from biomedpy.outcomes.metrics import METRIC, METRICS
from biomedpy.outcomes.predictions import Predictions
from biomedpy.resampling.designs import SPLIT_KEYS
from biomedpy.store.records import Trial

CORRECTION = ("corrected", "corrected_low", "corrected_high")
_TRIAL_COST = 250  # the fixed cost of resampling a trial, in test rows


def contest_keys(grid: Grid, by: Sequence[str] | None) -> list[str]:
    """Configurations compete on one dataset and, by default, on the same splits."""
    chosen = grid.keys(by, [axis for axis in grid.study if axis in SPLIT_KEYS])
    return list(dict.fromkeys([*grid.data_axes, *chosen]))


def setting_columns(grid: Grid, keys: Sequence[str]) -> list[str]:
    """What tells one contest's configurations apart."""
    return [axis for axis in ["engine", *grid.study, *grid.settings] if axis not in keys]


def leaderboard(grid: Grid, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    """Every configuration, best first within its contest."""
    if not metric.startswith("test_"):
        raise InputError(
            f"{argument('metric', metric)}: those rows shaped the classifiers, so they cannot rank them. Use test_auc."
        )
    keys = contest_keys(grid, by)
    columns = [*keys, *setting_columns(grid, keys)]
    figures = {f"{metric}_mean": (metric, "mean"), f"{metric}_sd": (metric, "std")}
    figures |= {f"{name}_mean": (name, "mean") for name in ("test_auc", "test_pauc", "test_brier")}
    rows = summarise(grid.trials, ["configuration", *columns], trials=("trial", "size"), **figures)
    # A mean over fewer splits is not comparable, so it ranks below the complete ones.
    same_splits = cells(rows, [axis for axis in columns if axis in (*grid.data_axes, *SPLIT_KEYS)])
    partial = (rows["trials"] < rows["trials"].groupby(same_splits).transform("max")).to_numpy()
    contest = cells(rows, keys)
    order = np.lexsort((-METRICS[metric].sign * rows[f"{metric}_mean"], partial, contest))
    rows = rows.iloc[order]
    rows["rank"] = rows.groupby(contest[order]).cumcount() + 1
    notes = [f"Configurations are ranked by their mean {METRICS[metric].label}."]
    if partial.any():
        notes.append("A configuration that lacks some of its trials ranks below those that have them all.")
    return grid.noted(rows[[*keys, "rank", *columns[len(keys) :], "trials", *figures, "configuration"]], notes)


def best(grid: Grid, by: Sequence[str] | None, metric: str, budget: float = np.inf) -> pd.DataFrame:
    """The leaderboard, with a corrected estimate beside each winner that was cross-validated.

    The correction is left out if it would resample more than `budget` test rows.
    """
    board = leaderboard(grid, by, metric)
    notes, trials = board.attrs["notes"], grid.trials
    board.attrs = {}  # pandas copies them at every step
    contest = (board["rank"] == 1).cumsum().to_numpy() - 1
    by_site = "site" in trials and trials["site"].notna()
    folded = trials[trials["fold"].notna() & np.logical_not(by_site)]  # resampled rows would say nothing of a new site
    affordable = (folded["test_rows"] + _TRIAL_COST).sum() <= budget
    ids = folded["trial"].to_numpy()
    members = folded.groupby("configuration").indices if affordable else {}
    estimates, dropped = np.full((len(board), 3), np.nan), 0
    for positions in pd.Series(contest).groupby(contest).indices.values() if members else ():
        entrants = [members[name] for name in board["configuration"].iloc[positions] if name in members]
        if not entrants:
            continue
        winner = folded.iloc[entrants[0]]
        # In an order that ignores the ranking, which has seen the rows left out and must not settle ties.
        current = sorted(list(ids[entrant]) for entrant in entrants if len(entrant) >= len(winner))
        keys = winner[contest_keys(grid, by)].iloc[0].to_dict()
        earlier = [
            trials
            for settings, trials in grid.run.dropped(list(winner["split"]))
            if all(spell(value) == spell(keys[name]) for name, value in settings.items() if name in keys)
        ]
        rows = int(winner["test_rows"].sum())
        if len(earlier) * (rows + _TRIAL_COST * len(winner)) > budget:
            affordable = False
            continue
        dropped += len(earlier)
        tried = chain(grid.each_held_out(current, rows), (_all_tested(grid.run.trials_at(each)) for each in earlier))
        estimates[positions[0]] = bias_corrected(tried, metric)

    corrected = ~np.isnan(estimates[:, 0])
    if corrected.any():
        for name, values in zip(CORRECTION, estimates.T, strict=True):
            board.insert(board.columns.get_loc("configuration"), name, values)
        notes.append(
            f"The best of many is optimistic. The corrected figure is the {METRICS[metric].label} to expect from "
            "picking the winner, with its 95% interval: the bootstrap bias correction of Tsamardinos et al. (2018), "
            "over every configuration that competed"
            + (f", with {dropped:,} since taken out of the file." if dropped else ".")
        )
    contested = np.bincount(contest)[contest] > 1
    if ((board["rank"] == 1) & (contested | (not affordable)) & ~corrected).any():
        remedy = 'The table "choices" has figures without that bias.' if affordable else 'The table "best" corrects it.'
        notes.append(f"A winner's own figure is biased upwards, as the same test rows chose it. {remedy}")
    board.attrs["notes"] = notes
    return board


def best_settings(grid: Grid, engine: str, dataset: str | None) -> dict[str, Any]:
    board = leaderboard(grid, ["dataset"], METRIC)
    for name, value in ("dataset", dataset), ("engine", engine):
        known = list(board[name].unique())
        if value not in known and (value is not None or len(known) > 1):
            raise InputError(f"{grid.run.folder}: `{name}` must be one with trials. {suggest(value or '', known)}")
        board = board[board[name] == (value or known[0])]
    ids = grid.trials["trial"][grid.trials["configuration"] == board["configuration"].iloc[0]]
    flat = next(filter(None, grid.run.trials(ids.head(1)))).recipe.flat()
    parameters = {
        name.removeprefix("param_"): _literal(flat.pop(name)) for name in list(flat) if name.startswith("param_")
    }
    settings = {name: value for name, value in flat.items() if name[0] != "_" and name not in ("algorithm", "device")}
    return settings | ({"params": parameters} if "_code" in flat else {})


def _literal(value: Any) -> Any:
    """A run keeps a list or a mapping as its text."""
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(value) if str(value).startswith(("[", "(", "{")) else value
    return value


def _all_tested(trials: Iterable[Trial | None]) -> list[Predictions] | None:
    tested = [trial.test if trial else None for trial in trials]
    return list(filter(None, tested)) if all(tested) else None


def bias_corrected(entrants: Iterable[list[Predictions] | None], metric: str) -> tuple[float, float, float]:
    """BBC-CV: in each draw, the winner on the drawn rows is scored on the rows left out."""
    missing = (np.nan, np.nan, np.nan)
    bootstrap = None
    leading, scored = np.full(DRAWS, -np.inf), np.full(DRAWS, np.nan)
    for tested in entrants:
        if tested is None:
            return missing
        bootstrap = bootstrap or Bootstrap(tested)
        inside = METRICS[metric].sign * bootstrap.inside(tested, metric)
        if (ahead := inside > leading).any():
            leading[ahead], scored[ahead] = inside[ahead], bootstrap.outside(tested, metric, ahead)
    scored = scored[~np.isnan(scored)]
    if len(scored) < DRAWS / 2:
        return missing
    low, high = np.quantile(scored, [0.025, 0.975])
    # Perfectly separated rows give every draw the same figure, which is no proof of certainty.
    return (scored.mean(), low, high) if low < high else (scored.mean(), np.nan, np.nan)
