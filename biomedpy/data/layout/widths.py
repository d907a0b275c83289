"""How many columns a table has. In text, a row with a cell too many or too few puts values under the wrong names.

A row's width counts the cells that the file spells out. Its end leaves out the empty ones that close it.
"""

import numpy as np
from numpy.typing import NDArray

from biomedpy.data.formats.raw_cells import RawCells, Rows
from biomedpy.errors import InputError

_SPILL_RARITY = 20  # a last column that no more than one row in so many fills is no column


def table_width(grid: RawCells, header_rows: Rows, rows: Rows) -> int:
    """Refuses delimited text in which one of `rows` does not fit."""
    ends = grid.width - grid.filled[:, ::-1].argmax(axis=1)
    if grid.separator is None:  # in a workbook, no cell can slip
        return int(max(ends[rows].max(), ends[header_rows].max(initial=0)))

    if len(header_rows):
        header = int(header_rows[ends[header_rows].argmax()])
        # An empty name at the header's end counts if most rows fill its column.
        used_width = min(grid.widths[header], _lower_median(ends[rows]))
        width = int(max(ends[header], used_width))
    else:
        header = None
        width = int(min(ends[rows].max(), _lower_median(grid.widths[rows])))
        rows_that_fill_it = (ends[rows] >= width).sum()
        if rows_that_fill_it <= len(rows) / _SPILL_RARITY:  # a closing separator, and a row that spills past it
            width -= 1
    _check_rows(grid, rows, ends, width, header)
    return width


def _lower_median(counts: NDArray[np.int64]) -> int:
    return int(np.quantile(counts, 0.5, method="lower"))


def _check_rows(grid: RawCells, rows: Rows, ends: NDArray[np.int64], width: int, header: int | None) -> None:
    others_have = "most rows have" if header is None else f"the header on line {grid.lines[header]} has"
    long_rows = rows[ends[rows] > width]
    if len(long_rows):
        row = long_rows[0]
        remedy = f"Put quotes around any value that holds {grid.separator!r}, or name every column."
        if header is not None and len(long_rows) == len(rows):
            remedy += " If each row starts with a row name, add a first name to the header."
        raise InputError(f"{grid.place(row)}: the row has {ends[row]} cells, but {others_have} {width}. {remedy}")
    short_rows = rows[grid.widths[rows] < width]
    if len(short_rows):
        row = short_rows[0]
        raise InputError(
            f"{grid.place(row)}: the row has {grid.widths[row]} of the {width} cells that {others_have}. "
            "Leave an empty cell for each missing value, or remove the line."
        )
