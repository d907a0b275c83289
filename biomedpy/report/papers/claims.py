"""Judges the six claims of Mazurowski et al. (2008) by counting the cells of a run that agree with them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from biomedpy.comparison.grid import Grid, cells, summarise
from biomedpy.data.dataset import DATA
from biomedpy.report.papers.imbalance import (
    BALANCED,
    balanced_twins,
    imbalance,
    on_own_objective,
    setting_columns,
    welch,
)
from biomedpy.stats.significance import ALPHA

HOLDS, MIXED, FAILS, UNTESTABLE = "holds", "mixed", "fails", "not testable"
CLAIMS = {
    1: "From prevalence 0.2 down, results get significantly worse and vary more",
    2: "Backpropagation does better than the swarm, above all where data is scarce",
    3: "Undersampling is usually the worst of the three treatments",
    4: "Oversampling helps with many rows per feature, and harms with few",
    5: "Correlated features give the same findings",
    6: "On clinical data, oversampling usually helps",
}


class _Cells:
    """The configurations of one kind of data, on one metric. Each finding gives true or false for each cell."""

    def __init__(self, rows: pd.DataFrame, grid: Grid, metric: str) -> None:
        self.rows = on_own_objective(grid, rows, metric).assign(value=lambda frame: frame[f"{metric}_mean"])
        self.grid, self.metric, self.settings = grid, metric, setting_columns(grid)
        self.plain = self.rows[self.rows["balance"] == "none"]

    def _against_balanced(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        twins = balanced_twins(self.plain, self.settings)
        usable = (self.plain["prevalence"] <= 0.2) & (self.plain["repeats"] > 1) & (twins["repeats"] > 1)
        return self.plain[usable], twins[usable]

    def falls(self) -> pd.Series:
        rows, twins = self._against_balanced()
        return (rows["value"] < twins["value"]) & (welch(rows, twins, self.metric) < ALPHA)

    def spreads(self) -> pd.Series:
        rows, twins = self._against_balanced()
        return rows[f"{self.metric}_sd"] > twins[f"{self.metric}_sd"]

    def _leads(self) -> pd.DataFrame:
        """Backpropagation's lead over the swarm in each cell of the study, each averaged over its own settings."""
        keys = list(dict.fromkeys([*self.grid.study, "train_size", "prevalence", "inputs"]))
        rows = self.plain.assign(
            **{name: self.plain["value"].where(self.plain["algorithm"] == name) for name in ("ffbp", "ffpso")}
        )
        leads = summarise(rows, keys, ffbp=("ffbp", "mean"), ffpso=("ffpso", "mean"))
        return leads[keys].assign(lead=leads["ffbp"] - leads["ffpso"]).dropna(subset="lead")

    def backpropagation_wins(self) -> pd.Series:
        return self._leads()["lead"] > 0

    def lead_grows(self, axis: str, harder: int) -> pd.Series:
        """Whether the lead is greater at the hard end of an axis than at the easy end."""
        leads = self._leads().sort_values(axis, ascending=harder > 0)
        moving = {axis, "lead"} | ({"features", "select"} if axis == "inputs" else set())
        ends = leads.groupby(cells(leads, [name for name in leads if name not in moving]))
        return (ends["lead"].last() > ends["lead"].first())[ends[axis].nunique() > 1]

    def _treatments(self) -> pd.DataFrame:
        """Each imbalanced cell, with a column for each value of `balance`."""
        rows = self.rows[self.rows["prevalence"] < BALANCED]
        names = ("none", "oversample", "undersample")
        rows = rows.assign(**{name: rows["value"].where(rows["balance"] == name) for name in names})
        keys = [*(name for name in self.settings if name != "balance"), "inputs", "weights_matter"]
        return summarise(rows, keys, **{name: (name, "mean") for name in names})

    def undersampling_loses(self) -> pd.Series:
        rows = self._treatments().dropna(subset=["none", "oversample", "undersample"])
        return rows["undersample"] < rows[["none", "oversample"]].min(axis=1)

    def oversampling_gain(self, inputs: int | None = None, train_size: int | None = None) -> pd.Series:
        rows = self._treatments().dropna(subset=["none", "oversample"])
        rows = rows[rows["weights_matter"]]
        if inputs:
            rows = rows[(rows["inputs"] == inputs) & (rows["train_size"] == train_size)]
        return rows["oversample"] - rows["none"]


