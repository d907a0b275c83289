"""What a model's preparations tell of its training rows, where it has no record of its own."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from statistics import median

from biomedpy.data.checks.cohort.seen import Profile, Ranges, Seen
from biomedpy.data.columns.tally import FEW_NUMBERS
from biomedpy.data.table import MISSING
from biomedpy.prepare.preparation import Preparation

_DEVIATIONS = 4  # on either side of the mean
# What a guessed profile assumes. It is cautious, so that only plain faults are refused.
_PATIENTS = 100
_MISSING = 0.5


def seen_by(
    preparations: Sequence[Preparation],
    used: Collection[int],
    ranges: Ranges | None,
    profiles: dict[int, Profile] | None,
) -> Seen:
    """Of the `used` features, with the `ranges` and `profiles` that the model remembers, if it does."""
    used = set(used)
    levels = {place: known for place, known in _levels(preparations).items() if place in used}
    if ranges is None:
        ranges = {place: ends for place, ends in _ranges(preparations).items() if place in used}
    if profiles is None:
        medians = _medians(preparations)
        profiles = {place: _number_profile(medians[place], *ranges[place]) for place in ranges if place in medians}
        profiles |= {place: _category_profile(known) for place, known in levels.items()}
    return Seen(ranges, levels, profiles)


def _levels(preparations: Sequence[Preparation]) -> dict[int, list[int]]:
    levels: dict[int, set[int]] = defaultdict(set)
    for preparation in preparations:
        for column, level in preparation.levels:
            levels[column].add(level)
    return {column: sorted(known) for column, known in levels.items()}


def _ranges(preparations: Sequence[Preparation]) -> Ranges:
    """The scalings rank and minmax hold a range's ends. Otherwise they are a guess from the standard deviation."""
    held_ends: dict[int, list[float]] = defaultdict(list)
    guessed_ends: dict[int, list[float]] = defaultdict(list)
    for preparation in preparations:
        for place, column in enumerate(preparation.numeric):
            center = preparation.center[place]
            spread = preparation.spread[place]
            if preparation.scale == "rank":
                knots = preparation.knots[place]
                held_ends[column] += [knots[0], knots[-1]]
            elif preparation.scale == "minmax":
                held_ends[column] += [center, center + spread]
            elif preparation.scale != "none":
                guessed_ends[column] += [center - _DEVIATIONS * spread, center + _DEVIATIONS * spread]
    best_ends = guessed_ends | held_ends
    return {column: (min(ends), max(ends)) for column, ends in best_ends.items()}


def _medians(preparations: Sequence[Preparation]) -> dict[int, float]:
    fills: dict[int, list[float]] = defaultdict(list)
    for preparation in preparations:
        for column, fill in zip(preparation.numeric, preparation.fill, strict=True):
            fills[column].append(fill)
    return {column: median(of_column) for column, of_column in fills.items()}


def _number_profile(middle: float, low: float, high: float) -> Profile:
    """A short range of whole numbers is taken for codes. Otherwise each outer decile lies halfway to its end."""
    are_whole = all(number == round(number) for number in (low, high, 2 * middle))
    if are_whole and 0 < high - low < FEW_NUMBERS:
        codes = tuple(map(float, range(round(low), round(high) + 1)))
        return Profile(_PATIENTS, _MISSING, codes, (1 / len(codes),) * len(codes))
    if not 0 < middle < high or low < -high / 2:
        return Profile(_PATIENTS, _MISSING)
    size = math.log10(middle)
    above = math.log10(high / middle) / 2
    below = math.log10(middle / low) / 2 if 0 < low < middle else above
    return Profile(_PATIENTS, _MISSING, sizes=(size - below, size, size + above))


def _category_profile(levels: list[int]) -> Profile:
    codes = tuple(float(level) for level in levels if level != MISSING)
    missing = _MISSING if MISSING in levels else 0.0
    return Profile(_PATIENTS, missing, codes, tuple(1 / len(codes) for _ in codes))
