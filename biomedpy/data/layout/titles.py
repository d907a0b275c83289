"""Finds a table's first row, below any titles. A title fills few cells, and a header or a patient fills most.

`counts` is what `filled_counts` gives.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from biomedpy.data.formats.limits import HEADER_WINDOW
from biomedpy.data.formats.raw_cells import RawCells, looks_like_number
from biomedpy.data.values.categories import fold
from biomedpy.errors import InputError

_SAMPLE_ROWS = 4 * HEADER_WINDOW  # that show how many cells a row usually fills


def filled_counts(grid: RawCells) -> NDArray[np.int64]:
    """How many cells each row fills."""
    if not grid.height:
        raise InputError(f"{grid.source}: the file is empty. It needs a row per patient.")
    return grid.filled.sum(axis=1)


def full_rows(counts: NDArray[np.int64]) -> list[int]:
    """The rows near the top that fill over half as many cells as is usual. If none does, the first."""
    usual = _usual_count(counts)
    full = [row for row in range(_window(counts)) if counts[row] > usual / 2]
    return full or [0]


def first_data_row(grid: RawCells, counts: NDArray[np.int64]) -> int:
    """Of a table without a header. A row with a number is a patient, however many values it lacks."""
    first_full = full_rows(counts)[0]
    return next((row for row in range(first_full) if grid.has_numbers(row)), first_full)


def header_row(grid: RawCells, counts: NDArray[np.int64], expect: Sequence[str]) -> int:
    """A header fills most cells, and holds the names that the caller expects."""
    full = full_rows(counts)
    top = full[0]
    holders = _rows_with_names(grid, full, expect)
    if top in holders or len(holders) == 1:  # in several lower rows, the word is a patient's value and no name
        return max(holders, key=lambda row: counts[row])

    # A long title, or headings over groups of columns, has a fuller row of words below it.
    usual = _usual_count(counts)
    for row in range(top + 1, _window(counts) - 1):
        if counts[row] > counts[top] and not grid.has_numbers(row) and grid.has_numbers(row + 1):
            top = row
        elif counts[row] >= usual:
            break
    return top


def _rows_with_names(grid: RawCells, full: list[int], expect: Sequence[str]) -> list[int]:
    """The full rows that hold every expected name. Below the first of them, a row with numbers is a patient."""
    names = {fold(name) for name in expect if not looks_like_number(name)}
    if not names:
        return []
    candidates = [full[0], *(row for row in full[1:] if not grid.has_numbers(row))]
    return [row for row in candidates if names <= set(map(fold, grid.row(row)))]


def _window(counts: NDArray[np.int64]) -> int:
    """How many rows from the top may be the first."""
    return min(HEADER_WINDOW, len(counts))


def _usual_count(counts: NDArray[np.int64]) -> float:
    """The median, without the topmost rows, which may all be titles."""
    return float(np.median(counts[_window(counts) // 2 : _SAMPLE_ROWS]))