_Finding = tuple[int, str, Callable[[_Cells], pd.Series]]
_FINDINGS: list[_Finding] = [
    (1, "Significantly worse than at prevalence 0.5", _Cells.falls),
    (1, "More spread than at prevalence 0.5", _Cells.spreads),
    (2, "Backpropagation beats the swarm", _Cells.backpropagation_wins),
    (2, "Its lead is greater with the fewest rows", lambda rows: rows.lead_grows("train_size", -1)),
    (2, "Its lead is greater with the most features", lambda rows: rows.lead_grows("inputs", 1)),
    (2, "Its lead is greater at the lowest prevalence", lambda rows: rows.lead_grows("prevalence", -1)),
    (3, "Undersampling is worse than both others", _Cells.undersampling_loses),
    (4, "Oversampling wins at 5 features, 1,000 rows", lambda rows: rows.oversampling_gain(5, 1000) > 0),
    (4, "Oversampling loses at 20 features, 100 rows", lambda rows: rows.oversampling_gain(20, 100) < 0),
]
_CLINICAL: _Finding = (6, "Oversampling beats no compensation", lambda rows: rows.oversampling_gain() > 0)


def claims(grid: Grid) -> pd.DataFrame:
    rows = _configurations(grid)
    table = _judge(rows[~rows["is_correlated"]], grid, _FINDINGS)
    correlated = _judge(rows[rows["is_correlated"]], grid, _FINDINGS)
    correlated = [row | {"claim": 5} for row in correlated if row["verdict"] != UNTESTABLE]
    table += correlated or [_row(5, "Findings 1 to 4, on correlated features", [pd.Series([], dtype=bool)] * 2)]
    table += _judge(rows[rows["is_real"]], grid, [_CLINICAL])
    frame = pd.DataFrame(table)
    frame["claim_verdict"] = frame["claim"].map(frame.groupby("claim")["verdict"].agg(_overall))
    notes = [
        "A cell is one combination of settings, compared by its mean over the repeats. A finding holds if at least two "
        "thirds of its cells agree, on the AUC and on the partial AUC alike, and fails if at most a third do on both. "
        "It is not testable where the run lacks the cells.",
        "Claims 1 and 2 use no compensation. Claim 5 repeats claims 1 to 4 on correlated features. Claims 4 and 6 "
        "leave out engines trained on a ranking objective, which oversampling cannot change.",
    ]
    return grid.noted(frame, notes)


def _configurations(grid: Grid) -> pd.DataFrame:
    """The imbalance table, with the facts about each row that the claims turn on."""
    rows = imbalance(grid, "test_auc")
    rows.attrs = {}
    examples = grid.trials[grid.trials["prevalence"].notna()].drop_duplicates(setting_columns(grid))
    records = [grid.dataset(row) for row in examples[[name for name in DATA if name in examples]].to_dict("records")]
    examples = examples.reindex(columns=["algorithm", "balance", "objective", "select"]).reset_index(drop=True)
    widths = pd.Series([record.settings.get("features", len(record.features)) for record in records])
    ranking = examples["objective"].isin(["auc", "pauc", "specificity"])
    return rows.assign(
        algorithm=examples["algorithm"],
        balance=examples["balance"].fillna("none"),
        inputs=np.fmin(pd.to_numeric(examples["select"], errors="coerce").astype(float), widths),
        weights_matter=~ranking,
        is_correlated=[bool(record.settings.get("correlated")) for record in records],
        is_real=[not record.simulated for record in records],
    )


def _judge(rows: pd.DataFrame, grid: Grid, findings: list[_Finding]) -> list[dict]:
    if rows.empty:
        return [_row(claim, text, [pd.Series([], dtype=bool)] * 2) for claim, text, _ in findings]
    both = [_Cells(rows, grid, metric) for metric in ("test_auc", "test_pauc")]
    return [_row(claim, text, [check(each) for each in both]) for claim, text, check in findings]


def _row(claim: int, finding: str, agreement: list[pd.Series]) -> dict:
    counts = [(int(cells.sum()), len(cells)) for cells in agreement]
    verdicts = [
        UNTESTABLE if not total else HOLDS if 3 * agree >= 2 * total else FAILS if 3 * agree <= total else MIXED
        for agree, total in counts
    ]
    columns = dict(zip(("auc_agree", "auc_cells", "pauc_agree", "pauc_cells"), (*counts[0], *counts[1]), strict=True))
    return {"claim": claim, "finding": finding, **columns, "verdict": _overall(verdicts)}


def _overall(verdicts: list[str] | pd.Series) -> str:
    tested = set(verdicts) - {UNTESTABLE}
    return UNTESTABLE if not tested else tested.pop() if len(tested) == 1 else MIXED
