"""The one way from new cases to the values that a model expects: for `predict`, test files and the estimators."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy._utils.notes import Note, Severity
from biomedpy.data.cases.numbers import read_numbers
from biomedpy.data.cells.cells import Cells, read_cells
from biomedpy.data.checks.cohort.seen import Seen
from biomedpy.data.checks.novelty import OddCells, cohort_refusals, weak_evidence
from biomedpy.data.columns.boxes import with_blanks
from biomedpy.data.columns.kinds import as_categories
from biomedpy.data.table import Feature
from biomedpy.data.values.categories import fold, missing_words
from biomedpy.data.verdict import without_trusted
from biomedpy.errors import InputError, suggest

_MOST_LISTED = 10  # columns in an error


class Cases(NamedTuple):
    """New cases as a model takes them. Nothing has been refused or said: that is for `verdict` and the caller."""

    values: Floats  # (row, feature). Every row can be put through the model, even one that has a reason
    reasons: NDArray[np.object_]  # (row,) why the row should get no risk, or None. A reason quotes no cell
    notes: list[Note]  # without the refusals of trusted columns. Weak evidence is summed up in three at most

    @property
    def scorable(self) -> NDArray[np.bool_]:
        return pd.isna(self.reasons)


def encode_cases(
    cells: Cells,
    features: Sequence[Feature],
    seen: Seen | None = None,
    label: int | None = None,
) -> tuple[Floats, list[Note]]:
    """(row, feature) values, and findings. An unknown level joins the rare ones, or without those gets the code -1."""
    if seen is None:
        seen = Seen()
    with cells.explaining():
        columns = match_columns(cells, features)
        cells = replace(cells, usual={columns[at]: ends for at, ends in seen.ranges.items()})
        values = np.empty((len(cells), len(features)))
        refusals = []
        words = []
        for at, (feature, column) in enumerate(zip(features, columns, strict=True)):
            if feature.levels is None:
                numbers = read_numbers(cells, column, feature, seen.profiles.get(at))
                values[:, at] = numbers.values
                refusals += numbers.refusals
                words.append(OddCells(column, numbers.word_rows))
            else:
                codes = encode_categories(cells, column, feature.levels, cells.missing)
                values[:, at] = with_blanks(cells, column, codes, feature)

    refusals = without_trusted(refusals, cells.trusted)
    with_text = {note.column for note in refusals}
    refusals += [
        note for note in cohort_refusals(cells, columns, features, values, seen) if note.column not in with_text
    ]
    refused = {note.column for note in refusals}
    remarks = weak_evidence(cells, columns, values, seen, words, settled=refused | cells.trusted)
    for at, feature in enumerate(features):
        if feature.rare_level is not None:
            values[_are_unknown(values[:, at], seen.levels.get(at)), at] = feature.rare_level
    return values, [*refusals, *cells.notes, *_unused_column(cells, columns, label), *remarks]


def unscorable(values: Floats, features: Sequence[Feature], seen: Seen, is_equation: bool) -> NDArray[np.object_]:
    """Each row's reason, or None. An equation would take an unknown level for its reference."""
    reasons = np.full(len(values), None, dtype=object)
    if is_equation:
        for at, levels in seen.levels.items():
            reasons[_are_unknown(values[:, at], levels)] = f'training never saw this level of "{features[at].name}"'
    reasons[are_empty(values, features)] = "every input is missing"
    return reasons


def are_empty(values: Floats, features: Sequence[Feature]) -> NDArray[np.bool_]:
    """The rows without any input. Blank boxes are an answer only beside other answers, or if all inputs are boxes."""
    is_blank = np.isnan(values)
    boxes = [at for at, feature in enumerate(features) if feature.blank_level is not None]
    if len(boxes) < len(features):
        for at in boxes:
            is_blank[:, at] |= values[:, at] == features[at].blank_level
    return np.asarray(is_blank.all(axis=1))


