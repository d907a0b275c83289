"""The rows of a validation: their outcomes, each model's risks, and their patients, sites and subgroups."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy._utils.notes import Note
from biomedpy.data.cases.characteristics import Characteristics, describe_patients
from biomedpy.data.cases.encoding import encode_cases
from biomedpy.data.cases.labels import class_codes, read_outcomes
from biomedpy.data.cases.partitions import Partition, check_one_site_each, read_sites, read_subgroups
from biomedpy.data.cases.risks import read_groups, read_risks, rows_with_risks
from biomedpy.data.cells.cells import Cells, Source
from biomedpy.data.cells.corrections import missing_notes
from biomedpy.data.cells.reading import Reading
from biomedpy.data.checks.dependence import independent_rows
from biomedpy.data.columns.roles import Roles, find_roles, missing_labels
from biomedpy.data.options import TableOptions
from biomedpy.errors import InputError
from biomedpy.evaluation.validation.training import OutsideTraining, outside_training, seems_trained_on
from biomedpy.model.classifier import Classifier
from biomedpy.outcomes.classes import Classes
from biomedpy.outcomes.predictions import Predictions


@dataclass(frozen=True, eq=False)
class JudgedModel:
    """A saved model, or a column that holds some other model's risks."""

    name: str
    predictions: Predictions  # the scores are risks
    is_column: bool
    saved_threshold: float | None = None
    outside_training: Sequence[OutsideTraining] = ()
    seems_trained_here: bool = False


@dataclass(frozen=True, eq=False)
class Cohort:
    cells: Cells  # the rows that are judged
    roles: Roles
    categorical: set[int]  # the columns whose numbers are codes
    outcome: Classes  # of two classes, the second is the event
    groups: NDArray[np.int32] | None  # None unless some patient has several rows
    sites: Partition | None
    subgroups: list[Partition]
    models: list[JudgedModel]  # the first is the subject, which the others are compared with
    incomplete_rows: int  # left out for lack of an outcome or a risk
    duplicate_rows: int  # left out by `duplicates`
    notes: list[Note]

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def label(self) -> str:
        return self.cells.names[self.roles.label]

    @property
    def is_binary(self) -> bool:
        return len(self.outcome.classes) == 2

    @property
    def class_counts(self) -> dict[str, int]:
        counts = np.bincount(self.outcome.labels, minlength=len(self.outcome.classes))
        return dict(zip(self.outcome.classes, counts.tolist(), strict=True))

    @property
    def events(self) -> int | None:
        """None with several classes."""
        return int(self.outcome.labels.sum()) if self.is_binary else None

    @property
    def patients(self) -> int | None:
        return count_patients(self.groups)

    def characteristics(self) -> Characteristics:
        by_outcome = {}
        for code, name in enumerate(self.outcome.classes):
            by_outcome[f"{self.label} = {name}"] = self.outcome.labels == code
        return describe_patients(self.cells, self.roles.others, self.categorical, by_outcome)


def count_patients(groups: NDArray[np.int32] | None) -> int | None:
    return None if groups is None else len(np.unique(groups))


def read_cohort(
    table: Source,
    label: str,
    given: Mapping[str, Any],
    models: Mapping[str, Classifier],
    risks: Sequence[str],
    by: Sequence[str],
    threshold: float | None,
) -> Cohort:
    """`given` are the caller's options of the table, which go on top of those that the first model remembers."""
    options = TableOptions.of(label, **given)
    cells, cells_by_model = _read_cells(table, given, models, [options.label, *risks])
    with cells.explaining():
        roles = _find_roles(cells, options, risks, by)
        categorical = {*roles.by, *_categorical_columns(cells, options, models)}
        missing_words = missing_labels(replace(options, missing=cells.missing))
        notes = list(cells.notes)
        notes += missing_notes(replace(cells, missing=options.missing), [roles.label, *roles.scores, *roles.others])

        model_classes = {name: model.classes for name, model in models.items()}
        outcome = read_outcomes(cells, roles.label, options.positive, missing_words, model_classes, notes)
        columns = {cells.names[column]: read_risks(cells, column, options.missing, notes) for column in roles.scores}
        _check_comparable(models, columns, outcome, threshold)

        complete = rows_with_risks(cells, roles.label, outcome, columns, notes)
        complete_cells = cells.select(complete)
        groups = _read_patients(complete_cells, roles, options, missing_words, notes)
        duplicates = options.duplicates or _first_reading(models).duplicates
        kept, groups, dependence = independent_rows(
            complete_cells, roles.label, outcome.labels[complete], groups, duplicates
        )
        notes += dependence
        rows = complete[kept]
        kept_cells = complete_cells.select(kept)
        outcome = outcome.take(rows)
        if count_patients(groups) == len(rows):
            groups = None

        judged = []
        for name, model in models.items():
            values, remarks = encode_cases(cells_by_model[name].select(rows), model.features, model.seen, roles.label)
            notes += [remark.reworded(f"{name}: {remark}") for remark in remarks if remark not in cells.notes]
            predictions = Predictions(
                rows,
                outcome,
                groups,
                scores=_risks_of(model, values, options.positive),
                threshold=model.threshold if threshold is None else threshold,
            )
            judged.append(_judged_model(name, model, values, predictions))
        for name, column in columns.items():
            predictions = Predictions(rows, outcome, groups, scores=column[rows, None], threshold=threshold)
            judged.append(JudgedModel(name, predictions, is_column=True))

        sites = None if roles.site is None else read_sites(kept_cells, roles.site, missing_words, notes)
        subgroups = [read_subgroups(kept_cells, column, missing_words, notes) for column in roles.by]
    return Cohort(
        cells=kept_cells,
        roles=roles,
        categorical=categorical,
        outcome=outcome,
        groups=groups,
        sites=sites,
        subgroups=subgroups,
        models=judged,
        incomplete_rows=len(cells) - len(complete),
        duplicate_rows=len(complete) - len(rows),
        notes=notes,
    )


