"""From a table and some models to a validation's cohort, or to one refusal of all that is wrong."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import counted
from biomedpy.data.cases.encoding import Cases
from biomedpy.data.cases.follow_up import follow_up_findings, plain_label_findings
from biomedpy.data.cases.labels import class_codes, read_outcomes, without_rare_labels
from biomedpy.data.cases.partitions import at_sites, check_one_site_each, read_sites, read_subgroups
from biomedpy.data.cases.risks import (
    check_two_classes,
    has_two_outcomes,
    percentages_below_one,
    read_groups,
    read_risks,
    rows_with_risks,
)
from biomedpy.data.cases.rows import checked_rows, spread_over_rows
from biomedpy.data.cases.withholding import patients_of
from biomedpy.data.cells.cells import Cells, Source
from biomedpy.data.cells.corrections import missing_notes
from biomedpy.data.cells.reading import Reading
from biomedpy.data.checks.novelty import OUTSIDE_RANGE
from biomedpy.data.columns.outcome import outcome_kind
from biomedpy.data.columns.roles import Roles, find_roles
from biomedpy.data.columns.status import Coding
from biomedpy.data.columns.survival import read_survival
from biomedpy.data.faults import Faults
from biomedpy.data.options import TableOptions
from biomedpy.data.verdict import decide, without_trusted
from biomedpy.errors import InputError
from biomedpy.evaluation.censoring import follow_up_of
from biomedpy.evaluation.validation.cohort import Cohort, JudgedModel, count_patients
from biomedpy.evaluation.validation.horizons import earlier_time, horizon_findings, unlike_training, with_models_horizon
from biomedpy.evaluation.validation.training import outside_training, training_rows_refusal
from biomedpy.model.classifier import Classifier
from biomedpy.outcomes.base import Outcome
from biomedpy.outcomes.classes import Classes
from biomedpy.outcomes.predictions import Predictions
from biomedpy.outcomes.survival import Survival

_COUNTED_BY_INPUT = (OUTSIDE_RANGE, "unseen-category")  # findings that `outside_training` gives in full


@dataclass(frozen=True, eq=False)
class _Accepted:
    """What is left of a table that was not refused. Each array is of the `rows`."""

    rows: Indices
    outcome: Classes | Survival
    groups: NDArray[np.int32] | None
    grouping: str | None
    risks: dict[str, Floats]  # by column
    values: dict[str, Floats]  # (row, feature) by model
    trained_here: set[str]  # the models whose training rows it holds
    duplicate_rows: int
    notes: list[Note]


def read_cohort(
    table: Source,
    label: str,
    given: Mapping[str, Any],
    models: Mapping[str, Classifier],
    risks: Sequence[str],
    by: Sequence[str],
    threshold: float | None,
    apparent: bool,
    prevalence: float | None,
) -> Cohort:
    """`given` are the caller's options of the table, which go on top of those that the first model remembers."""
    options = TableOptions.of(label, **with_models_horizon(given, models))
    if prevalence is not None and options.outcome:
        raise InputError(
            "`prevalence` is for cases and controls, and `time` for a cohort that was followed, whose own incidence is "
            "estimated. Keep one."
        )
    cells, cells_by_model = _read_cells(table, given, models, [options.label, *risks])
    with cells.explaining():
        roles = _find_roles(cells, options, risks, by)
        categorical = {*roles.by, *_categorical_columns(cells, options, models)}
        accepted = _accept(cells, cells_by_model, roles, options, models, threshold, apparent)
        if prevalence is not None and accepted.outcome.score_columns > 1:
            raise InputError("`prevalence` is that of one outcome, and there are several. Name it with `positive`.")

        notes = accepted.notes
        kept_cells = cells.select(accepted.rows)
        missing_words = _missing_words(cells, options)
        patients = patients_of(accepted.outcome, accepted.groups)
        sites = None
        if roles.site is not None:
            sites = read_sites(kept_cells, roles.site, missing_words, patients, notes)
            patients = at_sites(patients, sites)
        subgroups = [read_subgroups(kept_cells, column, missing_words, patients, notes) for column in roles.by]
    return Cohort(
        cells=kept_cells,
        roles=roles,
        categorical=categorical,
        input_columns=_feature_columns(cells, models),
        outcome=accepted.outcome,
        prevalence=prevalence,
        groups=accepted.groups,
        grouping=accepted.grouping,
        sites=sites,
        subgroups=subgroups,
        models=_judged_models(accepted, models, options.positive, threshold),
        incomplete_rows=len(cells) - len(accepted.rows) - accepted.duplicate_rows,
        duplicate_rows=accepted.duplicate_rows,
        is_apparent=apparent,
        notes=list({note.with_evidence(): note for note in notes}.values()),  # a site may be a `by` column too
    )


