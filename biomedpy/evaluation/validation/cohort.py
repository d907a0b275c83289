"""The rows of a validation: their outcomes, each model's risks, their patients, sites and subgroups."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy.data.cases.characteristics import characteristics
from biomedpy.data.cases.encoding import encode_cases
from biomedpy.data.cases.labels import class_codes, read_outcomes
from biomedpy.data.cases.partitions import Partition, check_patients, read_sites, read_subgroups
from biomedpy.data.cases.risks import Roles, complete_rows, read_groups, read_risks
from biomedpy.data.cells.cells import Cells, Source
from biomedpy.data.cells.corrections import missing_notes
from biomedpy.data.cells.reading import Reading
from biomedpy.data.checks.dependence import independent_rows
from biomedpy.data.columns.roles import missing_labels
from biomedpy.data.options import TableOptions
from biomedpy.errors import InputError
from biomedpy.model.classifier import Classifier

_SLACK = 1e-6  # a range may have been stored in single precision
_TELLING_EXTREMES = 4


@dataclass(frozen=True, eq=False)
class Predicted:
    name: str
    risks: Floats  # (row, column): the positive class's of two, else each class's
    threshold: float | None
    frozen: float | None = None  # the threshold that a model was saved with
    outside: list[dict[str, Any]] | None = None  # a model's inputs that its training did not cover. None for a column
    saw_rows: bool = False  # whether these seem to include its training rows


@dataclass(frozen=True, eq=False)
class Cohort:
    source: str
    label: str
    classes: tuple[str, ...]  # of two, the second is the event
    labels: NDArray[np.int32]
    models: list[Predicted]  # the first is the subject
    groups: NDArray[np.int32] | None
    sites: Partition | None
    subgroups: list[Partition]
    dropped: int  # rows without an outcome or a risk
    copies: int  # rows left out as `duplicates`
    notes: list[str]
    characteristics: Callable[[], pd.DataFrame]


def read_cohort(
    table: Source, label: str, given: Mapping[str, Any], models: Mapping[str, Classifier], risks: Sequence[str],
    by: Sequence[str], threshold: float | None,
) -> Cohort:  # fmt: skip
    """`given` are the caller's options of the table, which go on top of those that the first model remembers."""
    options = TableOptions.of(label, **given)
    cells, of_model = _read(table, given, models, [options.label, *risks])
    duplicates = options.duplicates or next((model.reading.duplicates for model in models.values()), None)
    with cells.explaining():
        roles, notes = Roles.of(cells, options, risks, by), list(cells.notes)
        notes += missing_notes(replace(cells, missing=options.missing), [roles.label, *roles.risks, *roles.described])
        unknown = missing_labels(replace(options, missing=cells.missing))
        known = {name: model.classes for name, model in models.items()}
        labels, classes = read_outcomes(cells, roles.label, options.positive, unknown, known, notes)
        columns = {cells.names[column]: read_risks(cells, column, options.missing, notes) for column in roles.risks}
        _check_candidates(models, columns, classes, threshold)

        complete = complete_rows(cells, roles.label, labels, classes, columns, notes)
        used = cells.select(complete)
        groups = None if roles.group is None else read_groups(used, roles.group, options, notes)
        if roles.site is not None and groups is not None:
            check_patients(used, roles.site, unknown, groups)
        kept, groups, dependent = independent_rows(used, roles.label, labels[complete], groups, duplicates)
        rows, used, notes = complete[kept], used.select(kept), [*notes, *dependent]

        predicted = []
        for name, model in models.items():
            values, remarks = encode_cases(of_model[name].select(rows), model.features, model.seen, roles.label)
            notes += [f"{name}: {remark}" for remark in remarks if remark not in cells.notes]
            predicted.append(_predicted(name, model, values, options.positive, threshold))
        return Cohort(
            source=cells.source,
            label=cells.names[roles.label],
            classes=classes,
            labels=labels[rows],
            models=[*predicted, *(Predicted(name, each[rows, None], threshold) for name, each in columns.items())],
            groups=None if groups is None or len(np.unique(groups)) == len(rows) else groups,
            sites=None if roles.site is None else read_sites(used, roles.site, unknown, notes),
            subgroups=[read_subgroups(used, column, unknown, notes) for column in roles.by],
            dropped=len(cells) - len(complete),
            copies=len(complete) - len(rows),
            notes=notes,
            characteristics=partial(_described, used, roles, models, labels[rows], classes),
        )


