"""The table `features`: how often each is selected, by `prepare` or by a sparse model, with each engine at its best."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from biomedpy.comparison.choosing import choose
from biomedpy.comparison.frames import distinct
from biomedpy.comparison.grid import Grid, remark
from biomedpy.errors import InputError
from biomedpy.store.records import Trial

_SELECTING_AXES = ("columns", "screen", "select")
_MEANING = remark(
    "selection-share",
    "selected is the share of splits on which the engine, at its best settings, used the feature. Splits share "
    "most of their rows, so a high share shows that the choice is stable in these patients, and is no test.",
)


def selects(trial: Trial) -> bool:
    """Whether it may have left some features out."""
    is_sparse = trial.features is not None
    return is_sparse or bool(trial.recipe.prepare.select or trial.recipe.prepare.screen)


def features(grid: Grid, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    choices = choose(grid, "engine", by or [axis for axis in grid.study if axis in _SELECTING_AXES], metric)
    parts = []
    for _, chosen in choices.chosen.groupby("search"):
        trials = grid.trials.iloc[chosen["position"]]
        shares = _shares(grid, trials)
        if shares is None:
            continue
        keys = {key: trials.iloc[0][key] for key in distinct([*choices.keys, "engine"])}
        splits = len(chosen.drop_duplicates(["repeat", "fold"]))
        parts.append(pd.DataFrame({**keys, "feature": shares.index, "selected": shares.to_numpy(), "splits": splits}))
    if not parts:
        raise InputError(
            f"{grid.run.folder}: nothing here selects features. Set prepare.select, or add an engine such as lasso."
        )
    return grid.noted(pd.concat(parts), [_MEANING, *choices.notes])


def _shares(grid: Grid, trials: pd.DataFrame) -> pd.Series | None:
    """Of the trials that used each feature that was offered, the highest first. None if no trial selects."""
    names = [feature["name"] for feature in grid.dataset(trials.iloc[0]).features]
    times_used = np.zeros(len(names))
    column_sets = set()
    any_selects = False
    for trial in filter(None, grid.run.trials(trials["trial"])):
        used = np.unique(trial.preparation().source_features) if trial.features is None else trial.features
        times_used[used] += 1
        column_sets.add(trial.recipe.prepare.columns)
        any_selects |= selects(trial)
    if not any_selects:
        return None

    offered: set[int] = set()
    for column_set in column_sets:
        offered.update(column_set.among(names) if column_set else range(len(names)))
    shares = pd.Series(times_used / len(trials), index=names).iloc[sorted(offered)]
    return shares.sort_values(ascending=False, kind="stable")
