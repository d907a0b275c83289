"""Ranks configurations by their mean held-out metric.

A competition is the configurations that are ranked against each other: by default, those with the same splits.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from biomedpy._utils.notes import Note
from biomedpy.comparison.frames import cell_numbers, distinct, summarise
from biomedpy.comparison.grid import Grid, remark
from biomedpy.errors import InputError, argument
from biomedpy.outcomes.metrics import METRIC, METRICS, part_of
from biomedpy.resampling.designs import SPLIT_KEYS

_ALWAYS_SHOWN = ("test_auc", "test_pauc", "test_brier")


def competition_keys(grid: Grid, by: Sequence[str] | None) -> list[str]:
    """Configurations never compete across datasets."""
    split_axes = [axis for axis in grid.study if axis in SPLIT_KEYS]
    return distinct([*grid.data_axes, *grid.keys(by, split_axes)])


def setting_columns(grid: Grid, keys: Sequence[str]) -> list[str]:
    """What tells one competition's configurations apart."""
    return [axis for axis in ["engine", *grid.study, *grid.settings] if axis not in keys]


def leaderboard(grid: Grid, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    """Every configuration, best first within its competition."""
    if part_of(metric) != "test":
        raise InputError(
            f"{argument('metric', metric)}: those rows shaped the classifiers, so they cannot rank them. Use {METRIC}."
        )
    keys = competition_keys(grid, by)
    settings = setting_columns(grid, keys)
    mean = f"{metric}_mean"
    summaries = {"trials": ("trial", "size"), mean: (metric, "mean"), f"{metric}_sd": (metric, "std")}
    summaries |= {f"{name}_mean": (name, "mean") for name in _ALWAYS_SHOWN}
    rows = summarise(grid.trials, ["configuration", *keys, *settings], **summaries)

    # A dataset whose kind of outcome lacks the metric has nothing to rank.
    rows = rows[rows[mean].groupby(cell_numbers(rows, keys)).transform("count") > 0]

    # A mean over fewer splits is not comparable, so it ranks below the complete ones.
    design = [axis for axis in (*keys, *settings) if axis in (*grid.data_axes, *SPLIT_KEYS)]
    most_trials = rows["trials"].groupby(cell_numbers(rows, design)).transform("max")
    is_incomplete = (rows["trials"] < most_trials).to_numpy()

    competition = cell_numbers(rows, keys)
    best_first = -METRICS[metric].sign * rows[mean]
    order = np.lexsort((best_first, is_incomplete, competition))  # by the last of these first
    rows = rows.iloc[order]
    rows["rank"] = rows.groupby(competition[order]).cumcount() + 1

    notes = [remark("ranking", f"Configurations are ranked by their mean {METRICS[metric].label}.")]
    if is_incomplete.any():
        text = "A configuration that lacks some of its trials ranks below those that have them all."
        notes.append(Note("incomplete-configurations", text))
    return grid.noted(rows[[*keys, "rank", *settings, *summaries, "configuration"]], notes)


def competitions(board: pd.DataFrame) -> list[range]:
    """The positions of each competition's rows in a leaderboard. The first is its winner's."""
    starts = np.flatnonzero(board["rank"] == 1).tolist()
    return [range(start, end) for start, end in zip(starts, [*starts[1:], len(board)], strict=True)]
