"""Rows that belong to one subject: repeated IDs and replicates. Split apart, they flatter every estimate."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note
from biomedpy.data.cells.cells import Cells, read_cells
from biomedpy.data.checks.copies import without_copies
from biomedpy.data.checks.identifiers import Identifiers
from biomedpy.data.checks.likeness import FEWEST_SUBJECTS, Likeness, count_subjects
from biomedpy.data.columns.kinds import read_if_sound
from biomedpy.data.columns.unusable import date_among
from biomedpy.data.findings import dependent_rows
from biomedpy.data.formats.raw_cells import numbers_in
from biomedpy.data.quoting import excerpt
from biomedpy.data.table import Feature, Table
from biomedpy.data.values.column_names import IDENTIFIER, is_named, names_patients
from biomedpy.errors import argument

Codes = NDArray[np.int32]

MATCHED_SETS = "matched-sets"  # the code of the note that a column holds the sets of a matched study
_GROUPING_CODES = ("repeated-id", "replicate-ids", "alike-subjects", MATCHED_SETS)
_COLUMNS_SEARCHED = 50  # of those that are no inputs
_OTHERWISE = "Otherwise estimates look better and surer than they are."


class GroupedRows(NamedTuple):
    kept: Indices  # all the rows, unless `duplicates` drops some
    groups: Codes | None  # (kept row,) the caller's own object where nothing changed
    notes: list[Note]


def group_rows(
    cells: Cells,
    inputs: Sequence[int],
    values: Floats,
    labels: Codes,
    groups: Codes | None,
    duplicates: str | None = None,
    skip: Collection[int | None] = (),
) -> GroupedRows:
    """Finds the rows that are not independent, and merges them with the caller's `groups`.

    `values` are those of the columns `inputs`. The columns in `skip`, such as the label and the site, are not
    suspected. `grouping_columns(notes)` names those that are then no inputs.
    """
    kept, groups, notes = without_copies(cells, values, labels, groups, duplicates)
    notes += related_rows(cells.select(kept), list(inputs), values[kept], labels[kept], groups, skip)
    return GroupedRows(kept, groups, notes)


def independent_rows(
    cells: Cells, label: int, labels: Codes, groups: Codes | None, duplicates: str | None
) -> GroupedRows:
    """For cases that are scored and not trained on, whose columns have not been read."""
    inputs = {}
    for column in range(len(cells.names)):
        found = None if column == label else read_if_sound(cells, column, cells.missing)
        if found is not None:
            inputs[column] = found.values
    values = np.column_stack(list(inputs.values())) if inputs else np.empty((len(cells), 0))
    return group_rows(cells, list(inputs), values, labels, groups, duplicates, skip={label})


def group_estimator_rows(table: Table, frame: pd.DataFrame | None = None) -> GroupedRows:
    """For the X of an estimator, of which every row is kept. `frame` is X where it is one, with the table's columns."""
    if frame is None:
        frame = pd.DataFrame(table.values, copy=False)
    cells = read_cells(frame.set_axis([feature.name for feature in table.features], axis=1).reset_index(drop=True))
    inputs = [column for column, feature in enumerate(table.features) if not _may_be_identifier(feature, len(cells))]
    values = table.values if len(inputs) == len(table.features) else table.values[:, inputs]
    return group_rows(cells, inputs, values, table.outcome.labels, table.groups)


def _may_be_identifier(feature: Feature, rows: int) -> bool:
    seldom_repeats = feature.levels is not None and 2 * len(feature.levels) > rows
    return seldom_repeats or is_named(IDENTIFIER, feature.name) or names_patients(feature.name, range(11))


def grouping_columns(notes: Iterable[Note]) -> set[str]:
    """The names of the columns that rows were grouped by. Those are no inputs."""
    return {note.column for note in notes if note.code in _GROUPING_CODES and note.column is not None}


