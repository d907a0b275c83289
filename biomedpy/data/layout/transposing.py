"""Tables whose patients are in columns, as gene expression often has them: recognising one, and transposing it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biomedpy.data.formats.limits import check_size
from biomedpy.data.formats.raw_cells import RawCells, numbers_in
from biomedpy.data.layout.row_names import make_room_for_row_names
from biomedpy.data.layout.skipped import Skipped, note_skipped
from biomedpy.data.layout.titles import filled_counts, full_rows
from biomedpy.data.layout.widths import table_width
from biomedpy.data.values.categories import fold
from biomedpy.errors import InputError

# A longer or narrower grid is not suspected of having its patients in columns.
_MAX_ROWS = 100_000
_MIN_COLUMNS = 5
_MIN_DISTINCT_SHARE = 0.8  # of the cells in a column of names
_SAMPLE_ROWS = 100


def transposed(grid: RawCells) -> RawCells:
    """Titles and closing remarks are left out first, as they would become columns."""
    counts = filled_counts(grid)
    top = full_rows(counts)[0]
    stop = grid.height
    while stop > top + 1 and counts[top] > 1 and counts[stop - 1] == 1:  # a remark has one cell
        stop -= 1
    make_room_for_row_names(grid, top)
    note_skipped(grid, np.arange(top), Skipped.TITLE)
    note_skipped(grid, np.arange(stop, grid.height), Skipped.FOOTER)

    rows = np.arange(top, stop)
    width = table_width(grid, rows[:1], rows)
    columns = np.flatnonzero(grid.filled[rows, :width].any(axis=0))
    check_size(grid.source, rows=len(columns), columns=len(rows))
    kept = np.ix_(rows, columns)
    return replace(
        grid,
        index=grid.index[kept].T,
        filled=grid.filled[kept].T,
        lines=columns + 1,
        widths=np.full(len(columns), len(rows)),
        blank_lines=np.empty(0, dtype=np.int64),
        merges=(),
        declared_levels=None,
        is_transposed=True,
    )


def check_orientation(grid: RawCells, expect: Sequence[str]) -> None:
    """Refuses a grid whose expected names run down its first column, each beside its values."""
    if not _has_names_down_first_column(grid, expect):
        return
    if grid.is_transposed:
        finding = "names a column, so the samples or patients seem to be in rows. Leave out `transpose`."
    else:
        finding = "names a row, so the samples or patients seem to be in columns. If so, set `transpose`."
    raise InputError(f'{grid.source}: "{expect[0]}" {finding}')


def _has_names_down_first_column(grid: RawCells, expect: Sequence[str]) -> bool:
    if not expect or grid.height > _MAX_ROWS or grid.width < _MIN_COLUMNS:
        return False
    column = grid.column(np.arange(grid.height), grid.first_filled(row=-1))
    if len(column.unique()) < _MIN_DISTINCT_SHARE * grid.height:
        return False
    sample = column[:_SAMPLE_ROWS].to_pylist()
    if sum(numbers_in(sample)) > len(sample) / 2:
        return False

    names = [fold(cell) for cell in column.to_pylist()]
    expected = set(map(fold, expect))
    if not expected <= set(names):
        return False
    if len(expected) > 1:
        return True
    # A single name is the label's, and the header has it too. A row of labels shows in values that repeat.
    cells = [cell for cell in grid.row(names.index(fold(expect[0]))) if cell]
    return len(set(cells)) <= (len(cells) + 1) / 2
