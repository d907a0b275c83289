"""The labels, scores, patients and subgroups that an ROC analysis takes from a table."""

from dataclasses import dataclass

import numpy as np

from biomedpy.data.categories import in_order
from biomedpy.data.cells import Cells, Source, read_cells
from biomedpy.data.columns import codes_for_unknown
from biomedpy.data.load import label_notes, missing_labels, patient_names
from biomedpy.data.table import TableOptions
from biomedpy.errors import InputError

_MAX_SCORES = 6
_MAX_SUBGROUPS = 30


@dataclass(frozen=True)
class Cases:
    classes: tuple[str, ...]  # The negative's name, then the positive's.
    positive: np.ndarray
    scores: dict[str, np.ndarray]
    groups: np.ndarray | None
    by: str | None
    subgroups: dict[str, np.ndarray]  # Each one's rows.
    dropped: int
    notes: list[str]


def read_cases(table: Source, options: TableOptions, score_names: tuple[str, ...], by: str | None) -> Cases:
    """A row without a label or any one score is left out for all scores, which keeps their comparison paired."""
    if len(score_names) > _MAX_SCORES:
        raise InputError(f"`score` names {len(score_names)} columns, and the limit is {_MAX_SCORES}. Choose fewer.")
    if options.group_pattern is not None and options.group is None:
        raise InputError("`group_pattern` needs `group`, the column to search.")
    cells = read_cells(table, options.header, options.sheet, [options.label, *score_names])
    label = cells.find(options.label, "label")
    columns = [cells.find(name, "score") for name in score_names]
    group = None if options.group is None else cells.find(options.group, "group")
    by_column = None if by is None else cells.find(by, "`by`")
    for column in columns:
        if [label, *columns].count(column) > 1:
            raise InputError(
                f'{cells.source}: column "{cells.names[column]}" is named twice. Give each `score` its own.'
            )

    labels, classes = cells.classes(label, options.positive, missing_labels(options))
    if len(classes) > 2:
        raise InputError(
            f'{cells.source}: label column "{cells.names[label]}" holds {len(classes)} classes, and an ROC curve '
            f"needs two. Name the one to detect with `positive`: {', '.join(classes)}."
        )
    notes = [*cells.notes, *label_notes(cells, label, labels, classes)]
    scores = {cells.names[column]: _scores(cells, column, options.missing, notes) for column in columns}
    lacking = {"a label": labels < 0} | {f'a score in "{name}"': np.isnan(values) for name, values in scores.items()}
    for what, absent in lacking.items():
        if len(rows := np.flatnonzero(absent)):
            notes.append(f"Left out {len(rows):,} row{'s' * (len(rows) > 1)} without {what} ({cells.name_rows(rows)}).")
    kept = np.flatnonzero(~np.any(list(lacking.values()), axis=0))
    for code, name in enumerate(classes):
        if code not in labels[kept]:
            raise InputError(
                f'{cells.source}: no row of class "{name}" has a value in {" and ".join(scores)}, which leaves a '
                "single class at most. Fill in the missing scores, or choose another column."
            )

    is_predictions = {"repeat", "row"} <= set(cells.names)
    if group is None and is_predictions and len(cells.spellings(cells.find("row"))[1]) < len(cells):
        notes.append(
            "Column \"row\" repeats, so the intervals are too narrow. Add `group='row'`, or the patient's column."
        )

    dropped, cells = len(cells) - len(kept), cells.select(kept)
    return Cases(
        classes=classes,
        positive=labels[kept] == 1,
        scores={name: values[kept] for name, values in scores.items()},
        groups=None if group is None else _groups(cells, group, options, notes),
        by=None if by_column is None else cells.names[by_column],
        subgroups={} if by_column is None else _subgroups(cells, by_column),
        dropped=dropped,
        notes=notes,
    )


def _scores(cells: Cells, column: int, missing: tuple[str, ...], notes: list[str]) -> np.ndarray:
    values, parsed = cells.numbers(column, missing), cells.parse(column, missing)
    for remark in codes_for_unknown(np.unique(values[~np.isnan(values)])):
        notes.append(f'In column "{cells.names[column]}", {remark}')
    if parsed.remark:
        notes.append(f'In column "{cells.names[column]}", {parsed.remark}.')
    if parsed.bounded.any():
        notes.append(f'In column "{cells.names[column]}", a value such as <5 or >5 counts as 5.')
    return values


def _groups(cells: Cells, column: int, options: TableOptions, notes: list[str]) -> np.ndarray:
    codes: dict[str, int] = {}
    groups = np.array([codes.setdefault(patient, len(codes)) for patient in patient_names(cells, column, options)])
    if len(codes) == len(groups):
        notes.append(
            f'Every row of "{cells.names[column]}" is a group of its own. If part of the cell names the patient, '
            "pick it out with `group_pattern`."
        )
    return groups


def _subgroups(cells: Cells, column: int) -> dict[str, np.ndarray]:
    values = cells.categories(column)
    distinct = set(values)
    if len(distinct) > _MAX_SUBGROUPS:
        raise InputError(
            f'{cells.source}: `by` column "{cells.names[column]}" has {len(distinct):,} different values, and the '
            f"limit is {_MAX_SUBGROUPS}. Band a measurement such as age first. For a patient's id, use `group`."
        )
    order = [*in_order(value for value in distinct if value is not None), *distinct & {None}]
    codes = np.array([order.index(value) for value in values])
    return {value or "(missing)": np.flatnonzero(codes == code) for code, value in enumerate(order)}
