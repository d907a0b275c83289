"""Writes a table of results as text, CSV, Markdown or LaTeX, or as a page's block. Users' text stays text in each."""

import re
import textwrap
from collections.abc import Callable
from typing import Any

import pandas as pd
from rich.cells import cell_len

from biomedpy._utils import csv_files
from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import aligned
from biomedpy.comparison.setting_text import spell
from biomedpy.outcomes.metrics import METRICS
from biomedpy.report.blocks import DisplayTable, one_line, wrapped
from biomedpy.report.numbers import p_text

MAX_ROWS = 1000  # of a table on a page

_PROSE_WIDTH = 100  # a table is as wide as it needs
_MANY_COLUMNS = 12
_NO_BREAK_SPACE = "\xa0"
_WORDS = {"auc": "AUC", "pauc": "pAUC", "sd": "SD", "ci": "CI", "brier": "Brier", "friedman": "Friedman"}
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the \\ that ends a row, LaTeX would take these for its options.
    "[": "{[}",
    "*": "{*}",
}


def _heading(column: str) -> str:
    """A column's name for readers: `test_auc_sd` is `test AUC SD`."""
    if column.startswith(("score_", "probability_", "calibrated_", "param_")):  # the rest is the user's
        return one_line(column.replace("_", " ", 1))
    words = " ".join(_WORDS.get(word, word) for word in column.split("_"))
    return words.replace("increase", "increase %").replace("p value", "p-value")


def _number_writer(column: str) -> Callable[[Any], str]:
    """A column's name says how it is rounded. A setting is not."""
    if column.startswith("param_"):
        return spell
    if column.startswith(("score", "probability", "calibrated")):
        return "{:.4g}".format
    if "_increase_" in column or column in ("mean_rank", "critical_difference", "selected"):
        return "{:z.2f}".format
    if column.endswith(("p_value", "p_unadjusted", "friedman_p")):
        return p_text
    if column in ("difference", "ci_low", "ci_high"):
        return "{:z.4f}".format
    if _holds_metric(column):
        return "{:z.3f}".format
    return spell


def _holds_metric(column: str) -> bool:
    """Such as `auc`, `inner_auc`, `candidate_test_auc` or `test_auc_sd`."""
    if column in ("recall", "precision") or column.startswith(("corrected", "new_site_")):
        return True
    names = "|".join(metric.partition("_")[2] for metric in METRICS)
    return bool(re.fullmatch(rf"auc|(.*_)?(test|validation|train|inner)_({names})(_mean|_sd)?", column))


def _cell(value: Any, write_number: Callable[[Any], str]) -> str:
    if isinstance(value, str):
        return one_line(value)
    return "" if pd.isna(value) else write_number(value)


def _columns(frame: pd.DataFrame) -> list[list[str]]:
    """Each column's cells, rounded for reading. A missing value is empty."""
    columns = []
    for name, values in frame.items():
        write_number = _number_writer(str(name))
        columns.append([_cell(value, write_number) for value in values.tolist()])
    return columns


def _rows(frame: pd.DataFrame) -> list[tuple[str, ...]]:
    return list(zip(*_columns(frame), strict=True))


def _is_numeric(frame: pd.DataFrame) -> list[bool]:
    return [dtype.kind in "iuf" for dtype in frame.dtypes]


def _notes(frame: pd.DataFrame) -> list[str]:
    return [one_line(note) for note in frame.attrs.get("notes", [])]


def for_reading(frame: pd.DataFrame, rows: int) -> pd.DataFrame:
    """Without empty columns, and cut to a length that can be read."""
    shown = frame.head(rows).dropna(axis=1, how="all")
    if len(frame) > rows:
        text = f"These are the first {rows:,} of {len(frame):,} rows: ask for the table by its name to get them all."
        shown.attrs["notes"] = [Note("rows-left-out", text, Severity.REMARK), *frame.attrs.get("notes", [])]
    return shown


