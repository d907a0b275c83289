"""What a model's preparations tell of its training rows, where it has no record of its own."""

from collections import defaultdict
from collections.abc import Iterable

from biomedpy.data.checks.novelty import Seen
from biomedpy.prepare.preparation import Preparation

Ranges = dict[int, tuple[float, float]]  # a numeric feature's lowest and highest value, by its column

_DEVIATIONS = 4  # on either side of the mean


def seen_by(preparations: Iterable[Preparation]) -> Seen:
    """A range is exact from the scalings rank and minmax, and otherwise a guess from the standard deviation."""
    exact_ends: dict[int, list[float]] = defaultdict(list)
    guessed_ends: dict[int, list[float]] = defaultdict(list)
    levels: dict[int, set[int]] = defaultdict(set)
    for preparation in preparations:
        for column, level in preparation.levels:
            levels[column].add(level)
        for place, column in enumerate(preparation.numeric):
            center = preparation.center[place]
            spread = preparation.spread[place]
            if preparation.scale == "rank":
                knots = preparation.knots[place]
                exact_ends[column] += [knots[0], knots[-1]]
            elif preparation.scale == "minmax":
                exact_ends[column] += [center, center + spread]
            elif preparation.scale != "none":
                guessed_ends[column] += [center - _DEVIATIONS * spread, center + _DEVIATIONS * spread]
    best_ends = guessed_ends | exact_ends
    ranges = {column: (min(ends), max(ends)) for column, ends in best_ends.items()}
    return Seen(ranges, {column: sorted(known) for column, known in levels.items()})
