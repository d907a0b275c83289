"""The columns that may say which rows belong together."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.data.cells.cells import Cells
from biomedpy.data.checks.identifiers import Identifiers, outer_columns
from biomedpy.data.checks.subjects import FEWEST_SUBJECTS
from biomedpy.data.columns.identifying import number_replicates
from biomedpy.data.columns.unusable import date_among
from biomedpy.data.formats.raw_cells import numbers_in
from biomedpy.data.values.column_names import IDENTIFIER, NUMBERED, is_named, names_patients

MATCHED_SET = re.compile(
    r"(.* )?(match(ed|ing)?|pairs?|sets?|strat(um|a)|subclass|triplet) ?(set|pair|group)? ?(id|no|nr|num|number)?"
)
_SITE = re.compile(
    r"(.* )?(site|hosp(ital)?|cent(er|re)|clinic|ward|practice|institution|facility|region|country|state|county|city)"
    r" ?(id|no|nr|num|number|code|name)?"
)
_ANY_COUNT = range(11)  # enough different values to bear out any name for patients
_SURE_COUNT = range(3)


@dataclass(frozen=True, eq=False)
class Suspect:
    name: str
    column: int
    subjects: Indices  # (row,) by the whole cell; for numbers, in their order. A row without one is its own subject
    feature: int | None = None  # its place among the inputs
    names_patients: bool = False
    identifiers: Identifiers | None = None  # where a part of each cell may name the subject

    @property
    def surely_names_patients(self) -> bool:
        """Unlike a sample's number, which may start afresh for each patient."""
        return self.names_patients and names_patients(self.name, _SURE_COUNT)


def find_suspects(cells: Cells, inputs: Sequence[int], values: Floats, skip: Collection[int | None]) -> list[Suspect]:
    """The likeliest first: those named for patients, the others that are no inputs, and then the inputs."""
    used = {*inputs, *skip}
    spare = [column for column in range(len(cells.names)) if column not in used]
    named = [column for column in spare if names_patients(cells.names[column], _ANY_COUNT)]
    named.sort(key=lambda column: not names_patients(cells.names[column], _SURE_COUNT))

    suspects = [_spare_suspect(cells, column) for column in dict.fromkeys(outer_columns(named) + outer_columns(spare))]
    for feature in outer_columns(range(len(inputs))):
        name = cells.names[inputs[feature]]
        subjects = None if inputs[feature] in skip else _numbered_subjects(name, values[:, feature])
        if subjects is not None:
            suspects.append(Suspect(name, inputs[feature], subjects, feature))
    return [each for each in suspects if each is not None and not is_named(_SITE, each.name)]


def has_id_name(name: str) -> bool:
    return is_named(IDENTIFIER, name) or names_patients(name, _ANY_COUNT)


def may_hold_ids(name: str, numbers: Floats) -> bool:
    """Decimals are a measurement's, unless the name or their pattern shows IDs such as 301.1."""
    return name.casefold().endswith("id") or not (np.mod(numbers, 1) > 0).any() or number_replicates(numbers)


def _spare_suspect(cells: Cells, column: int) -> Suspect | None:
    name = cells.names[column]
    is_id = has_id_name(name) or _holds_replicate_numbers(cells, column)
    if is_id or cells.columns[column].kind != "numeric":
        identifiers = Identifiers.of(cells, column)
        examples = identifiers.examples
        if all(numbers_in(examples)) and not may_hold_ids(name, cells.parse(column, cells.missing).values):
            return None
        if is_id or not any(numbers_in(examples)):
            are_dates = not is_id and date_among(examples) is not None  # a month is no subject
            is_patient = names_patients(name, examples)
            return Suspect(name, column, identifiers.subjects, None, is_patient, None if are_dates else identifiers)
    subjects = _numbered_subjects(name, cells.parse(column, cells.missing).values)
    return None if subjects is None else Suspect(name, column, subjects)


def _holds_replicate_numbers(cells: Cells, column: int) -> bool:
    starts_like_one = len(cells) > 0 and re.fullmatch(r"\d+\.[1-9]", cells.cell(0, column)) is not None
    return starts_like_one and number_replicates(cells.parse(column, cells.missing).values)


def _numbered_subjects(name: str, values: Floats) -> Indices | None:
    """If these numbers, or a category's codes, look given out. An age is the same at a patient's visits too."""
    first = values[:100][~np.isnan(values[:100])]
    if (first != np.round(first)).any():
        return None
    codes, numbers = pd.factorize(values)  # in the order of their first rows
    if len(numbers) < FEWEST_SUBJECTS or (numbers != np.round(numbers)).any():
        return None
    lowest, highest = numbers.min(), numbers.max()
    are_serial = len(numbers) >= 0.9 * (highest - lowest + 1) or (np.diff(numbers) > 0).mean() >= 0.9
    starts_as_numbering = 0 <= lowest <= 10 or lowest >= 100
    are_long = lowest >= 10_000 and highest < 10 * lowest
    has_telling_name = is_named(MATCHED_SET, name) or is_named(NUMBERED, name)
    if not ((are_serial and starts_as_numbering) or are_long or has_telling_name):
        return None
    is_missing = codes < 0
    subjects = np.argsort(np.argsort(numbers))[codes]
    subjects[is_missing] = len(numbers) + np.arange(is_missing.sum())
    return subjects
