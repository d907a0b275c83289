"""Warnings about new cases that are unlike the training rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy.data.cells.cells import Cells
from biomedpy.data.quoting import excerpt
from biomedpy.data.table import MISSING, Feature, Table


class Seen(NamedTuple):
    """What training saw of each feature, by its place among the features."""

    ranges: dict[int, tuple[float, float]]
    levels: dict[int, list[int]]


def seen_in(table: Table) -> Seen:
    seen = Seen({}, {})
    for at, (feature, values) in enumerate(zip(table.features, table.values.T, strict=True)):
        if feature.levels is None:
            seen.ranges[at] = np.nanmin(values), np.nanmax(values)
        else:
            seen.levels[at] = np.unique(np.nan_to_num(values, nan=MISSING)).astype(int).tolist()
    return seen


def surprises(
    cells: Cells, places: Sequence[int], features: Sequence[Feature], values: Floats, seen: Seen
) -> Iterator[str]:
    """`values` are the features', which were read from the columns of `cells` at `places`."""
    for at, (feature, column) in enumerate(zip(features, values.T, strict=True)):
        remarks: Iterable[str] = ()
        if len(cells) > 2 and np.isnan(column).all():
            remarks = ["it is empty in every row, so the predictions do without it."]
        elif at in seen.ranges:
            remarks = _odd_numbers(cells, column, *seen.ranges[at])
        elif at in seen.levels:
            remarks = _odd_categories(cells, places[at], column, feature, seen.levels[at])
        yield from (f'Column "{feature.name}": {remark}' for remark in remarks)
    if len(rows := np.flatnonzero(np.isnan(values).all(axis=1))):
        yield f"Every feature is missing on {cells.name_rows(rows)}, so the prediction means nothing there."


def _odd_numbers(cells: Cells, values: Floats, low: float, high: float) -> Iterator[str]:
    """Most of a column outside the range suggests other units. One value has to be far outside it."""
    beyond = np.maximum(low - values, values - high)
    is_mostly = 2 * (beyond > 0).sum() > (~np.isnan(values)).sum()
    if len(rows := np.flatnonzero(beyond > (0 if is_mostly else high - low))):
        yield (
            f"{values[rows[0]]:g} is outside the training rows' range, about {low:.4g} to {high:.4g} "
            f"({cells.name_rows(rows)}). Check the units, any % sign, and codes for unknown."
        )


def _odd_categories(cells: Cells, column: int, values: Floats, feature: Feature, known: list[int]) -> Iterator[str]:
    names = [excerpt(feature.levels[level]) for level in known if feature.levels and level != MISSING]
    if len(rows := np.flatnonzero(~np.isin(values, known) & ~np.isnan(values))):
        yield (
            f"training never saw {excerpt(cells.cell(rows[0], column))}, so it counts as none of the categories "
            f"({cells.name_rows(rows)}). They are {', '.join(names[:10])}{' and more' * (len(names) > 10)}."
        )
    if MISSING not in known and len(rows := np.flatnonzero(np.isnan(values))):
        yield f"training never saw a gap, so it counts as none of the categories ({cells.name_rows(rows)})."
