"""Writes a table as text, CSV, Markdown or LaTeX. Users' text stays text in each."""

import csv
import io
import re
import textwrap
from collections.abc import Callable
from typing import Any

import pandas as pd
from rich.cells import cell_len

from biomedpy._utils.text import aligned, printable, spreadsheet_cell
from biomedpy.comparison.grid import spell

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


def one_line(text: str) -> str:
    return printable(re.sub(r"[\t\n\r\u2028\u2029]", " ", text))


def p_text(value: float) -> str:
    return "<0.0001" if value < 0.0001 else f"{value:.2g}" if value < 0.1 else f"{value:.2f}"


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


def prose(text: str) -> str:
    return textwrap.fill(one_line(text), _WIDTH, break_long_words=False, break_on_hyphens=False)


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
