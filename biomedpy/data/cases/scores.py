"""The labels, scores, patients and subgroups that an ROC analysis takes from a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note, Severity
from biomedpy.data.cases.partitions import Partition, read_subgroups
from biomedpy.data.cases.rows import complete_rows, patient_codes
from biomedpy.data.cells.cells import Cells, Source
from biomedpy.data.cells.corrections import missing_notes
from biomedpy.data.cells.reading import Reading
from biomedpy.data.checks.dependence import independent_rows
from biomedpy.data.columns.kinds import number_remarks
from biomedpy.data.columns.roles import Roles, find_roles, label_notes, missing_labels
from biomedpy.data.findings import column_remark, dependent_rows
from biomedpy.data.options import TableOptions
from biomedpy.data.values.numbers import matches
from biomedpy.errors import InputError
from biomedpy.outcomes.classes import Classes
from biomedpy.outcomes.predictions import Predictions

_MAX_SCORES = 6
_OPTIONS_FOR_INPUTS = ("ignore", "only", "categorical", "site")


@dataclass(frozen=True, eq=False)
class Marker:
    """A column's scores for the rows that are judged."""

    predictions: Predictions  # higher means positive, so the column is negated if `lower_is_positive`
    lower_is_positive: bool
    limits: dict[float, str]  # the cell, such as <0.01, of each score that stands for one

    @property
    def positive(self) -> NDArray[np.bool_]:
        return self.predictions.truth[:, 0]

    @property
    def scores(self) -> Floats:
        return self.predictions.scores[:, 0]

    def in_own_units(self, score: float) -> float:
        value = -score if self.lower_is_positive else score
        return value + 0.0  # which turns -0 into 0

    def take(self, rows: Indices) -> "Marker":
        return replace(self, predictions=self.predictions.take(rows))


@dataclass(frozen=True, eq=False)
class Score:
    """A whole column as it was read, with NaN for a missing value. The fields are as in Marker."""

    values: Floats
    lower_is_positive: bool
    limits: dict[float, str]

    def as_marker(self, rows: Indices, outcome: Classes, groups: NDArray[np.int32] | None) -> Marker:
        """`outcome` and `groups` are those of `rows`."""
        predictions = Predictions(rows, outcome, groups, scores=self.values[rows, None])
        return Marker(predictions, self.lower_is_positive, self.limits)


@dataclass(frozen=True, eq=False)
class ScoredRows:
    classes: tuple[str, ...]  # the negative's name, then the positive's
    markers: dict[str, Marker]
    subgroups: list[Partition]
    incomplete_rows: int  # left out for lack of a label or a score
    notes: list[Note]


def read_scored_rows(
    table: Source, options: TableOptions, scores: Sequence[str], by: Sequence[str] = (), lower: Sequence[str] = ()
) -> ScoredRows:
    """`lower` are those of the `scores` in which lower means positive."""
    if not 0 < len(scores) <= _MAX_SCORES:
        raise InputError(f"`score` names {len(scores)} columns, and takes from 1 to the limit of {_MAX_SCORES}.")
    given = options.given()
    for name in _OPTIONS_FOR_INPUTS:
        if name in given:
            raise InputError(
                f"`{name}` does not apply to an ROC analysis, which reads only the columns that it is given."
            )
    cells = Reading().read(table, [options.label, *scores], given)
    with cells.explaining():
        roles = find_roles(cells, options, scores, by)
        lower_columns = _find_among_scores(cells, roles, "lower", lower)
        _find_among_scores(cells, roles, "numeric", options.numeric)
        return _scored_rows(cells, options, roles, lower_columns)


def _find_among_scores(cells: Cells, roles: Roles, option: str, names: Sequence[str]) -> list[int]:
    columns = [cells.find(name, f"`{option}`") for name in names]
    for column in columns:
        if column not in roles.scores:
            raise InputError(
                f'{cells.source}: `{option}` column "{cells.names[column]}" is no `score`. Give it as one.'
            )
    return columns


