"""From a user's file, and any test file, to a Table."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from biomedpy._utils.notes import Note, gravest_first
from biomedpy.data.cases.second_table import joined, load_test
from biomedpy.data.cells.cells import Cells, Source
from biomedpy.data.cells.corrections import missing_notes, with_names
from biomedpy.data.cells.reading import Reading
from biomedpy.data.checks.class_sizes import small_classes
from biomedpy.data.checks.copies import without_copies
from biomedpy.data.checks.dependence import related_rows
from biomedpy.data.checks.layouts import rows_that_are_no_cases
from biomedpy.data.checks.leaks import misleading_columns
from biomedpy.data.columns.kinds import Input, read_column
from biomedpy.data.columns.outcome import read_outcome
from biomedpy.data.columns.roles import (
    Roles,
    find_roles,
    label_notes,
    labelled_rows,
    missing_labels,
    numbered,
    patient_names,
    site_names,
)
from biomedpy.data.options import TableOptions
from biomedpy.data.quoting import condensed
from biomedpy.data.rare_levels import with_rare_levels_pooled
from biomedpy.data.table import Table
from biomedpy.data.verdict import decide, without_trusted
from biomedpy.errors import InputError

_MOST_REASONS = 5  # why no input is left

Check = Callable[[Table], list[Note]]


def load_table(source: Source, options: TableOptions, test_file: Source | None = None) -> Table:
    """To train on. A test file's rows follow the others."""
    table, test = load_apart(source, options, test_file)
    return table if test is None else joined(table, test)


def load_apart(
    source: Source, options: TableOptions, test_file: Source | None, more_checks: Check | None = None
) -> tuple[Table, Table | None]:
    """To train on, or else refused. `more_checks` are the caller's own, so that all refusals come at once."""
    table, test = _read_apart(source, options, test_file)
    assert table.options
    findings = [*table.notes, *more_checks(table)] if more_checks else table.notes
    table = replace(table, notes=tuple(decide(table.source, findings, table.options.trust)))
    return with_rare_levels_pooled(table, test)


def inspect_table(source: Source, options: TableOptions) -> Table:
    """To look at: with every finding and every level, and refused for none of the findings."""
    table, _ = _read_apart(source, options, None)
    assert table.options
    return replace(table, notes=tuple(without_trusted(table.notes, table.options.trust)))


def _read_apart(source: Source, options: TableOptions, test_file: Source | None) -> tuple[Table, Table | None]:
    """The first table has the notes of both, the gravest first."""
    cells = Reading().read(source, [options.label], options.given())
    with cells.explaining():
        options = with_names(cells, options)
        table, cells = _read_table(cells, options)
    notes = list(table.notes)
    test = None
    if test_file is not None:
        test = load_test(table, cells, test_file, options)
        notes += test.notes
    return replace(table, notes=tuple(gravest_first(notes))), test


def _read_table(cells: Cells, options: TableOptions) -> tuple[Table, Cells]:
    """The table, and the cells of the rows that it keeps."""
    roles = find_roles(cells, options)
    categorical, option_notes = _listed_kinds(cells, options, roles)
    option_notes += missing_notes(cells, [roles.label, *roles.others])

    cells, row_numbers, unlabelled_notes = labelled_rows(cells, roles.label, options)
    labels, classes = cells.classes(roles.label, options.positive, missing_labels(options))
    negative_notes = label_notes(cells, roles.label, labels, classes)

    inputs, dropped_notes = _read_inputs(cells, options, roles, categorical)
    features = tuple(each.feature for each in inputs.values())
    values = np.column_stack([each.values for each in inputs.values()])
    outcome = read_outcome(cells, options, labels, classes)
    table = Table(cells.source, features, values, outcome, row_numbers, options=options)
    if roles.group is not None:
        table = _with_groups(table, cells, roles.group, options)
    if roles.site is not None:
        sites, names = numbered(site_names(cells, roles.site, table.groups))
        table = replace(table, sites=sites, site_names=names)

    kept, kept_groups, copy_notes = without_copies(cells, values, labels, table.groups, options.duplicates)
    table = table.of_rows(kept, kept_groups)
    cells = cells.select(kept)
    if options.duplicates == "group" and roles.site is not None:
        site_names(cells, roles.site, table.groups)  # refuses copies at two sites, which a split by site would part

    assumed = {caveat.code for caveat in cells.caveats}
    notes = (  # those that matter most come first
        *related_rows(cells, list(inputs), table.values, table.outcome.labels, table.groups, {roles.label, roles.site}),
        *copy_notes,
        *rows_that_are_no_cases(table),
        *misleading_columns(table, cells),
        *(note for note in cells.notes if note.code in assumed),
        *option_notes,
        *condensed([note for each in inputs.values() for note in each.notes]),
        *unlabelled_notes,
        *negative_notes,
        *small_classes(table.outcome, cells.names[roles.label]),
        *(note for note in cells.notes if note.code not in assumed),
        *dropped_notes,
    )
    return replace(table, notes=notes), cells


def _listed_kinds(cells: Cells, options: TableOptions, roles: Roles) -> tuple[set[int], list[Note]]:
    """The columns that the user lists as categorical, and a note for each listed column that is no input."""
    categorical = {cells.find(name, "categorical") for name in options.categorical}
    numeric = {cells.find(name, "numeric") for name in options.numeric}
    if categorical & numeric:
        name = cells.names[min(categorical & numeric)]
        raise InputError(f'{cells.source}: column "{name}" is both `categorical` and `numeric`. Keep one.')
    notes = []
    for option, columns in ("categorical", categorical), ("numeric", numeric):
        for column in sorted(columns.difference(roles.others)):
            name = cells.names[column]
            text = f'`{option}` changes nothing for column "{name}", which is no input.'
            notes.append(Note("idle-kind", text, column=name))
    return categorical, notes


def _read_inputs(
    cells: Cells, options: TableOptions, roles: Roles, categorical: set[int]
) -> tuple[dict[int, Input], list[Note]]:
    """The inputs by their column, and a note for each column that is dropped."""
    inputs = {}
    dropped = []
    for column in roles.others:
        found = read_column(cells, column, options.missing, column in categorical)
        if isinstance(found, Input):
            inputs[column] = found
        else:
            dropped.append(found)
    if not inputs:
        reasons = [note.with_evidence() for note in [*dropped, *cells.notes][:_MOST_REASONS]]
        raise InputError(" ".join([f"{cells.source}: no column besides the label is left to learn from.", *reasons]))
    return inputs, dropped


def _with_groups(table: Table, cells: Cells, column: int, options: TableOptions) -> Table:
    groups, patients = numbered(patient_names(cells, column, options))
    where = f'{cells.source}: in group column "{cells.names[column]}"'
    if len(patients) == len(cells):
        raise InputError(
            f"{where}, every row is its own group, which protects nothing. If part of the cell names the patient, "
            "pick it out with `group_pattern`. If each patient has one row, leave out `group`."
        )
    if len(patients) == 1:
        raise InputError(f"{where}, all rows are in one group, so they cannot be split. Name the patients' column.")
    return replace(table, groups=groups, patients=patients)
