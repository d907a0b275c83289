"""Matches each trial of a candidate with the baseline's trial on the same test rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from biomedpy.comparison.grid import Grid, cells, describe, spell
from biomedpy.data.dataset import DATA
from biomedpy.errors import InputError, argument, suggest
from biomedpy.resampling.designs import keys_of_test_rows

MAX_PAIRS = 500_000


@dataclass(frozen=True, eq=False)
class Pairs:
    grid: Grid
    axis: str
    baseline: str
    links: pd.DataFrame  # `candidate` (its name), and `ours` and `theirs`: positions in grid.trials
    notes: list[str]

    def ours(self, column: str) -> np.ndarray:
        """The candidate's value in each pair."""
        return self.grid.trials[column].to_numpy(float)[self.links["ours"]]

    def theirs(self, column: str) -> np.ndarray:
        """The baseline's value in each pair."""
        return self.grid.trials[column].to_numpy(float)[self.links["theirs"]]

    def keys(self, by: Sequence[str] | None) -> list[str]:
        """The compared axis is never a key: the `candidate` column stands for it."""
        return [key for key in self.grid.keys(by, self.grid.study) if key != self.axis]

    def labelled(self, keys: Sequence[str]) -> pd.DataFrame:
        """The links beside their keys. A key that the candidate lacks is the baseline's."""
        ours, theirs = (
            self.grid.trials[list(keys)].iloc[self.links[side]].reset_index(drop=True) for side in ("ours", "theirs")
        )
        return pd.concat([ours.where(ours.notna(), theirs), self.links], axis=1)

    def caveats(self, keys: Sequence[str]) -> list[str]:
        mixes_engines = self.axis != "engine" and "engine" not in keys and len(self.grid.engines) > 1
        return self.notes + ["Each row averages over the engines: `by='engine'` tells them apart."] * mixes_engines


def pair(grid: Grid, compare: str | None, pooled: bool = False) -> Pairs:
    """With `pooled`, an engine is one candidate, whatever axes it does not share with the baseline."""
    axis, baseline = compared(grid, compare)
    trials, pooled = grid.trials, pooled or bool(grid.run.axes.sampled)
    shared = [key for key in grid.study if key != axis] + ["repeat", "fold"]
    parts = list(
        _engine_pairs(grid, shared, baseline, pooled)
        if axis == "engine"
        else _value_pairs(grid, shared, axis, baseline)
    )
    links = pd.concat(parts) if parts else pd.DataFrame()
    if links.empty:
        is_unfinished = grid.run.counts["done"] < grid.run.counts["trials"]
        raise InputError(
            f"{argument('compare', f'{axis}={baseline}')}: no finished trial differs from a baseline trial in {axis} "
            f"alone. {'Finish the run, or give' if is_unfinished else 'Give'} {axis} another value in the exploration"
            + (" file." if is_unfinished or not grid.run.axes.sampled else ' file, or use the table "tuned".')
        )
    links = links.sort_values(["ours", "theirs"]).reset_index(drop=True)
    notes = [f"The baseline is {baseline if axis == 'engine' else f'{axis}={baseline}'}."]
    if axis == "engine" and (alone := len(trials) - links["ours"].nunique() - links["theirs"].nunique()):
        notes.append(f"Trials left out for want of a partner: {alone:,}.")
    if pooled and len({frozenset(axes) for axes in grid.engines.values()}) > 1:
        parting = '; the table "paired" parts them' * (not grid.run.axes.sampled)
        notes.append(f"An engine is averaged over the settings that the other lacks{parting}.")
    return Pairs(grid, axis, baseline, links, notes)


