"""The analyses that apply to a run, each worked out once for the terminal and the page."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from biomedpy.comparison.best import best
from biomedpy.comparison.choosing import Choices, choose
from biomedpy.comparison.frames import distinct
from biomedpy.comparison.grid import Grid, remark
from biomedpy.comparison.leaderboard import competition_keys
from biomedpy.comparison.pairs import Pairs, pair
from biomedpy.comparison.tables import TableKind
from biomedpy.errors import InputError
from biomedpy.outcomes.metrics import METRIC
from biomedpy.report.blocks import Chapter

# Each takes a few seconds: bias correction, and reading scores to choose on halves of the test rows.
_MAX_RESAMPLED_ROWS = 3_000_000
_MAX_HALVED_TRIALS = 100_000


class Paper(NamedTuple):
    tables: Mapping[str, TableKind]
    chapters: Callable[["Findings"], list[Chapter]]  # none where the run is not the paper's kind of study
    figures: str  # a pattern for the names of its pictures


class Findings:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.keys = competition_keys(grid, None)
        self._choices: dict[str, Choices | None] = {}

    @cached_property
    def board(self) -> pd.DataFrame:
        """The table `best`."""
        return best(self.grid, None, METRIC, _MAX_RESAMPLED_ROWS)

    @cached_property
    def winners(self) -> pd.DataFrame:
        return self.board[self.board["rank"] == 1]

    @property
    def has_searches(self) -> bool:
        """Whether an engine has several configurations."""
        return len(self.board) > len(self.winners) * len(self.grid.engines)

    @cached_property
    def is_too_large_to_tune(self) -> bool:
        if self.grid.is_nested:
            return False
        is_chosen_on_halves = self.grid.trials["fold"].isna() & ~self.grid.is_simulated()
        return is_chosen_on_halves.sum() > _MAX_HALVED_TRIALS and self.has_searches

    @property
    def is_tuned(self) -> bool:
        """Whether there was something to tune, and every engine could be."""
        if not self.has_searches:
            return False
        choices = self.choices("engine")
        return choices is not None and choices.chosen["method"].nunique() == self.grid.trials["engine"].nunique()

    def choices(self, axis: str) -> Choices | None:
        """None if nothing can be chosen, or not soon enough."""
        if self.is_too_large_to_tune:
            return None
        if axis not in self._choices:
            try:
                self._choices[axis] = choose(self.grid, axis, None, METRIC)
            except InputError:
                self._choices[axis] = None
        return self._choices[axis]

    @cached_property
    def pairs(self) -> Pairs | None:
        """Each engine against the baseline. Of an engine's variants, only its objectives are told apart."""
        baseline_axes = set(self.grid.engines[self.grid.baseline])
        axes_agree = all(
            set(axes) in (baseline_axes, baseline_axes | {"objective"}) for axes in self.grid.engines.values()
        )
        try:
            return pair(self.grid, None, pooled=not axes_agree)
        except InputError:
            return None

    def leaders(self, rows: int) -> pd.DataFrame:
        """About `rows` of the leaderboard: the top of each competition, and each engine's best in it if they fit."""
        board = self.board.drop(columns="configuration")
        if len(board) <= rows:
            return board
        is_shown = board["rank"] <= max(1, rows // len(self.winners))
        is_engines_best = ~board.duplicated(distinct([*self.keys, "engine"]))
        if is_engines_best.sum() <= rows:
            is_shown |= is_engines_best
        table = board[is_shown]
        if len(table) < len(board):
            text = f'These are the leading {len(table):,} of {len(board):,} configurations: the table "best" has all.'
            table.attrs["notes"] = [remark("rows-left-out", text), *board.attrs["notes"]]
        return table
