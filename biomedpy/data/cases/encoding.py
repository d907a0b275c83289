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
from biomedpy.data.cells.cells import Cells, read_cells
from biomedpy.data.checks.novelty import Seen, unlike_training
from biomedpy.data.columns.kinds import as_categories, is_numeric, number_remarks
from biomedpy.data.table import Feature
from biomedpy.data.values.categories import fold, level_codes, missing_words
from biomedpy.errors import InputError, suggest

_MOST_LISTED = 10  # columns in an error


class Cases(NamedTuple):
    """New cases as a model takes them. Nothing has been refused or said: that is for `verdict` and the caller."""

    values: Floats  # (row, feature). Every row can be put through the model, even one that has a reason
    reasons: NDArray[np.object_]  # (row,) why the row should get no risk, or None. A reason quotes no cell
    notes: list[Note]  # without the refusals of trusted columns. The warnings are few, and are all to be said

    @property
    def scorable(self) -> NDArray[np.bool_]:
        return pd.isna(self.reasons)


def unscorable(values: Floats, features: Sequence[Feature], is_equation: bool) -> NDArray[np.object_]:
    reasons = np.full(len(values), None, dtype=object)
    for feature, column in zip(features, values.T, strict=True):
        if is_equation and feature.levels is not None:
            reasons[column < 0] = f'training never saw its level of "{feature.name}"'
    reasons[np.isnan(values).all(axis=1)] = "every input is missing"
    return reasons


def encode_cases(
    cells: Cells,
    features: Sequence[Feature],
    seen: Seen | None = None,
    label: int | None = None,
) -> tuple[Floats, list[Note]]:
    """(row, feature) values, and notes. A category that `features` lacks gets the code -1."""
    if seen is None:
        seen = Seen({}, {})
    with cells.explaining():
        columns = match_columns(cells, features)
        notes = [*cells.notes, *_unused_column(cells, columns, label)]
        cells = replace(cells, usual={columns[at]: ends for at, ends in seen.ranges.items()})
        values = np.empty((len(cells), len(features)))
        for at, (feature, column) in enumerate(zip(features, columns, strict=True)):
            if feature.levels is None:
                values[:, at], remarks = _encode_numbers(cells, column)
                notes += remarks
            else:
                values[:, at] = encode_categories(cells, column, feature.levels, cells.missing)
        return values, notes + unlike_training(cells, columns, features, values, seen)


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
    unknown = missing_words({*map(fold, [*spellings, *levels])}, cells.unknown(column, missing))
    codes = [
        np.nan if code < 0 and fold(spelling) in unknown else code
        for spelling, code in zip(spellings, level_codes(spellings, levels), strict=True)
    ]
    return np.array(codes, np.float64)[spelling_of_row]


def _encode_numbers(cells: Cells, column: int) -> tuple[Floats, list[Note]]:
    """Stray words are missing values, as in training. A column of text, or a doubtful number, is refused."""
    parsed = cells.parse(column, cells.missing)
    has_few_words = 2 * parsed.words.sum() < len(cells)
    if parsed.doubt or not (cells.columns[column].forced or has_few_words or is_numeric(parsed)):
        return cells.numbers(column, cells.missing), []  # which names the cell that it refuses
    return parsed.values, number_remarks(cells, column, parsed)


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
    return [Note("unused-column", text, Severity.REMARK, cells.names[unused])]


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
