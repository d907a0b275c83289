"""Imputation, encoding, scaling and selection, all fitted on training rows alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.data.table import MISSING, Feature
from biomedpy.prepare.feature_selection import forward_selection, screened
from biomedpy.prepare.safe_scaling import Groups, fill_with_safe_medians, order_of_magnitude, safe_quantile_maps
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
    groups: Groups = None,
    is_public: bool = False,
) -> Preparation:
    """It holds no patient's own value, unless the rows are public. `groups` has the rows' patients.

    For a whole table, pass `table.groups` and `dataset.is_public(table)`.
    """
    columns = list(range(len(features)))
    if prepare.columns:
        columns = prepare.columns.among([feature.name for feature in features])
    # Those that serve to choose features are not kept, so they may be exact.
    if prepare.screen is not None and prepare.screen < len(columns):
        offered = _fit(features, values, columns, Prepare("clipped"), _exact_scaling)
        columns = screened(offered.apply(values), labels, offered.source_features, prepare.screen)
    if prepare.select is not None and prepare.select < len(columns):
        offered = _fit(features, values, columns, Prepare("standard"), _exact_scaling)
        columns = forward_selection(offered.apply(values), labels, offered.source_features, prepare.select)
    return _fit(features, values, columns, prepare, _exact_scaling if is_public else partial(_safe_scaling, groups))


class _Scaling(NamedTuple):
    """By numeric feature."""

    fill: Floats
    center: Floats
    spread: Floats
    maps: list[tuple[Floats, Floats]]  # the knots and ranks of scale `rank`


def _fit(
    features: Sequence[Feature],
    values: Floats,
    columns: list[int],
    prepare: Prepare,
    fit_scaling: Callable[[Floats, str], _Scaling],
) -> Preparation:
    numeric = [column for column in columns if features[column].levels is None]
    levels = [
        [column, int(level)]
        for column in columns
        if features[column].levels is not None
        for level in np.unique(np.nan_to_num(values[:, column], nan=MISSING))
    ]
    numbers = np.ascontiguousarray(values.T[numeric])  # (feature, row)
    marked = _often_missing(numeric, numbers) if prepare.gaps == "mark" else []
    scaling = fit_scaling(numbers, prepare.scale)
    return Preparation(
        scale=prepare.scale,
        numeric=numeric,
        fill=scaling.fill.tolist(),
        center=scaling.center.tolist(),
        spread=scaling.spread.tolist(),
        knots=[knots.tolist() for knots, _ in scaling.maps],
        ranks=[ranks.tolist() for _, ranks in scaling.maps],
        levels=levels,
        gaps=marked,
    )


def _exact_scaling(numbers: Floats, scale: str) -> _Scaling:
    medians, lows, highs = fill_with_medians(numbers)
    center, spread = np.zeros(len(numbers)), np.ones(len(numbers))
    if scale == "minmax":
        center, spread = lows, highs - lows
    elif scale in ("standard", "clipped"):
        center, spread = mean_and_deviation(numbers, largest=np.maximum(-lows, highs))
    spread[(lows == highs) | (spread == 0)] = 1  # a constant's deviation is rounding noise
    maps = [quantile_map(feature) for feature in numbers] if scale == "rank" else []
    return _Scaling(medians, center, spread, maps)


def _safe_scaling(groups: Groups, numbers: Floats, scale: str) -> _Scaling:
    medians, lows, highs = fill_with_safe_medians(numbers, groups)
    if scale in ("none", "rank"):
        maps = safe_quantile_maps(numbers, groups) if scale == "rank" else []
        return _Scaling(medians, np.zeros(len(numbers)), np.ones(len(numbers)), maps)
    if scale == "minmax":
        center, spread = lows, highs - lows
    else:
        center, spread = mean_and_deviation(numbers, largest=np.abs(numbers).max(axis=1))
    # Where all but a few patients have one value or none, a mean and a deviation would give those few away.
    is_flat = (lows == highs) | (spread == 0)
    center[is_flat] = medians[is_flat]
    spread[is_flat] = order_of_magnitude(numbers[is_flat], medians[is_flat])
    return _Scaling(medians, center, spread, [])


def _often_missing(numeric: list[int], numbers: Floats) -> list[int]:
    missing = np.isnan(numbers).sum(axis=1)
    known = numbers.shape[1] - missing
    return [
        column for column, fewer in zip(numeric, np.minimum(missing, known), strict=True) if fewer >= _FEWEST_MISSING
    ]
