"""Bootstraps a dataset's held-out rows, with the same draws for every trial that was tested on them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy.outcomes.metrics import measure_draws
from biomedpy.outcomes.predictions import Predictions

DRAWS = 400


class Bootstrap:
    """The unit that is drawn is a whole group where there are groups. Otherwise it is a row, within its stratum."""

    def __init__(self, sets: Sequence[Predictions], seed: int = 0) -> None:
        # A row may be in several sets, and is drawn for all of them at once.
        self._rows, first = np.unique(np.concatenate([each.rows for each in sets]), return_index=True)
        if sets[0].groups is None:
            self._unit_of_row = np.arange(len(self._rows))
            strata = np.concatenate([each.outcome.strata for each in sets])[first]
        else:
            groups = np.concatenate([each.units for each in sets])[first]
            distinct_groups, self._unit_of_row = np.unique(groups, return_inverse=True)
            strata = np.zeros(len(distinct_groups), int)
        self.unit_count = len(strata)
        self._times_drawn = _draw(strata, np.random.default_rng(seed))

    def in_bag(self, sets: Sequence[Predictions], metric: str) -> Floats:
        """(draw,) a configuration's metric on the rows of each draw."""
        return measure_draws(metric, sets, [self._weights(each) for each in sets])

    def out_of_bag(self, sets: Sequence[Predictions], metric: str, draws: NDArray[np.bool_]) -> Floats:
        """The same on the rows that each of `draws` left out."""
        return measure_draws(metric, sets, [self._weights(each)[:, draws] == 0 for each in sets])

    def _weights(self, predictions: Predictions) -> NDArray[np.uint8]:
        """(row, draw)"""
        units = self._unit_of_row[np.searchsorted(self._rows, predictions.rows)]
        return self._times_drawn[units]


def _draw(strata: NDArray[np.integer], random: np.random.Generator) -> NDArray[np.uint8]:
    """(unit, draw) how often each unit is drawn, with replacement, so that each stratum keeps its size."""
    times_drawn = np.zeros((len(strata), DRAWS), np.uint8)
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        for draw in range(DRAWS):
            drawn = random.integers(len(members), size=len(members))
            times_drawn[members, draw] = np.bincount(drawn, minlength=len(members))
    return times_drawn
