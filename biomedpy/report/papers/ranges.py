"""The table `ranges`, which is table 5 of the Biomedtk paper: the improvement, by how well the baseline did."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from biomedpy.comparison.frames import cell_numbers
from biomedpy.comparison.grid import remark
from biomedpy.comparison.improvement import INCREASES, TEST_INCREASES, increases
from biomedpy.comparison.pairs import Pairs
from biomedpy.outcomes.metrics import METRICS

_AUC_EDGES = (0, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 1)
_OTHER_EDGES = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1)


def ranges(pairs: Pairs, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    keys = pairs.keys(by) if by else []
    frame, notes = increases(pairs, keys, metric)
    if frame["candidate"].nunique() > 1:
        keys.append("candidate")
    frame["cell"] = cell_numbers(frame, keys)
    edges = _AUC_EDGES if metric.endswith("_auc") else _OTHER_EDGES
    names = [*(f"({low:.2f}, {high:.2f}]" for low, high in pairwise(edges)), "all"]

    as_published = _by_range(frame, frame["baseline_value"], edges, INCREASES)
    # Against the mean of a pair, regression to the mean makes no trend (Oldham, 1962).
    pair_means = (frame["baseline_value"] + frame["candidate_value"]) / 2
    control = _by_range(frame, pair_means, edges, TEST_INCREASES).add_prefix("control_")

    results = as_published.join(control).reset_index()
    labels = frame.drop_duplicates("cell")[keys].iloc[results.pop("cell")].reset_index(drop=True)
    labels["range"] = [names[position] for position in results.pop("range")]
    table = pd.concat([labels, results], axis=1)
    if keys:
        table = table[table["pairs"] + table["control_pairs"] > 0]

    meaning = (
        f"Ranges are of the baseline's {METRICS[metric].label}, which makes a trend out of noise: a baseline that was "
        "unlucky leaves more room to improve. The control columns bin the same pairs by the mean of their two "
        "values. Trust a trend only if the control shows it too."
    )
    return pairs.grid.noted(table, [*notes, remark("regression-to-the-mean", meaning)])


def _by_range(
    frame: pd.DataFrame, values: pd.Series, edges: Sequence[float], summaries: Mapping[str, tuple[str, str]]
) -> pd.DataFrame:
    """A row for every cell and range of `values`, even an empty one. The last range of each cell is its total."""
    total = len(edges) - 1
    positions = np.searchsorted(edges[1:-1], values.round(7))  # rounding keeps 0.6 in the range that ends there
    with_totals = pd.concat([frame.assign(range=positions), frame.assign(range=total)])
    every_row = pd.MultiIndex.from_product([range(frame["cell"].max() + 1), range(total + 1)], names=["cell", "range"])
    rows = with_totals.groupby(["cell", "range"]).agg(**summaries).reindex(every_row)
    return rows.assign(pairs=rows["pairs"].fillna(0).astype(int))
