"""A cell that is merged downwards shows one value for several rows, and the workbook stores it in the first alone."""

import numpy as np

from biomedpy._utils.notes import Note, Severity
from biomedpy.data.formats.raw_cells import RawCells, Rows
from biomedpy.data.quoting import name_lines


def fill_merged_cells(grid: RawCells, rows: Rows) -> None:
    """Among the table's `rows`. A heading that is merged downwards gives them nothing."""
    if not grid.merges:
        return
    lines = grid.lines[rows]
    is_changed = np.zeros(len(rows), dtype=bool)
    for merge in grid.merges:
        start, stop = np.searchsorted(lines, [merge.first_line, merge.last_line + 1])
        if stop - start < 2 or lines[start] != merge.first_line or merge.column >= grid.width:
            continue
        if grid.filled[rows[start], merge.column]:
            below = rows[start + 1 : stop]
            grid.index[below, merge.column] = grid.index[rows[start], merge.column]
            grid.filled[below, merge.column] = True
            is_changed[start + 1 : stop] = True
    if is_changed.any():
        text = f"A cell that is merged with the one above has its value ({name_lines(grid.unit, lines[is_changed])})."
        grid.notes.append(Note("merged-cells", text, Severity.ACTION))