def related_rows(
    cells: Cells, inputs: list[int], values: Floats, labels: Codes, groups: Codes | None, skip: Collection[int | None]
) -> list[Note]:
    """One note at most. `values` are those of the columns `inputs`, and the columns in `skip` are not suspected."""
    if groups is not None:  # what is left to find lies between the groups, so one row stands for each
        first_rows = np.sort(np.unique(groups, return_index=True)[1])
        cells = cells.select(first_rows)
        values = values[first_rows]
        labels = labels[first_rows]
    likeness = Likeness(values, labels)
    note = (
        _subjects_in_spare_columns(cells, {*inputs, *skip}, likeness)
        or _subjects_in_inputs(cells, inputs, likeness)
        or _near_copies(cells, likeness)
    )
    return [] if note is None else [note]


def _subjects_in_spare_columns(cells: Cells, used: Collection[int | None], likeness: Likeness) -> Note | None:
    spare = [column for column in range(len(cells.names)) if column not in used]
    # Those come first whose name would mean patients, given enough different values.
    spare.sort(key=lambda column: not names_patients(cells.names[column], range(11)))
    for column in spare[:_COLUMNS_SEARCHED]:
        note = _subjects_in_spare_column(cells, column, likeness)
        if note is not None:
            return note
    return None


def _subjects_in_spare_column(cells: Cells, column: int, likeness: Likeness) -> Note | None:
    """A column that is no input may name the patient, as a whole or in part."""
    name = cells.names[column]
    identifiers = Identifiers.of(cells, column)
    subjects, examples = identifiers.subjects, identifiers.examples
    repeats = count_subjects(subjects) < len(cells)
    if repeats and names_patients(name, examples):
        return _repeats_note("repeated-id", name, subjects)

    has_id_name = is_named(IDENTIFIER, name)
    if len(examples) < FEWEST_SUBJECTS or (cells.columns[column].kind == "numeric" and not has_id_name):
        return None
    if repeats and likeness.is_strong(subjects):
        return _alike_note(name, subjects)

    if not has_id_name and (date_among(examples) is not None or any(numbers_in(examples))):
        return None  # a month is no subject, and neither is the whole part of a measurement
    return _replicates(cells, column, identifiers, likeness)


def _replicates(cells: Cells, column: int, identifiers: Identifiers, likeness: Likeness) -> Note | None:
    """IDs such as 101_1 and 101_2. Of the parts that the rows bear out, that with the fewest subjects is the safest."""
    borne_out = {pattern: subjects for pattern, subjects in identifiers.parts() if likeness.is_plausible(subjects)}
    if not borne_out:
        return None
    pattern = min(borne_out, key=lambda each: count_subjects(borne_out[each]))
    subjects = borne_out[pattern]
    name = cells.names[column]
    finding = (
        f'column "{name}" looks like {count_subjects(subjects):,} subjects with replicates. If so, add '
        f"{argument('group', name)} {argument('group_pattern', pattern)} to keep each one's rows together. {_OTHERWISE}"
    )
    rows_of_commonest = np.flatnonzero(subjects == np.bincount(subjects).argmax())
    pair = " and ".join(excerpt(cells.cell(row, column)) for row in rows_of_commonest[:2])
    return dependent_rows("replicate-ids", finding, name, evidence=f"One such pair is {pair}.")


def _subjects_in_inputs(cells: Cells, inputs: list[int], likeness: Likeness) -> Note | None:
    for feature, column in enumerate(inputs):
        subjects = likeness.subjects_named_by(feature)
        if subjects is not None:
            return _alike_note(cells.names[column], subjects)
    return None


def _near_copies(cells: Cells, likeness: Likeness) -> Note | None:
    pair = likeness.near_copies()
    if pair is None:
        return None
    finding = (
        f"most have near copies, such as {cells.name_rows(pair)}, as replicates of one sample do. If that is what "
        f"they are, give `group` a column that says whose each row is. {_OTHERWISE}"
    )
    return dependent_rows("near-copies", finding)


def _alike_note(name: str, subjects: Indices) -> Note:
    return _repeats_note("alike-subjects", name, subjects, reason=", whose rows are alike and share a label")


def _repeats_note(code: str, name: str, subjects: Indices, reason: str = "") -> Note:
    finding = (
        f'column "{name}" repeats, with {count_subjects(subjects):,} values in {len(subjects):,} rows{reason}. '
        f"If it names the patient, add {argument('group', name)} to keep each one's rows together. {_OTHERWISE}"
    )
    return dependent_rows(code, finding, name)
