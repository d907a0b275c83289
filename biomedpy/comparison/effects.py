"""How much each value of each axis moves the test AUC, other things being equal."""

import pandas as pd

from biomedpy.comparison.grid import Grid, cells, spell, summarise
from biomedpy.data.dataset import DATA


def effects(grid: Grid) -> pd.DataFrame:
    """A row per axis, value and dataset. An effect is measured from the mean of trials that differ in nothing else."""
    trials = grid.trials
    axes = ["engine", *(axis for axis in grid.study if axis not in DATA), *grid.settings]
    parts = []
    for axis in axes:
        others = [name for name in (*grid.study, "repeat", "fold") if name != axis]
        if axis == "engine":
            # Engines have different axes, so each enters as its mean on a split.
            rows = summarise(trials, [*others, axis], test_auc=("test_auc", "mean"))
        else:
            others += ["engine", *(name for name in grid.settings if name != axis)]
            # Sampled settings change together, so two trials differ in one alone only by chance.
            sampled = [label for label in grid.run.axes.sampled if axis in grid.engines.get(label, ())]
            rows = trials.loc[~trials["engine"].isin(sampled), [*others, axis, "test_auc"]]
        peers = rows["test_auc"].groupby(cells(rows, others))
        rows = rows.assign(effect=rows["test_auc"] - peers.transform("mean"))[peers.transform("size") > 1]
        rows = summarise(rows, [axis, *grid.data_axes], effect=("effect", "mean"))
        values = [spell(value) or "none" for value in rows[axis]]
        parts.append(pd.DataFrame({"axis": axis, "value": values, "effect": rows["effect"]}))
    return pd.concat(parts, ignore_index=True)
