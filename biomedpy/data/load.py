"""From a user's file, and any test file, to a Table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from biomedpy.data.categories import fold, in_order, level_codes
from biomedpy.data.cells import Cells, Source
from biomedpy.data.checks import study_warnings
from biomedpy.data.columns import as_categories, encode, understand
from biomedpy.data.corrections import with_names
from biomedpy.data.encoding import encode_cases, match_columns
from biomedpy.data.layout import excerpt
from biomedpy.data.novelty import seen_in
from biomedpy.data.reading import Reading
from biomedpy.data.table import Feature, Table, TableOptions
from biomedpy.errors import InputError, suggest
from biomedpy.text import counted


def load_table(source: Source, options: TableOptions, test_file: Source | None = None) -> Table:
    """A test file's rows follow the others. It has no say in which columns are used, or in their kinds."""
    table, test = load_apart(source, options, test_file)
    return table if test is None else _joined(table, test)


def load_apart(source: Source, options: TableOptions, test_file: Source | None) -> tuple[Table, Table | None]:
    """The test file's own categories follow the table's, so a code means the same in both. The table has all notes."""
    cells = Reading().read(source, [options.label], options.given())
    options = with_names(cells, options)
    label, group, left_out = _roles(cells, options)
    forced = {cells.find(column, "categorical") for column in options.categorical}
    notes = list(cells.notes)

    cells, row_numbers = _labelled(cells, label, options, notes)
    labels, classes = cells.classes(label, options.positive, missing_labels(options))
    notes += label_notes(cells, label, labels, classes)
    understood = [
        found
        for column in range(len(cells.names))
        if column not in left_out
        and (found := understand(cells, column, options.missing, column in forced, options.header, notes))
    ]
    if not understood:
        raise InputError(" ".join([f"{cells.source}: no column besides the label is left to learn from.", *notes[:5]]))
    features, columns = zip(*understood, strict=True)
    table = Table(cells.source, features, np.column_stack(columns), labels, classes, row_numbers, options=options)
    if group is not None:
        table = _grouped(table, patient_names(cells, group, options))
        _check_groups(cells, group, len(table.patients))
    if options.site is not None:
        table = _with_sites(table, cells, cells.find(options.site))
    test = None if test_file is None else _test_rows(table, cells, test_file, options, notes)
    return replace(table, notes=(*notes, *study_warnings(table))), test


def _grouped(table: Table, patients: Sequence[str]) -> Table:
    codes = {patient: code for code, patient in enumerate(in_order(set(patients)))}
    return replace(table, groups=np.array([codes[patient] for patient in patients], np.int32), patients=tuple(codes))


def _sited(table: Table, sites: Sequence[str]) -> Table:
    codes = {site: code for code, site in enumerate(in_order(set(sites)))}
    return replace(table, sites=np.array([codes[site] for site in sites], np.int32), site_names=tuple(codes))


def _with_sites(table: Table, cells: Cells, column: int) -> Table:
    return _sited(table, site_names(cells, column, table.groups))


def site_names(cells: Cells, column: int, groups: NDArray[np.int32] | None) -> list[str]:
    """Each row's site, in its commonest spelling. Every row needs one, and a patient stays at one."""
    found = cells.categories(column)
    if None in found:
        raise InputError(f"{cells.place(found.index(None), column)}: the site is missing. Fill it in for every row.")
    sites = list(map(str, found))
    first: dict[int, int] = {}
    for row, patient in enumerate([] if groups is None else groups.tolist()):
        if sites[earlier := first.setdefault(patient, row)] != sites[row]:
            raise InputError(
                f"{cells.place(row, column)}: this patient is at {excerpt(sites[row])} here, and at "
                f"{excerpt(sites[earlier])} on {cells.name_rows([earlier])}. Keep each patient at one site. If "
                "each site numbers its own patients, add the site's name to their IDs."
            )
    return sites


