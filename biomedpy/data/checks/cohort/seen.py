"""What a model remembers of each feature. None of it is a value that under five patients have."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy._utils.coarse import safe_quantiles, safe_range
from biomedpy._utils.disclosure import FEWEST_PATIENTS, patients_by_code
from biomedpy.data.columns.tally import FEW_NUMBERS, Tally
from biomedpy.data.rare_levels import RARE_LEVELS
from biomedpy.data.table import MISSING, Feature

Groups = NDArray[np.int32] | None
Ranges = dict[int, tuple[float, float]]  # by a numeric feature's place

SIZE_SHARES = 0.1, 0.5, 0.9  # at which `Profile.sizes` are quantiles
_FEWEST_SIZES = 15  # patients, whose sizes have a spread


@dataclass(frozen=True)
class Profile:
    """One feature's training rows, coarsely."""

    patients: int  # with a value
    missing: float  # the share of rows without one
    codes: tuple[float, ...] = ()  # of a category or a coded number: those that five patients or more have
    shares: tuple[float, ...] = ()  # each code's, among them
    rare: float = 0.0  # the share of rows with another code, or a little more
    sizes: tuple[float, float, float] | None = None  # quantiles of log10 |value|, without the zeros
    least_sign: int | None = None  # 1 if every number is positive, 0 if none is negative, else -1. None if unknown


@dataclass(frozen=True)
class Seen:
    """By the feature's place among the features. One that the model does not use is in none of them."""

    ranges: Ranges = field(default_factory=dict)  # a few training rows may lie outside
    levels: dict[int, list[int]] = field(default_factory=dict)  # with MISSING, if any value was
    profiles: dict[int, Profile] = field(default_factory=dict)


class Column(NamedTuple):
    """One feature of a cohort, beside its training rows."""

    name: str
    values: Floats  # (row,)
    tally: Tally
    profile: Profile
    significance: float  # for each of its tests, given the number of columns


def seen_in(features: Sequence[Feature], values: Floats, groups: Groups, places: Collection[int] | None = None) -> Seen:
    """From a training table's (row, feature) values: of the features at these places, or of all."""
    if places is None:
        places = range(len(features))
    numeric = [place for place in places if features[place].levels is None]
    categorical = [place for place in places if features[place].levels is not None]

    numbers = values[:, numeric]
    lows, highs = safe_range(numbers, groups)
    sizes = safe_quantiles(np.where(numbers == 0, np.nan, np.abs(numbers)), groups, SIZE_SHARES)
    ranges = {}
    profiles = {}
    for at, place in enumerate(numeric):
        if not np.isnan(lows[at]):
            ranges[place] = float(lows[at]), float(highs[at])
        profiles[place] = _number_profile(numbers[:, at], groups, sizes[:, at])
    levels = {}
    for place in categorical:
        levels[place] = np.unique(np.nan_to_num(values[:, place], nan=MISSING)).astype(int).tolist()
        profiles[place] = _category_profile(features[place], values[:, place], groups)
    return Seen(ranges, levels, profiles)


def _number_profile(values: Floats, groups: Groups, sizes: Floats) -> Profile:
    tally = Tally.of(values)
    is_known = ~np.isnan(values)
    patients = _count_patients(is_known, groups)
    missing = _rounded(1 - is_known.mean())
    if patients < FEWEST_PATIENTS:
        return Profile(patients, missing)
    is_coded = len(tally.distinct) <= FEW_NUMBERS and tally.are_whole()
    codes, shares, rare = _common_codes(values, groups, tally) if is_coded else ((), (), 0.0)
    has_sizes = len(tally.distinct) > 2 and _count_patients(is_known & (values != 0), groups) >= _FEWEST_SIZES
    low, middle, high = np.log10(sizes).round(3).tolist()
    least_sign = int(np.sign(tally.distinct[0]))
    return Profile(patients, missing, codes, shares, rare, (low, middle, high) if has_sizes else None, least_sign)


def _category_profile(feature: Feature, values: Floats, groups: Groups) -> Profile:
    is_known = ~np.isnan(values)
    codes, shares, rare = _common_codes(values, groups, Tally.of(values), _pool_of(feature))
    return Profile(_count_patients(is_known, groups), _rounded(1 - is_known.mean()), codes, shares, rare)


def _pool_of(feature: Feature) -> int | None:
    """The level that holds the rare ones and nothing else."""
    if feature.levels is None or feature.rare_level is None:
        return None
    return feature.rare_level if RARE_LEVELS in feature.levels[feature.rare_level] else None


def _common_codes(
    values: Floats, groups: Groups, tally: Tally, pool: int | None = None
) -> tuple[tuple[float, ...], tuple[float, ...], float]:
    """The codes, their shares, and the share of the rest, which does not tell how few those are."""
    is_known = ~np.isnan(values)
    places = np.searchsorted(tally.distinct, values[is_known])
    holders = patients_by_code(places, None if groups is None else groups[is_known], len(tally.distinct))
    is_common = (holders >= FEWEST_PATIENTS) & (tally.distinct != pool)
    counts = tally.counts[is_common]
    rare_rows = tally.rows - int(counts.sum())
    rare = min(1.0, max(rare_rows, FEWEST_PATIENTS) / tally.rows) if rare_rows else 0.0
    shares = tuple(_rounded(count / counts.sum()) for count in counts)
    return tuple(tally.distinct[is_common].tolist()), shares, _rounded(rare)


def _count_patients(rows: NDArray[np.bool_], groups: Groups) -> int:
    if groups is None:
        return int(np.count_nonzero(rows))
    return int(np.count_nonzero(np.bincount(groups[rows])))


def _rounded(share: float) -> float:
    return float(f"{share:.2g}")
