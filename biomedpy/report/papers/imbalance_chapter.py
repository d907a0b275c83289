"""What a report says of a run that varies the prevalence, after Mazurowski et al. (2008)."""

from collections.abc import Iterator

import pandas as pd

from biomedpy.comparison.grid import Grid, cells, spell
from biomedpy.comparison.tables import TableKind
from biomedpy.outcomes.metrics import METRIC
from biomedpy.report.blocks import Block, Chapter
from biomedpy.report.formats import table_block
from biomedpy.report.papers.claims import CLAIMS, FAILS, HOLDS, MIXED, UNTESTABLE, claims
from biomedpy.report.papers.imbalance import imbalance, on_own_objective, setting_columns
from biomedpy.report.papers.imbalance_figures import imbalance_panels
from biomedpy.report.run.findings import Findings, Paper

_TITLE = "The claims of Mazurowski et al. (2008)"


def chapters(found: Findings) -> list[Chapter]:
    grid = found.grid
    if "prevalence" not in grid.study or grid.trials["prevalence"].nunique() < 2:
        return []
    rows, judged = imbalance(grid, METRIC), claims(grid)
    is_testable = (judged["verdict"] != UNTESTABLE).any()

    def blocks() -> Iterator[Block]:
        yield from _claim_blocks(judged) if is_testable else ()
        yield from imbalance_panels(grid, rows)
        yield table_block("Every configuration", rows, sortable=True)

    answer = " ".join([*_fall(grid, rows), *([_verdicts(judged)] if is_testable else [])])
    return [
        Chapter(
            "imbalance", "Class imbalance", blocks, [answer] * bool(answer), {_TITLE: judged} if is_testable else {}
        )
    ]


def _fall(grid: Grid, rows: pd.DataFrame) -> Iterator[str]:
    rows = on_own_objective(grid, rows, METRIC)
    plain = "balance" in rows and (rows["balance"] == "none").any()
    rows = rows[rows["balance"] == "none"] if plain else rows
    codes = cells(rows, [name for name in setting_columns(grid) if name != "prevalence"])
    levels = rows.assign(cell=codes).pivot(index="cell", columns="prevalence", values="test_auc_mean")
    ends = levels.iloc[:, [-1, 0]].dropna().mean()
    if levels.shape[1] > 1 and ends.notna().all():
        yield (
            f"As the training rows' prevalence dropped from {spell(ends.index[0])} to {spell(ends.index[1])}, the mean "
            f"test AUC went from {ends.iloc[0]:.3f} to {ends.iloc[1]:.3f}{' without compensation' * bool(plain)}."
        )


def _verdicts(judged: pd.DataFrame) -> str:
    verdicts = judged.drop_duplicates("claim").groupby("claim_verdict")["claim"].agg(list)
    words = {HOLDS: "supports", MIXED: "partly supports", FAILS: "does not support", UNTESTABLE: "cannot test"}
    parts = [f"{word} {_claims(verdicts[name])}" for name, word in words.items() if name in verdicts]
    return f"Of the six claims of Mazurowski et al. (2008), this run {'; '.join(parts)}."


def _claims(numbers: list[int]) -> str:
    *others, last = map(str, numbers)
    return f"claims {', '.join(others)} and {last}" if others else f"claim {last}"


def _claim_blocks(judged: pd.DataFrame) -> Iterator[Block]:
    first = judged.drop_duplicates("claim")
    verdicts = {"claim": first["claim"], "statement": first["claim"].map(CLAIMS), "verdict": first["claim_verdict"]}
    yield table_block(_TITLE, pd.DataFrame(verdicts))
    counts = {
        f"agreeing_{name}_cells": [
            f"{agree} of {total}" if total else ""
            for agree, total in zip(judged[f"{name}_agree"], judged[f"{name}_cells"], strict=True)
        ]
        for name in ("auc", "pauc")
    }
    yield table_block("The evidence", judged[["claim", "finding"]].assign(**counts, verdict=judged["verdict"]))


PAPER = Paper(
    {"imbalance": TableKind(imbalance, ("metric",)), "claims": TableKind(claims, ())}, chapters, r"imbalance-\d+"
)
