"""The table `paired`: each candidate against the baseline, on average over the grid."""

from collections.abc import Sequence

import pandas as pd

from biomedpy.comparison.differences import compare_across_splits, require_test_rows
from biomedpy.comparison.frames import distinct
from biomedpy.comparison.grid import remark
from biomedpy.comparison.pairs import Pairs
from biomedpy.outcomes.metrics import METRICS


def paired(pairs: Pairs, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    require_test_rows(metric)
    grid = pairs.grid
    # Splits of different datasets, or into different numbers of folds, are no sample of one thing.
    keys = distinct(["dataset", *pairs.keys(by)])
    if "folds" in grid.study and "folds" not in keys:
        keys.append("folds")
    table, notes = compare_across_splits(grid, pairs.measured([*keys, "repeat", "fold"], metric), keys, metric)
    meaning = remark(
        "grid-average",
        f"The difference is the candidate's {METRICS[metric].label} less the baseline's, averaged within each split "
        'and then across splits. It compares averages over the grid; the table "tuned" compares methods at their best.',
    )
    return grid.noted(table, [*pairs.caveats(keys), meaning, *notes])
