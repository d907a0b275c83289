"""Imputation, encoding, scaling, selection and balancing, all fitted on training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy.data.table import MISSING, Feature
from biomedpy.prepare.feature_selection import forward_selection, screened
from biomedpy.recipe import Prepare

_MAX_KNOTS = 200
_FEWEST_GAPS = 5  # that are worth an input, and as many values
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Preparation:
    """Turns a table's values into a network's inputs: the numeric features first, then a 0/1 input per level.

    It holds plain lists, so `vars()` is its stored form.
    """

    scale: str
    numeric: list[int]  # the features' columns
    fill: list[float]  # for gaps
    center: list[float]
    spread: list[float]
    knots: list[list[float]]  # with scale `rank`: quantiles of each numeric feature,
    ranks: list[list[float]]  # and what they map to
    levels: list[list[int]]  # (column, level), for the levels in the training rows
    gaps: Sequence[int] = ()  # the numeric features with a further 0/1 input, after the levels, for a gap

    @property
    def inputs(self) -> int:
        return len(self.numeric) + len(self.levels) + len(self.gaps)

    @property
    def source_features(self) -> NDArray[np.intp]:
        """Each input's feature."""
        return np.array(self.numeric + [column for column, _ in self.levels] + list(self.gaps))

    def apply(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        numbers = values[:, self.numeric]
        if np.count_nonzero(gaps := np.isnan(numbers)):
            np.copyto(numbers, self.fill, where=gaps)
        if self.scale == "rank":
            for column, knots, ranks in zip(numbers.T, self.knots, self.ranks, strict=True):
                column[:] = np.interp(column, knots, ranks)
        elif self.scale != "none":
            numbers -= self.center
            numbers /= self.spread
        np.minimum(np.maximum(numbers, -_LARGEST, out=numbers), _LARGEST, out=numbers)
        if self.scale == "clipped":
            numbers /= np.sqrt(1 + numbers * numbers / 9)
        parts = [numbers]
        if self.levels:
            columns, levels = np.array(self.levels).T
            parts.append(np.nan_to_num(values[:, columns], nan=MISSING, copy=False) == levels)
        if self.gaps:
            parts.append(np.isnan(values[:, list(self.gaps)]))
        return np.hstack(parts) if len(parts) > 1 else numbers


def fit_preparation(
    features: Sequence[Feature], values: NDArray[np.float64], labels: NDArray[np.int32], prepare: Prepare
) -> Preparation:
    columns = prepare.columns.among([each.name for each in features]) if prepare.columns else [*range(len(features))]
    for keep, choose, scale in (prepare.screen, screened, "clipped"), (prepare.select, forward_selection, "standard"):
        if keep is not None and keep < len(columns):
            whole = _fit(features, values, columns, scale)
            columns = choose(whole.apply(values), labels, whole.source_features, keep)
    return _fit(features, values, columns, prepare.scale, prepare.gaps == "mark")


def _fit(
    features: Sequence[Feature], values: NDArray[np.float64], columns: list[int], scale: str, mark_gaps: bool = False
) -> Preparation:
    numeric = [column for column in columns if features[column].levels is None]
    levels = [
        [column, int(level)]
        for column in columns
        if features[column].levels is not None
        for level in np.unique(np.nan_to_num(values[:, column], nan=MISSING))
    ]
    numbers = np.ascontiguousarray(values.T[numeric])  # (feature, row)
    counts = zip(numeric, np.isnan(numbers).sum(axis=1), strict=True) if mark_gaps else ()
    gaps = [column for column, count in counts if _FEWEST_GAPS <= count <= len(values) - _FEWEST_GAPS]
    fill, low, high = _filled(numbers)
    center, spread, knots, ranks = np.zeros(len(numeric)), np.ones(len(numeric)), [], []
    if scale == "rank":
        for column in numbers:
            column_knots, column_ranks = _quantile_map(column)
            knots.append(column_knots.tolist())
            ranks.append(column_ranks.tolist())
    elif scale != "none":
        center, spread = (low, high - low) if scale == "minmax" else _moments(numbers, np.maximum(-low, high))
        spread[(low == high) | (spread == 0)] = 1  # a constant's deviation is rounding noise
    return Preparation(scale, numeric, fill.tolist(), center.tolist(), spread.tolist(), knots, ranks, levels, gaps)


def _moments(numbers: NDArray[np.float64], largest: NDArray[np.float64]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Means and deviations. A power of two takes the unit out, lest squares vanish or overflow, and changes no bit."""
    unit = np.ldexp(1.0, np.frexp(largest)[1] - 1)
    numbers = numbers / unit[:, None]
    means = np.add.reduce(numbers, axis=1) / numbers.shape[1]
    numbers -= means[:, None]
    return means * unit, np.sqrt(np.add.reduce(numbers * numbers, axis=1) / numbers.shape[1]) * unit


def _filled(numbers: NDArray[np.float64]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Fills the gaps with the medians, and gives those, the lows and the highs: all 0 if there is no value."""
    ordered, rows = np.sort(numbers, axis=1), numbers.shape[1]
    if not np.count_nonzero(np.isnan(ordered[:, -1])):
        return (ordered[:, (rows - 1) // 2] + ordered[:, rows // 2]) / 2, ordered[:, 0], ordered[:, -1]
    gaps, each = np.isnan(numbers), np.arange(len(numbers))
    known = rows - gaps.sum(axis=1)
    ordered[known == 0] = 0
    medians = (ordered[each, (known - 1) // 2] + ordered[each, known // 2]) / 2
    np.copyto(numbers, medians[:, None], where=gaps)
    return medians, ordered[:, 0], ordered[each, known - 1]


def _quantile_map(column: NDArray[np.float64]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Tied values share their mean rank, and a uniform variable gets unit variance."""
    ordered = np.sort(column)
    knots = np.unique(ordered[np.linspace(0, len(ordered) - 1, min(len(ordered), _MAX_KNOTS)).round().astype(int)])
    quantiles = (ordered.searchsorted(knots, "left") + ordered.searchsorted(knots, "right")) / (2 * len(ordered))
    return knots, (quantiles - 0.5) * np.sqrt(12)