def _read(
    table: Source, given: Mapping[str, Any], models: Mapping[str, Classifier], named: Sequence[str]
) -> tuple[Cells, dict[str, Cells]]:
    """The table as the first model reads it, and as each does. The first decides the layout, so the rows agree."""
    first = next((model.reading for model in models.values()), Reading())
    layout: dict[str, Any] = {name: getattr(first, name) for name in ("header", "transpose", "encoding")}
    expect = [*named, *(feature.name for model in models.values() for feature in model.features)]
    cells, of_model = first.read(table, expect, given), {}
    for name, model in models.items():
        own = replace(model.reading, **layout)
        of_model[name] = cells if own == first else own.read(table, expect, given)
    return cells, of_model


def _check_candidates(
    models: Collection[str], columns: Collection[str], classes: Sequence[str], threshold: float | None
) -> None:
    if len(classes) > 2 and (columns or threshold is not None):
        raise InputError(
            f"{next(iter(models))} has {len(classes)} classes, and {'a `risk` column' if columns else '`threshold`'} "
            "is for one outcome against the rest. Name that outcome with `positive`."
        )
    if both := [name for name in columns if name in models]:
        raise InputError(f'A model and a `risk` column are both called "{both[0]}". Rename one of them.')


def _described(
    cells: Cells, roles: Roles, models: Mapping[str, Classifier], labels: NDArray[np.int32], classes: Sequence[str]
) -> pd.DataFrame:
    outcomes = {f"{cells.names[roles.label]} = {name}": labels == code for code, name in enumerate(classes)}
    coded = [cells.named(each.name) for model in models.values() for each in model.features if each.levels]
    return characteristics(cells, roles.described, {*roles.categorical, *roles.by, *coded}, cells.missing, outcomes)


def _predicted(
    name: str, model: Classifier, values: Floats, positive: Sequence[str], threshold: float | None
) -> Predicted:
    risks = model.probabilities(values)
    if positive and len(model.classes) > 2:
        chosen = sorted(set(class_codes(positive, model.classes).values()))
        risks = np.minimum(risks[:, chosen].sum(axis=1, keepdims=True), 1)
    used = model.threshold if threshold is None else threshold
    return Predicted(name, risks, used, model.threshold, _outside(model, values), _saw_rows(model, values))


def _saw_rows(model: Classifier, values: Floats) -> bool:
    """A model keeps no row, but other patients would not repeat every extreme of its training, lone ones included."""
    holders = [
        int(np.isclose(values[:, at], end, rtol=_SLACK, atol=0).sum())
        for at, ends in model.seen.ranges.items()
        for end in ends
    ]
    return all(holders) and holders.count(1) >= _TELLING_EXTREMES


def _outside(model: Classifier, values: Floats) -> list[dict[str, Any]]:
    found = []
    for at, (feature, column) in enumerate(zip(model.features, values.T, strict=True)):
        about: dict[str, Any] = dict.fromkeys(("training_min", "training_max", "below", "above", "new_category"))
        if at in model.seen.ranges:
            low, high = map(float, model.seen.ranges[at])
            slack = _SLACK * max(abs(low), abs(high))
            about |= {"training_min": low, "training_max": high}
            about |= {"below": int((column < low - slack).sum()), "above": int((column > high + slack).sum())}
        elif at in model.seen.levels:
            about["new_category"] = int((~np.isin(column, model.seen.levels[at]) & ~np.isnan(column)).sum())
        rows = sum(about[kind] or 0 for kind in ("below", "above", "new_category"))
        if rows:
            found.append({"feature": feature.name, "rows": rows} | about)
    return sorted(found, key=lambda each: -each["rows"])
