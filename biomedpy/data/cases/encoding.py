"""The one way from new cases to the values that a model expects: for `predict`, test files and the estimators."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from biomedpy._utils.arrays import Floats
from biomedpy.data.cells.cells import Cells, read_cells
from biomedpy.data.checks.novelty import Seen, surprises
from biomedpy.data.columns.kinds import as_categories, encode, lenient_numbers
from biomedpy.data.table import Feature
from biomedpy.errors import InputError, suggest


def encode_cases(
    cells: Cells,
    features: Sequence[Feature],
    seen: Seen | None = None,
    label: int | None = None,
) -> tuple[Floats, list[str]]:
    """(row, feature) values, and warnings. A category that `features` lacks gets the code -1."""
    with cells.explaining():
        return _encoded(cells, features, seen or Seen({}, {}), label)


def _encoded(cells: Cells, features: Sequence[Feature], seen: Seen, label: int | None) -> tuple[Floats, list[str]]:
    notes, places = list(cells.notes), match_columns(cells, features)
    cells = replace(cells, usual={places[at]: ends for at, ends in seen.ranges.items()})
    if not any(column.heading for column in cells.columns) and len(places) < len(cells.names) == places[-1] + 1:
        unused = next(column for column in range(len(cells.names)) if column not in places)
        notes += [f"There is no header, so column {unused + 1} is left unused, as it was in training."] * (
            unused != label
        )
    values = np.empty((len(cells), len(places)))
    for feature, place, column in zip(features, places, values.T, strict=True):
        if feature.levels is None:
            column[:] = lenient_numbers(cells, place, cells.missing, notes)
        else:
            column[:] = encode(cells, place, feature.levels, cells.missing)
    return values, [*notes, *surprises(cells, places, features, values, seen)]


def frame_features(frame: pd.DataFrame) -> tuple[tuple[Feature, ...], Floats]:
    """Every column as a feature: numeric if its dtype is, and otherwise categorical."""
    frame = frame.infer_objects()
    cells = read_cells(frame)
    features = []
    for column, (name, dtype) in enumerate(zip(cells.names, frame.dtypes, strict=False)):
        if dtype.kind in "mMc":
            raise InputError(f'DataFrame: column "{name}" has dtype {dtype}. Convert it to real numbers.')
        features.append(Feature(name) if dtype.kind in "iuf" else as_categories(cells, column, ())[0])
    return tuple(features), encode_cases(cells, features)[0]


def match_columns(cells: Cells, features: Sequence[Feature]) -> list[int]:
    found = [cells.named(feature.name) for feature in features]
    if absent := [feature.name for feature, column in zip(features, found, strict=True) if column is None]:
        if not any(column.heading for column in cells.columns):
            if len(cells.names) == len(features) and not cells.open_ended:
                return list(range(len(features)))
            raise InputError(
                f'{cells.source}: the model needs "{absent[0]}", but the file has {len(cells.names)} columns and no '
                "header. Give it the training table's columns, with ? for the label, or the features alone."
            )
        listed = ", ".join(f'"{name}"' for name in absent[:10]) + (" and more" if len(absent) > 10 else "")
        spare = [cells.names[column] for column in sorted(set(range(len(cells.names))) - set(found))]
        hint = suggest(absent[0], spare) if spare else ""
        raise InputError(
            f"{cells.source}: {'columns' if len(absent) > 1 else 'column'} {listed} of the training table "
            f"{'are' if len(absent) > 1 else 'is'} missing. {hint if hint.startswith('Did') else 'Check the header.'}"
        )
    return [column for column in found if column is not None]
