"""Finds the rows at a table's end that are no patients: remarks, summaries and totals."""

import re
from math import isclose

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from biomedpy.data.formats.limits import HEADER_WINDOW
from biomedpy.data.formats.raw_cells import RawCells, Rows
from biomedpy.data.values.numbers import read_plain

_SUMMARY_WORD = re.compile(
    r"((grand |sub)?totals?|sum|mean|average|avg|median|min|max|minimum|maximum|count|variance|iqr|sem|sd|std"
    r"|(std?\.? ?|standard )(dev|deviation|err|error))\b[ :.]*(\(.*\))?",
    re.IGNORECASE,
)
_SHORT_WORD = 3  # letters, as in Max or SD, which may be a patient's name or initials
_RULE = re.compile(r"[`=_*~]{3,}|-{4,}")  # a line drawn under the table
_WORD_SAMPLE_ROWS = 100  # that show how many words a column's cells have

_SIZE_SAMPLE_ROWS = 20  # that show how large a column's numbers are
_MAX_SUMMED_COLUMNS = 10  # that are added up
_SUM_TOLERANCE = 1e-3  # relative, for a total that was rounded
# One column, or a few terms, could add up by chance.
_MIN_SUMS = 2
_MIN_TERMS = 5


def count_footers(grid: RawCells, rows: Rows, counts: NDArray[np.int64]) -> int:
    """How many of the last rows are footers. `counts` is how many cells each row of the grid fills."""
    if len(rows) < 2:
        return 0
    usual_count = np.median(counts[rows])
    most = min(HEADER_WINDOW, len(rows) - 1)
    for found in range(most):
        position = len(rows) - 1 - found
        row = rows[position]
        is_sparse = bool(counts[row] < usual_count)
        if not (_is_worded_footer(grid, rows, position, is_sparse) or _holds_sums(grid, row, rows[:position])):
            return found
    return most


def _is_worded_footer(grid: RawCells, rows: Rows, position: int, is_sparse: bool) -> bool:
    """Whether `rows[position]` starts with a remark, or a word such as Total, that is new to its column.

    It `is_sparse` if it fills fewer cells than is usual.
    """
    row = rows[position]
    above = rows[:position]
    column = grid.first_filled(row)
    cell = grid.row(row)[column]
    stands_alone = is_sparse and grid.filled[row].sum() == 1
    if stands_alone and _is_remark(grid, cell, above, column):
        return not grid.holds(above, column, cell)
    if not _SUMMARY_WORD.fullmatch(cell):
        return False
    could_be_a_name = len(cell) <= _SHORT_WORD and not is_sparse
    if could_be_a_name and column not in grid.numeric_columns(above):
        neighbours = [above[-1], *rows[position + 1 : position + 2]]
        if not any(_SUMMARY_WORD.fullmatch(grid.row(neighbour)[column]) for neighbour in neighbours):
            return False
    return not grid.holds(above, column, cell)


def _is_remark(grid: RawCells, cell: str, above: Rows, column: int) -> bool:
    """A rule, or more words than the column's cells usually have."""
    sample = grid.column(above[:_WORD_SAMPLE_ROWS], column).to_pylist()
    usual_words = np.median([len(text.split()) for text in sample])
    return bool(len(cell.split()) > max(usual_words, 1) or _RULE.fullmatch(cell))


def _holds_sums(grid: RawCells, row: int, above: Rows) -> bool:
    """A spreadsheet's totals need no name. Only numbers far larger than their column's are worth checking."""
    totals = _numbers(grid, grid.index[row])
    sample = np.nan_to_num([_numbers(grid, grid.index[other]) for other in above[:_SIZE_SAMPLE_ROWS]])
    is_large = np.abs(totals) > 2 * np.abs(sample).max(axis=0)
    sums = 0
    for column in np.flatnonzero(is_large)[:_MAX_SUMMED_COLUMNS]:
        terms = np.nan_to_num(_numbers(grid, grid.index[above, column]))
        if np.count_nonzero(terms) >= _MIN_TERMS and isclose(terms.sum(), totals[column], rel_tol=_SUM_TOLERANCE):
            sums += 1
    return sums >= _MIN_SUMS


def _numbers(grid: RawCells, cells: NDArray[np.int32]) -> NDArray[np.float64]:
    """With a decimal point or a decimal comma, else NaN. `cells` are entries of `grid.index`."""
    return read_plain(pc.replace_substring(grid.text.take(cells), ",", "."))
