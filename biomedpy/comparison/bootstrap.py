"""Bootstraps a dataset's held-out rows, with the same draws for every trial that was tested on them."""

from collections.abc import Sequence

import numpy as np

from biomedpy.outcomes.metrics import METRICS
from biomedpy.store.records import HeldOut

DRAWS = 400


class Bootstrap:
    """How often each row occurs in each draw. Whole groups are drawn where there are groups; else rows, by class."""

    def __init__(self, tested: Sequence[HeldOut], seed: int = 0) -> None:
        self._rows, first = np.unique(np.concatenate([held.rows for held in tested]), return_index=True)
        if tested[0].groups is None:
            self._unit = np.arange(len(first))
            strata = np.concatenate([held.labels for held in tested])[first]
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

    def weights(self, held: HeldOut) -> np.ndarray:
        """(row, draw)"""
        return self._counts[self._unit[np.searchsorted(self._rows, held.rows)]]

    def inside(self, tested: Sequence[HeldOut], metric: str) -> np.ndarray:
        """(draw,) a configuration's metric on the rows of each draw."""
        return over_trials(tested, [self.weights(held) for held in tested], metric)

    def outside(self, tested: Sequence[HeldOut], metric: str, draws: np.ndarray) -> np.ndarray:
        """The same on the rows that each of `draws` left out."""
        return over_trials(tested, [self.weights(held)[:, draws] == 0 for held in tested], metric)


def over_trials(tested: Sequence[HeldOut], weights: Sequence[np.ndarray], metric: str) -> np.ndarray:
    """Rows are ranked within a trial, never across trials. Each trial counts by its pairs of unlike rows."""
    columns, judge = tested[0].scores.shape[1], METRICS[metric]
    total, mass = np.zeros((2, columns, weights[0].shape[1]))
    for held, weight in zip(tested, weights, strict=True):
        for column in range(columns):
            values = (held.probabilities if judge.of_probabilities else held.scores)[:, column]
            value, share = judge.weighted(held.positives(column), values, weight)
            total[column] += np.where(share > 0, value, 0) * share
            mass[column] += share
    with np.errstate(invalid="ignore"):
        return (total / mass).sum(axis=0) / (1 if judge.of_probabilities else columns)
