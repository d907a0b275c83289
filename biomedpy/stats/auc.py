"""The AUC over several sets of held-out rows, with an interval that allows for their overlap.

Rows are ranked within a set, never across sets: each was scored by other networks, and on labels without signal a
pooled AUC falls below 0.5. A row may be in several sets, and a patient may have several rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, stdtrit

from biomedpy._utils.arrays import Floats
from biomedpy.roc import Estimate

FEWEST_GROUPS = 5  # of each class, for an interval
_NOISE_ERRORS = 4  # within this many standard errors of chance, all that was learned may be noise


@dataclass(frozen=True, eq=False)
class Cases:
    """Held-out rows that the same networks scored."""

    truth: NDArray[np.bool_]  # (row, column): whether the row is of the column's class
    units: NDArray[Any]  # (row,) its patient, or else its row number

    @cached_property
    def rivals(self) -> NDArray[np.intp]:
        """(row, column) how many rows are on the other side."""
        positives = self.truth.sum(axis=0)
        return np.where(self.truth, len(self.truth) - positives, positives)

    def wins(self, scores: NDArray[Any]) -> Floats:
        """(row, column) against how many of its rivals a row is rightly ordered. A tie counts a half."""
        wins = np.empty(self.truth.shape)
        for column, (positive, values) in enumerate(zip(self.truth.T, scores.T, strict=True)):
            for side, signed in ((positive, values), (~positive, -values)):
                others, judged = np.sort(signed[~side]), signed[side]
                wins[side, column] = (others.searchsorted(judged, "left") + others.searchsorted(judged, "right")) / 2
        return wins


def truth_of(labels: NDArray[Any], classes: int) -> NDArray[np.bool_]:
    return labels[:, None] == (np.arange(classes) if classes > 2 else [1])


@dataclass(frozen=True, eq=False)
class Auc:
    """An AUC or a difference of two, as the mean over columns."""

    value: float
    terms: Floats  # each unit's influence, as in DeLong et al. (1988) and Obuchowski (1997)
    fewest: int  # the units in the rarest class

    def __sub__(self, other: "Auc") -> "Auc":
        return Auc(self.value - other.value, self.terms - other.terms, self.fewest)

    @property
    def error(self) -> float:
        return math.sqrt(float(self.terms @ self.terms) * self.fewest / max(self.fewest - 1, 1))

    def interval(self, crossed: bool, is_difference: bool = False) -> Estimate:
        """`crossed`: whether each set's rows trained the other sets' networks.

        A chance pattern then counts twice, once in training and once in testing, which doubles the variance when
        nothing real was learned. The excess fades as the figure leaves chance behind.
        """
        if self.fewest < 2:
            return Estimate(self.value)
        value, error, critical = self.value, self.error, float(stdtrit(self.fewest - 1, 0.975))
        if crossed:
            distance = abs(value - (0 if is_difference else 0.5))
            error *= math.sqrt(1 + min(1, _NOISE_ERRORS * error / max(distance, 1e-12)))
        if is_difference and error < 1e-12:  # both may be perfect on these rows, which says little of others
            reach = 1.96**2 / (self.fewest + 1.96**2)
            return Estimate(value, max(value - reach, -1), min(value + reach, 1))
        if is_difference:
            return Estimate(value, max(value - critical * error, -1), min(value + critical * error, 1), error**2)
        if error < 1e-12:  # no spread to go by, so Wilson's interval for a proportion of the rarest class
            pull = 1.96**2 / self.fewest
            margin = math.sqrt(pull * value * (1 - value) + pull**2 / 4)
            low, high = ((value + pull / 2 + side * margin) / (1 + pull) for side in (-1, 1))
            return Estimate(value, max(min(low, value), 0), min(max(high, value), 1))
        reach = critical * error / (value * (1 - value))
        return Estimate(value, float(expit(logit(value) - reach)), float(expit(logit(value) + reach)), error**2)


class AucMeasure:
    """Measures any scores of the same sets of cases."""

    def __init__(self, sets: Sequence[Cases]) -> None:
        self._sets, self._rivals = sets, np.vstack([cases.rivals for cases in sets])
        self._units = np.unique(np.concatenate([cases.units for cases in sets]), return_inverse=True)[1]
        self.pairs = self._rivals.sum(axis=0) / 2  # (column,)
        truth = np.vstack([cases.truth for cases in sets])
        sides = [side for column in truth.T for side in (column, ~column)]
        self.fewest = min(int(np.count_nonzero(np.bincount(self._units[side]))) for side in sides)

    def of(self, scores: Sequence[NDArray[Any]]) -> Auc:
        """From (row, column) scores for each set. A column without pairs counts as 0.5."""
        wins = np.vstack([cases.wins(of_set) for cases, of_set in zip(self._sets, scores, strict=True)])
        pairs = np.maximum(self.pairs, 1)
        each = np.where(self.pairs > 0, wins.sum(axis=0) / (2 * pairs), 0.5)
        terms: Any = np.bincount(self._units, ((wins - each * self._rivals) / pairs).mean(axis=1))
        return Auc(float(each.mean()), terms, self.fewest)
