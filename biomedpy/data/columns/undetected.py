"""Words for results outside the measuring range. "Not detected" among numbers ranks below every measurement."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.notes import Note, Remedy
from biomedpy._utils.text import counted
from biomedpy.data.cells.cells import Cells
from biomedpy.data.cells.parsing import Parsed
from biomedpy.data.columns.tally import FEW_NUMBERS, Tally, spelled
from biomedpy.data.findings import column_action, column_refusal
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.column_names import ALWAYS_MEASURABLE, CYCLE_THRESHOLD, is_named
from biomedpy.data.values.measuring_range import Side, may_mean_not_done, side_of_range

_MOST_WORDS = 1000  # different ones. A column with more holds free text
_FEWEST_CYCLES = 25  # that a PCR runs for
_MOST_CYCLES = 50


def read_outside_range(cells: Cells, column: int, parsed: Parsed, tally: Tally) -> tuple[float | None, list[Note]]:
    """For a training table: the column's `Feature.undetected`, and notes. `tally` has its measurements."""
    if not parsed.words.any():
        return None, []
    name = cells.names[column]
    is_below = rows_outside_range(cells, column, parsed, "below")
    is_above = rows_outside_range(cells, column, parsed, "above")
    if is_named(CYCLE_THRESHOLD, name) and _FEWEST_CYCLES <= tally.distinct[-1] <= _MOST_CYCLES:
        is_above |= is_below
        is_below = np.zeros_like(is_below)

    notes = [_above_range_note(cells, column, is_above, tally)] if is_above.any() else []
    if not is_below.any():
        return None, notes
    are_grades = len(tally.distinct) <= FEW_NUMBERS and tally.distinct[0] == 0 and tally.are_whole()
    undetected = 0.0 if are_grades else value_below(float(tally.distinct[0]), tally.quantile(0.5))
    action = f"results too low to measure rank lowest ({counted(is_below.sum(), 'row')})."
    evidence = f"{excerpt(cells.cell(int(is_below.argmax()), column))} is read as {spelled(undetected)}."
    return undetected, [column_action("undetected", name, action, evidence), *notes]


def _above_range_note(cells: Cells, column: int, is_above: NDArray[np.bool_], tally: Tally) -> Note:
    """No value is right for all such results, and the median that fills a missing one is surely wrong."""
    name = cells.names[column]
    words = cells.columns[column].text().filter(is_above).unique().to_pylist()
    value = spelled(-value_below(-float(tally.distinct[-1]), -tally.quantile(0.5)))
    finding = (
        f"words among its numbers seem to be results above the measuring range ({counted(is_above.sum(), 'row')})."
    )
    remedies = [
        Remedy("To rank them highest", {"recode": {name: dict.fromkeys(words, value)}}),
        Remedy("If they mean unknown", {"missing_in": {name: words}}),
    ]
    return column_refusal("above-range", name, finding, remedies, f"One is {excerpt(words[0])}.")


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
