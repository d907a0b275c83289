"""Finds the table in a grid: below its titles, above its totals, and with every row as wide as its header."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import isclose

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from biomedpy._utils.notes import Note, Severity
from biomedpy.data.formats.limits import HEADER_WINDOW, check_size
from biomedpy.data.formats.raw_cells import RawCells, numbers_in
from biomedpy.data.layout import headers
from biomedpy.data.quoting import excerpt, name_lines
from biomedpy.data.values.numbers import read_plain
from biomedpy.errors import InputError

_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|mean|average|avg|median|min|max|minimum|maximum|count|variance|iqr|sem|sd|std"
    r"|(std?\.? ?|standard )(dev|deviation|err|error))\b[ :.]*(\(.*\))?",
    re.IGNORECASE,
)
_RULE = re.compile(r"[`=_*~]{3,}|-{4,}")  # a line drawn under the table
_MOST_DESCRIPTIONS = 5  # rows of them, below a header


def find_table(grid: RawCells, header: bool, expect: Sequence[str]) -> tuple[list[list[str]], NDArray[np.int64]]:
    """The columns' names (empty ones without a header), and the data's rows. Whatever is left out goes in the notes.

    A header of two rows gives the names in several ways. The first is shown, and a column answers to any of them.
    """
    counts = _counts(grid)
    top = headers.first_row(grid, counts, header, expect)
    if header and grid.declared is None:
        headers.check_upright(grid, expect)
        headers.make_room_for_row_names(grid, top)
    names, first, last = _header(grid, top, expect) if header else ([[""] * grid.index.shape[1]], top, top - 1)
    rows = np.arange(last + 1, len(counts))
    footers = _footers(grid, rows, counts)
    rows = rows[: len(rows) - len(footers)]
    repeats = np.concatenate([rows[:0], *(_repeats_of(grid, row, rows) for row in range(first, last + 1))])
    rows = rows[~np.isin(rows, repeats)]
    described = 0
    while header and described < _MOST_DESCRIPTIONS and headers.starts_with_units(grid, rows[described:]):
        described += 1
    units, rows = rows[:described], rows[described:]
    if not len(rows):
        raise InputError(f"{grid.place(top)}: there is no row of data below this line, so this is not a table.")

    _note_skipped(grid, np.arange(first), "skipped-title", "above the table")
    _note_skipped(grid, units, "skipped-units", "units or descriptions below the header")
    _note_skipped(grid, repeats, "skipped-repeated-header", "which repeats the header")
    _note_skipped(grid, footers, "skipped-footer", "a footer or summary below the table")
    if len(blank := grid.blank_lines[(grid.blank_lines > grid.lines[top]) & (grid.blank_lines < grid.lines[rows[-1]])]):
        text = f"Skipped {name_lines(grid.unit, blank)}, where every cell is empty."
        grid.notes.append(Note("skipped-empty-rows", text, Severity.ACTION))
    if len(merged := np.intersect1d(grid.merged_lines, grid.lines[rows]) if grid.merged_lines else ()):
        text = (
            f"A cell that is merged with the one above is read as empty ({name_lines(grid.unit, merged)}). "
            "Unmerge the cells, and fill in each row."
        )
        grid.notes.append(Note("merged-cells", text))
    width = _check_widths(grid, np.arange(first, last + 1), rows)
    if grid.declared is None:
        headers.check_header(grid, names[0][:width], rows, header)
    return [each[:width] for each in names], rows


def transposed(grid: RawCells) -> RawCells:
    """Titles and closing remarks are left out first, as they would become columns."""
    counts = _counts(grid)
    top, end = headers.full_rows(counts)[0][0], len(counts)
    while end > top + 1 and counts[end - 1] == 1 < counts[top]:
        end -= 1
    headers.make_room_for_row_names(grid, top)
    rows = np.arange(top, end)
    _note_skipped(grid, np.arange(top), "skipped-title", "above the table")
    _note_skipped(grid, np.arange(end, len(counts)), "skipped-footer", "a footer or summary below the table")
    used = np.flatnonzero(grid.filled[rows, : _check_widths(grid, rows[:1], rows)].any(axis=0))
    check_size(grid.source, len(used), len(rows))
    index, filled = grid.index[np.ix_(rows, used)].T, grid.filled[np.ix_(rows, used)].T
    turned = replace(grid, index=index, filled=filled, lines=used + 1, widths=np.full(len(used), len(rows)))
    return replace(turned, blank_lines=used[:0], merged_lines=(), declared=None, turned=True)


def _counts(grid: RawCells) -> NDArray[np.int64]:
    if not len(grid.lines):
        raise InputError(f"{grid.source}: the file is empty. It needs a row per patient.")
    return grid.filled.sum(axis=1)


def _header(grid: RawCells, top: int, expect: Sequence[str]) -> tuple[list[list[str]], int, int]:
    """Its names, its first row and its last."""
    for upper in top, top - 1:
        if grid.declared is None and (joined := headers.joined_names(grid, upper)):
            if upper < top and not headers.needs_upper_row(grid.row(top), joined, expect):
                return [grid.row(top), joined, grid.row(upper)], top, top
            text = f"The columns' names join {name_lines(grid.unit, grid.lines[upper : upper + 2])}."
            grid.notes.append(Note("joined-header", text, Severity.ACTION))
            return [joined, grid.row(top), grid.row(upper), grid.row(upper + 1)], upper, upper + 1
    return [grid.row(top)], top, top


def _note_skipped(grid: RawCells, rows: NDArray[np.int64], code: str, what: str) -> None:
    if len(rows):
        lines = name_lines(grid.unit, grid.lines[rows])
        content = excerpt(" ".join(grid.row(rows[0])).strip())
        evidence = f"{grid.unit.capitalize()} {grid.lines[rows[0]]} reads {content}."
        grid.notes.append(Note(code, f"Skipped {lines}, {what}.", Severity.ACTION, evidence=evidence))


def _footers(grid: RawCells, rows: NDArray[np.int64], counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """The closing rows that hold one remark, or sums, or start with a word such as Total that is new to its column."""
    end = len(rows)
    usual = np.median(counts[rows]) if end else 0
    while end > max(1, len(rows) - HEADER_WINDOW):
        row, above = rows[end - 1], rows[: end - 1]
        column = int(grid.filled[row].argmax())
        cell = grid.row(row)[column]
        words = np.median([len(text.split()) for text in grid.column(above[:100], column).to_pylist()])
        is_remark = counts[row] == 1 < usual and (len(cell.split()) > max(words, 1) or bool(_RULE.fullmatch(cell)))
        is_summary = (
            _SUMMARY.fullmatch(cell)
            and (
                counts[row] < usual
                or len(cell) > 3  # Max or SD may be a patient, though not among numbers or beside another such word
                or column in grid.numeric_columns(above)
                or any(_SUMMARY.fullmatch(grid.row(other)[column]) for other in [above[-1], *rows[end : end + 1]])
            )
        )
        is_worded = (is_remark or is_summary) and not grid.holds(above, column, cell)
        if not (is_worded or _holds_sums(grid, row, above)):
            break
        end -= 1
    return rows[end:]


def _holds_sums(grid: RawCells, row: int, above: NDArray[np.int64]) -> bool:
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


def _repeats_of(grid: RawCells, top: int, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """Joined files leave their headers among the data."""
    names = grid.row(top)
    if all(numbers_in([name for name in names if name])):
        return rows[:0]
    for column, name in enumerate(names):
        if len(rows):
            rows = rows[pc.equal(grid.column(rows, column), name).to_numpy(zero_copy_only=False)]
    return rows


def _check_widths(grid: RawCells, header: NDArray[np.int64], rows: NDArray[np.int64]) -> int:
    """How many columns there are. A row with a cell too many or too few would put values under the wrong names."""
    ends = grid.filled.shape[1] - grid.filled[:, ::-1].argmax(axis=1)  # past each row's last filled cell
    top = header[ends[header].argmax()] if len(header) else None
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
            remedy += " If each row starts with a row name, add a first name to the header."
        raise InputError(f"{grid.place(long[0])}: the row has {ends[long[0]]} cells, but {model} {width}. {remedy}")
    if len(short := rows[grid.widths[rows] < width]):
        raise InputError(
            f"{grid.place(short[0])}: the row has {grid.widths[short[0]]} of the {width} cells that {model}. "
            "Leave an empty cell for each missing value, or remove the line."
        )
    return width
