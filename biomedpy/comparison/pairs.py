"""Matches each trial of a candidate with the baseline's trial on the same test rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from biomedpy._utils.arrays import Floats
from biomedpy._utils.notes import Note
from biomedpy.comparison.baseline import axis_and_baseline, axis_values, baseline_name
from biomedpy.comparison.frames import cell_numbers, first_positions
from biomedpy.comparison.grid import Grid, remark
from biomedpy.comparison.setting_text import describe, spell
from biomedpy.errors import InputError, argument

MAX_PAIRS = 500_000


@dataclass(frozen=True, eq=False)
class Pairs:
    grid: Grid
    axis: str
    baseline: str
    # A row for each pair: the `candidate`'s name, and `candidate_trial` and `baseline_trial`, positions in grid.trials.
    matches: pd.DataFrame
    notes: list[Note]

    def candidate_values(self, metric: str) -> Floats:
        return self.grid.trials[metric].to_numpy(float)[self.matches["candidate_trial"]]

    def baseline_values(self, metric: str) -> Floats:
        return self.grid.trials[metric].to_numpy(float)[self.matches["baseline_trial"]]

    def keys(self, by: Sequence[str] | None) -> list[str]:
        """The compared axis is never a key: the `candidate` column stands for it."""
        return [key for key in self.grid.keys(by, self.grid.study) if key != self.axis]

    def measured(self, keys: Sequence[str], metric: str) -> pd.DataFrame:
        """The matches, with their keys, and with the metric as `candidate_value` and `baseline_value`.

        A key that the candidate lacks is the baseline's.
        """
        settings = self.grid.trials[list(keys)]
        of_candidates = settings.iloc[self.matches["candidate_trial"]].reset_index(drop=True)
        of_baseline = settings.iloc[self.matches["baseline_trial"]].reset_index(drop=True)
        frame = pd.concat([of_candidates.where(of_candidates.notna(), of_baseline), self.matches], axis=1)
        return frame.assign(candidate_value=self.candidate_values(metric), baseline_value=self.baseline_values(metric))

    def caveats(self, keys: Sequence[str]) -> list[Note]:
        """Of a table of these pairs that has these keys."""
        notes = list(self.notes)
        if self.axis != "engine" and "engine" not in keys and len(self.grid.engines) > 1:
            text = "Each row averages over the engines: `by='engine'` tells them apart."
            notes.append(remark("averaged-engines", text))
        return notes


def pair(grid: Grid, compare: str | None, pooled: bool = False) -> Pairs:
    """With `pooled`, an engine is one candidate, whatever axes it does not share with the baseline."""
    axis, baseline = axis_and_baseline(grid, compare)
    is_sampled = bool(grid.run.axes.sampled)
    pooled = pooled or is_sampled
    shared = [key for key in (*grid.study, "repeat", "fold") if key != axis]
    if axis == "engine":
        parts = list(_engine_pairs(grid, shared, baseline, pooled))
    else:
        parts = list(_value_pairs(grid, shared, axis, baseline))
    if all(part.empty for part in parts):
        raise _no_pairs(grid, axis, baseline)
    matches = pd.concat(parts).sort_values(["candidate_trial", "baseline_trial"]).reset_index(drop=True)

    notes = [remark("baseline", f"The baseline is {baseline_name(axis, baseline)}.")]
    unpaired = len(grid.trials) - matches["candidate_trial"].nunique() - matches["baseline_trial"].nunique()
    if axis == "engine" and unpaired:
        notes.append(Note("unpaired-trials", f"Trials left out for want of a partner: {unpaired:,}."))
    axes_differ = len({frozenset(axes) for axes in grid.engines.values()}) > 1
    if pooled and axes_differ:
        text = "An engine is averaged over the settings that the other lacks"
        if not is_sampled:
            text += '; the table "paired" parts them'
        notes.append(remark("averaged-settings", f"{text}."))
    return Pairs(grid, axis, baseline, matches, notes)


def _no_pairs(grid: Grid, axis: str, baseline: str) -> InputError:
    if not grid.is_complete:
        remedy = f"Finish the run, or give {axis} another value in the exploration file."
    elif grid.run.axes.sampled:
        remedy = f'Give {axis} another value in the exploration file, or use the table "tuned".'
    else:
        remedy = f"Give {axis} another value in the exploration file."
    given = argument("compare", f"{axis}={baseline}")
    return InputError(f"{given}: no finished trial differs from a baseline trial in {axis} alone. {remedy}")


def _value_pairs(grid: Grid, shared: list[str], axis: str, baseline: str) -> Iterator[pd.DataFrame]:
    """Within each engine, trials that differ in `axis` alone."""
    all_values = axis_values(grid, axis)
    engines = grid.trials["engine"].iloc[all_values.index]
    for label, axes in grid.engines.items():
        values = all_values[engines == label]
        agreeing = shared + [key for key in axes if key != axis]
        matches = _match(grid, values.index[values != baseline], values.index[values == baseline], agreeing)
        yield matches.assign(candidate=values[matches["candidate_trial"]].to_numpy())


def _engine_pairs(grid: Grid, shared: list[str], baseline: str, pooled: bool) -> Iterator[pd.DataFrame]:
    """For each other engine, trials that agree with the baseline's on every axis whose values the two share."""
    engines = grid.trials["engine"]
    baseline_trials = engines.index[engines == baseline]
    baseline_axes = grid.engines[baseline]
    for label, axes in grid.engines.items():
        if label == baseline:
            continue
        candidate_trials = engines.index[engines == label]
        common = [axis for axis in axes if axis in baseline_axes and _share_values(grid, label, baseline, axis)]
        matches = _match(grid, candidate_trials, baseline_trials, shared + common)
        if matches.empty:
            common = []
            matches = _match(grid, candidate_trials, baseline_trials, shared)

        names = np.full(len(matches), label, object)
        candidate_only = [axis for axis in axes if axis not in shared + common]
        baseline_only = [axis for axis in baseline_axes if axis not in shared + common]
        if candidate_only and not pooled:
            names += " (" + _descriptions(grid, matches["candidate_trial"], candidate_only) + ")"
        if baseline_only and not pooled:
            names += f" against {baseline} (" + _descriptions(grid, matches["baseline_trial"], baseline_only) + ")"
        yield matches.assign(candidate=names)


