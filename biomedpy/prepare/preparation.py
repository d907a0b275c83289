"""Imputation, encoding, scaling and selection, all fitted on training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.data.table import MISSING, Feature
from biomedpy.prepare.feature_selection import forward_selection, screened
from biomedpy.prepare.scaling import fill_with_medians, mean_and_deviation, quantile_map
from biomedpy.recipe import Prepare

_FEWEST_MISSING = 5  # that are worth an input, and as many known values
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Preparation:
    """Turns a table's values into an engine's inputs: the numeric features first, then a 0/1 input per level.

    It holds plain lists, so `vars()` is its stored form.
    """

    scale: str
    numeric: list[int]  # the features' columns
    fill: list[float]  # for missing values
    center: list[float]
    spread: list[float]
    knots: list[list[float]]  # with scale `rank`: quantiles of each numeric feature,
    ranks: list[list[float]]  # and what they map to
    levels: list[list[int]]  # (column, level), for the levels in the training rows
    gaps: Sequence[int] = ()  # the numeric features with a further 0/1 input, after the levels, for a missing value

    @property
    def inputs(self) -> int:
        return len(self.numeric) + len(self.levels) + len(self.gaps)

    @property
    def source_features(self) -> Indices:
        """Each input's feature."""
        return np.array(self.numeric + [column for column, _ in self.levels] + list(self.gaps))

    def apply(self, values: Floats) -> Floats:
        """From (row, feature) to (row, input)."""
        parts = [self._scaled(values[:, self.numeric])]
        if self.levels:
            columns, levels = np.array(self.levels).T
            parts.append(np.nan_to_num(values[:, columns], nan=MISSING, copy=False) == levels)
        if self.gaps:
            parts.append(np.isnan(values[:, list(self.gaps)]))
        return np.hstack(parts) if len(parts) > 1 else parts[0]

    def _scaled(self, numbers: Floats) -> Floats:
        """In place."""
        is_missing = np.isnan(numbers)
        if np.count_nonzero(is_missing):
            np.copyto(numbers, self.fill, where=is_missing)
        if self.scale == "rank":
            for column, knots, ranks in zip(numbers.T, self.knots, self.ranks, strict=True):
                column[:] = np.interp(column, knots, ranks)
        elif self.scale != "none":
            numbers -= self.center
            numbers /= self.spread
        # Engines take float32. On a small table np.clip takes several times as long.
        np.maximum(numbers, -_LARGEST, out=numbers)
        np.minimum(numbers, _LARGEST, out=numbers)
        if self.scale == "clipped":  # smoothly, to within three deviations
            numbers /= np.sqrt(1 + numbers * numbers / 9)
        return numbers


def fit_preparation(
    features: Sequence[Feature],
    values: Floats,
    labels: NDArray[np.int32],
    prepare: Prepare,
    groups: NDArray[np.int32] | None = None,
    is_public: bool = False,
) -> Preparation:
    """`groups` has the rows' patients. For a whole table, pass `table.groups` and `dataset.is_public(table)`."""
    columns = list(range(len(features)))
    if prepare.columns:
        columns = prepare.columns.among([feature.name for feature in features])
    if prepare.screen is not None and prepare.screen < len(columns):
        offered = _fit(features, values, columns, "clipped")
        columns = screened(offered.apply(values), labels, offered.source_features, prepare.screen)
    if prepare.select is not None and prepare.select < len(columns):
        offered = _fit(features, values, columns, "standard")
        columns = forward_selection(offered.apply(values), labels, offered.source_features, prepare.select)
    return _fit(features, values, columns, prepare.scale, mark_missing=prepare.gaps == "mark")


def _fit(
    features: Sequence[Feature], values: Floats, columns: list[int], scale: str, mark_missing: bool = False
) -> Preparation:
    numeric = [column for column in columns if features[column].levels is None]
    levels = [
        [column, int(level)]
        for column in columns
        if features[column].levels is not None
        for level in np.unique(np.nan_to_num(values[:, column], nan=MISSING))
    ]
    numbers = np.ascontiguousarray(values.T[numeric])  # (feature, row)
    marked = _often_missing(numeric, numbers) if mark_missing else []
    medians, lows, highs = fill_with_medians(numbers)

    center, spread = np.zeros(len(numeric)), np.ones(len(numeric))
    if scale == "minmax":
        center, spread = lows, highs - lows
    elif scale in ("standard", "clipped"):
        center, spread = mean_and_deviation(numbers, largest=np.maximum(-lows, highs))
    spread[(lows == highs) | (spread == 0)] = 1  # a constant's deviation is rounding noise
    maps = [quantile_map(feature) for feature in numbers] if scale == "rank" else []
    return Preparation(
        scale=scale,
        numeric=numeric,
        fill=medians.tolist(),
        center=center.tolist(),
        spread=spread.tolist(),
        knots=[knots.tolist() for knots, _ in maps],
        ranks=[ranks.tolist() for _, ranks in maps],
        levels=levels,
        gaps=marked,
    )


def _often_missing(numeric: list[int], numbers: Floats) -> list[int]:
    missing = np.isnan(numbers).sum(axis=1)
    known = numbers.shape[1] - missing
    return [
        column for column, fewer in zip(numeric, np.minimum(missing, known), strict=True) if fewer >= _FEWEST_MISSING
    ]
