"""A patient's values spread over rows, as in REDCap's export of events: the label on one, the baseline on another."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from biomedpy._utils.arrays import Indices
from biomedpy._utils.notes import Note, Remedy, Severity
from biomedpy._utils.text import counted
from biomedpy.data.cells.cells import Cells
from biomedpy.data.checks.identifiers import Identifiers, outer_columns
from biomedpy.data.checks.subjects import FEWEST_SUBJECTS, class_counts, count_repeated, count_subjects, crossed
from biomedpy.data.checks.suspects import has_id_name
from biomedpy.data.columns.roles import Roles

_ROWS_SEARCHED = 20_000
_MOST_EVENTS = 100
_EMPTY = ("", "NA", "N/A", "NaN", "nan", "NULL", ".")


def values_spread_over_rows(cells: Cells, roles: Roles, labelled: NDArray[np.int32]) -> list[Note]:
    """One refusal at most. `cells` have the rows without a label too."""
    has_label = np.zeros(len(cells), bool)
    has_label[labelled] = True
    if len(cells) > _ROWS_SEARCHED:  # both ends, as the rows may be sorted by their event
        rows = np.r_[: _ROWS_SEARCHED // 2, len(cells) - _ROWS_SEARCHED // 2 : len(cells)]
        cells, has_label = cells.select(rows), has_label[rows]
    if not has_label.any():
        return []

    for patient in _patient_columns(cells, roles, has_label):
        subjects = Identifiers.of(cells, patient).subjects
        if count_repeated(subjects) < max(FEWEST_SUBJECTS, count_subjects(subjects) / 2):
            continue
        others = [column for column in outer_columns(roles.others) if column != patient]
        filled = {column: _is_filled(cells, column) for column in others}
        apart = [column for column in others if _lies_apart(filled[column], subjects, has_label)]
        once = [column for column in others if _is_filled_once(filled[column], subjects, has_label)]
        if len(apart) >= min(2, len(others) / 4) > 0 or len(once) >= max(2, len(others) / 3):
            spread = max(apart, once, key=len)
            event = _event_column(cells, subjects, filled[spread[0]])
            if event in cells.trusted:
                return []
            needs_group = roles.group is None and count_repeated(subjects[has_label]) > 0
            return [_refusal(cells.names[patient], event, [cells.names[column] for column in spread], needs_group)]
    return []


def _patient_columns(cells: Cells, roles: Roles, has_label: NDArray[np.bool_]) -> list[int]:
    """The group, those named as IDs, the first column, where such exports put the ID, and any that acts as one."""
    if roles.group is not None:
        return [roles.group]
    outer = outer_columns(range(len(cells.names)))
    found = [*(column for column in outer if has_id_name(cells.names[column])), 0]
    if has_label.mean() <= 0.6:
        found += [column for column in outer if _has_one_label_each(Identifiers.of(cells, column).subjects, has_label)]
    return [column for column in dict.fromkeys(found) if column not in (roles.label, roles.site)]


def _has_one_label_each(subjects: Indices, has_label: NDArray[np.bool_]) -> bool:
    return bool((np.bincount(subjects, has_label) == 1).mean() >= 0.85)


def _is_filled(cells: Cells, column: int) -> NDArray[np.bool_]:
    source = cells.columns[column]
    if source.kind == "numeric" and source.stored is not None:
        return ~np.isnan(source.stored)
    return ~pc.is_in(source.text(), pa.array(_EMPTY, source.text().type)).to_numpy(zero_copy_only=False)


def _lies_apart(is_filled: NDArray[np.bool_], subjects: Indices, has_label: NDArray[np.bool_]) -> bool:
    """Most patients have a value, but hardly ever in a row with a label."""
    if is_filled[has_label].mean() > 0.05:
        return False
    has_value = np.bincount(subjects, is_filled) > 0
    return bool(has_value[subjects[has_label]].mean() >= 0.6)


def _is_filled_once(is_filled: NDArray[np.bool_], subjects: Indices, has_label: NDArray[np.bool_]) -> bool:
    """Nearly every patient has just one value, which many of their rows with a label lack."""
    if is_filled[has_label].mean() > 0.55:
        return False
    return bool((np.bincount(subjects, is_filled) == 1).mean() >= 0.85)


def _event_column(cells: Cells, subjects: Indices, is_filled: NDArray[np.bool_]) -> str | None:
    """The first that tells a patient's rows apart, and says which of them are filled."""
    for column in outer_columns(range(len(cells.names))):
        codes, spellings = cells.spellings(column)
        if not 2 <= len(spellings) <= min(_MOST_EVENTS, len(cells) / 5):
            continue
        if _is_filled(cells, column).mean() < 0.9:  # one of the values that are spread
            continue
        tells_rows_apart = count_subjects(crossed(subjects, codes)) >= 1.5 * count_subjects(subjects)
        foretold = class_counts(codes, is_filled.astype(np.int32)).max(axis=1).sum()
        if tells_rows_apart and foretold >= 0.8 * len(cells):
            return cells.names[column]
    return None


def _refusal(patient: str, event: str | None, spread: list[str], needs_group: bool) -> Note:
    rows = "several rows" if event is None else f'a row for each "{event}"'
    text = (
        f'Each patient of column "{patient}" is spread over {rows}. The values of {counted(len(spread), "column")}, '
        f'such as "{spread[0]}", lie on other rows than the label, and would count as missing.'
    )
    as_it_is: dict[str, Any] = {"trust": [patient if event is None else event]}
    if event is None and needs_group:
        as_it_is["group"] = patient
    remedies = [
        Remedy("Join each patient's rows into one, with a column for each value that was known at the start."),
        Remedy("If each row is a case of its own", as_it_is),
    ]
    return Note("spread-rows", text, Severity.REFUSAL, patient, remedies=remedies)
