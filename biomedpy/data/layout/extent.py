"""Finds the table in a grid: below its titles, above its totals, and with every row as wide as its header."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from biomedpy.data.formats.raw_cells import RawCells, Rows, numbers_in
from biomedpy.data.layout.footers import count_footers
from biomedpy.data.layout.header_checks import check_has_header, check_has_no_header
from biomedpy.data.layout.headers import Header, count_description_rows, read_header
from biomedpy.data.layout.merged_cells import fill_merged_cells
from biomedpy.data.layout.row_names import make_room_for_row_names
from biomedpy.data.layout.skipped import Skipped, note_empty_rows, note_skipped
from biomedpy.data.layout.titles import filled_counts, first_data_row, header_row
from biomedpy.data.layout.transposing import check_orientation
from biomedpy.data.layout.widths import table_width
from biomedpy.errors import InputError


class Extent(NamedTuple):
    names: list[str]  # of the columns, or empty ones without a header
    aliases: list[list[str]]  # other names that the columns answer to, from a header of two rows
    rows: Rows  # of the data


def find_table(grid: RawCells, has_header: bool, expect: Sequence[str]) -> Extent:
    """Columns' names in `expect` help to find the header. Whatever is left out goes in the grid's notes."""
    counts = filled_counts(grid)
    if has_header:
        top = header_row(grid, counts, expect)
        if not grid.has_declared_header:
            check_orientation(grid, expect)
            make_room_for_row_names(grid, top)
        header = read_header(grid, top, expect)
    else:
        top = first_data_row(grid, counts)
        header = Header(names=["" for _ in range(grid.width)], aliases=[], start=top, stop=top)

    rows = np.arange(header.stop, grid.height)
    rows, footers = np.split(rows, [len(rows) - count_footers(grid, rows, counts)])
    repeats = _repeated_headers(grid, header, rows)
    rows = rows[~np.isin(rows, repeats)]
    description_count = count_description_rows(grid, rows) if has_header else 0
    descriptions, rows = np.split(rows, [description_count])
    if not len(rows):
        raise InputError(f"{grid.place(top)}: there is no row of data below this line, so this is not a table.")

    note_skipped(grid, np.arange(header.start), Skipped.TITLE)
    note_skipped(grid, descriptions, Skipped.UNITS)
    note_skipped(grid, repeats, Skipped.REPEATED_HEADER)
    note_skipped(grid, footers, Skipped.FOOTER)
    note_empty_rows(grid, top, rows[-1])
    fill_merged_cells(grid, rows)

    width = table_width(grid, header.rows, rows)
    names = header.names[:width]
    if not has_header:
        check_has_no_header(grid, rows, len(names))
    elif not grid.has_declared_header:
        check_has_header(grid, names, rows)
    return Extent(names, [aliases[:width] for aliases in header.aliases], rows)


def _repeated_headers(grid: RawCells, header: Header, rows: Rows) -> Rows:
    """Joined files leave their headers among the data."""
    repeats = rows[:0]
    for row in header.rows:
        cells = grid.row(row)
        if not all(numbers_in([cell for cell in cells if cell])):  # a row of numbers could recur as a patient's
            repeats = np.concatenate([repeats, _rows_equal_to(grid, rows, cells)])
    return repeats


def _rows_equal_to(grid: RawCells, rows: Rows, cells: list[str]) -> Rows:
    for column, cell in enumerate(cells):
        if not len(rows):
            break
        is_equal = pc.equal(grid.column(rows, column), cell).to_numpy(zero_copy_only=False)
        rows = rows[is_equal]
    return rows
