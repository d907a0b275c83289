"""How much each value of each axis moves the test AUC, other things being equal."""

import pandas as pd

from biomedpy.comparison.frames import cell_numbers, summarise
from biomedpy.comparison.grid import Grid
from biomedpy.comparison.setting_text import spell
from biomedpy.data.dataset import DATA
from biomedpy.outcomes.metrics import METRIC


def effects(grid: Grid) -> pd.DataFrame:
    """A row for each axis, value and dataset."""
    axes = ["engine", *(axis for axis in grid.study if axis not in DATA), *grid.settings]
    return pd.concat([_effects_of(grid, axis) for axis in axes], ignore_index=True)


def _effects_of(grid: Grid, axis: str) -> pd.DataFrame:
    """A trial's effect is measured from the mean of its peers: the trials that differ in nothing but this axis."""
    held_equal = [name for name in (*grid.study, "repeat", "fold") if name != axis]
    if axis == "engine":
        # Engines have different axes, so each enters as its mean on a split.
        rows = summarise(grid.trials, [*held_equal, axis], **{METRIC: (METRIC, "mean")})
    else:
        held_equal += ["engine", *(name for name in grid.settings if name != axis)]
        # Sampled settings change together, so two trials differ in one alone only by chance.
        sampled = [label for label in grid.run.axes.sampled if axis in grid.engines.get(label, ())]
        rows = grid.trials.loc[~grid.trials["engine"].isin(sampled), [*held_equal, axis, METRIC]]

    peers = rows[METRIC].groupby(cell_numbers(rows, held_equal))
    rows = rows.assign(effect=rows[METRIC] - peers.transform("mean"))
    has_peers = peers.transform("size") > 1
    means = summarise(rows[has_peers], [axis, *grid.data_axes], effect=("effect", "mean"))
    values = [spell(value) or "none" for value in means[axis]]
    return pd.DataFrame({"axis": axis, "value": values, "effect": means["effect"]})
