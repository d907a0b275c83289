"""Under the lasso, a category's missing values are a level of their own, unless they are too few to bear a term.

Those count as the commonest level. The table is filled before any training, so the folds judge the same equation.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy._utils.disclosure import FEWEST_PATIENTS, patients_by_code
from biomedpy._utils.notes import Note, Severity
from biomedpy.data.table import Table

_FILLED = "filled-with-commonest"
_FEWEST_EXPECTED = 5  # rows of a class. With fewer, chance alone may leave a level without any


def with_few_missing_filled(table: Table) -> Table:
    columns = []
    for column, feature in enumerate(table.features):
        is_missing = np.isnan(table.values[:, column])
        if feature.levels and is_missing.any() and _are_too_few(table, is_missing):
            columns.append(column)
    if not columns:
        return table

    values = table.values.copy()
    for column in columns:
        values[np.isnan(values[:, column]), column] = _commonest_level(values[:, column])
    notes = [_filled_note(table.features[column].name) for column in columns]
    return replace(table, values=values, notes=(*table.notes, *notes))


def was_filled(notes: Iterable[Note]) -> bool:
    return any(note.code == _FILLED for note in notes)


def commonest_levels(table: Table, missing_as_level: bool) -> dict[int, int]:
    """By its column, of each category whose missing values are no level of their own. A box's are its blanks."""
    levels = {}
    for column, feature in enumerate(table.features):
        if not feature.levels:
            continue
        is_missing = np.isnan(table.values[:, column])
        counts_as_commonest = not missing_as_level if is_missing.any() else feature.blank_level is None
        if counts_as_commonest and not is_missing.all():
            levels[column] = _commonest_level(table.values[:, column])
    return levels


def _commonest_level(codes: Floats) -> int:
    return int(np.bincount(codes[~np.isnan(codes)].astype(np.intp)).argmax())


def _are_too_few(table: Table, is_missing: NDArray[np.bool_]) -> bool:
    """To be shared, or to hold every class, without which their coefficient would be infinite."""
    _, patients = patients_by_code(is_missing.astype(np.intp), table.groups, 2)
    class_count = len(table.classes)
    observed = np.bincount(table.labels[is_missing], minlength=class_count)
    expected = np.bincount(table.labels, minlength=class_count) * is_missing.mean()
    lacks_a_class_by_chance = ((observed == 0) & (expected < _FEWEST_EXPECTED)).any()
    return bool(patients < FEWEST_PATIENTS or lacks_a_class_by_chance)


def _filled_note(name: str) -> Note:
    text = f'Column "{name}": its missing values are too few for a term, so they count as the commonest level.'
    return Note(_FILLED, text, Severity.ACTION, name)