def compared(grid: Grid, compare: str | None) -> tuple[str, str]:
    """The axis, and its baseline value as `spell` gives it."""
    changes_test_rows = [*DATA, *keys_of_test_rows()]
    if compare is None:
        if len(grid.engines) > 1:
            return "engine", grid.baseline
        if "columns" in grid.study:
            return "columns", axis_values(grid, "columns").iloc[0]
        axis = next((key for key in grid.study + grid.settings if key not in changes_test_rows), None)
        example = f", or use {argument('compare', f'{axis}={axis_values(grid, axis).iloc[0]}')}" if axis else ""
        raise InputError(f"{grid.run.folder}: one engine makes no pairs. Add another to the exploration{example}.")
    axis, equals, wanted = (part.strip() for part in str(compare).partition("="))
    given = argument("compare", compare)
    if not equals:
        raise InputError(f"{given}: write AXIS=BASELINE, such as engine=ffsa or balance=none.")
    if (axis := grid.axis(axis, "compare")) in changes_test_rows:
        raise InputError(f"{given}: a pair shares its test rows, and {axis} changes them. Use {argument('by', axis)}.")
    values = list(axis_values(grid, axis).unique())
    for spelling in (wanted, wanted.lower(), spell(pd.to_numeric(wanted, errors="coerce"))):
        if spelling in values:
            return axis, spelling
    raise InputError(f"{given}: no finished trial has that {axis}. {suggest(wanted, values)}")


def axis_values(grid: Grid, axis: str) -> pd.Series:
    """The axis's value as text, for the trials of the engines that vary it."""
    trials = grid.trials
    if axis in grid.settings:
        trials = trials[trials["engine"].isin([label for label, axes in grid.engines.items() if axis in axes])]
    return trials[axis].astype(object).map(lambda value: spell(value) or "none")


def _value_pairs(grid: Grid, shared: list[str], axis: str, baseline: str) -> Iterator[pd.DataFrame]:
    values = axis_values(grid, axis)
    for label, axes in grid.engines.items():
        spelled = values[grid.trials["engine"].iloc[values.index] == label]
        agree = shared + [key for key in axes if key != axis]
        links = _join(grid, spelled.index[spelled != baseline], spelled.index[spelled == baseline], agree)
        yield links.assign(candidate=spelled[links["ours"]].to_numpy())


def _engine_pairs(grid: Grid, shared: list[str], baseline: str, pooled: bool) -> Iterator[pd.DataFrame]:
    engine, their_axes = grid.trials["engine"], grid.engines[baseline]
    for label, axes in grid.engines.items():
        if label == baseline:
            continue
        ours, theirs = engine.index[engine == label], engine.index[engine == baseline]
        drawn = not grid.run.axes.sampled.keys().isdisjoint((label, baseline))
        agree = shared + [key for key in axes if key in their_axes and _overlap(grid, ours, theirs, key, drawn)]
        if (links := _join(grid, ours, theirs, agree)).empty:
            links = _join(grid, ours, theirs, agree := shared)
        if pooled:
            yield links.assign(candidate=label)
            continue
        names = label + _variants(grid, links["ours"], [key for key in axes if key not in agree], " ({})")
        against = " against " + baseline.replace("{", "{{").replace("}", "}}") + " ({})"
        names += _variants(grid, links["theirs"], [key for key in their_axes if key not in agree], against)
        yield links.assign(candidate=names)


def _overlap(grid: Grid, ours: pd.Index, theirs: pd.Index, key: str, drawn: bool) -> bool:
    """Whether two engines share values of a setting, and not only its name. Drawn ones may meet by chance."""
    first, second = ({spell(value) for value in grid.trials[key].iloc[side].unique()} for side in (ours, theirs))
    return len(first & second) > (min(len(first), len(second)) / 2 if drawn else 0)


def _variants(grid: Grid, positions: pd.Series, axes: list[str], template: str) -> np.ndarray:
    """Names the values of the axes that only one side of a pair has."""
    if not axes:
        return np.full(len(positions), "", object)
    codes = cells(grid.trials, axes)
    examples = grid.trials[axes].iloc[np.unique(codes, return_index=True)[1]].to_dict("records")
    return np.array([template.format(describe(row, axes)) for row in examples], object)[codes[positions]]


def _join(grid: Grid, ours: pd.Index, theirs: pd.Index, agree: list[str]) -> pd.DataFrame:
    codes = cells(grid.trials, agree)
    count = np.bincount(codes[theirs], minlength=len(codes))[codes[ours]].sum()
    if count > MAX_PAIRS:
        raise InputError(
            f"These engines have so few axes in common that they make {count:,} pairs, and the limit is "
            f'{MAX_PAIRS:,}. Use the table "tuned".'
        )
    left = pd.DataFrame({"cell": codes[ours], "ours": ours})
    return left.merge(pd.DataFrame({"cell": codes[theirs], "theirs": theirs}), on="cell").drop(columns="cell")