def _accept(
    cells: Cells,
    cells_by_model: Mapping[str, Cells],
    roles: Roles,
    options: TableOptions,
    models: Mapping[str, Classifier],
    threshold: float | None,
    apparent: bool,
) -> _Accepted:
    """Gathers every finding about the table, and of every model about it, for one verdict."""
    missing_words = _missing_words(cells, options)
    notes = list(cells.notes)
    notes += missing_notes(
        replace(cells, missing=options.missing), [roles.label, *roles.outcome, *roles.scores, *roles.others]
    )
    notes += plain_label_findings(cells, roles, replace(options, missing=cells.missing))
    outcome = _read_outcome(cells, roles, options, models, notes)
    _check_comparable(models, [cells.names[column] for column in roles.scores], outcome, threshold)
    used = {*roles.scores, *_feature_columns(cells, models)}
    notes += spread_over_rows(cells, roles, outcome, used)

    faults = Faults(cells.source, cells.trusted)
    risks = {}
    for column in roles.scores:
        with faults.collecting():
            risks[cells.names[column]] = read_risks(cells, column, options.missing, notes)
    complete = rows_with_risks(cells, outcome, risks, notes)
    with faults.collecting():
        check_two_classes(cells, roles.label, outcome, complete)
    if not has_two_outcomes(outcome.take(complete)):
        faults.stop_if_any(notes)
    with_risks = outcome.take(complete)
    of_follow_up = _about_follow_up(cells, roles, with_risks, models)
    notes += of_follow_up
    if not any(note.severity == Severity.REFUSAL for note in of_follow_up):  # a wrong horizon leaves too few events too
        for name, of_column in risks.items():
            notes += percentages_below_one(name, of_column[complete], with_risks)

    complete_cells = cells.select(complete)
    groups = None
    with faults.collecting():
        groups = _read_patients(complete_cells, roles, options, missing_words, notes)
    duplicates = options.duplicates or _first_reading(models).duplicates
    checked = checked_rows(complete_cells, roles, with_risks, groups, duplicates, used)
    notes = [*checked.notes, *notes]
    rows = complete[checked.kept]

    cases = {}
    for name, model in models.items():
        with faults.collecting():
            cases[name] = model.cases(cells_by_model[name].select(rows), roles.label)
    overlaps = {name: training_rows_refusal(models[name], each.values) for name, each in cases.items()}
    notes += _of_models(cases, cells.notes)
    if not apparent:
        notes += [note.reworded(f"{name}: {note}") for name, note in overlaps.items() if note is not None]
    faults.stop_if_any(notes)
    notes = decide(cells.source, notes, cells.trusted)

    scorable = _scorable_rows(cells.select(rows), cases, notes)
    rows = rows[scorable]
    check_two_classes(cells, roles.label, outcome, rows)
    groups = _groups_of(scorable, checked.groups)
    return _Accepted(
        rows=rows,
        outcome=without_rare_labels(cells.select(rows), roles.label, outcome.take(rows), groups),
        groups=groups,
        grouping=checked.grouping,
        risks={name: of_column[rows] for name, of_column in risks.items()},
        values={name: each.values[scorable] for name, each in cases.items()},
        trained_here={name for name, note in overlaps.items() if note is not None},
        duplicate_rows=len(complete) - len(checked.kept),
        notes=notes,
    )


def _about_follow_up(cells: Cells, roles: Roles, outcome: Outcome, models: Mapping[str, Classifier]) -> list[Note]:
    """Where the times are in another unit than a model's, no other horizon would help, so none is offered."""
    if not isinstance(outcome, Survival):
        return []
    time_name = cells.names[roles.outcome[0]]
    unlike = without_trusted(unlike_training(models, outcome, time_name), cells.trusted)
    return unlike or [*follow_up_findings(cells, roles, outcome), *horizon_findings(models, outcome, time_name)]