def _first_reading(models: Mapping[str, Classifier]) -> Reading:
    return next((model.reading for model in models.values()), Reading())


def _read_cells(
    table: Source, given: Mapping[str, Any], models: Mapping[str, Classifier], named_columns: Sequence[str]
) -> tuple[Cells, dict[str, Cells]]:
    """The table as the first model reads it, and as each does. The first decides the layout, so the rows agree."""
    expected_columns = [*named_columns, *(feature.name for model in models.values() for feature in model.features)]
    first = _first_reading(models)
    cells = first.read(table, expected_columns, given)
    cells_by_model = {}
    for name, model in models.items():
        reading = replace(model.reading, header=first.header, transpose=first.transpose, encoding=first.encoding)
        cells_by_model[name] = cells if reading == first else reading.read(table, expected_columns, given)
    return cells, cells_by_model


def _find_roles(cells: Cells, options: TableOptions, risks: Sequence[str], by: Sequence[str]) -> Roles:
    roles = find_roles(cells, options, risks, by, score_option="risk")
    if roles.site is not None and roles.site == roles.group:  # a site of one patient has no variance to pool by
        name = cells.names[roles.site]
        raise InputError(f'{cells.source}: column "{name}" is given as both `group` and `site`. Give it once.')
    return roles


def _categorical_columns(cells: Cells, options: TableOptions, models: Mapping[str, Classifier]) -> set[int]:
    """Those that the caller, or any model, takes for categories."""
    columns = {cells.find(name, "categorical") for name in options.categorical}
    for model in models.values():
        for feature in model.features:
            column = cells.named(feature.name)
            if feature.levels and column is not None:
                columns.add(column)
    return columns


def _check_comparable(
    models: Collection[str], columns: Collection[str], outcome: Classes, threshold: float | None
) -> None:
    class_count = len(outcome.classes)
    if class_count > 2 and (columns or threshold is not None):
        binary_option = "a `risk` column" if columns else "`threshold`"
        raise InputError(
            f"{next(iter(models))} has {class_count} classes, and {binary_option} is for one outcome against the "
            "rest. Name that outcome with `positive`."
        )
    for name in columns:
        if name in models:
            raise InputError(f'A model and a `risk` column are both called "{name}". Rename one of them.')


def _read_patients(
    cells: Cells, roles: Roles, options: TableOptions, missing_words: Sequence[str], notes: list[Note]
) -> NDArray[np.int32] | None:
    if roles.group is None:
        return None
    groups = read_groups(cells, roles.group, options, notes)
    if groups is not None and roles.site is not None:
        check_one_site_each(cells, roles.site, missing_words, groups)
    return groups


def _risks_of(model: Classifier, values: Floats, positive: Sequence[str]) -> Floats:
    """(row, column). With `positive`, a model of several classes gives the risk of any of those."""
    risks = model.probabilities(values)
    if not positive or len(model.classes) == 2:
        return risks
    event_columns = sorted(set(class_codes(positive, model.classes).values()))
    return np.minimum(risks[:, event_columns].sum(axis=1, keepdims=True), 1)


def _judged_model(name: str, model: Classifier, values: Floats, predictions: Predictions) -> JudgedModel:
    return JudgedModel(
        name,
        predictions,
        is_column=False,
        saved_threshold=model.threshold,
        outside_training=outside_training(model, values),
        seems_trained_here=seems_trained_on(model, values),
    )
