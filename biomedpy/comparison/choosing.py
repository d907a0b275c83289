"""Chooses each method's configuration on each split, without the rows that then judge it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from biomedpy.comparison.best import contest_keys
from biomedpy.comparison.grid import Grid, cells
from biomedpy.comparison.paired import require_test_rows
from biomedpy.comparison.pairs import axis_values
from biomedpy.errors import InputError
from biomedpy.outcomes.metrics import METRICS, measure_draws
from biomedpy.outcomes.predictions import Predictions
from biomedpy.resampling.sampling import stratified_order

INNER, FOLDS, HALF, REPEATS, NOTHING = "inner folds", "other folds", "other half", "other repeats", "no choice"
EXPLAINED = {
    INNER: "The choice is by the mean over inner folds cut from each split's training rows, which is nested "
    "cross-validation.",
    FOLDS: "The choice is by the mean over the repeat's other folds. Their models saw the judging rows, which "
    "split.inner_folds avoids.",
    HALF: "The choice is made on one half of a split's test rows and judged on the other, and then the other way "
    "round. With split.inner_folds, all of them can judge.",
    REPEATS: "The choice is by the mean over the other simulated training sets. They share the one test set, "
    "so a small one flatters a wide search.",
}


@dataclass(frozen=True, eq=False)
class Choices:
    """`chosen` has a row for each method and split, or for each of its halves.

    Its columns are the keys, `method`, `repeat`, `fold`, `half`, the trial's `position` in grid.trials, its figure as
    `judged`, `chosen_on`, and the method's number of `configurations`.
    """

    grid: Grid
    axis: str
    keys: list[str]
    metric: str
    chosen: pd.DataFrame
    notes: list[str]

    def column(self, name: str) -> pd.Series:
        """Of the chosen trials."""
        return self.grid.trials[name].iloc[self.chosen["position"]].reset_index(drop=True)


def choose(grid: Grid, axis: str, by: Sequence[str] | None, metric: str) -> Choices:
    """A method is a value of `axis`. Whatever else varies, but for the data, the split and `by`, is tuned."""
    require_test_rows(metric)
    asked = grid.keys(by, [name for name in grid.study if name == "columns"])
    keys = [key for key in dict.fromkeys([*contest_keys(grid, None), *asked]) if key != axis]
    methods = grid.trials["engine"] if axis == "engine" else axis_values(grid, axis)
    frame = grid.trials.loc[methods.index, list(dict.fromkeys([*keys, "repeat", "fold", "configuration", "split"]))]
    frame = frame.assign(method=methods, position=methods.index, judged=grid.trials[metric], half=np.nan)
    frame["group"] = cells(frame, [*keys, "method"])
    frame["configurations"] = frame.groupby("group")["configuration"].transform("nunique")
    frame["chosen_on"] = _ways(grid, frame)
    scored = pd.concat([part for way, rows in frame.groupby("chosen_on") for part in _scored(grid, way, rows, metric)])
    is_usable = scored["merit"].notna() & scored["judged"].notna()
    if not is_usable.any():
        raise InputError(
            f"{grid.run.folder}: no configuration can be chosen apart from the rows that judge it. {_remedy(grid)}"
        )
    # Rounding lets the first in the grid win a tie, whatever the order of the sums.
    ranked = scored[is_usable].assign(merit=lambda rows: (-METRICS[metric].sign * rows["merit"]).round(12))
    chosen = ranked.sort_values(["merit", "position"]).drop_duplicates(["group", "repeat", "fold", "half"])
    chosen = chosen.sort_values(["group", "repeat", "fold", "half"]).reset_index(drop=True)
    notes = [text for way, text in EXPLAINED.items() if (chosen["chosen_on"] == way).any()]
    places = ["group", "repeat", "fold"]
    if lost := len(frame.drop_duplicates(places)) - len(chosen.drop_duplicates(places)):
        notes.append(
            f"Splits of a method on which nothing could be chosen, and are left out: {lost:,}. {_remedy(grid)}"
        )
    return Choices(grid, axis, keys, metric, chosen.drop(columns=["merit", "split"]), notes)


def _remedy(grid: Grid) -> str:
    is_whole = grid.run.counts["done"] == grid.run.counts["trials"]
    return "Set split.inner_folds, or split.folds." if is_whole else "Finish the run."


def _ways(grid: Grid, frame: pd.DataFrame) -> np.ndarray:
    simulated = [record.name for record in grid.run.provenance.datasets if record.simulated]
    is_repeated = frame["dataset"].isin(simulated) & (frame["repeat"].max() > 1)
    is_nested = np.full(len(frame), "inner_folds" in grid.trials)
    return np.select(
        [is_nested, frame["fold"].notna(), frame["configurations"] == 1, is_repeated],
        [INNER, FOLDS, NOTHING, REPEATS],
        HALF,
    )


def _scored(grid: Grid, way: str, rows: pd.DataFrame, metric: str) -> Iterator[pd.DataFrame]:
    """With the `merit` that chooses among them."""
    yield rows[rows["configurations"] == 1].assign(merit=0.0)
    if (rows := rows[rows["configurations"] > 1]).empty:
        return
    if way == INNER:
        yield rows.assign(merit=inner_means(grid, metric)[rows["position"]])
    elif way == HALF:
        yield from _on_halves(grid, rows, metric)
    else:
        within = ["group", "repeat"] if way == FOLDS else ["group"]
        others = rows.groupby([*within, "configuration"])["judged"]
        count = others.transform("count")
        is_whole = (count > 1) & (count == count.groupby(cells(rows, within)).transform("max"))
        yield rows.assign(merit=((others.transform("sum") - rows["judged"]) / (count - 1)).where(is_whole))


def inner_means(grid: Grid, metric: str) -> np.ndarray:
    """For each of the grid's trials. NaN unless all its inner folds succeeded."""
    figures = grid.run.inner.groupby("outer")[metric].agg(["mean", "count"]).reindex(grid.positions)
    return figures["mean"].where(figures["count"].to_numpy() == grid.trials["inner_folds"].to_numpy()).to_numpy()


def _on_halves(grid: Grid, rows: pd.DataFrame, metric: str) -> Iterator[pd.DataFrame]:
    trials, figures = grid.trials.iloc[rows["position"]], np.full((len(rows), 2), np.nan)
    split, halves = None, np.empty(0)
    each = grid.each_held_out([[trial] for trial in trials["trial"]], int(trials["test_rows"].max()))
    for at, (tested, of_split) in enumerate(zip(each, rows["split"], strict=True)):
        if tested:
            if split != (split := of_split):
                halves = _halves(tested[0])
            figures[at] = measure_draws(metric, tested, [halves])
    for half in (0, 1):
        yield rows.assign(half=half + 1, judged=figures[:, half], merit=figures[:, 1 - half])


def _halves(held: Predictions) -> np.ndarray:
    """(row, half), with the classes balanced and patients whole. The same rows are always cut alike."""
    places = stratified_order(held.outcome.strata, held.groups, np.random.default_rng(0)).places
    return places[:, None] % 2 == [0, 1]
