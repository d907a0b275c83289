"""What a model's preparations tell of its training rows, where it has no record of its own."""

from collections.abc import Iterable

from biomedpy.data.checks.novelty import Seen
from biomedpy.prepare.preparation import Preparation

_DEVIATIONS = 4


def seen_by(preparations: Iterable[Preparation]) -> Seen:
    """A range is exact from the scalings rank and minmax, and otherwise a guess from the deviation."""
    exact: dict[int, list[float]] = {}
    guessed: dict[int, list[float]] = {}
    levels: dict[int, set[int]] = {}
    for fitted in preparations:
        for column, level in fitted.levels:
            levels.setdefault(column, set()).add(level)
        for at, column in enumerate(fitted.numeric if fitted.scale != "none" else ()):
            center, spread = fitted.center[at], fitted.spread[at]
            if fitted.scale == "rank":
                exact.setdefault(column, []).extend((fitted.knots[at][0], fitted.knots[at][-1]))
            elif fitted.scale == "minmax":
                exact.setdefault(column, []).extend((center, center + spread))
            else:
                guessed.setdefault(column, []).extend((center - _DEVIATIONS * spread, center + _DEVIATIONS * spread))
    ranges = {column: (min(ends), max(ends)) for column, ends in (guessed | exact).items()}
    return Seen(ranges, {column: sorted(known) for column, known in levels.items()})
