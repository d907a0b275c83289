"""Whether 1,234 is about one or about a thousand. A column's own cells settle that, or else the other columns do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from biomedpy.data.formats.raw_cells import Column
from biomedpy.data.values.numbers import Readings, matches, read_both_ways

_SAMPLE_COLUMNS = 200
_SAMPLE_ROWS = 2000
_UNREADABLE_RARITY = 10  # a column proves nothing if one cell in so many has digits and yet is no number


@dataclass(frozen=True, eq=False)
class DecimalMarks:
    """What one table's columns show. They are searched only when some column needs it."""

    columns: Sequence[Column]
    separator: str | None

    @cached_property
    def proven(self) -> set[str]:
        """The marks that the numeric columns prove."""
        marks: set[str] = set()
        for text, stored in self._samples():
            readings = read_both_ways(text, stored)
            failures = (readings.unreadable & matches(text, r"\d")).sum()
            if failures < len(text) / _UNREADABLE_RARITY:
                marks |= readings.proven_marks
        return marks

    @cached_property
    def points_are_decimal(self) -> bool:
        """Whether 1.234 can be taken at face value: nothing suggests a country that writes decimal commas."""
        if self.separator == ";":
            return False
        has_commas = any(matches(text, r"\d,\d").any() for text, _ in self._samples())
        return not (has_commas and self.proven == {","})

    def choose(
        self, text: pa.Array, readings: Readings, ambiguous: NDArray[np.bool_], usual: tuple[float, float] | None
    ) -> str | None:
        """The mark of a column's `ambiguous` cells, or None if nothing settles it. `usual` is its range in training."""
        marks = readings.proven_marks
        if not marks:
            has_only_points = not (ambiguous & matches(text, ",")).any()
            marks = {"."} if has_only_points and self.points_are_decimal else self.proven
        if len(marks) != 1 and usual is not None:
            marks = _marks_within_range(readings, ambiguous, usual)
        return min(marks) if len(marks) == 1 else None

    def _samples(self) -> Iterator[tuple[pa.Array, NDArray[np.float64] | None]]:
        """The first cells, as text and as stored, of the columns whose format does not give their kind."""
        for column in self.columns[:_SAMPLE_COLUMNS]:
            if column.kind is None:
                stored = None if column.stored is None else column.stored[:_SAMPLE_ROWS]
                yield column.text()[:_SAMPLE_ROWS], stored


def _marks_within_range(readings: Readings, rows: NDArray[np.bool_], usual: tuple[float, float]) -> set[str]:
    """Those that put all of these rows in the usual range, at twice its width. The readings differ a thousandfold."""
    low, high = usual
    middle = (low + high) / 2
    values_by_mark = {".": readings.point[rows], ",": readings.comma[rows]}
    return {mark for mark, values in values_by_mark.items() if (np.abs(values - middle) <= high - low).all()}
