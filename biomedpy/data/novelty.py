"""Warnings about new cases that are unlike a model's training rows."""

from collections.abc import Iterable, Iterator

import numpy as np

from biomedpy.data.cells import Cells
from biomedpy.data.layout import excerpt
from biomedpy.data.prepare import GAP, Preparation
from biomedpy.data.table import Feature
from biomedpy.model.member import Floats

_DEVIATIONS = 4


def training_ranges(preparations: Iterable[Preparation]) -> dict[int, tuple[float, float]]:
    """By feature, as far as the scalings tell: exact from rank or minmax, and otherwise a guess from the deviation."""
    exact: dict[int, list[float]] = {}
    guessed: dict[int, list[float]] = {}
    for own in preparations:
        for at, column in enumerate(own.numeric if own.scale != "none" else ()):
            center, spread = own.center[at], own.spread[at]
            if own.scale == "rank":
                exact.setdefault(column, []).extend((own.knots[at][0], own.knots[at][-1]))
            elif own.scale == "minmax":
                exact.setdefault(column, []).extend((center, center + spread))
            else:
                guessed.setdefault(column, []).extend((center - _DEVIATIONS * spread, center + _DEVIATIONS * spread))
    return {column: (min(ends), max(ends)) for column, ends in (guessed | exact).items()}


def odd_numbers(cells: Cells, column: int, values: Floats) -> Iterator[str]:
    """Most of a column outside the range suggests other units. One value has to be far outside it."""
    if column not in cells.usual:
        return
    low, high = cells.usual[column]
    beyond = np.maximum(low - values, values - high)
    is_mostly = 2 * (beyond > 0).sum() > (~np.isnan(values)).sum()
    if len(rows := np.flatnonzero(beyond > (0 if is_mostly else high - low))):
        yield (
            f"{values[rows[0]]:g} is outside the training rows' range, about {low:.4g} to {high:.4g} "
            f"({cells.name_rows(rows)}). Check the units, any % sign, and codes for unknown."
        )


def odd_categories(cells: Cells, column: int, values: Floats, feature: Feature, known: list[int]) -> Iterator[str]:
    names = [excerpt(feature.levels[level]) for level in known if feature.levels and level != GAP]
    if len(rows := np.flatnonzero(~np.isin(values, known) & ~np.isnan(values))):
        yield (
            f"training never saw {excerpt(cells.cell(rows[0], column))}, so it counts as none of the categories "
            f"({cells.name_rows(rows)}). They are {', '.join(names[:10])}{' and more' * (len(names) > 10)}."
        )
    if GAP not in known and len(rows := np.flatnonzero(np.isnan(values))):
        yield f"training never saw a gap, so it counts as none of the categories ({cells.name_rows(rows)})."
