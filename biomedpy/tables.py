"""A run's tables, by name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from biomedpy.analysis.best import best
from biomedpy.analysis.grid import Grid
from biomedpy.analysis.improvement import improvement, ranges
from biomedpy.analysis.paired import paired
from biomedpy.analysis.pairs import pair
from biomedpy.analysis.winners import classes, predictions
from biomedpy.errors import InputError, suggest
from biomedpy.papers.claims import claims
from biomedpy.papers.imbalance import imbalance

if TYPE_CHECKING:
    from biomedpy.store.reader import StoredRun

_OF_PAIRS = {"improvement": improvement, "ranges": ranges, "paired": paired}
_OF_CONTESTS = {"best": best, "classes": classes, "predictions": predictions}
NAMES = (*_OF_PAIRS, *_OF_CONTESTS, "imbalance", "claims")


def table(
    run: StoredRun, name: str, compare: str | None = None, by: Sequence[str] | None = None, metric: str | None = None
) -> pd.DataFrame:
    """One of `NAMES`. Its caveats are a list of sentences in `attrs["notes"]`."""
    if name not in NAMES:
        raise InputError(f'There is no table "{name}". {suggest(name, NAMES)}')
    by = [by] if isinstance(by, str) else by
    for option, given, applies in (
        ("compare", compare, name in _OF_PAIRS),
        ("by", by, name in _OF_PAIRS or name in _OF_CONTESTS),
        ("metric", metric, name != "claims"),
    ):
        if given and not applies:
            raise InputError(f'`{option}` does not apply to the table "{name}". Leave it out.')
    grid = Grid(run)
    column = grid.metric(metric)
    if name in _OF_PAIRS:
        return _OF_PAIRS[name](pair(grid, compare), by, column)
    if name in _OF_CONTESTS:
        return _OF_CONTESTS[name](grid, by, column)
    return imbalance(grid, column) if name == "imbalance" else claims(grid)