def _are_unknown(codes: Floats, seen_levels: Sequence[int] | None) -> NDArray[np.bool_]:
    """An earlier release gave a feature the levels of a test file too, which training never saw."""
    if seen_levels is None:
        return codes < 0
    return ~np.isin(codes, seen_levels) & ~np.isnan(codes)


def frame_features(frame: pd.DataFrame) -> tuple[tuple[Feature, ...], Floats]:
    """Every column as a feature: numeric if its dtype is, and otherwise categorical."""
    frame = frame.infer_objects()
    cells = read_cells(frame)
    features = []
    for column, (name, dtype) in enumerate(zip(cells.names, frame.dtypes, strict=False)):
        if dtype.kind in "mMc":  # durations, dates and complex numbers
            raise InputError(f'DataFrame: column "{name}" has dtype {dtype}. Convert it to real numbers.')
        if dtype.kind in "iuf":
            features.append(Feature(name))
        else:
            feature, _, _ = as_categories(cells, column, missing=())
            features.append(feature)
    values, _ = encode_cases(cells, features)
    return tuple(features), values


def match_columns(cells: Cells, features: Sequence[Feature]) -> list[int]:
    """Each feature's column: by name, or by place in a file without a header that holds the features alone."""
    found = [cells.named(feature.name) for feature in features]
    columns = [column for column in found if column is not None]
    absent = [feature.name for feature, column in zip(features, found, strict=True) if column is None]
    if not absent:
        return columns
    if _has_header(cells):
        raise _absent_columns_error(cells, absent, columns)
    if len(cells.names) == len(features) and not cells.open_ended:
        return list(range(len(features)))
    raise InputError(
        f'{cells.source}: the model needs "{absent[0]}", but the file has {len(cells.names)} columns and no '
        "header. Give it the training table's columns, with ? for the label, or the features alone."
    )


def encode_categories(cells: Cells, column: int, levels: Sequence[str], missing: Sequence[str]) -> Floats:
    """Each row's index among known levels: -1 for another value, and NaN for none."""
    spelling_of_row, spellings = cells.spellings(column)
    # Whether a dash is missing or a test's result goes by the levels, and not by the other cases.
    unknown = missing_words({*map(fold, levels)}, cells.unknown(column, missing))
    codes = [
        np.nan if code < 0 and fold(spelling) in unknown else code
        for spelling, code in zip(spellings, cells.level_codes(column, levels), strict=True)
    ]
    return np.array(codes, np.float64)[spelling_of_row]


def _has_header(cells: Cells) -> bool:
    return any(column.heading for column in cells.columns)


def _unused_column(cells: Cells, columns: list[int], label: int | None) -> list[Note]:
    """Without a header, a column before the last feature may be a feature that has slipped into the label's place."""
    column_count = len(cells.names)
    if _has_header(cells) or len(columns) >= column_count or columns[-1] != column_count - 1:
        return []
    unused = min(set(range(column_count)) - set(columns))
    if unused == label:
        return []
    text = f"There is no header, so column {unused + 1} is left unused, as it was in training."
    return [Note("unused-column", text, Severity.ACTION, cells.names[unused])]


def _absent_columns_error(cells: Cells, absent: list[str], matched: list[int]) -> InputError:
    listed = ", ".join(f'"{name}"' for name in absent[:_MOST_LISTED])
    if len(absent) > _MOST_LISTED:
        listed += " and more"
    if len(absent) == 1:
        problem = f"column {listed} of the training table is missing."
    else:
        problem = f"columns {listed} of the training table are missing."
    spare = [cells.names[column] for column in sorted(set(range(len(cells.names))) - set(matched))]
    has_near_name = get_close_matches(absent[0].casefold(), [name.casefold() for name in spare])
    remedy = suggest(absent[0], spare) if has_near_name else "Check the header."
    return InputError(f"{cells.source}: {problem} {remedy}")
