"""Methods, each at its best: the tables `tuned` and `choices`."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from biomedpy.analysis.best import setting_columns
from biomedpy.analysis.choosing import INNER, NOTHING, Choices, inner_means
from biomedpy.analysis.grid import Grid, spell, summarise
from biomedpy.analysis.paired import across_splits
from biomedpy.errors import InputError
from biomedpy.metrics import METRICS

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
    for label, axes in grid.engines.items():
        for name in (axis for axis in [*axes, "select"] if axis not in (choices.axis, *choices.keys)):
            if (bounds := _bounds(grid, label, name)) is None:
                continue
            values = as_numbers(choices.column(name)[engines == label])
            for side, end, is_near in (
                ("low", bounds[0], values <= bounds[1]),
                ("high", bounds[3], values >= bounds[2]),
            ):
                shares = is_near.groupby(datasets).agg(["mean", "size"])
                where = shares.index[(shares["mean"] > 0.5) & (shares["size"] >= _FEWEST_SPLITS)]
                # Nothing lies below no penalty or one neuron, or above a whole share.
                if len(where) and not (end == 0 or (end == 1 and (side == "high" or bounds[4]))):
                    yield (
                        f"On most splits of {_some(list(where))}, {label} chose {name.removeprefix('param_')} at the "
                        f"{side} end of its range ({spell(end)}). Widen it, or the comparison may be unfair to {label}."
                    )


def _bounds(grid: Grid, label: str, name: str) -> tuple[float, float, float, float, bool] | None:
    """The low end, where its edge stops, where the high one's starts, the high end, and whether values are whole."""
    if name not in grid.trials:
        return None
    tried = as_numbers(grid.trials[name][grid.trials["engine"] == label].drop_duplicates())
    if len(tried) < 3 or tried.isna().any():  # of two values, either is an end
        return None
    low, high, whole = float(tried.min()), float(tried.max()), bool((tried % 1 == 0).all() and tried.max() < 1000)
    if (ends := grid.run.axes.sampled.get(label, {}).get(name)) is None:
        return low, low, high, high, whole
    near = (np.geomspace if ends["log"] else np.linspace)(ends["low"], ends["high"], round(1 / _EDGE) + 1)
    return ends["low"], max(near[1], low), min(near[-2], high), ends["high"], whole


def as_numbers(values: pd.Series) -> pd.Series:
    """NaN for what is none. A single hidden layer counts as its neurons."""
    return pd.to_numeric(values.map(spell), errors="coerce").astype(float)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 4 else f"{len(names)} datasets"
