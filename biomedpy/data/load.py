"""From a user's file, and any test file, to a Table."""

from dataclasses import replace

import numpy as np

from biomedpy.data.cases.second_table import joined, load_test
from biomedpy.data.cells.cells import Cells, Source
from biomedpy.data.cells.corrections import missing_notes, with_names
from biomedpy.data.cells.reading import Reading
from biomedpy.data.checks.dependence import related_rows, without_copies
from biomedpy.data.checks.leaks import study_warnings
from biomedpy.data.columns.kinds import understand
from biomedpy.data.columns.outcome import read_outcome
from biomedpy.data.columns.roles import (
    find_roles,
    label_notes,
    labelled,
    missing_labels,
    numbered,
    patient_names,
    site_names,
)
from biomedpy.data.options import TableOptions
from biomedpy.data.quoting import condensed
from biomedpy.data.table import DEPENDENT_ROWS, Table
from biomedpy.errors import InputError


def load_table(source: Source, options: TableOptions, test_file: Source | None = None) -> Table:
    """A test file's rows follow the others."""
    table, test = load_apart(source, options, test_file)
    return table if test is None else joined(table, test)


def load_apart(source: Source, options: TableOptions, test_file: Source | None) -> tuple[Table, Table | None]:
    """The table has all the notes, the gravest first."""
    cells = Reading().read(source, [options.label], options.given())
    with cells.explaining():
        options = with_names(cells, options)
        table, cells = _table(cells, options)
    test = None if test_file is None else load_test(table, cells, test_file, options)
    notes = sorted([*table.notes, *(test.notes if test else ())], key=lambda note: not note.startswith(DEPENDENT_ROWS))
    return replace(table, notes=tuple(notes)), test


def _table(cells: Cells, options: TableOptions) -> tuple[Table, Cells]:
    """And the cells of its rows."""
    roles = find_roles(cells, options)
    label, group, site, used = roles.label, roles.group, roles.site, roles.others
    categorical, idle = _listed_kinds(cells, options, used)
    idle += missing_notes(cells, [label, *used])
    of_labels: list[str] = []
    cells, row_numbers = labelled(cells, label, options, of_labels)
    labels, classes = cells.classes(label, options.positive, missing_labels(options))
    of_labels += label_notes(cells, label, labels, classes)

    remarks: list[str] = []
    dropped: list[str] = []
    found = {at: understand(cells, at, options.missing, at in categorical, remarks, dropped) for at in used}
    if not (inputs := {column: each for column, each in found.items() if each}):
        problem = f"{cells.source}: no column besides the label is left to learn from."
        raise InputError(" ".join([problem, *[*dropped, *cells.notes][:5]]))
    outcome = read_outcome(cells, options, labels, classes)
    features, columns = zip(*inputs.values(), strict=True)
    table = Table(cells.source, features, np.column_stack(columns), outcome, row_numbers, options=options)
    if group is not None:
        groups, patients = numbered(patient_names(cells, group, options))
        _check_groups(cells, group, len(patients))
        table = replace(table, groups=groups, patients=patients)
    if site is not None:
        sites, names = numbered(site_names(cells, site, table.groups))
        table = replace(table, sites=sites, site_names=names)

    kept, kept_groups, of_copies = without_copies(cells, table.values, labels, table.groups, options.duplicates)
    table, cells = table.of_rows(kept, kept_groups), cells.select(kept)
    if options.duplicates == "group" and site is not None:
        site_names(cells, site, table.groups)  # copies at two sites cannot stay on one side of a split
    related = related_rows(cells, list(inputs), table.values, table.outcome.labels, table.groups, {label, site})
    read = [note for note in cells.notes if note not in cells.caveats]
    assumed = [note for note in cells.notes if note in cells.caveats]
    leaks, sizes = study_warnings(table)
    notes = [*related, *of_copies, *leaks, *assumed, *idle, *condensed(remarks), *of_labels, *sizes, *read, *dropped]
    return replace(table, notes=tuple(notes)), cells


def _listed_kinds(cells: Cells, options: TableOptions, used: list[int]) -> tuple[set[int], list[str]]:
    """The columns that are listed as categorical, and a warning for any listed one that is no input."""
    listed = {kind: {cells.find(name, kind) for name in getattr(options, kind)} for kind in ("categorical", "numeric")}
    if both := listed["categorical"] & listed["numeric"]:
        raise InputError(
            f'{cells.source}: column "{cells.names[min(both)]}" is both `categorical` and `numeric`. Keep one.'
        )
    return listed["categorical"], [
        f'`{kind}` changes nothing for column "{cells.names[column]}", which is no input.'
        for kind, columns in listed.items()
        for column in sorted(columns.difference(used))
    ]


def _check_groups(cells: Cells, group: int, count: int) -> None:
    where = f'{cells.source}: in group column "{cells.names[group]}"'
    if count == len(cells):
        raise InputError(
            f"{where}, every row is its own group, which protects nothing. If part of the cell names the patient, "
            "pick it out with `group_pattern`. If each patient has one row, leave out `group`."
        )
    if count == 1:
        raise InputError(f"{where}, all rows are in one group, so they cannot be split. Name the patients' column.")