def _roles(cells: Cells, options: TableOptions) -> tuple[int, int | None, set[int | None]]:
    """The label's column, the group's, and all those that are not features."""
    label = cells.find(options.label, "label")
    group = None if options.group is None else cells.find(options.group, "group")
    ignored = {cells.find(column, "ignored") for column in options.ignore}
    site = None if options.site is None else cells.find(options.site, "site")
    for role, columns in ("the group", {group}), ("the site", {site}), ("ignored", ignored):
        if label in columns:
            raise InputError(f'{cells.source}: column "{cells.names[label]}" is the label, so it cannot be {role} too.')
    if options.group_pattern is not None and group is None:
        raise InputError(f"{cells.source}: `group_pattern` needs `group`, the column to search.")
    return label, group, {label, group, site, *ignored}


def missing_labels(options: TableOptions) -> list[str]:
    """`missing: [0]` is meant for measurements, and must not erase a class."""
    return [word for word in options.missing if fold(word) not in {"0", "1", "-1", *map(fold, options.positive)}]


def _labelled(cells: Cells, label: int, options: TableOptions, notes: list[str]) -> tuple[Cells, NDArray[np.int32]]:
    """The rows that have a label, and their numbers from 1."""
    has_label = np.array([value is not None for value in cells.categories(label, missing_labels(options))])
    if not has_label.any():
        raise InputError(f'{cells.source}: label column "{cells.names[label]}" is empty. Is it the right column?')
    if len(dropped := np.flatnonzero(~has_label)):
        notes.append(f"Dropped {counted(len(dropped), 'row')} without a label ({cells.name_rows(dropped)}).")
        cells = cells.select(np.flatnonzero(has_label))
    return cells, np.flatnonzero(has_label).astype(np.int32) + 1


def label_notes(cells: Cells, label: int, labels: NDArray[np.int32], classes: tuple[str, ...]) -> list[str]:
    """A misspelt positive label would otherwise join the negatives unseen."""
    if len(classes) > 2:
        return []
    rest = Counter(value for value, code in zip(cells.categories(label), labels, strict=True) if code == 0)
    if len(rest) == 1:
        return []
    listed = ", ".join(f"{excerpt(str(value))} ({count:,})" for value, count in rest.most_common(10))
    return [f"These labels count as negative: {listed}{' and more' if len(rest) > 10 else ''}."]


def patient_names(cells: Cells, group: int, options: TableOptions) -> list[str]:
    """Each row's patient, folded. A pattern's first brackets, if it has any, hold the part that counts."""
    try:
        pattern = re.compile("(?s).+" if options.group_pattern is None else options.group_pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"{cells.source}: `group_pattern` is not a regular expression: {error}.") from None
    patients = []
    for row, (cell, value) in enumerate(zip(cells.text(group), cells.categories(group), strict=True)):
        if value is None:
            raise InputError(f"{cells.place(row, group)}: the group is missing. Fill in whose row this is.")
        match = pattern.search(cell)
        if not match or not (part := match[min(pattern.groups, 1)] or match[0]):
            raise InputError(
                f"{cells.place(row, group)}: `group_pattern` {pattern.pattern} finds nothing in {excerpt(cell)}. "
                "Correct the pattern or the cell."
            )
        key = fold(part)
        patients.append(key.lstrip("0") if key.isdecimal() else key)  # a spreadsheet turns 007 into 7
    return patients


def _check_groups(cells: Cells, group: int, count: int) -> None:
    where = f'{cells.source}: in group column "{cells.names[group]}"'
    if count == len(cells):
        raise InputError(
            f"{where}, every row is its own group, which protects nothing. If part of the cell names the patient, "
            "pick it out with `group_pattern`. If each patient has one row, leave out `group`."
        )
    if count == 1:
        raise InputError(f"{where}, all rows are in one group, so they cannot be split. Name the patients' column.")


