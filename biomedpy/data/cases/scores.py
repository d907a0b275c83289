"""The labels, scores, patients and subgroups that an ROC analysis takes from a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from biomedpy._utils.text import counted
from biomedpy.data.cases.partitions import Partition, read_subgroups
from biomedpy.data.cells.cells import Cells, Source
from biomedpy.data.cells.corrections import missing_notes
from biomedpy.data.cells.reading import Reading
from biomedpy.data.checks.dependence import independent_rows
from biomedpy.data.columns.kinds import number_remarks
from biomedpy.data.columns.roles import label_notes, missing_labels, patient_names
from biomedpy.data.options import TableOptions
from biomedpy.data.table import DEPENDENT_ROWS
from biomedpy.data.values.numbers import matches
from biomedpy.errors import InputError

_MAX_SCORES = 6


@dataclass(frozen=True)
class Score:
    values: np.ndarray  # higher means positive, so they are negated if `lower`
    lower: bool
    limits: dict[float, str]  # the cell, such as <0.01, of each value that stands for one

    def of(self, rows: np.ndarray) -> "Score":
        return replace(self, values=self.values[rows])


@dataclass(frozen=True)
class Cases:
    classes: tuple[str, ...]  # The negative's name, then the positive's.
    positive: np.ndarray
    scores: dict[str, Score]
    groups: np.ndarray | None
    subgroups: list[Partition]
    dropped: int
    notes: list[str]


def read_cases(
    table: Source, options: TableOptions, scores: Sequence[str], by: Sequence[str] = (), lower: Sequence[str] = ()
) -> Cases:
    """A row without a label or any one score is left out for all scores, which keeps their comparison paired."""
    if not 0 < len(scores) <= _MAX_SCORES:
        raise InputError(f"`score` names {len(scores)} columns, and takes from 1 to the limit of {_MAX_SCORES}.")
    if options.group_pattern is not None and options.group is None:
        raise InputError("`group_pattern` needs `group`, the column to search.")
    for name in options.given().keys() & {"ignore", "only", "categorical", "site"}:
        raise InputError(f"`{name}` does not apply to an ROC analysis, which reads only the columns that it is given.")
    cells = Reading().read(table, [options.label, *scores], options.given())
    with cells.explaining():
        return _cases(cells, options, scores, by, lower)


def _cases(cells: Cells, options: TableOptions, names: Sequence[str], by: Sequence[str], lower: Sequence[str]) -> Cases:
    label, columns = cells.find(options.label, "label"), [cells.find(name, "score") for name in names]
    group = None if options.group is None else cells.find(options.group, "group")
    parts = list(dict.fromkeys(cells.find(name, "`by`") for name in by))
    for column in columns:
        if [label, *columns].count(column) > 1:
            raise InputError(
                f'{cells.source}: column "{cells.names[column]}" is named twice. Give each `score` its own.'
            )
    listed = {"lower": lower, "numeric": options.numeric}
    marked = {option: {cells.find(name, f"`{option}`") for name in given} for option, given in listed.items()}
    for option in marked:
        for column in marked[option].difference(columns):
            raise InputError(
                f'{cells.source}: `{option}` column "{cells.names[column]}" is no `score`. Give it as one.'
            )

    labels, classes = cells.classes(label, options.positive, missing_labels(options))
    if len(classes) > 2:
        raise InputError(
            f'{cells.source}: label column "{cells.names[label]}" holds {len(classes)} classes, and an ROC curve '
            f"needs two. Name the one to detect with `positive`: {', '.join(classes)}."
        )
    notes = [
        *cells.notes,
        *missing_notes(cells, [label, *columns, *parts]),
        *label_notes(cells, label, labels, classes),
    ]
    scores = {cells.names[column]: _score(cells, column, column in marked["lower"], notes) for column in columns}
    lacking = {"a label": labels < 0} | {f'a score in "{name}"': np.isnan(each.values) for name, each in scores.items()}
    for what, absent in lacking.items():
        if len(rows := np.flatnonzero(absent)):
            notes.append(f"Left out {counted(len(rows), 'row')} without {what} ({cells.name_rows(rows)}).")
    complete = np.flatnonzero(~np.any(list(lacking.values()), axis=0))
    for code, name in enumerate(classes):
        if code not in labels[complete]:
            raise InputError(
                f'{cells.source}: no row of class "{name}" has a value in {" and ".join(scores)}, which leaves a '
                "single class at most. Fill in the missing scores, or choose another column."
            )

    dropped, cells = len(cells) - len(complete), cells.select(complete)
    groups = None if group is None else _groups(cells, group, options, notes)
    kept, groups, dependent = independent_rows(cells, label, labels[complete], groups, options.duplicates)
    is_predictions = {"repeat", "row"} <= set(cells.names)
    if group is None and is_predictions and len(cells.spellings(cells.find("row"))[1]) < len(cells):
        remedy = "so the intervals are too narrow. Add `group='row'`, or the patient's column."
        dependent = [f'{DEPENDENT_ROWS}: column "row" repeats, {remedy}']
    subgroups = [read_subgroups(cells.select(kept), column, missing_labels(options), notes) for column in parts]
    rows = complete[kept]
    scores = {name: each.of(rows) for name, each in scores.items()}
    return Cases(classes, labels[rows] == 1, scores, groups, subgroups, dropped, [*dependent, *notes])


def _score(cells: Cells, column: int, lower: bool, notes: list[str]) -> Score:
    """Only the order counts, so <0.01 is the number next below 0.01."""
    values, parsed = cells.numbers(column, cells.missing), cells.parse(column, cells.missing)
    remarks = number_remarks(cells, column, replace(parsed, bounded=np.zeros(len(cells), bool)))
    limits: dict[float, str] = {}
    if parsed.bounded.any():
        text = cells.columns[column].text()
        for sign, side in ("<", -np.inf), (">", np.inf):
            beyond = parsed.bounded & matches(text, f"^{sign}[^=]")
            values[beyond] = np.nextafter(values[beyond], side)
            limits |= dict(zip(values[beyond].tolist(), text.filter(beyond).to_pylist(), strict=True))
        lines = cells.name_rows(np.flatnonzero(parsed.bounded))
        remarks.append(f"a limit such as <5 ranks just below 5, >5 just above it, and <=5 or 5+ with it ({lines}).")
    notes += [f'In column "{cells.names[column]}", {remark}' for remark in remarks]
    if lower:
        return Score(-values, True, {-value: cell for value, cell in limits.items()})
    return Score(values, False, limits)


def _groups(cells: Cells, column: int, options: TableOptions, notes: list[str]) -> np.ndarray:
    groups = pd.factorize(np.array(patient_names(cells, column, options), object))[0]
    if groups.max() + 1 == len(groups):
        notes.append(
            f'Every row of "{cells.names[column]}" is a group of its own. If part of the cell names the patient, '
            "pick it out with `group_pattern`."
        )
    return groups
