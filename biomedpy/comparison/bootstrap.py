"""Bootstraps a dataset's held-out rows, with the same draws for every trial that was tested on them."""

from collections.abc import Sequence

import numpy as np

from biomedpy.outcomes.metrics import measure_draws
from biomedpy.outcomes.predictions import Predictions

DRAWS = 400


class Bootstrap:
    """How often each row occurs in each draw. Whole groups are drawn where there are groups; else rows, by class."""

    def __init__(self, tested: Sequence[Predictions], seed: int = 0) -> None:
        self._rows, first = np.unique(np.concatenate([held.rows for held in tested]), return_index=True)
        if tested[0].groups is None:
            self._unit = np.arange(len(first))
            strata = np.concatenate([held.outcome.strata for held in tested])[first]
        else:
            groups = np.concatenate([np.asarray(held.groups) for held in tested])[first]
            self._unit = np.unique(groups, return_inverse=True)[1]
            strata = np.zeros(self._unit.max() + 1, int)
        self.units = len(strata)
        random = np.random.default_rng(seed)
        self._counts = np.zeros((self.units, DRAWS), np.uint8)
        for stratum in np.unique(strata):
            members = np.flatnonzero(strata == stratum)
            for draw in range(DRAWS):
                drawn = random.integers(len(members), size=len(members))
                self._counts[members, draw] = np.bincount(drawn, minlength=len(members))

    def weights(self, held: Predictions) -> np.ndarray:
        """(row, draw)"""
        return self._counts[self._unit[np.searchsorted(self._rows, held.rows)]]

    def inside(self, tested: Sequence[Predictions], metric: str) -> np.ndarray:
        """(draw,) a configuration's metric on the rows of each draw."""
        return measure_draws(metric, tested, [self.weights(held) for held in tested])

    def outside(self, tested: Sequence[Predictions], metric: str, draws: np.ndarray) -> np.ndarray:
        """The same on the rows that each of `draws` left out."""
        return measure_draws(metric, tested, [self.weights(held)[:, draws] == 0 for held in tested])
