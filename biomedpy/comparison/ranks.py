"""Tuned methods over several datasets: Friedman's test and Nemenyi's critical difference (Demšar, 2006)."""

import numpy as np
import pandas as pd
from scipy.special import bdtr, chdtrc, ndtr

from biomedpy.comparison.choosing import Choices
from biomedpy.comparison.grid import cells
from biomedpy.comparison.tuning import by_split
from biomedpy.errors import InputError
from biomedpy.outcomes.metrics import METRICS
from biomedpy.stats.significance import ALPHA


def ranks(choices: Choices) -> pd.DataFrame:
    grid, metric, splits = choices.grid, choices.metric, by_split(choices)
    methods = list(splits["method"].unique())
    if len(methods) < 2:
        raise InputError(f"{grid.run.folder}: one method cannot be ranked. Add another engine to the exploration.")
    # Ways to split one table are no further evidence, so they are averaged. A split counts if every method has it.
    shared = splits[
        splits.groupby(cells(splits, [*choices.keys, "repeat", "fold"]))["method"].transform("size") == len(methods)
    ]
    if shared.empty:
        raise InputError(f"{grid.run.folder}: no split has every method. `biomedpy status` shows what is missing.")
    figures = shared.assign(data=cells(shared, grid.data_axes)).pivot_table("judged", "data", "method")[methods]
    places = (-METRICS[metric].sign * figures.round(12)).rank(axis=1)
    datasets, difference = len(places), critical_difference(len(methods), len(places))
    table = pd.DataFrame(
        {
            choices.axis: methods,
            "mean_rank": places.mean().to_numpy(),
            f"{metric}_mean": figures.mean().to_numpy(),
            "datasets": datasets,
            "friedman_p": friedman(places.to_numpy()) if datasets > 1 else np.nan,
            "critical_difference": difference,
        }
    ).sort_values("mean_rank", kind="stable")
    notes = [
        f"On each dataset, rank 1 has the best tuned {METRICS[metric].label}. If Friedman's test finds a "
        "difference, two methods differ when their mean ranks are further apart than Nemenyi's critical difference."
    ]
    if difference >= len(methods) - 1:
        needed = int(datasets * (difference / (len(methods) - 1)) ** 2) + 1
        notes.append(f"There are too few datasets to find anything: {len(methods)} methods need at least {needed}.")
    if (lacking := cells(grid.trials, grid.data_axes).max() + 1 - datasets) > 0:
        notes.append(f"Datasets left out, as they lack a method: {lacking}.")
    return grid.noted(table, notes + choices.notes)


def friedman(places: np.ndarray) -> float:
    """The p-value, from (dataset, method) ranks with ties shared. Of two methods it is the exact sign test's."""
    methods = places.shape[1]
    centred = places - (methods + 1) / 2
    if not centred.any():
        return 1.0
    if methods == 2:
        wins, losses = (centred[:, 0] < 0).sum(), (centred[:, 0] > 0).sum()
        return min(1.0, 2 * bdtr(min(wins, losses), wins + losses, 0.5))
    return chdtrc(methods - 1, (methods - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum())


def critical_difference(methods: int, datasets: int) -> float:
    """The range of normal variables is integrated here, since importing scipy.stats takes over a second."""
    lowest, low, high = np.linspace(-9, 9, 361), 0.0, 12.0
    density = methods * np.exp(-(lowest**2) / 2) / np.sqrt(2 * np.pi)
    while high - low > 1e-10:
        reach = (low + high) / 2
        inside = np.trapezoid(density * (ndtr(lowest + reach) - ndtr(lowest)) ** (methods - 1), lowest)
        low, high = (reach, high) if inside < 1 - ALPHA else (low, reach)
    return high * np.sqrt(methods * (methods + 1) / (12 * datasets))
