"""The tables that any run offers by name. A paper may add its own."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from biomedpy.analysis.best import best
from biomedpy.analysis.improvement import improvement
from biomedpy.analysis.paired import paired
from biomedpy.analysis.pairs import pair
from biomedpy.analysis.winners import classes, predictions


class TableKind(NamedTuple):
    make: Callable[..., pd.DataFrame]  # from a Grid, and the arguments that it takes, by name
    takes: tuple[str, ...] = ("by", "metric")


def of_pairs(make: Callable[..., pd.DataFrame]) -> TableKind:
    return TableKind(lambda grid, compare, **rest: make(pair(grid, compare), **rest), ("compare", "by", "metric"))


TABLES = {
    "improvement": of_pairs(improvement),
    "paired": of_pairs(paired),
    "best": TableKind(best),
    "classes": TableKind(classes),
    "predictions": TableKind(predictions),
}
