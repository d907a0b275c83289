"""From a user's file to a Table, and from a file of new cases to the values that a model expects."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy.data.categories import fold, in_order, level_codes
from biomedpy.data.cells import Cells, Source, read_cells
from biomedpy.data.checks import study_warnings
from biomedpy.data.columns import as_categories, encode, lenient_numbers, understand
from biomedpy.data.layout import excerpt
from biomedpy.data.table import Feature, Table, TableOptions
from biomedpy.errors import InputError, suggest


def load_table(source: Source, options: TableOptions, test_file: Source | None = None) -> Table:
    """A test file's rows follow the others. It has no say in which columns are used, or in their kinds."""
    cells = read_cells(source, options.header, options.sheet, [options.label])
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
    patients = None if group is None else patient_names(cells, group, options)
    if group is not None and patients is not None:
        _check_groups(cells, group, patients)

    table = Table(cells.source, features, np.column_stack(columns), labels, classes, row_numbers)
    if test_file is not None:
        table, patients = _with_test_rows(table, cells, patients, test_file, options, notes)
    if patients is not None:
        codes = {patient: code for code, patient in enumerate(in_order(set(patients)))}
        table = replace(table, groups=np.array([codes[patient] for patient in patients], dtype=np.int32))
    return replace(table, notes=(*notes, *study_warnings(table)))


def encode_features(cells: Cells, features: Sequence[Feature], missing: Sequence[str] = ()) -> NDArray[np.float64]:
    """(row, feature) for new cases, which need no label. A category that `features` lacks gets the code -1."""
    values = np.empty((len(cells), len(features)))
    for at, (feature, column) in enumerate(zip(features, match_columns(cells, features), strict=True)):
        if feature.levels is None:
            values[:, at] = cells.numbers(column, missing)
        else:
            values[:, at] = encode(cells, column, feature.levels, missing)
    return values


def frame_features(frame: pd.DataFrame) -> tuple[tuple[Feature, ...], NDArray[np.float64]]:
    """Every column as a feature: numeric if its dtype is, and otherwise categorical."""
    frame = frame.infer_objects()
    cells = read_cells(frame)
    features = []
    for column, dtype in enumerate(frame.dtypes):
        if dtype.kind in "mMc":
            raise InputError(
                f'DataFrame: column "{cells.names[column]}" has dtype {dtype}. Convert it to real numbers.'
            )
        features.append(Feature(cells.names[column]) if dtype.kind in "iuf" else as_categories(cells, column, ())[0])
    return tuple(features), encode_features(cells, features)


def match_columns(cells: Cells, features: Sequence[Feature]) -> list[int]:
    found = [cells.named(feature.name) for feature in features]
    if absent := [feature.name for feature, column in zip(features, found, strict=True) if column is None]:
        if not any(column.heading for column in cells.columns):
            if len(cells.names) == len(features) and not cells.open_ended:
                return list(range(len(features)))
            raise InputError(
                f'{cells.source}: the model needs "{absent[0]}", but the file has {len(cells.names)} columns and no '
                "header. Give it the training table's columns, with ? for the label, or the features alone."
            )
        listed = ", ".join(f'"{name}"' for name in absent[:10]) + (" and more" if len(absent) > 10 else "")
        spare = [cells.names[column] for column in sorted(set(range(len(cells.names))) - set(found))]
        hint = suggest(absent[0], spare) if spare else ""
        raise InputError(
            f"{cells.source}: {'columns' if len(absent) > 1 else 'column'} {listed} of the training table "
            f"{'are' if len(absent) > 1 else 'is'} missing. {hint if hint.startswith('Did') else 'Check the header.'}"
        )
    return [column for column in found if column is not None]


def _roles(cells: Cells, options: TableOptions) -> tuple[int, int | None, set[int | None]]:
    """The label's column, the group's, and all those that are not features."""
    label = cells.find(options.label, "label")
    group = None if options.group is None else cells.find(options.group, "group")
    ignored = {cells.find(column, "ignored") for column in options.ignore}
    if label == group or label in ignored:
        raise InputError(
            f'{cells.source}: column "{cells.names[label]}" is the label, so it cannot be '
            f"{'the group' if label == group else 'ignored'} too."
        )
    if options.group_pattern is not None and group is None:
        raise InputError(f"{cells.source}: group_pattern needs group (--group), the column to search.")
    return label, group, {label, group, *ignored}


def missing_labels(options: TableOptions) -> list[str]:
    """`missing: [0]` is meant for measurements, and must not erase a class."""
    return [word for word in options.missing if fold(word) not in {"0", "1", "-1", *map(fold, options.positive)}]


