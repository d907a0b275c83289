"""Finds the table in a grid: below its titles, above its totals, and with every row as wide as its header."""

import re
from collections.abc import Sequence
from itertools import pairwise
from math import isclose

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from biomedpy.data.categories import fold, missing_words
from biomedpy.data.formats.grid import HEADER_WINDOW, Grid
from biomedpy.data.numbers import read_plain
from biomedpy.errors import InputError
from biomedpy.text import printable

_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")
_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|mean|average|avg|median|min|max|minimum|maximum|count|variance|iqr|sem|sd|std"
    r"|(std?\.? ?|standard )(dev|deviation|err|error))\b[ :.]*(\(.*\))?",
    re.IGNORECASE,
)
_ABSENT = missing_words(())


def name_lines(unit: str, lines: Sequence[int] | NDArray[np.int64]) -> str:
    """Such as "line 4" or "lines 4, 9, 11, 12, 20 and 31 more"."""
    more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
    return f"{unit}{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:5]))}{more}"


def excerpt(cell: str) -> str:
    return '"' + printable(" ".join(cell.split())[:40]) + ('..."' if len(cell) > 40 else '"')


def find_table(grid: Grid, header: bool, expect: Sequence[str]) -> tuple[list[str], NDArray[np.int64]]:
    """The header's cells (empty ones without a header) and the data's rows. Whatever is left out goes in the notes."""
    if not len(grid.lines):
        raise InputError(f"{grid.source}: the file is empty. It needs a row per patient.")
    counts = grid.filled.sum(axis=1)
    top = _first_row(grid, counts, header, expect)
    names = grid.row(top) if header else [""] * grid.index.shape[1]
    rows = np.arange(top + header, len(counts))
    footers = _footers(grid, rows, counts)
    rows = rows[: len(rows) - len(footers)]
    repeats = _repeats_of(grid, top, rows) if header else rows[:0]
    rows = np.setdiff1d(rows, repeats)
    units = rows[: int(header and _starts_with_units(grid, rows))]
    rows = rows[len(units) :]
    if not len(rows):
        raise InputError(f"{grid.place(top)}: there is no row of data below this line, so this is not a table.")

    for left_out, what in (
        (np.arange(top), "above the table"),
        (units, "units or descriptions below the header"),
        (repeats, "which repeats the header"),
        (footers, "a footer or summary below the table"),
    ):
        if len(left_out):
            lines = name_lines(grid.unit, grid.lines[left_out])
            grid.notes.append(f"Skipped {lines}, {what}: {excerpt(' '.join(grid.row(left_out[0])).strip())}.")
    if len(blank := grid.blank_lines[(grid.blank_lines > grid.lines[top]) & (grid.blank_lines < grid.lines[rows[-1]])]):
        grid.notes.append(f"Skipped {name_lines(grid.unit, blank)}, where every cell is empty.")
    if len(merged := np.intersect1d(grid.merged_lines, grid.lines[rows])):
        grid.notes.append(
            f"A cell that is merged with the one above is read as empty ({name_lines(grid.unit, merged)}). "
            "Unmerge the cells, and fill in each row."
        )
    width = _check_widths(grid, top if header else None, rows)
    return names[:width], rows


def _numbers_in(cells: list[str]) -> list[bool]:
    return [bool(_NUMBER.fullmatch(cell)) for cell in cells]


