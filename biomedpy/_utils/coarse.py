"""Quantiles that may be shared: none is the value of fewer than five patients, and none can be worked back to one.

A quantile is taken from a window of neighbouring values that belong to five patients or more. If five patients share
a value in it, that value is the quantile, so codes such as 0 and 1 stay themselves. Otherwise the window's middle is
rounded to between a quarter and a half of its width. A mean would not do: two that overlap, as those of two folds do,
give away the patient by whom they differ.

`values` is (row,) or (row, column), and NaN is missing. `groups` is (row,), equal for the rows of one patient; without
it each row is a patient. A column that under five patients have gives NaN.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.disclosure import FEWEST_PATIENTS

# In steps, from zero. It is irrational, so that the grid misses every number that somebody wrote down.
_GRID_OFFSET = math.sqrt(2) - 1
_MOST_CELLS = 1_000_000  # of the windows that are held at once


def safe_quantiles(values: Floats, groups: NDArray[Any] | None, shares: ArrayLike) -> Floats:
    """(share,) or (share, column), for rising `shares` from 0 to 1."""
    shares = np.asarray(shares, float)
    if len(values) < FEWEST_PATIENTS or values.size == 0:
        return np.full((len(shares), *values.shape[1:]), np.nan)
    ordered = _OrderedColumns(values.reshape(len(values), -1).T, groups)
    positions = np.rint(shares[:, None] * (ordered.known - 1)).astype(np.intp)  # (share, column)
    columns = np.tile(np.arange(len(ordered.known)), len(shares))
    quantiles = ordered.coarse_values(columns, positions.ravel()).reshape(len(shares), *values.shape[1:])
    return np.maximum.accumulate(quantiles)  # rounding may have swapped two neighbours


def safe_median(values: Floats, groups: NDArray[Any] | None) -> Any:
    """A number, or (column,)."""
    return safe_quantiles(values, groups, [0.5])[0]


def safe_range(values: Floats, groups: NDArray[Any] | None) -> tuple[Any, Any]:
    """Two numbers, or two of (column,). A few patients lie beyond each end: without groups, four at most."""
    low, high = safe_quantiles(values, groups, [0, 1])
    return low, high


class _OrderedColumns:
    """Each column's values in order, the missing ones last. Arrays are (column, position)."""

    def __init__(self, numbers: Floats, groups: NDArray[Any] | None) -> None:
        self.patients: NDArray[Any] | None = None
        if groups is None:
            self.values = np.array(numbers, float, order="C")
            self.values.sort(axis=1)
            self.is_shared = _in_long_runs(self.values)
        else:
            by_patient = np.argsort(groups, kind="stable")
            numbers = np.ascontiguousarray(numbers[:, by_patient], float)
            order = np.argsort(numbers, axis=1, kind="stable")  # among equal values, a patient's rows stay together
            self.values = np.take_along_axis(numbers, order, axis=1)
            self.patients = groups[by_patient][order]
            self.is_shared = _in_runs_of_many_patients(self.values, self.patients)
        self.known = numbers.shape[1] - np.count_nonzero(np.isnan(self.values), axis=1)

    def coarse_values(self, columns: Indices, positions: Indices) -> Floats:
        """What stands for the value at each position of its column."""
        found = np.full(len(columns), np.nan)
        is_shared = self.is_shared[columns, positions]
        found[is_shared] = self.values[columns[is_shared], positions[is_shared]]
        pending = np.flatnonzero(~is_shared & (self.known[columns] >= FEWEST_PATIENTS))
        width = FEWEST_PATIENTS
        while len(pending):
            batch_size = max(_MOST_CELLS // width, 1)
            for start in range(0, len(pending), batch_size):
                batch = pending[start : start + batch_size]
                found[batch] = self._from_windows(columns[batch], positions[batch], width)
            pending = pending[np.isnan(found[pending]) & (self.known[columns[pending]] > width)]
            width += width // 2
        return found

    def _from_windows(self, columns: Indices, positions: Indices, width: int) -> Floats:
        """NaN where a window of this width holds too few patients."""
        known = self.known[columns]
        starts = np.maximum(np.minimum(positions - width // 2, known - width), 0)
        windows = np.minimum(starts[:, None] + np.arange(width), known[:, None] - 1)  # (window, place)
        found = _rounded_middle(self.values[columns, starts], self.values[columns, windows[:, -1]])

        is_shared = self.is_shared[columns[:, None], windows]
        distances = np.where(is_shared, np.abs(windows - positions[:, None]), width)
        nearest_shared = self.values[columns, starts + distances.argmin(axis=1)]
        has_shared = is_shared.any(axis=1)
        if self.patients is not None:
            patients = np.sort(self.patients[columns[:, None], windows], axis=1)
            patient_counts = 1 + np.count_nonzero(patients[:, 1:] != patients[:, :-1], axis=1)
            found[patient_counts < FEWEST_PATIENTS] = np.nan
        return np.where(has_shared, nearest_shared, found)


def _rounded_middle(lows: Floats, highs: Floats) -> Floats:
    middles = lows / 2 + highs / 2  # halved first, lest they overflow
    _, exponents = np.frexp(highs / 2 - lows / 2)
    steps = np.ldexp(0.5, exponents)  # the largest power of two within half the width
    with np.errstate(over="ignore"):  # of huge values in a window without width, whose ends then decide
        rounded = (np.rint(middles / steps - _GRID_OFFSET) + _GRID_OFFSET) * steps
    return np.minimum(np.maximum(rounded, lows), highs)


def _in_long_runs(ordered: Floats) -> NDArray[np.bool_]:
    """Whether five rows or more have the value."""
    reach = FEWEST_PATIENTS - 1
    starts_run = ordered[:, :-reach] == ordered[:, reach:]
    is_in_run = np.zeros(ordered.shape, bool)
    for shift in range(FEWEST_PATIENTS):
        is_in_run[:, shift : shift + starts_run.shape[1]] |= starts_run
    return is_in_run


def _in_runs_of_many_patients(ordered: Floats, patients: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether five patients or more have the value."""
    is_new_value = np.ones(ordered.shape, bool)
    is_new_value[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    is_new_patient = is_new_value.copy()
    is_new_patient[:, 1:] |= patients[:, 1:] != patients[:, :-1]
    runs = np.cumsum(is_new_value).reshape(ordered.shape) - 1
    patient_counts = np.bincount(runs[is_new_patient])
    return (patient_counts >= FEWEST_PATIENTS)[runs]
