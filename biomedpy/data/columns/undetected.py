"""Results too low to measure, such as "Not detected" among numbers. They rank below every measurement."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from biomedpy.data.cells.cells import Cells
from biomedpy.data.cells.parsing import Parsed
from biomedpy.data.values.column_names import ALWAYS_MEASURABLE, is_named
from biomedpy.data.values.measuring_range import Side, may_mean_not_done, side_of_range

_MOST_WORDS = 1000  # different ones. A column with more holds free text


def with_undetected(cells: Cells, column: int, parsed: Parsed, undetected: float | None) -> Parsed:
    """With `Feature.undetected` for each word such as "Not detected", which then counts as a number."""
    if undetected is None:
        return parsed
    rows = rows_outside_range(cells, column, parsed, "below")
    return replace(parsed, values=np.where(rows, undetected, parsed.values), words=parsed.words & ~rows)


def rows_outside_range(cells: Cells, column: int, parsed: Parsed, side: Side) -> NDArray[np.bool_]:
    """Those whose word says that the result lies on this side of the measuring range."""
    is_outside = np.zeros(len(parsed.words), dtype=bool)
    rows = np.flatnonzero(parsed.words)
    if not len(rows):
        return is_outside
    encoded = cells.columns[column].text().take(rows).dictionary_encode()
    if len(encoded.dictionary) > _MOST_WORDS:
        return is_outside
    words = encoded.dictionary.to_pylist()
    word_is_outside = np.array([side_of_range(word) == side for word in words])
    if is_named(ALWAYS_MEASURABLE, cells.names[column]):
        word_is_outside &= [not may_mean_not_done(word) for word in words]
    is_outside[rows] = word_is_outside[encoded.indices.to_numpy()]
    return is_outside


def value_below(lowest: float, typical: float) -> float:
    """A round number under the lowest measurement: about half of it, as is usual for a limit of detection.

    It is nearer where that would be an outlier to a regression. Rounding keeps it from giving the lowest away.
    """
    margin = (typical - lowest) / 4 if typical > lowest else max(abs(lowest), 1) / 2
    if lowest > 0:
        margin = min(margin, lowest / 2)
    decimals = -math.floor(math.log10(margin))
    step = 10.0**-decimals
    return round(math.floor((lowest - margin) / step) * step, decimals)