def table_block(title: str, frame: pd.DataFrame, sortable: bool = False, limit: int = MAX_ROWS) -> DisplayTable:
    shown = for_reading(frame, limit)
    if len(shown.columns) > _MANY_COLUMNS:
        constant = [name for name in ("dataset", "test") if name in shown and shown[name].nunique() == 1]
        shown = shown.drop(columns=constant)
    return DisplayTable(
        [_heading(name) for name in shown],
        _rows(shown),
        title=title,
        notes=_notes(shown),
        numeric=_is_numeric(shown),
        totals=frozenset() if sortable else _totals(shown),
        sortable=sortable,
    )


def _totals(frame: pd.DataFrame) -> frozenset[int]:
    """The positions of the rows whose key is the word "all"."""
    key = next((name for name in ("range", "site", "dataset") if name in frame), frame.columns[0])
    if key in ("columns", "candidate", "engine"):  # those are users' names
        return frozenset()
    return frozenset(position for position, value in enumerate(frame[key]) if value == "all")


def prose(text: str) -> str:
    return wrapped(text, _PROSE_WIDTH)


def as_text(frame: pd.DataFrame) -> str:
    """Each heading is wrapped to its column's width, which keeps the table narrow."""
    columns = [[cell or "-" for cell in cells] for cells in _columns(frame)]
    headings = [_wrapped_heading(name, _widest(cells)) for name, cells in zip(frame.columns, columns, strict=True)]
    depth = max(len(lines) for lines in headings)

    stacked = []
    for lines, cells in zip(headings, columns, strict=True):
        padding = [""] * (depth - len(lines))
        rule = "-" * _widest([*lines, *cells])
        stacked.append([*padding, *lines, rule, *cells])
    table = aligned(list(zip(*stacked, strict=True)), _is_numeric(frame))
    notes = " ".join(_notes(frame))
    return f"{table}\n\n{prose(notes)}" if notes else table


def _widest(cells: list[str]) -> int:
    return max((cell_len(cell) for cell in cells), default=1)


def _wrapped_heading(column: str, width: int) -> list[str]:
    """A percent sign stays with its word."""
    heading = _heading(column).replace(" %", f"{_NO_BREAK_SPACE}%")
    lines = textwrap.wrap(heading, width, break_long_words=False, break_on_hyphens=False)
    return [line.replace(_NO_BREAK_SPACE, " ") for line in lines]


def as_csv(frame: pd.DataFrame) -> str:
    """Unrounded, and without the notes."""
    cells = {
        name: pd.array([_whole_as_integer(value) for value in values], dtype=object) for name, values in frame.items()
    }
    return csv_files.as_csv(pd.DataFrame(cells, dtype=object)).removesuffix("\n")


def _whole_as_integer(value: Any) -> Any:
    """Missing values make floats of a column of whole numbers."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_markdown(frame: pd.DataFrame) -> str:
    headings = [_markdown_text(one_line(name)) for name in frame.columns]
    alignments = ["---:" if is_numeric else "---" for is_numeric in _is_numeric(frame)]
    body = [[_markdown_text(cell) for cell in row] for row in _rows(frame)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in [headings, alignments, *body])
    return "\n\n".join([table, *(_markdown_text(note) for note in _notes(frame))])


def _markdown_text(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # An underscore inside a word is no emphasis.
    return re.sub(r"[\\`*\[\]|$~^]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def as_latex(frame: pd.DataFrame) -> str:
    """A booktabs tabular, with the notes as comments."""
    alignments = "".join("r" if is_numeric else "l" for is_numeric in _is_numeric(frame))
    lines = [
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        _latex_row([_heading(name) for name in frame.columns]),
        r"\midrule",
        *(_latex_row(row) for row in _rows(frame)),
        r"\bottomrule",
        r"\end{tabular}",
        *(f"% {_latex_text(note)}" for note in _notes(frame)),
    ]
    return "\n".join(lines)


def _latex_row(cells: list[str] | tuple[str, ...]) -> str:
    return " & ".join(_latex_text(cell) for cell in cells) + r" \\"


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


FORMATS = {"text": as_text, "csv": as_csv, "markdown": as_markdown, "latex": as_latex}
