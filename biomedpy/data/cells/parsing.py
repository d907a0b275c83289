"""A column as numbers. Where its own cells leave the decimal mark open, the table's other columns settle it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from biomedpy.data.formats.raw_cells import Column
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.categories import fold, missing_words
from biomedpy.data.values.lab_results import find_marks
from biomedpy.data.values.numbers import Readings, matches, read_both_ways, read_plain, with_decimal_points

_LARGEST = 1e30  # the networks compute in float32, which ends at 3e38


@dataclass(frozen=True)
class Parsed:
    """A column read as numbers."""

    values: NDArray[np.float64]  # NaN for what is missing or a word
    words: NDArray[np.bool_]  # neither a number nor missing
    bounded: NDArray[np.bool_]  # such as <0.5 or 90+
    flagged: NDArray[np.bool_]  # such as 5.4 H
    doubt: tuple[int, str] | None = None  # a row, and why its number cannot be trusted: an error if the column is used
    remark: str = ""  # how a form with two meanings was read. It quotes a cell, so it is a note's evidence


@dataclass(frozen=True, eq=False)
class NumberReader:
    """For the columns of one table."""

    columns: Sequence[Column]
    separator: str | None
    name_rows: Callable[[Sequence[int]], str]

    def parse(self, column: Column, missing: Sequence[str], usual: tuple[float, float] | None) -> Parsed:
        """Refuses nothing, since the column may turn out to be text. `usual` is its range in a model's training."""
        if column.stored is not None and (column.kind == "numeric" or column.coded):
            parsed = _plain(column.stored.copy())
        else:
            parsed = self._parse_text(column, missing, usual)
        if missing:
            parsed.values[column.equals(parsed.values, [fold(word) for word in missing])] = np.nan
        if (huge := np.abs(parsed.values) > _LARGEST).any():
            row = int(huge.argmax())
            what = "infinite" if np.isinf(parsed.values[row]) else f"beyond the limit of {_LARGEST:g}"
            doubt = f"is {what}. Correct it, or leave the cell empty if the value is missing."
            return replace(parsed, doubt=(row, doubt))
        return parsed

    def _parse_text(self, column: Column, missing: Sequence[str], usual: tuple[float, float] | None) -> Parsed:
        text = column.text()
        pointed = with_decimal_points(text)
        values = read_plain(text if pointed is None else pointed)
        present = ~_absent(text, np.isnan(values), missing)
        if not (np.isnan(values) & present).any():
            if pointed is not None:
                return _plain(values, self._odd_comma(text, values))
            if self._points_are_decimal or not matches(text, r"^[+-]?[1-9]\d{0,2}\.\d{3}$").any():
                return _plain(values)
        if (
            present.any() and not (present & ~matches(text, "^(?i:[a-hj-z]|i([^n]|$)|in([^f]|$))")).any()
        ):  # words alone, and no inf
            return replace(_plain(values), words=present)

        is_numeric = column.forced or usual is not None
        marks = find_marks(text, is_numeric, column.forced)
        both = read_both_ways(marks.text, column.stored)
        values = np.where(present, np.where(np.isnan(both.point), both.comma, both.point), np.nan)
        doubt, remark = self._settle(marks.text, both, values, present, usual)
        if not is_numeric and (marks.flagged | marks.plus).any():
            values[marks.implausible(values)] = np.nan
        is_number = ~np.isnan(values)
        if (changed := both.percent | (marks.rewritten & is_number)).any():
            row = int(changed.argmax())
            remark = f"{excerpt(text[row].as_py())} is read as {values[row]:g}"
        if both.percent.any() and (bare := ~both.percent & (np.abs(values) > 0)).any():
            other = self.name_rows([int(bare.argmax())])
            doubt = int(both.percent.argmax()), f"has a % sign, unlike the number on {other}. Write them all one way."
        if (signed := present & matches(text, r"^(\([\d.,]+\)|[\d.,]+-)$")).any():
            doubt = int(signed.argmax()), "may be a negative number. If so, start it with a minus."
        bounded = (both.bounded | marks.plus) & is_number
        return Parsed(values, present & ~is_number, bounded, marks.flagged & is_number, doubt, remark)

    def _settle(
        self, text: pa.Array, both: Readings, values: NDArray[np.float64], present: NDArray[np.bool_],
        usual: tuple[float, float] | None,
    ) -> tuple[tuple[int, str] | None, str]:  # fmt: skip
        """Gives cells such as 1,234 their reading in `values`. Returns any doubt, and any remark."""
        remark = self._odd_comma(text, values) if "," in both.marks else ""
        if not (ambiguous := both.ambiguous & present).any():
            return None, remark
        row = int(ambiguous.argmax())
        marks = both.marks or self._decimal_marks
        if not both.marks and self._points_are_decimal and not (ambiguous & matches(text, ",")).any():
            marks = {"."}
        if len(marks) != 1 and usual is not None:  # the two readings differ a thousandfold
            low, high = usual
            readings = {".": both.point[ambiguous], ",": both.comma[ambiguous]}
            marks = {mark for mark, each in readings.items() if (np.abs(each - (low + high) / 2) <= high - low).all()}
        if marks == {","}:
            values[ambiguous] = both.comma[ambiguous]
        if len(marks) != 1:
            doubt = (
                f"could be {both.point[row]:g} or {both.comma[row]:g}: the other numbers do not show which mark is "
                "decimal and which is for thousands. Use a workbook with cells stored as numbers, or comma-separated "
                "text with decimal points and no thousands separators."
            )
            return (row, doubt), remark
        if not both.marks and abs(values[row]) >= 1000:
            remark = f"{excerpt(text[row].as_py())} is read as {values[row]:g}, going by other columns' decimals"
        return None, remark

    def _odd_comma(self, text: pa.Array, values: NDArray[np.float64]) -> str:
        if "." not in self._decimal_marks:
            return ""
        row = int((matches(text, ",") & ~np.isnan(values)).argmax())
        return f"{excerpt(text[row].as_py())} is read as {values[row]:g}, though other numbers have decimal points"

    @cached_property
    def _points_are_decimal(self) -> bool:
        """Whether 1.234 can be taken at face value: nothing suggests a country that writes decimal commas."""
        has_commas = any(matches(text, r"\d,\d").any() for text, _ in self._samples())
        return self.separator != ";" and not (has_commas and self._decimal_marks == {","})

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that the numeric columns prove."""
        marks: set[str] = set()
        for text, stored in self._samples():
            both = read_both_ways(text, stored)
            if 10 * (np.isnan(both.point) & np.isnan(both.comma) & matches(text, r"\d")).sum() < len(text):
                marks |= both.marks
        return marks

    def _samples(self) -> Iterator[tuple[pa.Array, NDArray[np.float64] | None]]:
        for column in self.columns[:200]:
            if column.kind is None:
                yield column.text()[:2000], None if column.stored is None else column.stored[:2000]


def _plain(values: NDArray[np.float64], remark: str = "") -> Parsed:
    nowhere = np.zeros(len(values), dtype=bool)
    return Parsed(values, nowhere, nowhere, nowhere, remark=remark)


def _absent(text: pa.Array, unread: NDArray[np.bool_], missing: Sequence[str]) -> NDArray[np.bool_]:
    """Which of the `unread` cells mean "missing"."""
    absent, rows = np.zeros(len(text), dtype=bool), np.flatnonzero(unread)
    if not len(rows):
        return absent
    text = text.take(rows)
    # Cells that end in a digit are mostly numbers with commas, and folding them all would be slow.
    if not any(re.search(r"\d", word) and not re.fullmatch(r"-?\d+", word) for word in missing):
        worded = ~pc.utf8_is_digit(pc.utf8_slice_codeunits(text, -1)).to_numpy(zero_copy_only=False)
        text, rows = text.filter(worded), rows[worded]
    encoded = text.dictionary_encode()
    keys = [fold(word) for word in encoded.dictionary.to_pylist()]
    words = missing_words(set(keys), missing)
    absent[rows] = np.array([key in words for key in keys], dtype=bool)[encoded.indices.to_numpy()]
    return absent
