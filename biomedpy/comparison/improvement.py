"""The mean increase over pairs, in percent of the baseline."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from biomedpy.comparison.grid import cells, summarise
from biomedpy.comparison.pairs import Pairs
from biomedpy.data.dataset import DATA
from biomedpy.outcomes.metrics import METRICS

INCREASES = {
    "pairs": ("test", "size"),
    "test_increase_mean": ("test", "mean"),
    "test_increase_sd": ("test", "std"),
    "train_increase_mean": ("train", "mean"),
    "train_increase_sd": ("train", "std"),
}


def improvement(pairs: Pairs, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    keys = pairs.keys(by)
    frame, notes = increases(pairs, keys, metric)
    figures = INCREASES | {f"candidate_{metric}": ("level", "mean"), f"baseline_{metric}": ("base", "mean")}
    data = [key for key in keys if key in DATA]
    totals = [data] if data and data != keys and cells(frame, data).max() > 0 else []
    totals += [keys] if keys else []
    frame = frame.astype(dict.fromkeys(keys, object))
    parts = [
        summarise(frame.assign(**dict.fromkeys(total, "all")), [*keys, "candidate"], **figures)
        for total in [[], *totals]
    ]
    return pairs.grid.noted(pd.concat(parts), notes)


def increases(pairs: Pairs, keys: list[str], metric: str) -> tuple[pd.DataFrame, list[str]]:
    frame = pairs.labelled(keys).assign(level=pairs.ours(metric), base=pairs.theirs(metric))
    frame["test"] = percent(pairs, metric)
    frame["train"] = percent(pairs, "train_auc") if metric.endswith("_auc") else np.nan
    frame = frame.dropna(subset=["level", "base"])
    notes = [
        *pairs.caveats(keys),
        f"An increase is a pair's gain in {METRICS[metric].label}, in percent of its baseline's.",
    ]
    if METRICS[metric].sign < 0:
        notes.append("A lower Brier score is better, so a negative increase favours the candidate.")
    if not metric.endswith("_auc"):
        notes.append("The training columns are empty: of the training rows, a run keeps the AUC alone.")
    if zeros := int((frame["base"] == 0).sum()):
        notes.append(f'Pairs with no percentage, as their baseline is 0: {zeros:,}. The table "paired" has them.')
    return frame, notes


def percent(pairs: Pairs, metric: str) -> np.ndarray:
    base = pairs.theirs(metric)
    return 100 * (pairs.ours(metric) - base) / np.where(base == 0, np.nan, base)
