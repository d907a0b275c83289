"""Values that lie far from the rest of their column: codes for no answer, masked values, a second unit."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy._utils.text import counted
from biomedpy.errors import argument

_CODE = re.compile(r"-[1-9]|-?(9|9+[5-9]|([1-8])\2{2,}|66|77|88|([789])\3*\.\3+)")
_SURE_CODE = re.compile(r"-9{2,}(\.9+)?|9{3,}(\.9+)?")
_MOST_CODES = 4  # at one end

Counts = NDArray[np.int64]


def far_values(name: str, distinct: Floats, counts: Counts) -> Iterator[str]:
    """Remarks on a column, from its sorted different values and how often each occurs."""
    if len(distinct) < 3:
        return
    high = _far_end(distinct, counts)
    low = _far_end(-distinct[: len(distinct) - high][::-1], counts[: len(counts) - high][::-1], -1)
    rest = slice(low, len(distinct) - high)
    if low or high:
        far = np.r_[distinct[:low], distinct[rest.stop :]]
        options = [argument("missing_in", f"{name}={_spelled(value)}") for value in far]
        rows = counts.sum() - counts[rest].sum()
        yield (
            f"{' and '.join(map(_spelled, far))} {'lie' if len(far) > 1 else 'lies'} far from the other values, which "
            f"run from {_spelled(distinct[low])} to {_spelled(distinct[rest][-1])} ({counted(rows, 'row')}). For a "
            f"code that means unknown, add {' '.join(options)} (or `missing`, for every column). For a masked or "
            "mistyped value, use `recode`."
        )
    if (split := _second_cluster(distinct[rest], counts[rest])) is not None:
        sides = [(distinct[rest][side], counts[rest][side].sum()) for side in (slice(split), slice(split, None))]
        ranges = [f"{rows:,} from {_spelled(values[0])} to {_spelled(values[-1])}" for values, rows in sides]
        yield (
            f"its values fall in two distant clusters, {' and '.join(ranges)}, and may mix units. If so, convert "
            "them to one unit in the file, or `ignore` the column."
        )


def _spelled(value: float) -> str:
    """Short even if it was a float32."""
    return f"{value + 0:.12g}" if float(f"{value:.12g}") == value or value != np.float32(value) else f"{value:.7g}"


def _far_end(distinct: Floats, counts: Counts, sign: int = 1) -> int:
    """How many of the last values are far. Codes are tried together, as 777 and 999 would hide each other.

    For the low end, the values come negated, and `sign` is -1.
    """
    found = 0
    for taken in range(1, min(_MOST_CODES, len(distinct) - 2) + 1):
        value, rest = distinct[-taken], distinct[:-taken]
        if value <= 0 or not _CODE.fullmatch(spelled := _spelled(sign * value)):
            return found or int(taken == 1 and _is_far_value(value, rest, counts))
        is_sure = _SURE_CODE.fullmatch(spelled) and value > 3 * abs(rest[-1])
        if is_sure or _is_far_code(value, rest, counts[-taken:].sum(), counts[-taken - 1]):
            found = taken
    return found


def _is_far_code(value: float, rest: Floats, rows: int, rows_beside: int) -> bool:
    gap, spread = value - rest[-1], rest[-1] - rest[0]
    if rest[-1] <= 0 and len(rest) > 2:  # among amounts or scores, the other sign is odd after any gap
        return gap > 1.5 * (rest[-1] - rest[-2]) and (rows > 1 or gap > spread / 2)
    if rows == 1:
        return gap > 3 * spread and len(rest) > 2
    is_pile = len(rest) > 10 and rows >= max(3, 2 * rows_beside)  # where the others have thinned out
    return gap >= spread * (0.25 if is_pile else 0.75)


def _is_far_value(value: float, rest: Floats, counts: Counts) -> bool:
    """One that is no usual code: far off and repeated, or rare and very far off."""
    gap, spread = value - rest[-1], rest[-1] - rest[0]
    if len(rest) <= 10 or counts[-1] > counts.sum() / 2:
        return False
    if counts[-1] >= 3 and value == 0:  # for "not measured". Below an assay's floor, where values crowd, it is a result
        return gap > spread / 3 and counts[:-1][rest > rest[-1] - spread / 10].sum() < counts[:-1].sum() / 6
    if counts[-1] >= 3:
        return gap > spread
    may_be_skew = rest[0] * rest[-1] <= 0 or abs(value * rest[0]) < rest[-1] ** 2  # near on a logarithmic scale
    return gap > spread * (20 if may_be_skew else 5)


def _second_cluster(distinct: Floats, counts: Counts) -> int | None:
    """Where the sorted values part, by a gap far wider than either side, or as wide on a logarithmic scale."""
    if len(distinct) <= 10:
        return None
    start = int(distinct[0] == 0)  # zero is the same in any unit
    for scale, factor in [(distinct[start:], 3), *([(np.log(distinct[start:]), 1)] if distinct[start] > 0 else [])]:
        split = int(np.diff(scale).argmax()) + 1
        widest = max(scale[split - 1] - scale[0], scale[-1] - scale[split])
        if min(split, len(scale) - split) >= 2 and scale[split] - scale[split - 1] > factor * widest:
            fewest = min(counts[start : start + split].sum(), counts[start + split :].sum())
            if fewest >= 3:
                return start + split
    return None
