"""A second table that holds the test rows. It has no say in which columns are used, or in their kinds."""

from dataclasses import replace

import numpy as np

from biomedpy.data.cases.encoding import encode_cases, match_columns
from biomedpy.data.cells.cells import Cells, Source
from biomedpy.data.cells.reading import Reading
from biomedpy.data.checks.dependence import related_rows, without_copies
from biomedpy.data.checks.novelty import seen_in
from biomedpy.data.columns.kinds import as_categories, encode
from biomedpy.data.columns.outcome import read_outcome
from biomedpy.data.columns.roles import labelled, numbered, patient_names, site_names
from biomedpy.data.options import TableOptions
from biomedpy.data.quoting import excerpt
from biomedpy.data.table import DEPENDENT_ROWS, Feature, Table
from biomedpy.data.values.categories import in_order, level_codes
from biomedpy.errors import InputError, suggest


def load_test(table: Table, main: Cells, source: Source, options: TableOptions) -> Table:
    """`table` was read from `main`. The test file's own categories follow its, so a code means the same in both."""
    cells = _read(source, main, options)
    with cells.explaining():
        return _test_table(table, main, cells, options)


def joined(table: Table, test: Table) -> Table:
    """Categories, sites and patients are put in order again, as codes depend on the content alone."""
    features, values = list(test.features), np.vstack([table.values, test.values])
    for at, (feature, column) in enumerate(zip(test.features, values.T, strict=True)):
        if feature.levels is not None:
            features[at] = Feature(feature.name, levels := tuple(in_order(feature.levels)))
            column[column >= 0] = np.array(level_codes(feature.levels, levels))[column[column >= 0].astype(int)]
    outcome, numbers = table.outcome.followed_by(test.outcome), np.r_[table.row_numbers, test.row_numbers]
    both = replace(table, features=tuple(features), values=values, outcome=outcome, row_numbers=numbers)
    if table.sites is not None:
        if test.sites is None:
            raise InputError(f"{test.source}: it lacks the site column of {table.source}. Add it, or leave out `site`.")
        known = level_codes(test.site_names, table.site_names)
        spelled = [name if at < 0 else table.site_names[at] for name, at in zip(test.site_names, known, strict=True)]
        sites, names = numbered([*(table.site_names[at] for at in table.sites), *(spelled[at] for at in test.sites)])
        both = replace(both, sites=sites, site_names=names)
    if table.groups is not None or test.groups is not None:
        groups, patients = numbered([*_patients(table, "row"), *_patients(test, "test row")])
        both = replace(both, groups=groups, patients=patients)
    return replace(both, test_rows=len(test.outcome))


def _patients(table: Table, prefix: str) -> list[str]:
    """Where no column names them, each row or set of copies is one."""
    codes = table.rows if table.groups is None else table.groups
    return [table.patients[code] if table.patients else f"{prefix} {code}" for code in codes]


def _read(source: Source, main: Cells, options: TableOptions) -> Cells:
    """`sheet` is the main file's, so it applies here only if there is a choice to make."""
    reading = Reading().like(options.given())
    try:
        cells = reading.read(source, [options.label])
    except InputError as error:
        if options.sheet is None or "`sheet`" not in str(error):
            raise
        cells = reading.read(source, [options.label], {"sheet": options.sheet})
    if not options.header and len(cells.names) != len(main.names):
        raise InputError(
            f"{cells.source}: it has {len(cells.names)} columns and {main.source} has {len(main.names)}. "
            "Without a header, both need the same columns in the same order."
        )
    return cells


def _test_table(table: Table, main: Cells, cells: Cells, options: TableOptions) -> Table:
    label = cells.find(main.names[main.find(options.label)], "label")
    remarks: list[str] = []
    cells, row_numbers = labelled(cells, label, options, remarks)
    labels = _labels(table, main, main.find(options.label), cells, label)
    features, places = list(table.features), match_columns(cells, table.features)
    values, warnings = encode_cases(cells, features, seen_in(table), label)
    for at, (feature, column) in enumerate(zip(table.features, places, strict=True)):
        if feature.levels is not None and (values[:, at] < 0).any():
            spelled, codes, _ = as_categories(cells, column, options.missing)
            is_new = (values[:, at] < 0) & (codes >= 0)
            new, order = np.unique(codes[is_new].astype(int), return_inverse=True)
            values[is_new, at] = len(feature.levels) + order
            features[at] = Feature(feature.name, (*feature.levels, *((spelled.levels or ())[code] for code in new)))
    outcome = read_outcome(cells, options, labels, table.outcome.classes)
    test = Table(cells.source, tuple(features), values, outcome, row_numbers)

    if options.group is not None:
        group = cells.find(main.names[main.find(options.group)], "group")
        others, trained = (
            patient_names(cells, group, options),
            set(patient_names(main, main.find(options.group), options)),
        )
        if (row_in_both := next((row for row, other in enumerate(others) if other in trained), None)) is not None:
            raise InputError(
                f"{cells.place(row_in_both, group)}: the patient of {excerpt(cells.cell(row_in_both, group))} is also "
                f"in {table.source}, which would flatter the test. Keep each patient in one file."
            )
        groups, patients = numbered(others)
        test = replace(test, groups=groups, patients=patients)
    if (site := None if options.site is None else cells.named(main.names[main.find(options.site)])) is not None:
        sites, names = numbered(site_names(cells, site, test.groups))
        test = replace(test, sites=sites, site_names=names)

    kept, codes_kept, of_copies = without_copies(cells, values, labels, test.groups, options.duplicates)
    test = test.of_rows(kept, codes_kept)
    related = related_rows(cells.select(kept), places, test.values, test.outcome.labels, test.groups, {label, site})
    training = {row.tobytes() for row in table.values}
    copies = sum(row.tobytes() in training for row in test.values)
    if len(training) > 0.95 * len(table.outcome) and copies > 0.1 * len(kept):
        related.append(f"{DEPENDENT_ROWS}: {copies:,} of its rows are also in {table.source}, which flatters the test.")
    notes = [*related, *(note for note in of_copies if "changes nothing" not in note), *warnings, *remarks]
    return replace(test, notes=tuple(_about(cells.source, note) for note in notes))


def _about(source: str, note: str) -> str:
    """A note on dependent rows keeps its opening."""
    if note.startswith(DEPENDENT_ROWS):
        return f"{DEPENDENT_ROWS} in {source}{note.removeprefix(DEPENDENT_ROWS)}"
    return f"{source}: {note}"


def _labels(table: Table, main: Cells, main_label: int, cells: Cells, label: int) -> np.ndarray:
    class_of = dict(zip(map(str, main.categories(main_label)), table.outcome.labels.tolist(), strict=True))
    known = encode(cells, label, list(class_of), ()).astype(np.int64)
    if (known < 0).any():
        row = int(known.argmin())
        raise InputError(
            f"{cells.place(row, label)}: {excerpt(cells.cell(row, label))} is not a label in {table.source}. "
            + suggest(cells.cell(row, label), class_of)
        )
    labels = np.array(list(class_of.values()), dtype=np.int32)[known]
    if len(absent := np.setdiff1d(table.outcome.labels, labels)):
        raise InputError(
            f'{cells.source}: no row is of class "{table.outcome.classes[absent[0]]}". An AUC needs every class.'
        )
    return labels
