"""New cases that are unlike the training rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy._utils.notes import Note
from biomedpy.data.cells.cells import Cells
from biomedpy.data.findings import column_warning
from biomedpy.data.quoting import excerpt
from biomedpy.data.table import MISSING, Feature, Table

_MOST_LISTED = 10  # categories in a note


class Seen(NamedTuple):
    """What training saw of each feature, by its place among the features."""

    ranges: dict[int, tuple[float, float]]
    levels: dict[int, list[int]]  # with MISSING, if any value was


def seen_in(table: Table) -> Seen:
    seen = Seen({}, {})
    for at, (feature, values) in enumerate(zip(table.features, table.values.T, strict=True)):
        if feature.levels is None:
            seen.ranges[at] = np.nanmin(values), np.nanmax(values)
        else:
            seen.levels[at] = np.unique(np.nan_to_num(values, nan=MISSING)).astype(int).tolist()
    return seen


def unlike_training(
    cells: Cells, columns: Sequence[int], features: Sequence[Feature], values: Floats, seen: Seen
) -> list[Note]:
    """`values` are the features', which were read from these `columns` of the cells."""
    notes = []
    for at, (feature, own) in enumerate(zip(features, values.T, strict=True)):
        if len(cells) > 2 and np.isnan(own).all():
            finding = "it is empty in every row, so the predictions do without it."
            notes.append(column_warning("empty-feature", feature.name, finding))
        elif at in seen.ranges:
            notes += _outside_range(cells, feature.name, own, *seen.ranges[at])
        elif at in seen.levels:
            notes += _unseen_categories(cells, columns[at], feature, own, seen.levels[at])
            notes += _unseen_missing_values(cells, feature.name, own, seen.levels[at])
    return notes + _empty_rows(cells, values)


def _outside_range(cells: Cells, name: str, values: Floats, low: float, high: float) -> list[Note]:
    """Most of a column outside the range suggests other units. One value has to be a whole range's width outside."""
    excess = np.maximum(low - values, values - high)
    are_most_outside = 2 * (excess > 0).sum() > (~np.isnan(values)).sum()
    tolerance = 0 if are_most_outside else high - low
    rows = np.flatnonzero(excess > tolerance)
    if not len(rows):
        return []
    finding = (
        f"a value is outside the training rows' range ({cells.name_rows(rows)}). Check the units, any % sign, and "
        "codes for unknown."
    )
    evidence = f"One is {values[rows[0]]:g}, and the range is about {low:.4g} to {high:.4g}."
    return [column_warning("outside-training-range", name, finding, evidence)]


def _unseen_categories(cells: Cells, column: int, feature: Feature, values: Floats, seen: list[int]) -> list[Note]:
    rows = np.flatnonzero(~np.isin(values, seen) & ~np.isnan(values))
    if not len(rows):
        return []
    known = [excerpt(feature.levels[level]) for level in seen if feature.levels and level != MISSING]
    listed = ", ".join(known[:_MOST_LISTED])
    if len(known) > _MOST_LISTED:
        listed += " and more"
    finding = f"a value that training never saw counts as none of the categories ({cells.name_rows(rows)})."
    evidence = f"Training never saw {excerpt(cells.cell(rows[0], column))}. The categories are {listed}."
    return [column_warning("unseen-category", feature.name, finding, evidence)]


def _unseen_missing_values(cells: Cells, name: str, values: Floats, seen: list[int]) -> list[Note]:
    rows = np.flatnonzero(np.isnan(values))
    if MISSING in seen or not len(rows):
        return []
    finding = f"training never saw a missing value, so it counts as none of the categories ({cells.name_rows(rows)})."
    return [column_warning("unseen-missing-value", name, finding)]


def _empty_rows(cells: Cells, values: Floats) -> list[Note]:
    rows = np.flatnonzero(np.isnan(values).all(axis=1))
    if not len(rows):
        return []
    text = f"Every feature is missing on {cells.name_rows(rows)}, so the prediction means nothing there."
    return [Note("empty-rows", text)]