def _share_values(grid: Grid, first: str, second: str, axis: str) -> bool:
    """Whether two engines share values of a setting, and not only its name."""

    def values_of(engine: str) -> set[str]:
        return {spell(value) for value in grid.trials[axis][grid.trials["engine"] == engine].unique()}

    first_values, second_values = values_of(first), values_of(second)
    in_common = len(first_values & second_values)
    if first in grid.run.axes.sampled or second in grid.run.axes.sampled:  # a few drawn values may meet by chance
        return in_common > min(len(first_values), len(second_values)) / 2
    return in_common > 0


def _descriptions(grid: Grid, positions: pd.Series, axes: list[str]) -> np.ndarray:
    """Of some trials' values on `axes`. Each cell is described once, since there may be very many trials."""
    cells = cell_numbers(grid.trials, axes)
    examples = grid.trials[axes].iloc[first_positions(cells)].to_dict("records")
    return np.array([describe(example, axes) for example in examples], object)[cells[positions]]


def _match(grid: Grid, candidate_trials: pd.Index, baseline_trials: pd.Index, agreeing: list[str]) -> pd.DataFrame:
    """Every pair of one trial from each side that agree on these axes."""
    cells = cell_numbers(grid.trials, agreeing)
    baselines_in_cell = np.bincount(cells[baseline_trials], minlength=len(cells))
    count = baselines_in_cell[cells[candidate_trials]].sum()
    if count > MAX_PAIRS:
        raise InputError(
            f"These engines have so few axes in common that they make {count:,} pairs, and the limit is "
            f'{MAX_PAIRS:,}. Use the table "tuned".'
        )
    candidates = pd.DataFrame({"cell": cells[candidate_trials], "candidate_trial": candidate_trials})
    baselines = pd.DataFrame({"cell": cells[baseline_trials], "baseline_trial": baseline_trials})
    return candidates.merge(baselines, on="cell").drop(columns="cell")
