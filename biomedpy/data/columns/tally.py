"""The frequency table of a numeric column, which most findings on it start from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats

FEW_NUMBERS = 10  # a column with no more different ones may hold codes


class Tally(NamedTuple):
    distinct: Floats  # in rising order, without NaN
    counts: NDArray[np.intp]  # how many rows hold each

    @classmethod
    def of(cls, values: Floats) -> "Tally":
        return cls(*np.unique(values[~np.isnan(values)], return_counts=True))

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    def part(self, start: int | None, stop: int | None) -> "Tally":
        return Tally(self.distinct[start:stop], self.counts[start:stop])

    def negated(self) -> "Tally":
        """So that what is written for the high end serves the low end too."""
        return Tally(-self.distinct[::-1], self.counts[::-1])

    def are_whole(self) -> bool:
        first = self.distinct[:10]  # these settle it for most measurements
        return bool((first == np.round(first)).all() and (self.distinct == np.round(self.distinct)).all())
