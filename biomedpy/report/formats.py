"""Writes a table as text, CSV, Markdown or LaTeX. Users' text stays text in each."""

import csv
import io
import re
import textwrap
from collections.abc import Callable
from typing import Any

import pandas as pd
from rich.cells import cell_len

from biomedpy._utils.text import aligned, spreadsheet_cell
from biomedpy.comparison.grid import spell
from biomedpy.report.blocks import DisplayTable, one_line, wrapped
from biomedpy.report.numbers import p_text

MAX_ROWS = 1000
_WIDE = 12  # columns
_WIDTH = 100  # of prose; a table is as wide as it needs
_WORDS = {"auc": "AUC", "pauc": "pAUC", "sd": "SD", "ci": "CI", "brier": "Brier", "friedman": "Friedman"}
_FIGURE = re.compile(r".*(auc|specificity|brier)(_mean|_sd)?|difference|ci_.*|corrected.*|recall|precision|new_site_.*")
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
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


def heading(column: str) -> str:
    """A column's name for readers: `test_auc_sd` is `test AUC SD`."""
    if column.startswith(("score_", "probability_", "calibrated_", "param_")):  # The rest is the user's.
        return one_line(column.replace("_", " ", 1))
    words = " ".join(_WORDS.get(word, word) for word in column.split("_"))
    return words.replace("increase", "increase %").replace("p value", "p-value")


def formatted(frame: pd.DataFrame) -> list[list[str]]:
    """Each column's cells, rounded for reading. A missing value is empty."""
    return [_column(str(name), values.tolist()) for name, values in frame.items()]


def _column(name: str, values: list[Any]) -> list[str]:
    write: Callable[[Any], str] = spell
    if name.startswith("param_"):
        pass
    elif name.startswith(("score", "probability", "calibrated")):
        write = "{:.4g}".format
    elif "_increase_" in name:
        write = "{:z.2f}".format
    elif name in ("mean_rank", "critical_difference", "selected"):
        write = "{:.2f}".format
    elif name.endswith(("p_value", "p_unadjusted", "friedman_p")):
        write = p_text
    elif _FIGURE.fullmatch(name):
        write = ("{:z.4f}" if name.startswith(("difference", "ci_")) else "{:z.3f}").format
    return [one_line(value) if isinstance(value, str) else "" if pd.isna(value) else write(value) for value in values]


def is_numeric(frame: pd.DataFrame) -> list[bool]:
    return [kind.kind in "iuf" for kind in frame.dtypes]


def for_reading(table: pd.DataFrame, rows: int) -> pd.DataFrame:
    """Without empty columns, and cut to a length that can be read."""
    shown = table.head(rows).dropna(axis=1, how="all")
    if len(table) > rows:
        cut = f"These are the first {rows:,} of {len(table):,} rows: ask for the table by its name to get them all."
        shown.attrs["notes"] = [cut, *table.attrs.get("notes", [])]
    return shown


def table_block(
    title: str, frame: pd.DataFrame | None, sortable: bool = False, limit: int = MAX_ROWS
) -> DisplayTable | None:
    if frame is None:
        return None
    shown = for_reading(frame, limit)
    if shown.shape[1] > _WIDE:
        shown = shown.drop(
            columns=[name for name in ("dataset", "test") if name in shown and shown[name].nunique() == 1]
        )
    rows = list(zip(*formatted(shown), strict=True))
    key = next((list(shown).index(name) for name in ("range", "site", "dataset") if name in shown), 0)
    can_total = not sortable and shown.columns[key] not in ("columns", "candidate", "engine")  # those are users' names
    totals = frozenset(index for index, row in enumerate(rows) if row[key] == "all" and can_total)
    notes = [one_line(note) for note in shown.attrs.get("notes", [])]
    return DisplayTable([heading(name) for name in shown], rows, title, notes, is_numeric(shown), totals, sortable)


def prose(text: str) -> str:
    return wrapped(text, _WIDTH)


def as_text(frame: pd.DataFrame) -> str:
    """Headings are stacked a word to a line, which keeps the table narrow."""
    columns = [[cell or "-" for cell in cells] for cells in formatted(frame)]
    widths = [max(map(cell_len, cells), default=1) for cells in columns]
    heads = [
        textwrap.wrap(heading(name).replace(" %", "\xa0%"), width, break_long_words=False, break_on_hyphens=False)
        for name, width in zip(frame.columns, widths, strict=True)
    ]
    depth, stacked = max(map(len, heads)), []
    for head, cells, width in zip(heads, columns, widths, strict=True):
        rule = "-" * max(width, *map(cell_len, head))
        stacked.append([""] * (depth - len(head)) + [line.replace("\xa0", " ") for line in head] + [rule, *cells])
    table = aligned(list(zip(*stacked, strict=True)), is_numeric(frame))
    notes = " ".join(frame.attrs.get("notes", []))
    return f"{table}\n\n{prose(notes)}" if notes else table


def as_csv(frame: pd.DataFrame) -> str:
    """Unrounded, and without the notes."""

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return spreadsheet_cell(value)
        return "" if pd.isna(value) else int(value) if isinstance(value, float) and value.is_integer() else value

    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(cell, frame.columns))
    writer.writerows(map(cell, row) for row in frame.itertuples(index=False, name=None))
    return buffer.getvalue().removesuffix("\n")


def as_markdown(frame: pd.DataFrame) -> str:
    def escape(text: str) -> str:
        text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        # An underscore inside a word is no emphasis.
        return re.sub(r"[\\`*\[\]|$~^]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)

    rows = [
        [escape(one_line(name)) for name in frame.columns],
        ["---:" if right else "---" for right in is_numeric(frame)],
    ]
    rows += [[escape(cell) for cell in row] for row in zip(*formatted(frame), strict=True)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([table, *(escape(one_line(note)) for note in frame.attrs.get("notes", []))])


def as_latex(frame: pd.DataFrame) -> str:
    """A booktabs tabular, with the notes as comments."""

    def escape(text: str) -> str:
        return "".join(_LATEX.get(char, char) for char in text)

    head, *body = (
        " & ".join(map(escape, row)) + r" \\"
        for row in [map(heading, frame.columns), *zip(*formatted(frame), strict=True)]
    )
    alignment = "".join("r" if right else "l" for right in is_numeric(frame))
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        head,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join([*lines, *(f"% {escape(one_line(note))}" for note in frame.attrs.get("notes", []))])


FORMATS = {"text": as_text, "csv": as_csv, "markdown": as_markdown, "latex": as_latex}