def _labelled(cells: Cells, label: int, options: TableOptions, notes: list[str]) -> tuple[Cells, NDArray[np.int32]]:
    """The rows that have a label, and their numbers from 1."""
    has_label = np.array([value is not None for value in cells.categories(label, missing_labels(options))])
    if not has_label.any():
        raise InputError(f'{cells.source}: label column "{cells.names[label]}" is empty. Is it the right column?')
    if len(dropped := np.flatnonzero(~has_label)):
        notes.append(
            f"Dropped {len(dropped):,} row{'s' * (len(dropped) > 1)} without a label ({cells.name_rows(dropped)})."
        )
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
        raise InputError(f"{cells.source}: group_pattern is not a regular expression: {error}.") from None
    patients = []
    for row, (cell, value) in enumerate(zip(cells.text(group), cells.categories(group), strict=True)):
        if value is None:
            raise InputError(f"{cells.place(row, group)}: the group is missing. Fill in whose row this is.")
        match = pattern.search(cell)
        if not match or not (part := match[min(pattern.groups, 1)] or match[0]):
            raise InputError(
                f"{cells.place(row, group)}: group_pattern {pattern.pattern} finds nothing in {excerpt(cell)}. "
                "Correct the pattern or the cell."
            )
        key = fold(part)
        patients.append(key.lstrip("0") if key.isdecimal() else key)  # a spreadsheet turns 007 into 7
    return patients


def _check_groups(cells: Cells, group: int, patients: list[str]) -> None:
    where, count = f'{cells.source}: in group column "{cells.names[group]}"', len(set(patients))
    if count == len(patients):
        raise InputError(
            f"{where}, every row is its own group, which protects nothing. If part of the cell names the patient, "
            "pick it out with group_pattern (--group-pattern). If each patient has one row, leave out group."
        )
    if count == 1:
        raise InputError(f"{where}, all rows are in one group, so they cannot be split. Name the patients' column.")


def _with_test_rows(
    table: Table, main: Cells, patients: list[str] | None, path: Source, options: TableOptions, notes: list[str]
) -> tuple[Table, list[str] | None]:
    cells = _read_test_file(path, main, options)
    main_label = main.find(options.label)
    label = cells.find(main.names[main_label], "label")
    remarks = list(cells.notes)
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

    features, values = list(table.features), np.vstack([table.values, np.empty((len(cells), len(table.features)))])
    for at, (feature, column) in enumerate(zip(table.features, match_columns(cells, features), strict=True)):
        if feature.levels is None:
            values[-len(cells) :, at] = lenient_numbers(cells, column, options.missing, remarks)
            continue
        own = as_categories(cells, column, options.missing)[0].levels or ()
        new = [level for level, code in zip(own, level_codes(own, feature.levels), strict=True) if code < 0]
        levels = in_order([*feature.levels, *new])
        moved = np.array(level_codes(feature.levels, levels))
        old = values[: -len(cells), at]
        old[~np.isnan(old)] = moved[old[~np.isnan(old)].astype(int)]
        codes = encode(cells, column, feature.levels, options.missing)  # first, as a new level may hide a loose match
        values[-len(cells) :, at] = encode(cells, column, levels, options.missing)
        values[-len(cells) :, at][codes >= 0] = moved[codes[codes >= 0].astype(int)]
        features[at] = Feature(feature.name, tuple(levels))
        if new:
            remarks.append(f'Column "{feature.name}" has categories that training lacks, such as {excerpt(new[0])}.')

    if patients is not None and options.group is not None:
        group = cells.find(main.names[main.find(options.group)], "group")
        others, trained = patient_names(cells, group, options), set(patients)
        if (row_in_both := next((row for row, other in enumerate(others) if other in trained), None)) is not None:
            raise InputError(
                f"{cells.place(row_in_both, group)}: the patient of {excerpt(cells.cell(row_in_both, group))} is also "
                f"in {table.source}, which would flatter the test. Keep each patient in one file."
            )
        patients = patients + others
    training = {row.tobytes() for row in values[: -len(cells)]}
    copies = sum(row.tobytes() in training for row in values[-len(cells) :])
    if len(training) > 0.95 * len(table.labels) and copies > 0.1 * len(cells):
        remarks.append(f"{copies:,} of its rows are also in {table.source}, which flatters the test.")
    notes += [f"{cells.source}: {remark}" for remark in remarks]
    joined = replace(
        table,
        features=tuple(features),
        values=values,
        labels=np.concatenate([table.labels, labels]),
        row_numbers=np.concatenate([table.row_numbers, row_numbers]),
        test_rows=len(cells),
    )
    return joined, patients


def _read_test_file(path: Source, main: Cells, options: TableOptions) -> Cells:
    """`sheet` is the main file's, so it applies here only if there is a choice to make."""
    try:
        cells = read_cells(path, options.header, None, [options.label])
    except InputError:
        if options.sheet is None:
            raise
        cells = read_cells(path, options.header, options.sheet, [options.label])
    if not options.header and len(cells.names) != len(main.names):
        raise InputError(
            f"{cells.source}: it has {len(cells.names)} columns and {main.source} has {len(main.names)}. "
            "Without a header, both need the same columns in the same order."
        )
    return cells
