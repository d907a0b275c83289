"""Which rows of a table with ready-made scores can be judged, and whose they are."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy._utils.arrays import Indices
from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import counted
from biomedpy.data.cells.cells import Cells
from biomedpy.data.columns.roles import patient_names
from biomedpy.data.options import TableOptions


def complete_rows(cells: Cells, is_missing: Mapping[str, NDArray[np.bool_]], notes: list[Note]) -> Indices:
    """A row that lacks anything is left out for all scores, which keeps their comparison paired.

    `is_missing` marks the rows that lack each thing, under words for it such as "an outcome".
    """
    is_complete = np.ones(len(cells), bool)
    for what, lacks_it in is_missing.items():
        rows = np.flatnonzero(lacks_it)
        if len(rows):
            text = f"Left out {counted(len(rows), 'row')} without {what} ({cells.name_rows(rows)})."
            notes.append(Note("incomplete-rows", text, Severity.ACTION))
        is_complete &= ~lacks_it
    return np.flatnonzero(is_complete)


def patient_codes(cells: Cells, column: int, options: TableOptions) -> NDArray[np.int32]:
    """(row,) numbered from 0, in the order in which the patients first appear."""
    codes, _ = pd.factorize(np.array(patient_names(cells, column, options), object))
    return codes.astype(np.int32)
