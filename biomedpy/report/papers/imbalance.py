"""How the prevalence of the training rows affects each configuration."""

import pandas as pd

from biomedpy.comparison.grid import Grid, cells, summarise
from biomedpy.errors import InputError
from biomedpy.outcomes.metrics import METRICS
from biomedpy.stats.significance import t_test

BALANCED = 0.5


def setting_columns(grid: Grid) -> list[str]:
    return list(dict.fromkeys([*grid.study, "train_size", "prevalence", "engine", *grid.settings]))


def imbalance(grid: Grid, metric: str) -> pd.DataFrame:
    if "prevalence" not in grid.trials or grid.trials["prevalence"].isna().all():
        raise InputError(
            f"{grid.run.folder}: this run sets no prevalence. Give split.train_size and a list for split.prevalence, "
            "as the bundled imbalance-quick does."
        )
    trials = grid.trials[grid.trials["prevalence"].notna()]
    settings = setting_columns(grid)
    figures = {
        f"{name}_{label}": (name, figure)
        for name in ("test_auc", "test_pauc", metric)
        for label, figure in (("mean", "mean"), ("sd", "std"))
    }
    rows = summarise(trials, settings, repeats=("trial", "size"), **figures)
    reference = balanced_twins(rows, settings)
    rows["p_value"], rows["pauc_p_value"] = (welch(rows, reference, name) for name in (metric, "test_pauc"))
    notes = [
        f"p_value ({METRICS[metric].label}) and pauc_p_value are Welch's two-sided tests against the same "
        "configuration at prevalence 0.5. They are not adjusted for their number, and they hold for the one test set "
        "that all repeats share."
    ]
    if rows["p_value"][rows["prevalence"] != BALANCED].isna().any():
        notes.append("A p-value needs prevalence 0.5 in the run, and at least two repeats with different results.")
    return grid.noted(rows, notes)


def balanced_twins(rows: pd.DataFrame, settings: list[str]) -> pd.DataFrame:
    """For each row, the one that differs only in having prevalence 0.5."""
    codes = cells(rows, [name for name in settings if name != "prevalence"])
    balanced = (rows["prevalence"] == BALANCED).to_numpy()
    return rows[balanced].set_axis(codes[balanced]).reindex(codes).set_axis(rows.index)


def welch(rows: pd.DataFrame, reference: pd.DataFrame, metric: str) -> pd.Series:
    parts = [(side[f"{metric}_sd"] ** 2 / side["repeats"], side["repeats"] - 1) for side in (rows, reference)]
    p_value, _ = t_test(rows[f"{metric}_mean"] - reference[f"{metric}_mean"], *parts)
    return pd.Series(p_value, rows.index).where(rows["prevalence"] != BALANCED)


def on_own_objective(grid: Grid, rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    """An engine that was trained both for the AUC and for the partial AUC is judged, on each, by the one it sought."""
    if "objective" not in grid.settings:
        return rows
    sought, other = ("pauc", "auc") if metric == "test_pauc" else ("auc", "pauc")
    has_own = rows["engine"].isin(rows["engine"][rows["objective"] == sought])
    return rows[~(has_own & (rows["objective"] == other))]
