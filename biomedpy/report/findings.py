"""The analyses that apply to a run, each worked out once for the terminal and the page."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import pandas as pd

from biomedpy.analysis.best import best, contest_keys
from biomedpy.analysis.grid import Grid
from biomedpy.analysis.improvement import improvement, ranges
from biomedpy.analysis.paired import paired
from biomedpy.analysis.pairs import Pairs, default_baseline, pair
from biomedpy.errors import InputError
from biomedpy.papers.claims import UNTESTABLE, claims
from biomedpy.papers.imbalance import imbalance

if TYPE_CHECKING:
    from biomedpy.store.reader import StoredRun

METRIC = "test_auc"
_RESAMPLED_ROWS = 3_000_000  # A few seconds of bias correction.


class Findings:
    """A table that does not apply to the run is None."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.keys = contest_keys(grid, None)

    @cached_property
    def pairs(self) -> Pairs | None:
        """Each engine against the baseline. Of its variants, only its objectives are told apart."""
        engines = self.grid.engines
        theirs = set(engines[default_baseline(self.grid)])
        pooled = any(theirs - set(axes) or set(axes) - theirs - {"objective"} for axes in engines.values())
        try:
            return pair(self.grid, None, pooled)
        except InputError:
            return None

    @cached_property
    def annealing(self) -> bool:
        """Whether this is the Biomedtk paper's comparison."""
        algorithms = set(self.grid.trials["algorithm"])
        return self.pairs is not None and self.pairs.baseline == "ffsa" and "ffsaroc" in algorithms

    @cached_property
    def improvement(self) -> pd.DataFrame | None:
        if self.pairs is None:
            return None
        table = improvement(self.pairs, None, METRIC)
        # The total of a single row says nothing new.
        return table.head(len(table) // 2) if len(table) == 2 * table["candidate"].nunique() else table

    @cached_property
    def ranges(self) -> pd.DataFrame | None:
        return ranges(self.pairs, None, METRIC) if self.pairs and self.annealing else None

    @cached_property
    def paired(self) -> pd.DataFrame | None:
        return paired(self.pairs, None, METRIC) if self.pairs else None

    @cached_property
    def paired_by_dataset(self) -> pd.DataFrame | None:
        if self.pairs is None or self.grid.study == self.grid.data_axes:
            return self.paired
        return paired(self.pairs, self.grid.data_axes, METRIC)

    @cached_property
    def imbalance(self) -> pd.DataFrame | None:
        varied = "prevalence" in self.grid.study and self.grid.trials["prevalence"].nunique() > 1
        return imbalance(self.grid, METRIC) if varied else None

    @cached_property
    def claims(self) -> pd.DataFrame | None:
        table = None if self.imbalance is None else claims(self.grid)
        return None if table is None or (table["verdict"] == UNTESTABLE).all() else table

    @cached_property
    def board(self) -> pd.DataFrame:
        return best(self.grid, None, METRIC, _RESAMPLED_ROWS)

    @cached_property
    def winners(self) -> pd.DataFrame:
        return self.board[self.board["rank"] == 1]

    def leaders(self, rows: int) -> pd.DataFrame:
        """About `rows` of the leaderboard: the top of each contest, and the best of each engine in it if they fit."""
        board = self.board
        shown = board["rank"] <= max(1, rows // len(self.winners))
        first = ~board.duplicated(list(dict.fromkeys([*self.keys, "engine"])))
        table = (board if len(board) <= rows else board[shown | first if first.sum() <= rows else shown]).drop(
            columns="configuration"
        )
        if len(table) < len(board):
            cut = f'These are the leading {len(table):,} of {len(board):,} configurations: the table "best" has all.'
            table.attrs["notes"] = [cut, *board.attrs["notes"]]
        return table


@lru_cache(maxsize=1)
def findings(run: StoredRun) -> Findings | None:
    """None until a trial has succeeded."""
    return Findings(Grid(run)) if len(run.results) and (run.results["status"] == "ok").any() else None


def for_reading(table: pd.DataFrame, rows: int) -> pd.DataFrame:
    """Without empty columns, and cut to a length that can be read."""
    shown = table.head(rows).dropna(axis=1, how="all")
    if len(table) > rows:
        cut = f"These are the first {rows:,} of {len(table):,} rows: ask for the table by its name to get them all."
        shown.attrs["notes"] = [cut, *table.attrs.get("notes", [])]
    return shown
