"""The best configurations, with their curves, and class by class."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from biomedpy.comparison.grid import classes_of
from biomedpy.comparison.leaderboard import setting_columns
from biomedpy.comparison.per_class import PER_CLASS_NOTE, confusion_matrix, per_class, with_thresholds
from biomedpy.comparison.setting_text import describe
from biomedpy.outcomes.metrics import METRIC
from biomedpy.outcomes.predictions import Predictions
from biomedpy.report.blocks import Block, Chapter, DisplayTable, Picture, one_line
from biomedpy.report.formats import table_block
from biomedpy.report.plots.style import PALETTE
from biomedpy.report.run.best_text import winners_paragraphs
from biomedpy.report.run.curves_figure import Series, roc_and_calibration
from biomedpy.report.run.findings import Findings

_MAX_CLASS_REPORTS = 4
_MAX_CLASSES_IN_MATRIX = 30
_MAX_SPLITS = 1000  # behind a curve: more would cost time and memory, and look the same


class _Winner(NamedTuple):
    label: str
    classes: list[str]
    sets: list[Predictions]


def best_configurations(found: Findings) -> Chapter:
    return Chapter("best", "The best configurations", lambda: _blocks(found), winners_paragraphs(found))


def _blocks(found: Findings) -> Iterator[Block]:
    if 1 < len(found.winners) < len(found.board):
        yield table_block("", found.winners.drop(columns=["rank", "configuration"]), sortable=True)

    leaders = _one_for_each_dataset(found)
    binary: list[_Winner] = []
    multiclass: list[_Winner] = []
    for leader in leaders.to_dict("records"):
        trials = found.grid.trials_of(leader["configuration"])
        classes = classes_of(found.grid.dataset(trials.iloc[0]))
        shown, room = (binary, len(PALETTE)) if len(classes) == 2 else (multiclass, _MAX_CLASS_REPORTS)
        if not classes or len(shown) == room:
            continue
        winner = _read(found, trials, classes)
        if winner is not None:
            shown.append(winner)

    if binary:
        yield _curves(found, binary, all_fit=len(leaders) <= len(PALETTE))
    if binary and len(leaders) == 1:
        yield from _class_tables(binary[0])
    for number, winner in enumerate(multiclass, 1):
        yield _class_curves(f"classes-{number}", winner)
        yield from _class_tables(winner)


def _one_for_each_dataset(found: Findings) -> pd.DataFrame:
    """The highest winner, where a dataset was split in several ways."""
    highest_first = found.winners.sort_values(f"{METRIC}_mean", ascending=False)
    return highest_first.drop_duplicates(found.grid.data_axes).sort_index()


def _read(found: Findings, trials: pd.DataFrame, classes: list[str]) -> _Winner | None:
    """None if its predictions cannot be had."""
    grid = found.grid
    last_repeat = trials["repeat"].head(_MAX_SPLITS).max()
    drawn = trials[trials["repeat"] <= last_repeat]
    sets = grid.held_out(drawn)
    if sets is None:
        return None
    example = trials.iloc[0]
    label = f"{describe(example, found.keys)} ({describe(example, setting_columns(grid, found.keys))})"
    if len(drawn) < len(trials):
        label += f", first {drawn['repeat'].nunique():,} repeats"
    return _Winner(label, classes, with_thresholds(grid, drawn, sets))


def _curves(found: Findings, winners: list[_Winner], all_fit: bool) -> Picture:
    caption = "The best configuration of each dataset"
    caption += "." if all_fit else ", as far as they fit."
    if "prevalence" in found.grid.trials:
        caption += " Calibration aims at the training rows' prevalence, which the test rows need not share."
    return roc_and_calibration("best", [Series(winner.label, winner.sets, 0) for winner in winners], caption)


def _class_curves(name: str, winner: _Winner) -> Picture:
    drawn = winner.classes[: len(PALETTE)]
    series = [Series(f"class {label}", winner.sets, column) for column, label in enumerate(drawn)]
    which = "Each class" if drawn == winner.classes else f"Each of the first {len(drawn)} classes"
    return roc_and_calibration(name, series, f"{winner.label}. {which} against the rest.")


def _class_tables(winner: _Winner) -> Iterator[Block]:
    table = per_class(winner.classes, winner.sets)
    table.attrs["notes"] = [PER_CLASS_NOTE]
    yield table_block(one_line(f"Each class of {winner.label}"), table)
    if len(winner.classes) <= _MAX_CLASSES_IN_MATRIX:
        yield _confusion_table(winner)


def _confusion_table(winner: _Winner) -> DisplayTable:
    names = [one_line(name) for name in winner.classes]
    rows = []
    shades = []
    for name, counts in zip(names, confusion_matrix(len(names), winner.sets), strict=True):
        rows.append([name, *(f"{count:,}" for count in counts)])
        shades.append([0, *(counts / max(counts.sum(), 1))])
    return DisplayTable(
        ["true class", *names],
        rows,
        title="Confusion matrix",
        notes=["Rows are the true classes, and columns the predicted ones. A cell is shaded by its share of its row."],
        numeric=[False, *(True for _ in names)],
        shades=shades,
    )
