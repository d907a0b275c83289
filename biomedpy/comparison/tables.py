"""The tables that any run offers by name. A paper may add its own."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd

from biomedpy.comparison.best import best
from biomedpy.comparison.choosing import Choices, choose
from biomedpy.comparison.features import features
from biomedpy.comparison.grid import Grid
from biomedpy.comparison.improvement import improvement
from biomedpy.comparison.paired import paired
from biomedpy.comparison.pairs import compared, pair
from biomedpy.comparison.ranks import ranks
from biomedpy.comparison.sites import sites
from biomedpy.comparison.tuning import choices_table, tuned
from biomedpy.comparison.winners import classes, predictions


class TableKind(NamedTuple):
    make: Callable[..., pd.DataFrame]  # from a Grid, and the arguments that it takes, by name
    takes: tuple[str, ...] = ("by", "metric")


def of_pairs(make: Callable[..., pd.DataFrame]) -> TableKind:
    return TableKind(lambda grid, compare, **rest: make(pair(grid, compare), **rest), ("compare", "by", "metric"))


def _tuned(grid: Grid, compare: str | None, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    axis, baseline = compared(grid, compare)
    return tuned(choose(grid, axis, by, metric), baseline)


def _choices(grid: Grid, compare: str | None, metric: str, by: Sequence[str] | None = None) -> Choices:
    return choose(grid, compared(grid, compare)[0] if compare else "engine", by, metric)


TABLES = {
    "tuned": TableKind(_tuned, ("compare", "by", "metric")),
    "choices": TableKind(lambda grid, **given: choices_table(_choices(grid, **given)), ("compare", "by", "metric")),
    "ranks": TableKind(lambda grid, **given: ranks(_choices(grid, **given)), ("compare", "metric")),
    "features": TableKind(features),
    "sites": TableKind(sites, ("by",)),
    "improvement": of_pairs(improvement),
    "paired": of_pairs(paired),
    "best": TableKind(best),
    "classes": TableKind(classes),
    "predictions": TableKind(predictions),
}
