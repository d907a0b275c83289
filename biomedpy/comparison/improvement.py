"""The table `improvement`: the mean increase over pairs, in percent of the baseline."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from biomedpy._utils.arrays import Floats
from biomedpy._utils.notes import Note
from biomedpy.comparison.frames import count_cells, summarise
from biomedpy.comparison.grid import remark
from biomedpy.comparison.pairs import Pairs
from biomedpy.data.dataset import DATA
from biomedpy.outcomes.metrics import METRICS

# Summaries of the frame that `increases` gives.
TEST_INCREASES = {
    "pairs": ("test_increase", "size"),
    "test_increase_mean": ("test_increase", "mean"),
    "test_increase_sd": ("test_increase", "std"),
}
INCREASES = TEST_INCREASES | {
    "train_increase_mean": ("train_increase", "mean"),
    "train_increase_sd": ("train_increase", "std"),
}


def improvement(pairs: Pairs, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    keys = pairs.keys(by)
    frame, notes = increases(pairs, keys, metric)
    summaries = INCREASES | {
        f"candidate_{metric}": ("candidate_value", "mean"),
        f"baseline_{metric}": ("baseline_value", "mean"),
    }
    frame = frame.astype(dict.fromkeys(keys, object))  # a total has the word "all" among the numbers

    def totals_over(axes: list[str]) -> pd.DataFrame:
        return summarise(frame.assign(**dict.fromkeys(axes, "all")), [*keys, "candidate"], **summaries)

    parts = [totals_over([])]
    data_axes = [key for key in keys if key in DATA]
    if data_axes != keys and count_cells(frame, data_axes) > 1:
        parts.append(totals_over(data_axes))
    if keys:
        parts.append(totals_over(keys))
    return pairs.grid.noted(pd.concat(parts), notes)


def increases(pairs: Pairs, keys: list[str], metric: str) -> tuple[pd.DataFrame, list[Note]]:
    """`Pairs.measured`, with each pair's `test_increase` and `train_increase`."""
    is_auc = metric.endswith("_auc")
    frame = pairs.measured(keys, metric)
    frame["test_increase"] = percent_increase(pairs, metric)
    frame["train_increase"] = percent_increase(pairs, "train_auc") if is_auc else np.nan
    frame = frame.dropna(subset=["candidate_value", "baseline_value"])

    label = METRICS[metric].label
    notes = pairs.caveats(keys)
    notes.append(remark("increase", f"An increase is a pair's gain in {label}, in percent of its baseline's."))
    if METRICS[metric].sign < 0:
        text = f"A lower {label.removeprefix('test ')} is better, so a negative increase favours the candidate."
        notes.append(remark("lower-is-better", text))
    if not is_auc:
        text = "The training columns are empty: of the training rows, a run keeps the AUC alone."
        notes.append(remark("no-training-metric", text))
    zeros = int((frame["baseline_value"] == 0).sum())
    if zeros:
        text = f'Pairs with no percentage, as their baseline is 0: {zeros:,}. The table "paired" has them.'
        notes.append(Note("zero-baseline", text))
    return frame, notes


def percent_increase(pairs: Pairs, metric: str) -> Floats:
    """(pair,) NaN where the baseline is 0."""
    baseline = pairs.baseline_values(metric)
    return 100 * (pairs.candidate_values(metric) - baseline) / np.where(baseline == 0, np.nan, baseline)
