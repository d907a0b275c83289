"""The risks, complete rows and patients that a validation takes from a table."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import counted
from biomedpy.data.cases.rows import complete_rows, patient_codes
from biomedpy.data.cells.cells import Cells
from biomedpy.data.findings import column_remark
from biomedpy.data.options import TableOptions
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.categories import fold
from biomedpy.errors import InputError
from biomedpy.outcomes.classes import Classes


def read_risks(cells: Cells, column: int, missing: Sequence[str], notes: list[Note]) -> Floats:
    name = cells.names[column]
    missing = [word for word in missing if fold(word) not in ("0", "1")]  # those are meant for measurements
    risks = cells.numbers(column, missing)
    if np.isnan(risks).all():
        raise InputError(f'{cells.source}: risk column "{name}" is empty. Is it the right column?')
    _check_range(cells, column, risks)

    parsed = cells.parse(column, missing)
    if parsed.remark:
        notes.append(column_remark("number-form", name, "some cells are not plain numbers.", f"{parsed.remark}."))
    limit_rows = np.flatnonzero(parsed.bounded)
    if len(limit_rows):
        finding = f"a limit is read as its number ({cells.name_rows(limit_rows)})."
        first = limit_rows[0]
        evidence = f"For example, {excerpt(cells.cell(first, column))} is read as {risks[first]:g}."
        notes.append(column_remark("limits", name, finding, evidence))
    return risks


def _check_range(cells: Cells, column: int, risks: Floats) -> None:
    outside = np.flatnonzero((risks < 0) | (risks > 1))
    if not len(outside):
        return
    first = outside[0]
    others = f", like {counted(len(outside) - 1, 'other value')}" if len(outside) > 1 else ""
    raise InputError(
        f"{cells.place(first, column)}: {excerpt(cells.cell(first, column))} is outside 0 to 1{others}, so it is "
        "not a risk. Divide percentages by 100, or write them with a % sign. List a code for unknown under "
        "`missing`. For points, log-odds or any other plain score, use `biomedpy roc`."
    )


def rows_with_risks(
    cells: Cells, label: int, outcome: Classes, risks: Mapping[str, Floats], notes: list[Note]
) -> Indices:
    """Those with an outcome and every one of the `risks`. They must be of two classes at least."""
    is_missing = {"an outcome": outcome.labels < 0}
    for name, column in risks.items():
        is_missing[f'a risk in "{name}"'] = np.isnan(column)
    complete = complete_rows(cells, is_missing, notes)

    present = np.unique(outcome.labels[complete])
    if len(present) < 2:
        row = "row with an outcome and a risk" if len(complete) < len(cells) else "row"
        found = f"every {row} is {excerpt(outcome.classes[present[0]])}" if len(present) else f"there is no {row}"
        raise InputError(
            f'{cells.source}: in label column "{cells.names[label]}", {found}. A validation needs rows with the event '
            "and rows without it. Empty cells, dashes and NA count as missing."
        )
    return complete


def read_groups(cells: Cells, column: int, options: TableOptions, notes: list[Note]) -> NDArray[np.int32] | None:
    """None if no patient has two rows."""
    name = cells.names[column]
    groups = patient_codes(cells, column, options)
    patients = groups.max() + 1
    if patients == 1:
        raise InputError(f'{cells.source}: all rows of "{name}" are one group. `group` is the patients\' column.')
    if patients < len(groups):
        return groups
    text = (
        f'Every row of "{name}" is a group of its own, so the rows count as independent. If part of the cell names '
        "the patient, pick it out with `group_pattern`."
    )
    notes.append(Note("groups-of-one", text, Severity.REMARK, name))
    return None