def _first_row(grid: Grid, counts: NDArray[np.int64], header: bool, expect: Sequence[str]) -> int:
    """Titles fill few cells. A header fills most, and holds the names that the caller expects."""
    window = range(min(HEADER_WINDOW, len(counts)))
    usual = np.median(counts[: 4 * HEADER_WINDOW][len(window) // 2 :])
    full = [row for row in window if 2 * counts[row] > usual] or [0]
    if not header:
        return next(row for row in window if row >= full[0] or any(_numbers_in(grid.row(row))))
    top = full[0]
    if wanted := {fold(name) for name in expect if not _NUMBER.fullmatch(name)}:
        worded = [row for row in full if row == top or not any(_numbers_in(grid.row(row)))]
        holders = [row for row in worded if wanted <= set(map(fold, grid.row(row)))]
        # In several lower rows, or beside numbers, the word is a patient's value and not a name.
        if top in holders or len(holders) == 1:
            return max(holders, key=lambda row: counts[row])
    # A longer title, or headings over groups of columns, has a fuller row of words below it.
    for row in range(top + 1, len(window) - 1):
        if counts[row] > counts[top] and not any(_numbers_in(grid.row(row))) and any(_numbers_in(grid.row(row + 1))):
            top = row
        elif counts[row] >= usual:
            break
    return top


def _starts_with_units(grid: Grid, rows: NDArray[np.int64]) -> bool:
    """Whether the first row has no number, and words of its own above most of the numeric columns."""
    if len(rows) < 5 or any(_numbers_in(first := grid.row(rows[0]))):
        return False
    numeric = _numeric_columns(grid, rows[1:])[:50]
    worded = [at for at in numeric if fold(first[at]) not in _ABSENT and not _holds(grid, rows[1:], at, first[at])]
    return len(worded) > 1 and 2 * len(worded) >= len(numeric)


def _numeric_columns(grid: Grid, rows: NDArray[np.int64]) -> list[int]:
    sample = np.array([_numbers_in(grid.row(row)) for row in rows[:20]])
    return np.flatnonzero(2 * sample.sum(axis=0) > len(sample)).tolist()


def _holds(grid: Grid, rows: NDArray[np.int64], column: int, cell: str) -> bool:
    return bool(pc.any(pc.equal(grid.text.take(grid.index[rows, column]), cell)).as_py())


def _footers(grid: Grid, rows: NDArray[np.int64], counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """The closing rows that hold one remark, or sums, or start with a word such as Total that is new to its column."""
    end = len(rows)
    usual = np.median(counts[rows]) if end else 0
    while end > max(1, len(rows) - HEADER_WINDOW):
        row, above = rows[end - 1], rows[: end - 1]
        column = int(grid.filled[row].argmax())
        cell = grid.row(row)[column]
        words = np.median([len(text.split()) for text in grid.text.take(grid.index[above[:100], column]).to_pylist()])
        is_remark = counts[row] == 1 < usual and len(cell.split()) > max(words, 1)
        is_summary = (
            _SUMMARY.fullmatch(cell)
            and (
                counts[row] < usual
                or len(cell) > 3  # Max or SD may be a patient, though not among numbers or beside another such word
                or column in _numeric_columns(grid, above)
                or any(_SUMMARY.fullmatch(grid.row(other)[column]) for other in [above[-1], *rows[end : end + 1]])
            )
        )
        is_worded = (is_remark or is_summary) and not _holds(grid, above, column, cell)
        if not (is_worded or _holds_sums(grid, row, above)):
            break
        end -= 1
    return rows[end:]


def _holds_sums(grid: Grid, row: int, above: NDArray[np.int64]) -> bool:
    """A spreadsheet's totals need no name. One column, or a few terms, could add up by chance."""

    def numbers(cells: NDArray[np.int32]) -> NDArray[np.float64]:
        return read_plain(pc.replace_substring(grid.text.take(cells), ",", "."))

    totals, sample = numbers(grid.index[row]), np.nan_to_num([numbers(grid.index[other]) for other in above[:20]])
    large = np.flatnonzero(np.abs(totals) > 2 * np.abs(sample).max(axis=0))[:10]
    terms = {at: np.nan_to_num(numbers(grid.index[above, at])) for at in large}
    sums = [
        at for at, each in terms.items() if np.count_nonzero(each) > 4 and isclose(each.sum(), totals[at], rel_tol=1e-3)
    ]
    return len(sums) > 1


def _repeats_of(grid: Grid, top: int, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """Joined files leave their headers among the data."""
    names = grid.row(top)
    if all(_numbers_in([name for name in names if name])):
        return rows[:0]
    for column, name in enumerate(names):
        if len(rows):
            rows = rows[pc.equal(grid.text.take(grid.index[rows, column]), name).to_numpy(zero_copy_only=False)]
    return rows


def _check_widths(grid: Grid, top: int | None, rows: NDArray[np.int64]) -> int:
    """How many columns there are. A row with a cell too many or too few would put values under the wrong names."""
    ends = grid.filled.shape[1] - grid.filled[:, ::-1].argmax(axis=1)  # past each row's last filled cell
    if grid.separator is None:
        return int(max(ends[rows].max(), 0 if top is None else ends[top]))
    if top is None:
        width = int(min(ends[rows].max(), np.quantile(grid.widths[rows], 0.5, method="lower")))
        if 20 * (ends[rows] >= width).sum() <= len(rows):  # a closing separator, and one row that spills past it
            width -= 1
    else:
        width = int(max(ends[top], min(grid.widths[top], np.quantile(ends[rows], 0.5, method="lower"))))
    model = "most rows have" if top is None else f"the header on line {grid.lines[top]} has"
    if len(long := rows[ends[rows] > width]):
        remedy = f"Put quotes around any value that holds {grid.separator!r}, or name every column."
        if top is not None and len(long) == len(rows):
            remedy += " If each row starts with a row name, as R writes them, add a first name to the header."
        raise InputError(f"{grid.place(long[0])}: the row has {ends[long[0]]} cells, but {model} {width}. {remedy}")
    if len(short := rows[grid.widths[rows] < width]):
        raise InputError(
            f"{grid.place(short[0])}: the row has {grid.widths[short[0]]} of the {width} cells that {model}. "
            "Leave an empty cell for each missing value, or remove the line."
        )
    return width


def check_header(grid: Grid, names: list[str], rows: NDArray[np.int64], header: bool) -> None:
    """Refuses a first patient taken for the header, and a header taken for a patient."""
    first, below = (names, rows[:20]) if header else (grid.row(rows[0])[: len(names)], rows[1:21])
    if not len(below):
        return
    numeric = _numeric_columns(grid, below)
    is_number = _numbers_in(first)
    words = [column for column, cell in enumerate(first) if not is_number[column] and fold(cell) not in _ABSENT]
    if not header:
        if len(numeric) > 1 and set(numeric) <= set(words):
            raise InputError(
                f"{grid.place(rows[0])}: the first row holds names such as {excerpt(first[numeric[0]])}. "
                "Leave out `header=False`."
            )
        return
    if set(numeric) & set(words):
        return
    # Wavelengths, years and pandas's 0, 1, 2 are numbers that name columns. They rise, and they are seldom data.
    steps = [float(cell) for cell in first if re.fullmatch(r"\d+(\.\d+)?", cell)]
    counts_up = len(steps) > 2 and len(steps) == sum(is_number) and all(a < b for a, b in pairwise(steps))
    if counts_up and (steps == list(range(int(steps[0]), int(steps[0]) + len(steps))) or len(steps) > 8):
        return
    repeated = [_holds(grid, rows, column, first[column]) for column in words[:50]]
    if (any(is_number) and (2 * sum(is_number) >= len(first) > 1) and (not words or any(repeated))) or (
        len(repeated) > 1 and 2 * sum(repeated) > len(repeated)
    ):
        raise InputError(
            f"{grid.source}: the first row looks like data, not names: {excerpt(', '.join(first))}. If the file has no "
            "header, set `header=False` and give columns by number. Otherwise name the columns in words."
        )
