"""The rows of a validation: their outcomes, each model's risks, their patients, sites and subgroups."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy.data.categories import fold
from biomedpy.data.cells import Cells, Source
from biomedpy.data.characteristics import characteristics
from biomedpy.data.encoding import encode_cases
from biomedpy.data.layout import excerpt
from biomedpy.data.load import missing_labels, patient_names
from biomedpy.data.outcomes import class_codes, read_outcomes
from biomedpy.data.partitions import Partition, read_sites, read_subgroups
from biomedpy.data.reading import Reading
from biomedpy.data.table import Floats, TableOptions
from biomedpy.errors import InputError
from biomedpy.model.classifier import Classifier
from biomedpy.text import counted


@dataclass(frozen=True, eq=False)
class Predicted:
    name: str
    risks: Floats  # (row, column): the positive class's of two, else each class's
    threshold: float | None
    frozen: float | None = None  # the threshold that a model was saved with
    outside: list[dict[str, Any]] | None = None  # a model's inputs that its training did not cover. None for a column


@dataclass(frozen=True, eq=False)
class Cohort:
    source: str
    label: str
    classes: tuple[str, ...]  # of two, the second is the event
    labels: NDArray[np.int32]
    models: list[Predicted]  # the first is the subject
    groups: NDArray[np.intp] | None
    sites: Partition | None
    subgroups: list[Partition]
    dropped: int
    notes: list[str]
    characteristics: Callable[[], pd.DataFrame]


def read_cohort(
    table: Source, label: str, given: Mapping[str, Any], models: Mapping[str, Classifier], risks: Sequence[str],
    by: Sequence[str], threshold: float | None,
) -> Cohort:  # fmt: skip
    """A row without an outcome or any one risk is left out for all models, which keeps their comparison paired."""
    options = TableOptions.of(label, **given)
    cells, of_model = _read(table, given, models, [options.label, *risks])
    roles, notes = _Roles.of(cells, options, risks, by), list(cells.notes)
    unknown = missing_labels(replace(options, missing=cells.missing))
    known = {name: model.classes for name, model in models.items()}
    labels, classes = read_outcomes(cells, roles.label, options.positive, unknown, known, notes)
    if len(classes) > 2 and (risks or threshold is not None):
        raise InputError(
            f"{next(iter(models))} has {len(classes)} classes, and {'a `risk` column' if risks else '`threshold`'} is "
            "for one outcome against the rest. Name that outcome with `positive`."
        )
    columns = {cells.names[column]: _risks(cells, column, options.missing, notes) for column in roles.risks}
    if both := sorted(set(columns) & set(models)):
        raise InputError(f'A model and a `risk` column are both called "{both[0]}". Rename one of them.')
    lacking = {"an outcome": labels < 0} | {f'a risk in "{name}"': np.isnan(each) for name, each in columns.items()}
    for what, absent in lacking.items():
        if len(rows := np.flatnonzero(absent)):
            notes.append(f"Left out {counted(len(rows), 'row')} without {what} ({cells.name_rows(rows)}).")
    kept = np.flatnonzero(~np.any(list(lacking.values()), axis=0))
    dropped, cells, labels = len(cells) - len(kept), cells.select(kept), labels[kept]
    _check_classes(cells, roles, labels, classes, dropped)

    predicted = []
    for name, model in models.items():
        values, remarks = encode_cases(of_model[name].select(kept), model.features, model.seen, roles.label)
        notes += [f"{name}: {remark}" for remark in remarks if remark not in cells.notes]
        predicted.append(_predicted(name, model, values, options.positive, threshold))
    predicted += [Predicted(name, values[kept, None], threshold) for name, values in columns.items()]
    groups = None if roles.group is None else _groups(cells, roles.group, options, notes)
    sites = None if roles.site is None else read_sites(cells, roles.site, unknown, groups, notes)
    subgroups = [read_subgroups(cells, column, unknown, notes) for column in roles.by]

    def describe() -> pd.DataFrame:
        outcomes = {f"{cells.names[roles.label]} = {name}": labels == code for code, name in enumerate(classes)}
        coded = [feature.name for model in models.values() for feature in model.features if feature.levels]
        categorical = {*roles.categorical, *roles.by, *(at for at, name in enumerate(cells.names) if name in coded)}
        return characteristics(cells, roles.described, categorical, cells.missing, outcomes)

    label = cells.names[roles.label]
    return Cohort(cells.source, label, classes, labels, predicted, groups, sites, subgroups, dropped, notes, describe)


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


@dataclass(frozen=True)
class _Roles:
    """Columns, by their index."""

    label: int
    risks: list[int]
    group: int | None
    site: int | None
    by: list[int]
    categorical: list[int]
    described: list[int]  # among the patients' characteristics

    @classmethod
    def of(cls, cells: Cells, options: TableOptions, risks: Sequence[str], by: Sequence[str]) -> "_Roles":
        if options.group_pattern is not None and options.group is None:
            raise InputError("`group_pattern` needs `group`, the column to search.")
        label, scores = cells.find(options.label, "label"), [cells.find(name, "risk") for name in risks]
        group = None if options.group is None else cells.find(options.group, "group")
        site = None if options.site is None else cells.find(options.site, "site")
        parts = list(dict.fromkeys(cells.find(name, "`by`") for name in by))
        taken: dict[int | None, str] = {}
        # A cell such as B-017 can name a patient by a pattern, but not a site as well.
        for role, column in ("label", label), *(("risk", each) for each in scores), ("group", group), ("site", site):
            if column is not None and column in taken:
                both = f"twice as `{role}`" if taken[column] == role else f"as both `{taken[column]}` and `{role}`"
                raise InputError(f'{cells.source}: column "{cells.names[column]}" is given {both}. Give it once.')
            taken[column] = role
        if label in parts:
            raise InputError(f'{cells.source}: `by` column "{cells.names[label]}" is the label. Choose another.')
        ignored = {cells.find(name, "ignored") for name in options.ignore}
        described = [at for at in range(len(cells.names)) if at not in taken and at not in ignored]
        categorical = [cells.find(name, "categorical") for name in options.categorical]
        return cls(label, scores, group, site, parts, categorical, described)


def _risks(cells: Cells, column: int, missing: Sequence[str], notes: list[str]) -> Floats:
    missing = [word for word in missing if fold(word) not in ("0", "1")]  # those are meant for measurements
    values, parsed = cells.numbers(column, missing), cells.parse(column, missing)
    if np.isnan(values).all():
        raise InputError(f'{cells.source}: risk column "{cells.names[column]}" is empty. Is it the right column?')
    if len(rows := np.flatnonzero((values < 0) | (values > 1))):
        more = f", like {counted(len(rows) - 1, 'other value')}" * (len(rows) > 1)
        raise InputError(
            f"{cells.place(rows[0], column)}: {excerpt(cells.cell(rows[0], column))} is outside 0 to 1{more}, so it is "
            "not a risk. Divide percentages by 100, or write them with a % sign. List a code for unknown under "
            "`missing`. For points, log-odds or any other plain score, use `biomedpy roc`."
        )
    name = cells.names[column]
    if parsed.remark:
        notes.append(f'In column "{name}", {parsed.remark}.')
    if len(rows := np.flatnonzero(parsed.bounded)):
        notes.append(
            f'In column "{name}", a limit such as {excerpt(cells.cell(rows[0], column))} is read as '
            f"{values[rows[0]]:g} ({cells.name_rows(rows)})."
        )
    return values


def _check_classes(cells: Cells, roles: _Roles, labels: NDArray[Any], classes: Sequence[str], dropped: int) -> None:
    if len(present := np.unique(labels)) < 2:
        rows = "row with an outcome and a risk" if dropped else "row"
        found = f"every {rows} is {excerpt(classes[present[0]])}" if len(present) else f"there is no {rows}"
        raise InputError(
            f'{cells.source}: in label column "{cells.names[roles.label]}", {found}. A validation needs rows with '
            "the event and rows without it. Empty cells, dashes and NA count as missing."
        )


def _groups(cells: Cells, column: int, options: TableOptions, notes: list[str]) -> NDArray[np.intp] | None:
    groups = pd.factorize(np.array(patient_names(cells, column, options), object))[0]
    if not groups.any():
        raise InputError(
            f'{cells.source}: all rows of "{cells.names[column]}" are one group. `group` is the patients\' column.'
        )
    if groups.max() + 1 < len(groups):
        return groups
    notes.append(
        f'Every row of "{cells.names[column]}" is a group of its own, so the rows count as independent. If part of '
        "the cell names the patient, pick it out with `group_pattern`."
    )
    return None


def _predicted(
    name: str, model: Classifier, values: Floats, positive: Sequence[str], threshold: float | None
) -> Predicted:
    risks = model.probabilities(values)
    if positive and len(model.classes) > 2:
        chosen = sorted(set(class_codes(positive, model.classes).values()))
        risks = np.minimum(risks[:, chosen].sum(axis=1, keepdims=True), 1)
    used = model.threshold if threshold is None else threshold
    return Predicted(name, risks, used, model.threshold, _outside(model, values))


def _outside(model: Classifier, values: Floats) -> list[dict[str, Any]]:
    found = []
    for at, (feature, column) in enumerate(zip(model.features, values.T, strict=True)):
        about: dict[str, Any] = dict.fromkeys(("training_min", "training_max", "below", "above", "new_category"))
        if at in model.seen.ranges:
            low, high = map(float, model.seen.ranges[at])
            slack = 1e-6 * max(abs(low), abs(high))  # a range may have been stored in single precision
            about |= {"training_min": low, "training_max": high}
            about |= {"below": int((column < low - slack).sum()), "above": int((column > high + slack).sum())}
        elif at in model.seen.levels:
            about["new_category"] = int((~np.isin(column, model.seen.levels[at]) & ~np.isnan(column)).sum())
        rows = sum(about[kind] or 0 for kind in ("below", "above", "new_category"))
        if rows:
            found.append({"feature": feature.name, "rows": rows} | about)
    return sorted(found, key=lambda each: -each["rows"])