def _test_rows(table: Table, main: Cells, path: Source, options: TableOptions, notes: list[str]) -> Table:
    cells = _read_test_file(path, main, options)
    main_label = main.find(options.label)
    label = cells.find(main.names[main_label], "label")
    remarks: list[str] = []
    cells, row_numbers = _labelled(cells, label, options, remarks)

    class_of = dict(zip(map(str, main.categories(main_label)), table.labels.tolist(), strict=True))
    known = encode(cells, label, list(class_of), ()).astype(np.int64)
    if (known < 0).any():
        row = int(known.argmin())
        raise InputError(
            f"{cells.place(row, label)}: {excerpt(cells.cell(row, label))} is not a label in {table.source}. "
            + suggest(cells.cell(row, label), class_of)
        )
    labels = np.array(list(class_of.values()), dtype=np.int32)[known]
    if len(absent := np.setdiff1d(table.labels, labels)):
        raise InputError(f'{cells.source}: no row is of class "{table.classes[absent[0]]}". An AUC needs every class.')

    features = list(table.features)
    values, warnings = encode_cases(cells, features, seen_in(table), label)
    for at, (feature, column) in enumerate(zip(table.features, match_columns(cells, features), strict=True)):
        if feature.levels is not None and (values[:, at] < 0).any():
            spelled, codes, _ = as_categories(cells, column, options.missing)
            is_new = (values[:, at] < 0) & (codes >= 0)
            new, places = np.unique(codes[is_new].astype(int), return_inverse=True)
            values[is_new, at] = len(feature.levels) + places
            features[at] = Feature(feature.name, (*feature.levels, *((spelled.levels or ())[code] for code in new)))
    test = Table(cells.source, tuple(features), values, labels, table.classes, row_numbers)

    if options.group is not None:
        group = cells.find(main.names[main.find(options.group)], "group")
        others, trained = patient_names(cells, group, options), set(table.patients)
        if (row_in_both := next((row for row, other in enumerate(others) if other in trained), None)) is not None:
            raise InputError(
                f"{cells.place(row_in_both, group)}: the patient of {excerpt(cells.cell(row_in_both, group))} is also "
                f"in {table.source}, which would flatter the test. Keep each patient in one file."
            )
        test = _grouped(test, others)
    if options.site is not None and (site := cells.named(main.names[main.find(options.site)])) is not None:
        test = _with_sites(test, cells, site)
    training = {row.tobytes() for row in table.values}
    copies = sum(row.tobytes() in training for row in values)
    if len(training) > 0.95 * len(table.labels) and copies > 0.1 * len(cells):
        remarks.append(f"{copies:,} of its rows are also in {table.source}, which flatters the test.")
    notes += [f"{cells.source}: {remark}" for remark in [*warnings, *remarks]]
    return test


def _joined(table: Table, test: Table) -> Table:
    """Categories and patients are put in order again, as codes depend on the content alone."""
    features, values = list(test.features), np.vstack([table.values, test.values])
    for at, (feature, column) in enumerate(zip(test.features, values.T, strict=True)):
        if feature.levels is not None:
            features[at] = Feature(feature.name, levels := tuple(in_order(feature.levels)))
            column[column >= 0] = np.array(level_codes(feature.levels, levels))[column[column >= 0].astype(int)]
    labels, numbers = np.r_[table.labels, test.labels], np.r_[table.row_numbers, test.row_numbers]
    joined = replace(table, features=tuple(features), values=values, labels=labels, row_numbers=numbers)
    joined = replace(joined, test_rows=len(test.labels))
    if table.sites is not None:
        if test.sites is None:
            raise InputError(f"{test.source}: it lacks the site column of {table.source}. Add it, or leave out `site`.")
        known = level_codes(test.site_names, table.site_names)
        spelled = [name if at < 0 else table.site_names[at] for name, at in zip(test.site_names, known, strict=True)]
        joined = _sited(joined, [*(table.site_names[at] for at in table.sites), *(spelled[at] for at in test.sites)])
    patients = [part.patients[code] for part in (table, test) if part.groups is not None for code in part.groups]
    return _grouped(joined, patients) if patients else joined


def _read_test_file(path: Source, main: Cells, options: TableOptions) -> Cells:
    """`sheet` is the main file's, so it applies here only if there is a choice to make."""
    reading = Reading().like(options.given())
    try:
        cells = reading.read(path, [options.label])
    except InputError:
        if options.sheet is None:
            raise
        cells = reading.read(path, [options.label], {"sheet": options.sheet})
    if not options.header and len(cells.names) != len(main.names):
        raise InputError(
            f"{cells.source}: it has {len(cells.names)} columns and {main.source} has {len(main.names)}. "
            "Without a header, both need the same columns in the same order."
        )
    return cells
