"""The tables that any run offers by name. A paper may add its own."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd

from biomedpy.comparison.baseline import axis_and_baseline
from biomedpy.comparison.best import best
from biomedpy.comparison.choosing import choose
from biomedpy.comparison.features import features
from biomedpy.comparison.grid import Grid
from biomedpy.comparison.improvement import improvement
from biomedpy.comparison.paired import paired
from biomedpy.comparison.pairs import Pairs, pair
from biomedpy.comparison.ranks import ranks
from biomedpy.comparison.sites import sites
from biomedpy.comparison.tuning import choices_table, tuned
from biomedpy.comparison.winners import classes, predictions


class TableKind(NamedTuple):
    make: Callable[..., pd.DataFrame]  # from a Grid, and the arguments that it takes, by name
    takes: tuple[str, ...] = ("by", "metric")
    needs_classes: bool = False  # as its outcome


def of_pairs(from_pairs: Callable[[Pairs, Sequence[str] | None, str], pd.DataFrame]) -> TableKind:
    def make(grid: Grid, compare: str | None, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
        return from_pairs(pair(grid, compare), by, metric)

    return TableKind(make, ("compare", "by", "metric"))


def _tuned(grid: Grid, compare: str | None, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    axis, baseline = axis_and_baseline(grid, compare)
    return tuned(choose(grid, axis, by, metric), baseline)


def _choices(grid: Grid, compare: str | None, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    return choices_table(choose(grid, _axis_of_methods(grid, compare), by, metric))


def _ranks(grid: Grid, compare: str | None, metric: str) -> pd.DataFrame:
    return ranks(choose(grid, _axis_of_methods(grid, compare), None, metric))


def _axis_of_methods(grid: Grid, compare: str | None) -> str:
    """For a table that needs no baseline, and so serves a single engine too."""
    if not compare:
        return "engine"
    axis, _ = axis_and_baseline(grid, compare)
    return axis


TABLES = {
    "tuned": TableKind(_tuned, ("compare", "by", "metric")),
    "choices": TableKind(_choices, ("compare", "by", "metric")),
    "ranks": TableKind(_ranks, ("compare", "metric")),
    "features": TableKind(features),
    "sites": TableKind(sites, ("by",), needs_classes=True),
    "improvement": of_pairs(improvement),
    "paired": of_pairs(paired),
    "best": TableKind(best),
    "classes": TableKind(classes, needs_classes=True),
    "predictions": TableKind(predictions, needs_classes=True),
}
