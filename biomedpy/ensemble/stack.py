"""Several configurations' predictions for the same rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.outcomes.predictions import Predictions
from biomedpy.stats.auc import concordant_pairs


@dataclass(frozen=True, eq=False)
class PredictionStack:
    """Some rows that one split held out, as each configuration scored them."""

    held_out: Predictions  # any one configuration's, for the rows, the outcome and the groups that all share
    log_odds: NDArray[np.float32]  # (configuration, row, column)

    @property
    def rows(self) -> NDArray[Any]:
        return self.held_out.rows

    @property
    def labels(self) -> NDArray[np.int32]:
        return self.held_out.labels

    @property
    def truth(self) -> NDArray[np.bool_]:
        return self.held_out.truth

    @cached_property
    def concordant_pairs(self) -> Floats:
        """(configuration, column) kept, since every round ranks the configurations by them."""
        return np.array([concordant_pairs(self.truth, log_odds) for log_odds in self.log_odds])

    def take(self, kept: NDArray[np.bool_]) -> "PredictionStack":
        return PredictionStack(self.held_out.take(kept), self.log_odds[:, kept])

    def mean(self, configurations: Indices, weights: Floats | None = None) -> Predictions:
        """Its scores are the mean of those configurations' log-odds."""
        if weights is None:
            log_odds = self.log_odds[configurations].mean(axis=0, dtype=np.float64)
        else:
            log_odds = np.einsum("e,erc->rc", weights, self.log_odds[configurations].astype(np.float64))
        return replace(self.held_out, scores=log_odds, link=identity_link(log_odds.shape[1]), calibration=None)


def identity_link(columns: int) -> Floats:
    """For scores that are log-odds already."""
    return np.tile([1.0, 0.0], (columns, 1))
