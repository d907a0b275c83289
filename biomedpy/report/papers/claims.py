"""The table `claims`: the six claims of Mazurowski et al. (2008), judged by counting the cells that agree."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pandas as pd

from biomedpy.comparison.grid import Grid, remark
from biomedpy.report.papers.claim_cells import ClaimCells, configurations

HOLDS = "holds"
MIXED = "mixed"
FAILS = "fails"
UNTESTABLE = "not testable"

CLAIMS = {
    1: "From prevalence 0.2 down, results get significantly worse and vary more",
    2: "Backpropagation does better than the swarm, above all where data is scarce",
    3: "Undersampling is usually the worst of the three treatments",
    4: "Oversampling helps with many rows per feature, and harms with few",
    5: "Correlated features give the same findings",
    6: "On clinical data, oversampling usually helps",
}
_CORRELATED_CLAIM = 5


class _Finding(NamedTuple):
    claim: int
    text: str
    agreement: Callable[[ClaimCells], pd.Series]


class _Tally(NamedTuple):
    agreeing: int = 0
    cells: int = 0


_FINDINGS = [
    _Finding(1, "Significantly worse than at prevalence 0.5", ClaimCells.is_worse_than_balanced),
    _Finding(1, "More spread than at prevalence 0.5", ClaimCells.varies_more_than_balanced),
    _Finding(2, "Backpropagation beats the swarm", ClaimCells.backpropagation_wins),
    _Finding(
        2,
        "Its lead is greater with the fewest rows",
        lambda cells: cells.lead_is_greater("train_size", at_highest=False),
    ),
    _Finding(
        2,
        "Its lead is greater with the most features",
        lambda cells: cells.lead_is_greater("inputs", at_highest=True),
    ),
    _Finding(
        2,
        "Its lead is greater at the lowest prevalence",
        lambda cells: cells.lead_is_greater("prevalence", at_highest=False),
    ),
    _Finding(3, "Undersampling is worse than both others", ClaimCells.undersampling_loses),
    _Finding(
        4,
        "Oversampling wins at 5 features, 1,000 rows",
        lambda cells: cells.oversampling_wins(inputs=5, train_size=1000),
    ),
    _Finding(
        4,
        "Oversampling loses at 20 features, 100 rows",
        lambda cells: cells.oversampling_loses(inputs=20, train_size=100),
    ),
]
_CLINICAL_FINDING = _Finding(6, "Oversampling beats no compensation", ClaimCells.oversampling_wins)

_NOTES = [
    remark(
        "claim-verdicts",
        "A cell is one combination of settings, compared by its mean over the repeats. A finding holds if at least two "
        "thirds of its cells agree, on the AUC and on the partial AUC alike, and fails if at most a third do on both. "
        "It is not testable where the run lacks the cells.",
    ),
    remark(
        "claim-cells",
        "Claims 1 and 2 use no compensation. Claim 5 repeats claims 1 to 4 on correlated features. Claims 4 and 6 "
        "leave out engines trained on a ranking objective, which oversampling cannot change.",
    ),
]


def claims(grid: Grid) -> pd.DataFrame:
    rows = configurations(grid)
    uncorrelated = _judge(grid, rows[~rows["is_correlated"]], _FINDINGS)
    clinical = _judge(grid, rows[rows["is_real"]], [_CLINICAL_FINDING])

    repeated = [finding._replace(claim=_CORRELATED_CLAIM) for finding in _FINDINGS]
    correlated = [row for row in _judge(grid, rows[rows["is_correlated"]], repeated) if row["verdict"] != UNTESTABLE]
    if not correlated:
        correlated = [_row(_CORRELATED_CLAIM, "Findings 1 to 4, on correlated features", _Tally(), _Tally())]

    table = pd.DataFrame([*uncorrelated, *correlated, *clinical])
    table["claim_verdict"] = table["claim"].map(table.groupby("claim")["verdict"].agg(_overall))
    return grid.noted(table, _NOTES)


def _judge(grid: Grid, rows: pd.DataFrame, findings: list[_Finding]) -> list[dict[str, Any]]:
    if rows.empty:
        return [_row(finding.claim, finding.text, _Tally(), _Tally()) for finding in findings]
    on_auc = ClaimCells(grid, rows, "test_auc")
    on_pauc = ClaimCells(grid, rows, "test_pauc")
    return [_row(each.claim, each.text, _tally(each, on_auc), _tally(each, on_pauc)) for each in findings]


def _tally(finding: _Finding, cells: ClaimCells) -> _Tally:
    agrees = finding.agreement(cells)
    return _Tally(int(agrees.sum()), len(agrees))


def _row(claim: int, finding: str, on_auc: _Tally, on_pauc: _Tally) -> dict[str, Any]:
    return {
        "claim": claim,
        "finding": finding,
        "auc_agree": on_auc.agreeing,
        "auc_cells": on_auc.cells,
        "pauc_agree": on_pauc.agreeing,
        "pauc_cells": on_pauc.cells,
        "verdict": _overall([_verdict(on_auc), _verdict(on_pauc)]),
    }


def _verdict(tally: _Tally) -> str:
    if tally.cells == 0:
        return UNTESTABLE
    if 3 * tally.agreeing >= 2 * tally.cells:
        return HOLDS
    if 3 * tally.agreeing <= tally.cells:
        return FAILS
    return MIXED


def _overall(verdicts: Iterable[str]) -> str:
    """That of the testable ones, if they agree."""
    tested = set(verdicts) - {UNTESTABLE}
    if not tested:
        return UNTESTABLE
    return tested.pop() if len(tested) == 1 else MIXED
