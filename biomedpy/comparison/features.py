"""How often each input is selected, by `prepare` or by a sparse model, when each engine is at its best."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from biomedpy.comparison.choosing import choose
from biomedpy.comparison.grid import Grid
from biomedpy.errors import InputError
from biomedpy.store.records import Trial


def selects(trial: Trial) -> bool:
    return trial.features is not None or bool(trial.recipe.prepare.select or trial.recipe.prepare.screen)


def features(grid: Grid, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    choices = choose(
        grid, "engine", by or [key for key in grid.study if key in ("columns", "screen", "select")], metric
    )
    ids, parts = choices.column("trial"), []
    for positions in choices.chosen.groupby("group").indices.values():
        first = grid.trials.iloc[choices.chosen["position"].iloc[positions[0]]]
        names = [feature["name"] for feature in grid.dataset(first).features]
        counts, offered, is_selective = np.zeros(len(names)), set(), False
        for trial in filter(None, grid.run.trials(ids.iloc[positions])):
            is_selective |= selects(trial)
            counts[np.unique(trial.preparation().source_features) if trial.features is None else trial.features] += 1
            offered.add(trial.recipe.prepare.columns)
        if is_selective:
            shown = sorted({at for each in offered for at in (each.among(names) if each else range(len(names)))})
            table = pd.DataFrame(
                {"feature": np.array(names, object)[shown], "selected": counts[shown] / len(positions)}
            )
            keys = {key: first[key] for key in dict.fromkeys([*choices.keys, "engine"])}
            table = pd.DataFrame(keys | dict(table.sort_values("selected", ascending=False, kind="stable")))
            parts.append(table.assign(splits=len(choices.chosen.iloc[positions].drop_duplicates(["repeat", "fold"]))))
    if not parts:
        raise InputError(
            f"{grid.run.folder}: nothing here selects features. Set prepare.select, or add an engine such as lasso."
        )
    meaning = (
        "selected is the share of splits on which the engine, at its best settings, used the feature. Splits share "
        "most of their rows, so a high share shows that the choice is stable in these patients, and is no test."
    )
    return grid.noted(pd.concat(parts), [meaning, *choices.notes])
