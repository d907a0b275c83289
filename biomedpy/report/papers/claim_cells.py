"""Whether each cell of a run agrees with a finding of Mazurowski et al. (2008).

A cell is one combination of settings, which is compared by its mean over the repeats.
"""

import numpy as np
import pandas as pd

from biomedpy.comparison.frames import cell_numbers, distinct, summarise
from biomedpy.comparison.grid import Grid
from biomedpy.data.dataset import DATA
from biomedpy.outcomes.metrics import METRIC
from biomedpy.report.papers.imbalance import (
    BALANCED,
    balanced_counterparts,
    columns_but,
    configuration_columns,
    imbalance,
    on_own_objective,
    welch_test,
)
from biomedpy.stats.significance import ALPHA

_LOW_PREVALENCE = 0.2
_RANKING_OBJECTIVES = ["auc", "pauc", "specificity"]
_TREATMENTS = ["none", "oversample", "undersample"]


def configurations(grid: Grid) -> pd.DataFrame:
    """The table `imbalance`, with the facts about each row that the claims turn on."""
    rows = imbalance(grid, METRIC)
    rows.attrs = {}  # or pandas would copy them at every step
    examples = grid.trials.dropna(subset="prevalence").drop_duplicates(configuration_columns(grid))  # a trial of each
    datasets = [grid.dataset(example) for example in examples.filter(DATA).to_dict("records")]
    examples = examples.reindex(columns=["algorithm", "balance", "objective", "select"]).reset_index(drop=True)

    offered = pd.Series([dataset.settings.get("features", len(dataset.features)) for dataset in datasets])
    selected = pd.to_numeric(examples["select"], errors="coerce").astype(float)
    return rows.assign(
        algorithm=examples["algorithm"],
        balance=examples["balance"].fillna("none"),
        inputs=np.fmin(selected, offered),
        oversampling_matters=~examples["objective"].isin(_RANKING_OBJECTIVES),
        is_correlated=[bool(dataset.settings.get("correlated")) for dataset in datasets],
        is_real=[not dataset.simulated for dataset in datasets],
    )


class ClaimCells:
    """Some rows of `configurations`, on one metric. Each public method gives true or false for each cell it covers."""

    def __init__(self, grid: Grid, rows: pd.DataFrame, metric: str) -> None:
        self._grid = grid
        self._metric = metric
        rows = on_own_objective(grid, rows, metric)
        self._rows = rows.assign(value=rows[f"{metric}_mean"])
        self._uncompensated = self._rows[self._rows["balance"] == "none"]

    def is_worse_than_balanced(self) -> pd.Series:
        rows, balanced = self._at_low_prevalence()
        return (rows["value"] < balanced["value"]) & (welch_test(rows, balanced, self._metric) < ALPHA)

    def varies_more_than_balanced(self) -> pd.Series:
        rows, balanced = self._at_low_prevalence()
        return rows[f"{self._metric}_sd"] > balanced[f"{self._metric}_sd"]

    def backpropagation_wins(self) -> pd.Series:
        return self._leads()["lead"] > 0

    def lead_is_greater(self, axis: str, at_highest: bool) -> pd.Series:
        """Whether backpropagation's lead is greater at one end of an axis than at the other."""
        leads = self._leads().sort_values(axis, ascending=at_highest)
        moving = [axis, "features", "select"] if axis == "inputs" else [axis]
        held_equal = [name for name in leads if name not in (*moving, "lead")]
        along_axis = leads.groupby(cell_numbers(leads, held_equal))
        is_greater = along_axis["lead"].last() > along_axis["lead"].first()
        return is_greater[along_axis[axis].nunique() > 1]

    def undersampling_loses(self) -> pd.Series:
        cells = self._by_treatment().dropna(subset=_TREATMENTS)
        return (cells["undersample"] < cells["none"]) & (cells["undersample"] < cells["oversample"])

    def oversampling_wins(self, **settings: int) -> pd.Series:
        return self._oversampling_gains(settings) > 0

    def oversampling_loses(self, **settings: int) -> pd.Series:
        return self._oversampling_gains(settings) < 0

    def _at_low_prevalence(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rows without compensation, and their balanced counterparts, where both have a deviation."""
        rows = self._uncompensated
        balanced = balanced_counterparts(self._grid, rows)
        is_usable = (rows["prevalence"] <= _LOW_PREVALENCE) & (rows["repeats"] > 1) & (balanced["repeats"] > 1)
        return rows[is_usable], balanced[is_usable]

    def _leads(self) -> pd.DataFrame:
        """Backpropagation's `lead` over the swarm in each cell of the study, each averaged over its own settings."""
        keys = distinct([*self._grid.study, "train_size", "prevalence", "inputs"])
        means = _side_by_side(self._uncompensated, keys, "algorithm", ["ffbp", "ffpso"])
        return means[keys].assign(lead=means["ffbp"] - means["ffpso"]).dropna(subset="lead")

    def _by_treatment(self) -> pd.DataFrame:
        """Each imbalanced cell, with a column for each value of `balance`."""
        keys = [*columns_but(self._grid, "balance"), "inputs", "oversampling_matters"]
        return _side_by_side(self._rows[self._rows["prevalence"] < BALANCED], keys, "balance", _TREATMENTS)

    def _oversampling_gains(self, settings: dict[str, int]) -> pd.Series:
        cells = self._by_treatment().dropna(subset=["none", "oversample"])
        cells = cells[cells["oversampling_matters"]]
        for name, value in settings.items():
            cells = cells[cells[name] == value]
        return cells["oversample"] - cells["none"]


def _side_by_side(rows: pd.DataFrame, keys: list[str], column: str, levels: list[str]) -> pd.DataFrame:
    """A row for each cell of the keys, with the mean `value` at each level of `column`."""
    rows = rows.assign(**{level: rows["value"].where(rows[column] == level) for level in levels})
    return summarise(rows, keys, **{level: (level, "mean") for level in levels})
