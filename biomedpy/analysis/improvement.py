"""Tables 4 and 5 of the Biomedtk paper: the mean increase over pairs, by dataset and by the baseline's level."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from biomedpy.analysis.grid import cells, summarise
from biomedpy.analysis.pairs import Pairs
from biomedpy.data.dataset import DATA
from biomedpy.metrics import METRICS

_AUC_EDGES = (0, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 1)
_OTHER_EDGES = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1)
_INCREASES = {
    "pairs": ("test", "size"),
    "test_increase_mean": ("test", "mean"),
    "test_increase_sd": ("test", "std"),
    "train_increase_mean": ("train", "mean"),
    "train_increase_sd": ("train", "std"),
}


def improvement(pairs: Pairs, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    keys = pairs.keys(by)
    frame, notes = _increases(pairs, keys, metric)
    figures = _INCREASES | {f"candidate_{metric}": ("level", "mean"), f"baseline_{metric}": ("base", "mean")}
    data = [key for key in keys if key in DATA]
    totals = [data] if data and data != keys and cells(frame, data).max() > 0 else []
    totals += [keys] if keys else []
    frame = frame.astype(dict.fromkeys(keys, object))
    parts = [
        summarise(frame.assign(**dict.fromkeys(total, "all")), [*keys, "candidate"], **figures)
        for total in [[], *totals]
    ]
    return pairs.grid.noted(pd.concat(parts), notes)


def ranges(pairs: Pairs, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    keys = pairs.keys(by) if by else []
    frame, notes = _increases(pairs, keys, metric)
    if frame["candidate"].nunique() > 1:
        keys.append("candidate")
    edges = _AUC_EDGES if metric.endswith("_auc") else _OTHER_EDGES
    names = [f"({low:.2f}, {high:.2f}]" for low, high in pairwise(edges)] + ["all"]
    frame["cell"] = cells(frame, keys)
    rows = pd.MultiIndex.from_product([range(frame["cell"].max() + 1), range(len(names))])

    def binned(level: pd.Series, figures: dict[str, tuple[str, str]]) -> pd.DataFrame:
        # Rounding keeps an AUC of exactly 0.6 in the range that ends there.
        bins = np.searchsorted(edges[1:-1], level.round(7))
        both = pd.concat([frame.assign(bin=bins), frame.assign(bin=len(names) - 1)])
        found = both.groupby(["cell", "bin"]).agg(**figures).reindex(rows).reset_index(drop=True)
        return found.assign(pairs=found["pairs"].fillna(0).astype(int))

    control = binned((frame["base"] + frame["level"]) / 2, dict(list(_INCREASES.items())[:3]))
    labels = frame.drop_duplicates("cell")[keys].iloc[rows.get_level_values(0)].reset_index(drop=True)
    labels["range"] = [names[position] for position in rows.get_level_values(1)]
    table = pd.concat([labels, binned(frame["base"], _INCREASES), control.add_prefix("control_")], axis=1)
    if keys:
        table = table[table["pairs"] + table["control_pairs"] > 0]
    notes.append(
        f"Ranges are of the baseline's {METRICS[metric].label}, which makes a trend out of noise: a baseline that was "
        "unlucky leaves more room to improve. The control columns bin the same pairs by the mean of their two "
        "values. Trust a trend only if the control shows it too."
    )
    return pairs.grid.noted(table, notes)


def _increases(pairs: Pairs, keys: list[str], metric: str) -> tuple[pd.DataFrame, list[str]]:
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
