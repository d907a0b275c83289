"""The analyses that apply to a run, each worked out once for the terminal and the page."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import NamedTuple

import pandas as pd

from biomedpy.comparison.best import best, contest_keys
from biomedpy.comparison.choosing import Choices, choose
from biomedpy.comparison.grid import Grid
from biomedpy.comparison.pairs import Pairs, pair
from biomedpy.comparison.tables import TableKind
from biomedpy.errors import InputError
from biomedpy.outcomes.metrics import METRIC
from biomedpy.report.blocks import Chapter

_RESAMPLED_ROWS = 3_000_000  # A few seconds of bias correction.
_HALVED_TRIALS = 100_000  # and of reading scores, to choose on halves of the test rows


class Paper(NamedTuple):
    tables: Mapping[str, TableKind]
    chapters: Callable[["Findings"], list[Chapter]]  # none where the run is not the paper's kind of study
    figures: str  # a pattern for the names of its pictures


class Findings:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.keys = contest_keys(grid, None)
        self.choices = cache(self._choose)

    @cached_property
    def is_too_large_to_tune(self) -> bool:
        trials = self.grid.trials
        real = [record.name for record in self.grid.run.provenance.datasets if not record.simulated]
        halved = trials["fold"].isna() & trials["dataset"].isin(real) & ("inner_folds" not in trials)
        return halved.sum() > _HALVED_TRIALS and self.has_searches

    @property
    def has_searches(self) -> bool:
        """Whether an engine has several configurations."""
        return len(self.board) > len(self.winners) * len(self.grid.engines)

    @property
    def is_tuned(self) -> bool:
        """Whether every engine could be."""
        choices = self.choices("engine") if self.has_searches else None
        return choices is not None and choices.chosen["method"].nunique() == self.grid.trials["engine"].nunique()

    def _choose(self, axis: str) -> Choices | None:
        try:
            return None if self.is_too_large_to_tune else choose(self.grid, axis, None, METRIC)
        except InputError:
            return None

    @cached_property
    def pairs(self) -> Pairs | None:
        """Each engine against the baseline. Of its variants, only its objectives are told apart."""
        engines = self.grid.engines
        theirs = set(engines[self.grid.baseline])
        pooled = any(theirs - set(axes) or set(axes) - theirs - {"objective"} for axes in engines.values())
        try:
            return pair(self.grid, None, pooled)
        except InputError:
            return None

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
