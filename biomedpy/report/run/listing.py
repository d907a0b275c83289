"""Labels the lines of a figure that shows one of a run's tables, row by row."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from biomedpy._utils.arrays import Floats
from biomedpy.comparison.frames import cell_numbers, first_positions
from biomedpy.comparison.setting_text import describe
from biomedpy.report.plots.rows import row_axes
from biomedpy.report.plots.style import plain

MAX_LINES = 60


def listing_axes(table: pd.DataFrame, keys: Sequence[str], name: str) -> tuple[Figure, Axes, Floats]:
    """`row_axes`, labelled by the column `name`, under a heading for each cell of the keys that vary.

    Where the name never varies, the keys are the labels.
    """
    varying = [key for key in keys if table[key].nunique(dropna=False) > 1]
    rows = table.to_dict("records")
    if varying and table[name].nunique() <= 1:
        return row_axes([plain(describe(row, varying), 45) for row in rows], headings={})
    headings = {}
    if varying:
        for position in first_positions(cell_numbers(table, varying)):
            headings[position] = plain(describe(rows[position], varying), 70)
    return row_axes([plain(str(row[name]), 45) for row in rows], headings)
