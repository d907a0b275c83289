"""A second table that holds the test rows. It has no say in which columns are used, or in their kinds."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy.data.cases.encoding import encode_cases, encode_categories, match_columns
from biomedpy.data.cells.cells import Cells, Source
from biomedpy.data.cells.reading import Reading
from biomedpy.data.checks.copies import NO_COPIES, training_rows_in_test, without_copies
from biomedpy.data.checks.dependence import related_rows
from biomedpy.data.checks.novelty import seen_in
from biomedpy.data.columns.kinds import as_categories
from biomedpy.data.columns.outcome import read_outcome
from biomedpy.data.columns.roles import find_roles, labelled_rows, numbered, patient_names, site_names
from biomedpy.data.formats.errors import SheetNeededError
from biomedpy.data.options import TableOptions
from biomedpy.data.quoting import excerpt
from biomedpy.data.table import Feature, Table
from biomedpy.data.values.categories import in_order, level_codes
from biomedpy.errors import InputError, suggest


def load_test(table: Table, main: Cells, source: Source, options: TableOptions) -> Table:
    """`table` was read from `main`. The test file's own categories follow its, so a code means the same in both."""
    cells = _read_cells(source, main, options)
    with cells.explaining():
        return _read_test(table, main, cells, options)


def _read_cells(source: Source, main: Cells, options: TableOptions) -> Cells:
    """`sheet` is the main file's, so it applies here only if there is a choice to make."""
    reading = Reading().like(options.given())
    try:
        cells = reading.read(source, [options.label])
    except SheetNeededError:
        if options.sheet is None:
            raise
        cells = reading.read(source, [options.label], {"sheet": options.sheet})
    if not options.header and len(cells.names) != len(main.names):
        raise InputError(
            f"{cells.source}: it has {len(cells.names)} columns and {main.source} has {len(main.names)}. "
            "Without a header, both need the same columns in the same order."
        )
    return cells


def _read_test(table: Table, main: Cells, cells: Cells, options: TableOptions) -> Table:
    roles = find_roles(main, options)  # the test file's columns go by their names there, and not by their numbers
    label = cells.find(main.names[roles.label], "label")
    cells, row_numbers, unlabelled_notes = labelled_rows(cells, label, options)
    labels = _read_labels(table, main.categories(roles.label), cells, label)

    columns = match_columns(cells, table.features)
    values, case_notes = encode_cases(cells, table.features, seen_in(table), label)
    features = list(table.features)
    for at, column in enumerate(columns):
        features[at], values[:, at] = _with_new_levels(features[at], values[:, at], cells, column, options)
    outcome = read_outcome(cells, options, labels, table.outcome.classes)
    test = Table(cells.source, tuple(features), values, outcome, row_numbers)

    if roles.group is not None:
        group = cells.find(main.names[roles.group], "group")
        names = patient_names(cells, group, options)
        _refuse_trained_patients(cells, group, names, set(patient_names(main, roles.group, options)), table.source)
        groups, patients = numbered(names)
        test = replace(test, groups=groups, patients=patients)
    site = None if roles.site is None else cells.named(main.names[roles.site])
    if site is not None:
        sites, distinct_sites = numbered(site_names(cells, site, test.groups))
        test = replace(test, sites=sites, site_names=distinct_sites)

    kept, kept_groups, copy_notes = without_copies(cells, values, labels, test.groups, options.duplicates)
    test = test.of_rows(kept, kept_groups)
    notes = [
        *related_rows(cells.select(kept), columns, test.values, test.outcome.labels, test.groups, {label, site}),
        *training_rows_in_test(table, test),
        *(note for note in copy_notes if note.code != NO_COPIES),  # `duplicates` may be meant for the main file
        *case_notes,
        *unlabelled_notes,
    ]
    return replace(test, notes=tuple(note.reworded(f"{cells.source}: {note}") for note in notes))


