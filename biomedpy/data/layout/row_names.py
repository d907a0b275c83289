"""R's write.table starts each row with a name, and leaves that column out of its header."""

import numpy as np

from biomedpy._utils.notes import Note, Severity
from biomedpy.data.formats.raw_cells import RawCells, Rows, numbers_in
from biomedpy.data.values.column_names import IDENTIFIER, is_named

_SAMPLE_ROWS = 100


def make_room_for_row_names(grid: RawCells, top: int) -> None:
    """Shifts such a header, which is row `top`, one column to the right. One that merely lacks a name stays."""
    below = np.arange(top + 1, grid.height)
    rows = below[grid.widths[below] > 1]  # a remark has one cell
    if not (_is_one_name_short(grid, top, rows) and _start_with_row_names(grid, top, rows)):
        return
    grid.index[top] = np.roll(grid.index[top], 1)
    grid.filled[top] = np.roll(grid.filled[top], 1)
    grid.widths[top] += 1
    text = "The header is one name short, so each row's first cell is taken for R's row name."
    grid.notes.append(Note("row-names", text, Severity.ACTION))


def _is_one_name_short(grid: RawCells, top: int, rows: Rows) -> bool:
    if grid.separator is None or len(rows) < 2:
        return False
    name_count = grid.widths[top]
    if not (grid.widths[rows] == name_count + 1).all():
        return False
    has_every_name = grid.filled[top, :name_count].all()
    is_last_column_used = grid.filled[rows, name_count].any()  # or else the rows only end in a separator
    return bool(has_every_name and is_last_column_used)


def _start_with_row_names(grid: RawCells, top: int, rows: Rows) -> bool:
    """Row names are unique, and R writes them in quotes, as 1, 2, 3, or as words between blanks."""
    if not grid.are_distinct(rows, 0):
        return False
    if is_named(IDENTIFIER, grid.row(top)[0]) and not grid.are_distinct(rows, 1):
        return False  # the header's first name fits the first column, and could not fit the second
    first_cells = grid.column(rows[:_SAMPLE_ROWS], 0).to_pylist()
    count_from_one = first_cells == [str(number) for number in range(1, len(first_cells) + 1)]
    are_words_between_blanks = grid.separator in ("\t", " ") and not any(numbers_in(first_cells))
    return grid.rows_are_quoted or count_from_one or are_words_between_blanks