def _scored_rows(cells: Cells, options: TableOptions, roles: Roles, lower_columns: Sequence[int]) -> ScoredRows:
    missing_words = missing_labels(options)
    outcome = _read_two_classes(cells, roles.label, options.positive, missing_words)
    notes = list(cells.notes)
    notes += missing_notes(cells, [roles.label, *roles.scores, *roles.by])
    notes += label_notes(cells, roles.label, outcome.labels, outcome.classes)
    scores = {
        cells.names[column]: _read_score(cells, column, column in lower_columns, notes) for column in roles.scores
    }

    complete = _rows_with_scores(cells, outcome, scores, notes)
    complete_cells = cells.select(complete)
    groups = None if roles.group is None else _read_groups(complete_cells, roles.group, options, notes)
    kept, groups, dependence = independent_rows(
        complete_cells, roles.label, outcome.labels[complete], groups, options.duplicates
    )
    if roles.group is None and _holds_repeated_predictions(complete_cells):
        finding = "column \"row\" repeats, so the intervals are too narrow. Add `group='row'`, or the patient's column."
        dependence = [dependent_rows("repeated-predictions", finding, "row")]

    rows = complete[kept]
    outcome = outcome.take(rows)
    markers = {name: score.as_marker(rows, outcome, groups) for name, score in scores.items()}
    subgroups = [read_subgroups(complete_cells.select(kept), column, missing_words, notes) for column in roles.by]
    return ScoredRows(outcome.classes, markers, subgroups, len(cells) - len(complete), [*dependence, *notes])


def _read_two_classes(cells: Cells, label: int, positive: Sequence[str], missing: Sequence[str]) -> Classes:
    labels, classes = cells.classes(label, positive, missing)
    if len(classes) > 2:
        raise InputError(
            f'{cells.source}: label column "{cells.names[label]}" holds {len(classes)} classes, and an ROC curve '
            f"needs two. Name the one to detect with `positive`: {', '.join(classes)}."
        )
    return Classes(labels, classes)


def _read_score(cells: Cells, column: int, lower_is_positive: bool, notes: list[Note]) -> Score:
    name = cells.names[column]
    values = cells.numbers(column, cells.missing)
    parsed = cells.parse(column, cells.missing)
    without_limits = replace(parsed, bounded=np.zeros(len(cells), bool))  # they get a note of their own
    notes += number_remarks(cells, column, without_limits)

    limits: dict[float, str] = {}
    if parsed.bounded.any():
        # Only the order counts, so <0.01 is the number next below 0.01.
        written = cells.columns[column].text()
        for sign, direction in [("<", -np.inf), (">", np.inf)]:
            is_strict_limit = parsed.bounded & matches(written, f"^{sign}[^=]")
            values[is_strict_limit] = np.nextafter(values[is_strict_limit], direction)
            limits |= zip(values[is_strict_limit].tolist(), written.filter(is_strict_limit).to_pylist(), strict=True)
        lines = cells.name_rows(np.flatnonzero(parsed.bounded))
        finding = f"a limit such as <5 ranks just below 5, >5 just above it, and <=5 or 5+ with it ({lines})."
        notes.append(column_remark("ranked-limits", name, finding))

    if lower_is_positive:
        values = -values
        limits = {-value: cell for value, cell in limits.items()}
    return Score(values, lower_is_positive, limits)


def _rows_with_scores(cells: Cells, outcome: Classes, scores: Mapping[str, Score], notes: list[Note]) -> Indices:
    """Those with a label and every one of the `scores`. They must be of both classes."""
    is_missing = {"a label": outcome.labels < 0}
    for name, score in scores.items():
        is_missing[f'a score in "{name}"'] = np.isnan(score.values)
    complete = complete_rows(cells, is_missing, notes)

    for code, name in enumerate(outcome.classes):
        if code not in outcome.labels[complete]:
            raise InputError(
                f'{cells.source}: no row of class "{name}" has a value in {" and ".join(scores)}, which leaves a '
                "single class at most. Fill in the missing scores, or choose another column."
            )
    return complete


def _read_groups(cells: Cells, column: int, options: TableOptions, notes: list[Note]) -> NDArray[np.int32]:
    name = cells.names[column]
    groups = patient_codes(cells, column, options)
    if groups.max() + 1 == len(groups):
        text = (
            f'Every row of "{name}" is a group of its own. If part of the cell names the patient, '
            "pick it out with `group_pattern`."
        )
        notes.append(Note("groups-of-one", text, Severity.REMARK, name))
    return groups


def _holds_repeated_predictions(cells: Cells) -> bool:
    """As a run's table of predictions does, where each repeat scored every row."""
    if not {"repeat", "row"} <= set(cells.names):
        return False
    _, distinct_rows = cells.spellings(cells.find("row"))
    return len(distinct_rows) < len(cells)
