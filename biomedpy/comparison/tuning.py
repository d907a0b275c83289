"""Methods, each at its best: the tables `tuned` and `choices`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from biomedpy.comparison.best import setting_columns
from biomedpy.comparison.choosing import INNER, NOTHING, Choices, inner_means
from biomedpy.comparison.grid import Grid, spell, summarise
from biomedpy.comparison.paired import across_splits
from biomedpy.errors import InputError
from biomedpy.outcomes.metrics import METRICS

_EDGE = 0.1  # of a range, at each end
_FEWEST_SPLITS = 3  # to speak of most


def by_split(choices: Choices) -> pd.DataFrame:
    """A row for each method and split: two halves become their mean."""
    first = {name: (name, "first") for name in ("position", "chosen_on", "configurations")}
    return summarise(choices.chosen, [*choices.keys, "method", "repeat", "fold"], judged=("judged", "mean"), **first)


def tuned(choices: Choices, baseline: str) -> pd.DataFrame:
    grid, keys, splits = choices.grid, choices.keys, by_split(choices)
    is_baseline = splits["method"] == baseline
    ours = splits[~is_baseline].rename(columns={"method": "candidate", "position": "ours", "judged": "level"})
    theirs = splits[is_baseline].rename(columns={"position": "theirs", "judged": "base"})
    frame = ours.merge(theirs, on=[*keys, "repeat", "fold"], suffixes=("", "_theirs"))
    name = baseline if choices.axis == "engine" else f"{choices.axis}={baseline}"
    if frame.empty:
        raise InputError(f"{grid.run.folder}: nothing can be compared with {name}: {_why_not(choices)}")
    frame["chosen_on"] = frame["chosen_on"].mask(frame["chosen_on"] == NOTHING, frame["chosen_on_theirs"])
    table, notes = across_splits(grid, frame, keys, choices.metric)
    about = {
        "configurations": "configurations",
        "baseline_configurations": "configurations_theirs",
        "chosen_on": "chosen_on",
    }
    details = summarise(frame, [*keys, "candidate"], **{new: (old, "first") for new, old in about.items()})
    table = table.drop(columns="pairs").assign(**{column: details[column].array for column in about})
    meaning = (
        f"The baseline is {name}. On each split, each method takes its best configuration, chosen without the judging "
        f"rows. The difference is the candidate's {METRICS[choices.metric].label} less the baseline's."
    )
    return grid.noted(table, [meaning, *choices.notes, *notes, *edges(choices)])


def _why_not(choices: Choices) -> str:
    grid, axis = choices.grid, choices.axis
    if grid.run.counts["done"] < grid.run.counts["trials"]:
        return "trials are missing or have failed, as `biomedpy status` shows."
    if axis != "engine" and axis not in (*grid.study, *grid.settings):
        return f"{axis} has no other value. Give it one in the exploration file."
    if apart := [key for key in choices.keys if key in (*grid.settings, "engine")]:
        return f"the methods share no value of {', '.join(apart)}. Leave that out of `by`."
    return "the test rows are too few to both choose and judge. Set split.inner_folds, or split.folds."


def choices_table(choices: Choices) -> pd.DataFrame:
    grid, chosen, metric = choices.grid, choices.chosen, choices.metric
    named = [*choices.keys, "engine", *([choices.axis] * (choices.axis != "engine")), "repeat", "fold"]
    named += ["site"] * ("site" in grid.trials)
    columns = dict.fromkeys([*named, "configuration", *setting_columns(grid, choices.keys), "test_auc"])
    table = pd.DataFrame({name: choices.column(name) for name in columns})
    table[metric] = chosen["judged"]
    if chosen["half"].notna().any():
        table.insert(list(table).index("configuration"), "half", chosen["half"])
    if (chosen["chosen_on"] == INNER).any():
        table[metric.replace("test_", "inner_")] = inner_means(grid, metric)[chosen["position"]]
    meaning = f"Each row is the configuration that a method chose on one split, by its {METRICS[metric].label[5:]}."
    return grid.noted(table.assign(chosen_on=chosen["chosen_on"]), [meaning, *choices.notes, *edges(choices)])


def edges(choices: Choices) -> Iterator[str]:
    """Of the settings whose best value may lie beyond those tried."""
    grid = choices.grid
    engines, datasets = choices.column("engine"), choices.column("dataset")
    if "columns" in grid.study:
        datasets = datasets + ' with "' + choices.column("columns") + '"'
    for label, axes in grid.engines.items():
        for name in (axis for axis in [*axes, "select"] if axis not in (choices.axis, *choices.keys)):
            if name not in grid.trials:
                continue
            values = as_numbers(choices.column(name)[engines == label])
            for side, edge, advice in _edges_of(grid, label, name):
                is_near = values <= edge if side == "low" else values >= edge
                shares = is_near.groupby(datasets).agg(["mean", "size"])
                if len(where := shares.index[(shares["mean"] > 0.5) & (shares["size"] >= _FEWEST_SPLITS)]):
                    yield (
                        f"On most splits of {_some(list(where))}, {label} chose {name.removeprefix('param_')} at the "
                        f"{side} end of {advice}, or the comparison may be unfair to {label}."
                    )


def _edges_of(grid: Grid, label: str, name: str) -> Iterator[tuple[str, float, str]]:
    """For each side of a setting: the value at which its edge starts, and what to do about a choice there."""
    tried = as_numbers(grid.trials[name][grid.trials["engine"] == label].drop_duplicates())
    if len(tried) < 3 or tried.isna().any():  # of two values, either is an end
        return
    low, high, whole = float(tried.min()), float(tried.max()), bool((tried % 1 == 0).all() and tried.max() < 1000)
    marks: Any = [low, low, high, high]
    if ends := grid.run.axes.sampled.get(label, {}).get(name):
        marks = (np.geomspace if ends["log"] else np.linspace)(ends["low"], ends["high"], round(1 / _EDGE) + 1)
    for side, last, edge, end in ("low", low, marks[1], marks[0]), ("high", high, marks[-2], marks[-1]):
        if last > edge if side == "low" else last < edge:
            yield side, last, f"the values tried ({spell(last)}). Raise search.samples"
        # Nothing lies below no penalty or one neuron, or above a whole share.
        elif not (end == 0 or (end == 1 and (side == "high" or whole))):
            yield side, edge, f"its range ({spell(float(end))}). Widen it"


def as_numbers(values: pd.Series) -> pd.Series:
    """NaN for what is none. A single hidden layer counts as its neurons."""
    return pd.to_numeric(values.map(spell), errors="coerce").astype(float)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 4 else f"{names[0]} and {len(names) - 1} others"
