"""The best configurations: in words, with their curves, and class by class."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from biomedpy import roc
from biomedpy.comparison.best import setting_columns
from biomedpy.comparison.grid import describe
from biomedpy.comparison.winners import CLASSES_NOTE, confusion, per_class
from biomedpy.outcomes.metrics import METRIC
from biomedpy.outcomes.predictions import Predictions
from biomedpy.report.blocks import Block, Chapter, DisplayTable
from biomedpy.report.formats import one_line, table_block
from biomedpy.report.plots.style import PALETTE
from biomedpy.report.run import figures
from biomedpy.report.run.findings import Findings

_MAX_CLASS_REPORTS = 4
_MAX_MATRIX = 30
_MAX_SPLITS = 1000  # behind a curve: more would cost time and memory, and look the same
_OPTIMISTIC = "optimistic, as the same test rows chose it"


def winners(found: Findings) -> Chapter:
    return Chapter("best", "The best configurations", lambda: _blocks(found), _paragraphs(found))


def _paragraphs(found: Findings) -> list[str]:
    winners, board = found.winners, found.board
    sizes = np.diff([*np.flatnonzero(board["rank"] == 1), len(board)])
    if len(winners) > 2:
        means = winners[f"{METRIC}_mean"]
        text = (
            f"Over the {len(winners):,} combinations of data and split, the best test AUC ranges from "
            f"{means.min():.3f} to {means.max():.3f}."
        )
        if len(found.grid.engines) > 1:
            tally = (f"{engine} in {count:,}" for engine, count in winners["engine"].value_counts().items())
            text += f" The best configuration used {', '.join(tally)}."
        return [text + f" A winner's own figure is {_OPTIMISTIC}." * bool(sizes.max() > 1)]
    rows = zip(winners.to_dict("records"), sizes, strict=True)
    return [_winner(found, row, size) + _weakest_class(found, row["configuration"]) for row, size in rows]


def _winner(found: Findings, row: dict, size: int) -> str:
    name, mean = describe(row, setting_columns(found.grid, found.keys)), row[f"{METRIC}_mean"]
    subject = f"the best of {size:,} configurations was {name}, with" if size > 1 else f"{name} had"
    if row["trials"] > 1:
        figure = f"a mean test AUC of {mean:.3f} (SD {row[f'{METRIC}_sd']:.3f} over {row['trials']:,} splits)"
    else:
        figure = f"a test AUC of {mean:.3f}{_interval(found, row['configuration'])}"
    text = f"On {describe(row, found.keys)}, {subject} {figure}."
    if pd.notna(row.get("corrected")):
        lead = "Corrected for the luck of the winner" if size > 1 else "On new cases"
        text += f" {lead}, expect {row['corrected']:.3f}{_between(row['corrected_low'], row['corrected_high'])}."
        return text + " For a method, quote its tuned figure instead." * bool(
            size > 1 and "inner_folds" in found.grid.trials
        )
    return f"{text} That figure is {_OPTIMISTIC}." if size > 1 else text


def _weakest_class(found: Findings, configuration: str) -> str:
    """A mean over several classes can hide one that is hardly ever found."""
    trials = found.grid.trials[found.grid.trials["configuration"] == configuration]
    classes = found.grid.dataset(trials.iloc[0]).classes
    if len(classes) == 2 or not (tested := found.grid.held_out(list(trials["trial"]))):
        return ""
    worst = per_class(classes, tested).sort_values("recall").iloc[0]
    return (
        f" The AUC is a mean over {len(classes)} classes. The lowest recall is {worst['recall']:.2f}, "
        f"for class {worst['class']}."
    )


def _interval(found: Findings, configuration: str) -> str:
    """Of the AUC of a configuration's one trial."""
    trials = found.grid.trials
    tested = found.grid.held_out(list(trials["trial"][trials["configuration"] == configuration]))
    if tested is None or tested[0].scores.shape[1] > 1:
        return ""
    estimate = roc.auc_interval(tested[0].truth[:, 0], tested[0].scores[:, 0], groups=tested[0].groups)
    return _between(estimate.low, estimate.high)


def _between(low: float | None, high: float | None) -> str:
    return "" if pd.isna(low) or low == high else f" (95% interval {low:.3f} to {high:.3f})"


def _blocks(found: Findings) -> Iterator[Block]:
    """Curves are drawn for one winner of each dataset: the highest, where it was split in several ways."""
    grid = found.grid
    if 1 < len(found.winners) < len(found.board):
        yield table_block("", found.winners.drop(columns=["rank", "configuration"]), sortable=True)
    winners = found.winners.sort_values(f"{METRIC}_mean", ascending=False).drop_duplicates(grid.data_axes).sort_index()
    series: list[tuple[str, list[Predictions], int]] = []
    detailed: list[tuple[str, list[Predictions], list[str]]] = []
    for row in winners.to_dict("records"):
        trials = grid.trials[grid.trials["configuration"] == row["configuration"]]
        drawn = trials[trials["repeat"] <= trials["repeat"].head(_MAX_SPLITS).max()]
        classes = grid.dataset(trials.iloc[0]).classes
        room = len(series) < len(PALETTE) if len(classes) == 2 else len(detailed) < _MAX_CLASS_REPORTS
        if not room or not (tested := grid.held_out(list(drawn["trial"]))):
            continue
        label = f"{describe(row, found.keys)} ({describe(row, setting_columns(grid, found.keys))})"
        if len(drawn) < len(trials):
            label += f", first {drawn['repeat'].nunique():,} repeats"
        if len(classes) == 2:
            series.append((label, tested, 0))
        if len(classes) > 2 or len(winners) == 1:
            detailed.append((label, tested, classes))
    if series:
        caption = "The best configuration of each dataset" + (
            ", as far as they fit." if len(winners) > len(PALETTE) else "."
        )
        if "prevalence" in grid.trials:
            caption += " Calibration aims at the training rows' prevalence, which the test rows need not share."
        yield figures.roc_and_calibration("best", series, caption)
    for number, (label, tested, classes) in enumerate(detailed, 1):
        if len(classes) > 2:
            each = [(f"class {name}", tested, column) for column, name in enumerate(classes)][: len(PALETTE)]
            which = "Each class" if len(each) == len(classes) else f"Each of the first {len(each)} classes"
            yield figures.roc_and_calibration(f"classes-{number}", each, f"{label}. {which} against the rest.")
        table = per_class(classes, tested)
        table.attrs["notes"] = [CLASSES_NOTE]
        yield table_block(one_line(f"Each class of {label}"), table)
        if len(classes) <= _MAX_MATRIX:
            yield _confusion([one_line(name) for name in classes], confusion(len(classes), tested).tolist())


def _confusion(classes: list[str], matrix: list[list[int]]) -> DisplayTable:
    rows = [(name, *(f"{count:,}" for count in counts)) for name, counts in zip(classes, matrix, strict=True)]
    shades = [[0, *(count / max(sum(counts), 1) for count in counts)] for counts in matrix]
    notes = ["Rows are the true classes, and columns the predicted ones. A cell is shaded by its share of its row."]
    return DisplayTable(
        ["true class", *classes], rows, "Confusion matrix", notes, [False] + [True] * len(classes), shades=shades
    )
