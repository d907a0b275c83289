"""The table `imbalance`: how the prevalence of the training rows affects each configuration."""

import pandas as pd

from biomedpy._utils.notes import Note
from biomedpy.comparison.frames import cell_numbers, distinct, summarise
from biomedpy.comparison.grid import Grid, remark
from biomedpy.errors import InputError
from biomedpy.outcomes.metrics import METRICS
from biomedpy.stats.significance import t_test

BALANCED = 0.5


def configuration_columns(grid: Grid) -> list[str]:
    """The keys of the table."""
    return distinct([*grid.study, "train_size", "prevalence", "engine", *grid.settings])


def columns_but(grid: Grid, name: str) -> list[str]:
    return [column for column in configuration_columns(grid) if column != name]


def imbalance(grid: Grid, metric: str) -> pd.DataFrame:
    if "prevalence" not in grid.trials or grid.trials["prevalence"].isna().all():
        raise InputError(
            f"{grid.run.folder}: this run sets no prevalence. Give split.train_size and a list for split.prevalence, "
            "as the bundled imbalance-quick does."
        )
    summaries = {"repeats": ("trial", "size")}
    for name in ("test_auc", "test_pauc", metric):
        summaries[f"{name}_mean"] = (name, "mean")
        summaries[f"{name}_sd"] = (name, "std")
    rows = summarise(grid.trials.dropna(subset="prevalence"), configuration_columns(grid), **summaries)
    balanced = balanced_counterparts(grid, rows)
    rows["p_value"] = welch_test(rows, balanced, metric)
    rows["pauc_p_value"] = welch_test(rows, balanced, "test_pauc")

    meaning = (
        f"p_value ({METRICS[metric].label}) and pauc_p_value are Welch's two-sided tests against the same "
        "configuration at prevalence 0.5. They are not adjusted for their number, and they hold for the one test set "
        "that all repeats share."
    )
    notes = [remark("welch", meaning)]
    if rows["p_value"][rows["prevalence"] != BALANCED].isna().any():
        text = "A p-value needs prevalence 0.5 in the run, and at least two repeats with different results."
        notes.append(Note("no-balanced-test", text))
    return grid.noted(rows, notes)


def balanced_counterparts(grid: Grid, rows: pd.DataFrame) -> pd.DataFrame:
    """For each row, the one that differs only in having prevalence 0.5, or else missing values."""
    cells = cell_numbers(rows, columns_but(grid, "prevalence"))
    is_balanced = (rows["prevalence"] == BALANCED).to_numpy()
    balanced_by_cell = rows[is_balanced].set_axis(cells[is_balanced])
    return balanced_by_cell.reindex(cells).set_axis(rows.index)


def welch_test(rows: pd.DataFrame, balanced: pd.DataFrame, metric: str) -> pd.Series:
    """The p-value of each row against its balanced counterpart."""

    def variance_and_freedom(side: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
        return side[f"{metric}_sd"] ** 2 / side["repeats"], side["repeats"] - 1

    difference = rows[f"{metric}_mean"] - balanced[f"{metric}_mean"]
    p_values, _ = t_test(difference, variance_and_freedom(rows), variance_and_freedom(balanced))
    return pd.Series(p_values, rows.index).where(rows["prevalence"] != BALANCED)


def on_own_objective(grid: Grid, rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Of an engine that was trained for the AUC and also for the partial AUC, keeps the rows trained for `metric`."""
    if "objective" not in grid.settings:
        return rows
    own, other = ("pauc", "auc") if metric == "test_pauc" else ("auc", "pauc")
    engine_has_own = rows["engine"].isin(rows["engine"][rows["objective"] == own])
    return rows[~(engine_has_own & (rows["objective"] == other))]