def _read_outcome(
    cells: Cells, roles: Roles, options: TableOptions, models: Mapping[str, Classifier], notes: list[Note]
) -> Classes | Survival:
    """A row without a label gets -1."""
    if outcome_kind(options) is Survival:
        known = next((_coding_of(model) for model in models.values() if len(model.classes) == 2), None)
        return read_survival(cells, roles.label, replace(options, missing=cells.missing), known)
    model_classes = {name: model.classes for name, model in models.items()}
    return read_outcomes(cells, roles.label, options.positive, _missing_words(cells, options), model_classes, notes)


def _coding_of(model: Classifier) -> Coding:
    return Coding(model.outcome_classes, None if model.follow_up is None else model.follow_up.label)


def _missing_words(cells: Cells, options: TableOptions) -> list[str]:
    return replace(options, missing=cells.missing).missing_labels


def _feature_columns(cells: Cells, models: Mapping[str, Classifier]) -> set[int]:
    columns = (cells.named(feature.name) for model in models.values() for feature in model.features)
    return {column for column in columns if column is not None}


def _of_models(cases: Mapping[str, Cases], of_the_table: Sequence[Note]) -> list[Note]:
    """Each finding once, after the names of the models that it holds for."""
    notes: dict[Note, Note] = {}
    names = defaultdict(list)
    for name, each in cases.items():
        for note in each.notes:
            if note not in of_the_table and note.code not in _COUNTED_BY_INPUT:
                notes[note.with_evidence()] = note
                names[note.with_evidence()].append(name)
    return [note.reworded(f"{', '.join(names[in_full])}: {note}") for in_full, note in notes.items()]


def _scorable_rows(cells: Cells, cases: Mapping[str, Cases], notes: list[Note]) -> Indices:
    """A row that one model cannot score is left out for all, which keeps their comparison paired."""
    is_scorable = np.ones(len(cells), bool)
    for name, each in cases.items():
        for reason in dict.fromkeys(each.reasons[~each.scorable]):
            rows = np.flatnonzero(each.reasons == reason)
            text = f"Left out {counted(len(rows), 'row')} that {name} cannot score ({cells.name_rows(rows)}): {reason}."
            notes.append(Note("unscored-rows", text, Severity.ACTION))
        is_scorable &= each.scorable
    return np.flatnonzero(is_scorable)


def _groups_of(rows: Indices, groups: NDArray[np.int32] | None) -> NDArray[np.int32] | None:
    """None unless some patient has several of these rows."""
    if groups is None or count_patients(groups[rows]) == len(rows):
        return None
    return groups[rows]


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
    if roles.label in roles.by:
        raise InputError(f'{cells.source}: `by` column "{cells.names[roles.label]}" is the label. Choose another.')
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
    models: Collection[str], columns: Collection[str], outcome: Outcome, threshold: float | None
) -> None:
    class_count = outcome.score_columns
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


def _risks_of(model: Classifier, values: Floats, positive: Sequence[str], by: float | None) -> Floats:
    """(row, column). With `positive`, a model of several classes gives the risk of any of those."""
    risks = model.probabilities(values, by)
    if not positive or len(model.classes) == 2:
        return risks
    event_columns = sorted(set(class_codes(positive, model.classes).values()))
    return np.minimum(risks[:, event_columns].sum(axis=1, keepdims=True), 1)


def _judged_models(
    accepted: _Accepted, models: Mapping[str, Classifier], positive: Sequence[str], threshold: float | None
) -> list[JudgedModel]:
    def predictions(risks: Floats, threshold: float | None) -> Predictions:
        return Predictions(accepted.rows, accepted.outcome, accepted.groups, scores=risks, threshold=threshold)

    follow_up = follow_up_of(accepted.outcome)
    judged = []
    for name, model in models.items():
        values = accepted.values[name]
        by = None if follow_up is None else earlier_time(model, follow_up.horizon)
        saved_threshold = model.threshold if by is None else None
        risks = _risks_of(model, values, positive, by)
        has_own_time = by is None and (model.horizon is None) == (follow_up is None)
        has_own_classes = len(model.classes) == 2 or not positive
        judged.append(
            JudgedModel(
                name,
                predictions(risks, saved_threshold if threshold is None else threshold),
                is_column=False,
                saved_threshold=saved_threshold,
                outside_training=outside_training(model, values),
                filled_rows=int(np.isnan(values).any(axis=1).sum()),
                seems_trained_here=name in accepted.trained_here,
                gives_own_risk=has_own_time and has_own_classes,
            )
        )
    for name, risks in accepted.risks.items():
        judged.append(JudgedModel(name, predictions(risks[:, None], threshold), is_column=True))
    return judged