def _read_labels(table: Table, main_labels: list[str | None], cells: Cells, column: int) -> NDArray[np.int32]:
    """Each row's class, which is that of its label in the main table. `main_labels` are spelled as in the main file."""
    class_of = dict(zip(map(str, main_labels), table.outcome.labels.tolist(), strict=True))
    places = encode_categories(cells, column, list(class_of), missing=()).astype(np.int64)
    if (places < 0).any():
        row = int(places.argmin())
        cell = cells.cell(row, column)
        raise InputError(
            f"{cells.place(row, column)}: {excerpt(cell)} is not a label in {table.source}. {suggest(cell, class_of)}"
        )
    labels = np.array(list(class_of.values()), np.int32)[places]
    absent = np.setdiff1d(table.outcome.labels, labels)
    if len(absent):
        name = table.outcome.classes[absent[0]]
        raise InputError(f'{cells.source}: no row is of class "{name}". An AUC needs every class.')
    return labels


def _with_new_levels(
    feature: Feature, codes: Floats, cells: Cells, column: int, options: TableOptions
) -> tuple[Feature, Floats]:
    """The categories that the main table lacks, whose code is -1, get codes after its own."""
    if feature.levels is None or not (codes < 0).any():
        return feature, codes
    own, own_codes, _ = as_categories(cells, column, options.missing)
    own_levels = own.levels or ()
    is_new = (codes < 0) & (own_codes >= 0)
    new_codes, places = np.unique(own_codes[is_new].astype(int), return_inverse=True)
    codes = codes.copy()
    codes[is_new] = len(feature.levels) + places
    new_levels = tuple(own_levels[code] for code in new_codes)
    return Feature(feature.name, feature.levels + new_levels), codes


def _refuse_trained_patients(cells: Cells, column: int, patients: list[str], trained: set[str], main: str) -> None:
    for row, patient in enumerate(patients):
        if patient in trained:
            raise InputError(
                f"{cells.place(row, column)}: the patient of {excerpt(cells.cell(row, column))} is also in {main}, "
                "which would flatter the test. Keep each patient in one file."
            )


def joined(table: Table, test: Table) -> Table:
    """Categories, sites and patients are put in order again, as codes depend on the content alone."""
    features = list(test.features)  # which have the levels of both
    values = np.vstack([table.values, test.values])
    for at, feature in enumerate(test.features):
        if feature.levels is not None:
            levels = tuple(in_order(feature.levels))
            features[at] = Feature(feature.name, levels)
            values[:, at] = _recoded(values[:, at], level_codes(feature.levels, levels))
    both = replace(
        table,
        features=tuple(features),
        values=values,
        outcome=table.outcome.followed_by(test.outcome),
        row_numbers=np.concatenate([table.row_numbers, test.row_numbers]),
        test_rows=len(test.outcome),
    )
    if table.sites is not None:
        main_sites = [table.site_names[site] for site in table.sites]
        sites, names = numbered(main_sites + _sites_as_in_main(table, test))
        both = replace(both, sites=sites, site_names=names)
    if table.groups is not None or test.groups is not None:
        groups, patients = numbered(_patients(table, "row") + _patients(test, "test row"))
        both = replace(both, groups=groups, patients=patients)
    return both


def _recoded(codes: Floats, new_codes: list[int]) -> Floats:
    has_level = codes >= 0
    recoded = codes.copy()
    recoded[has_level] = np.array(new_codes)[codes[has_level].astype(int)]
    return recoded


def _sites_as_in_main(table: Table, test: Table) -> list[str]:
    """Each test row's site, in the main table's spelling if it has that site."""
    if test.sites is None:
        raise InputError(f"{test.source}: it lacks the site column of {table.source}. Add it, or leave out `site`.")
    codes = level_codes(test.site_names, table.site_names)
    names = [own if code < 0 else table.site_names[code] for own, code in zip(test.site_names, codes, strict=True)]
    return [names[site] for site in test.sites]


def _patients(table: Table, prefix: str) -> list[str]:
    """Each row's. Where no column names them, each row or set of copies is one."""
    codes = table.rows if table.groups is None else table.groups
    if table.patients:
        return [table.patients[code] for code in codes]
    return [f"{prefix} {code}" for code in codes]
