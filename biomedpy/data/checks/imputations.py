"""Several imputations of one table, stacked. Each patient would count several times, and guesses as measurements."""

import re
from collections.abc import Iterator

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note, Remedy, Severity
from biomedpy.data.cells.cells import Cells
from biomedpy.data.checks.chance import sample_of
from biomedpy.data.checks.identifiers import outer_columns
from biomedpy.data.checks.points import count_values, measurement_columns, sampled_values
from biomedpy.data.checks.subjects import Codes, count_subjects, crossed
from biomedpy.data.values.column_names import is_named

_IMPUTATION = re.compile(r"(mi )?(imp|impute|imputation) ?(id|no|nr|num|number|index|set)?|mi m|mj|imputed data ?set")
_FEWEST_COPIES = 3  # where no name says so. Two cannot tell a guess from a correction
_MOST_COPIES = 201
_FEWEST_PATIENTS = 15
_SAMPLED_PATIENTS = 200
_MOST_COLUMNS = 60
_MOST_IMPUTED = 0.85  # of a column. One that differs for more of the patients was measured again


def stacked_imputations(cells: Cells, values: Floats, groups: Codes | None, duplicates: str | None) -> list[Note]:
    """One refusal at most. `groups` are the patients, as far as they are known."""
    for column in outer_columns(range(len(cells.names))):
        if is_named(_IMPUTATION, cells.names[column]) and _numbers_equal_stacks(cells, column):
            return [_refusal(cells.names[column])]

    columns = measurement_columns(values)[:_MOST_COLUMNS]
    if not len(columns):
        return []
    value_counts = count_values(sampled_values(values)[:, columns])
    names = [
        _numbering_column(cells, subjects, copies)
        for subjects, copies in _guesses_at_patients(values, groups)
        if _vary_as_imputed(values, columns[value_counts > copies], subjects)
    ]
    name = next(filter(None, names), None)
    if not names or (name is None and duplicates == "keep"):
        return []
    return [_refusal(name)]


def _numbers_equal_stacks(cells: Cells, column: int) -> bool:
    """The original is number 0, and may have more rows or fewer."""
    _, counts = cells.spellings(column)
    sizes = [count for spelling, count in counts.items() if spelling not in ("", "0", "0.0")]
    return len(sizes) >= 2 and min(sizes) == max(sizes) >= _FEWEST_PATIENTS


def _guesses_at_patients(values: Floats, groups: Codes | None) -> Iterator[tuple[Codes, int]]:
    """The groups, and equal stacks one below the other or interleaved. Each comes with its rows per patient."""
    if groups is not None:
        yield groups, int(np.bincount(np.bincount(groups)[groups]).argmax())
    row_count = len(values)
    rows = np.arange(row_count, dtype=np.int32)
    for copies in range(min(_MOST_COPIES, row_count // _FEWEST_PATIENTS), _FEWEST_COPIES - 1, -1):
        patients, left_over = divmod(row_count, copies)
        if left_over:
            continue
        some = np.arange(min(patients, 30))
        if _mostly_agree(values, row_count - 1 - some, distance=patients):
            yield rows % patients, copies
        if _mostly_agree(values, row_count - 1 - some * copies, distance=1):
            yield rows // copies, copies


def _mostly_agree(values: Floats, rows: Indices, distance: int) -> bool:
    return bool((values[rows, :_MOST_COLUMNS] == values[rows - distance, :_MOST_COLUMNS]).mean() > 0.4)


def _vary_as_imputed(values: Floats, columns: Indices, subjects: Codes) -> bool:
    """A patient's measurement is either the same in every copy, or drawn afresh in each. Visits differ otherwise."""
    sizes = np.bincount(subjects)
    ends = np.cumsum(sizes)[sizes >= _FEWEST_COPIES]
    if len(ends) < _FEWEST_PATIENTS or not len(columns):
        return False
    ends = ends[sample_of(len(ends), _SAMPLED_PATIENTS)]
    order = np.argsort(subjects, kind="stable")
    last_rows = order[ends - np.array([[3], [2], [1]])]  # the original, with its missing values, comes first
    first, second, third = triples = values[last_rows[:, :, None], columns]  # each (patient, column)

    is_common = first == _commonest(first)  # such as a dose of 0, which stays the same at real visits too
    counts = ~np.isnan(triples).any(axis=0) & ~is_common
    differs = (first != second) & counts
    stays = (first == second) & counts
    if differs.sum() < 5 or (differs.sum(axis=0) > _MOST_IMPUTED * counts.sum(axis=0)).any():
        return False
    if (first == np.roll(third, 1, axis=0))[counts].mean() > 0.3:  # sorted rows agree with the next patient's too
        return False
    differs_again = second != third
    is_all_or_none = differs_again[differs].mean() - differs_again[stays].mean() > 0.45
    spreads = np.abs(np.where(counts, first - np.roll(first, len(first) // 2, axis=0), np.nan))
    typical = np.nansum(spreads, axis=0) / np.maximum(np.isfinite(spreads).sum(axis=0), 1)
    are_guesses = (np.abs(first - second) > 0.1 * typical)[differs].mean() > 0.5  # and not a year added to an age
    return bool(is_all_or_none and are_guesses)


def _commonest(values: Floats) -> Floats:
    """(column,)"""
    ties = (values[:, None] == values[None]).sum(axis=0)
    return values[ties.argmax(axis=0), np.arange(values.shape[1])]


def _numbering_column(cells: Cells, subjects: Codes, copies: int) -> str | None:
    """The one with a value for each copy."""
    for column in outer_columns(range(len(cells.names))):
        codes, spellings = cells.spellings(column)
        if len(spellings) == copies and count_subjects(crossed(subjects, codes)) > 0.9 * len(cells):
            return cells.names[column]
    return None


def _refusal(name: str | None) -> Note:
    if name is None:
        finding = "Patients repeat, with other values in a few cells, as in stacked imputations."
        otherwise = Remedy("If every row is a real patient", {"duplicates": "keep"})
    else:
        finding = f'Column "{name}" numbers several imputations of one table, which are stacked.'
        otherwise = Remedy("If these rows were really measured", {"trust": [name]})
    text = f"{finding} Each patient would count several times, and each guess as a measurement."
    original = Remedy("Use the original table, with a row for each patient and its missing values left empty.")
    return Note("stacked-imputations", text, Severity.REFUSAL, name, remedies=[original, otherwise])
