"""A file's cells, before anyone has decided which row is the header or what a column means."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from biomedpy._utils.notes import Note
from biomedpy.data.formats.limits import check_size
from biomedpy.data.values.numbers import read_plain

BLANKS = " \t\r\n\v\f\u00a0\u2009\u202f\u3000\u200b\ufeff\x1a"
_CHUNK = 100_000  # cells held as Python strings at one time
_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")


def numbers_in(cells: Sequence[str]) -> list[bool]:
    return [bool(_NUMBER.fullmatch(cell)) for cell in cells]


def trimmed(texts: Sequence[str]) -> pa.Array:
    return pc.utf8_trim(pa.array(texts, pa.large_string()), BLANKS)


@dataclass(frozen=True)
class Column:
    heading: str  # as the file has it: it may be empty, or another column's too
    text: Callable[[], pa.Array]  # made on demand, since a DataFrame's numbers seldom need it
    stored: NDArray[np.float64] | None = None  # the cells that the source holds as numbers, else NaN
    kind: str | None = None  # "numeric" or "categorical", where the format says so
    levels: Mapping[str, str] = field(default_factory=dict)  # that the format declares, each with its code
    coded: bool = False  # the text is value labels, and `stored` their codes
    forced: bool = False  # the user lists it under `numeric`
    precision: type = np.float64  # of `stored` in the source

    def equals(self, values: NDArray[np.float64], words: Sequence[str]) -> NDArray[np.bool_]:
        """Which of its values are among these numbers, at its own precision: float32's 999.9 is not float64's."""
        with np.errstate(over="ignore"):
            return np.isin(values, read_plain(trimmed(words)).astype(self.precision))


class Typed(NamedTuple):
    """The columns of a format that has names and types of its own."""

    source: str
    rows: int
    columns: list[Column]
    notes: list[Note]

    def as_grid(self) -> "RawCells":
        rows = zip(*([column.heading, *column.text().to_pylist()] for column in self.columns), strict=True)
        return collect(self.source, enumerate(rows, 1))


@dataclass
class RawCells:
    """The rows that are not empty. Cells lie end to end in one Arrow array, a fifth of the size of Python's strings."""

    source: str
    text: pa.Array
    index: NDArray[np.int32]  # (row, column) into `text`
    filled: NDArray[np.bool_]  # (row, column)
    lines: NDArray[np.int64]  # (row,) where an editor or a spreadsheet shows the row
    widths: NDArray[np.int64]  # (row,) how many cells the file spelled out
    blank_lines: NDArray[np.int64]  # rows of empty cells, as against empty lines
    separator: str | None = None  # None in a workbook, where no cell can slip into the wrong column
    stored: NDArray[np.float64] | None = None  # like `text`: what a workbook holds as a number, else NaN
    merged_lines: Sequence[int] = ()  # of a workbook: where a cell continues the one above
    notes: list[Note] = field(default_factory=list)
    declared: dict[int, list[str]] | None = None  # of ARFF, whose header is certain: the nominal columns' levels
    quoted: bool = False  # whether the last row starts with a quote
    turned: bool = False  # whether its rows are the file's columns

    def row(self, row: int) -> list[str]:
        return self.text.take(self.index[row]).to_pylist()

    def column(self, rows: NDArray[np.int64], column: int) -> pa.Array:
        return self.text.take(self.index[rows, column])

    def columns(self, rows: NDArray[np.int64], width: int) -> Iterator[Column]:
        """Without headings. Where a column's cells lie together, its text is no copy."""
        for cells in (self.index[:, at][rows] for at in range(width)):
            together = cells[-1] - cells[0] + 1 == len(cells) and (np.diff(cells) == 1).all()
            text = partial(self.text.slice, cells[0], len(cells)) if together else partial(self.text.take, cells)
            yield Column("", text, None if self.stored is None else self.stored[cells])

    def has_numbers(self, row: int) -> bool:
        return any(map(_NUMBER.fullmatch, self.row(row)))

    def numeric_columns(self, rows: NDArray[np.int64]) -> list[int]:
        """Going by the first of these rows."""
        sample = np.array([numbers_in(self.row(row)) for row in rows[:20]])
        return np.flatnonzero(2 * sample.sum(axis=0) > len(sample)).tolist()

    def holds(self, rows: NDArray[np.int64], column: int, cell: str) -> bool:
        return bool(pc.any(pc.equal(self.column(rows, column), cell)).as_py())

    def are_distinct(self, rows: NDArray[np.int64], column: int) -> bool:
        return len(self.column(rows, column).unique()) == len(rows)

    @property
    def unit(self) -> str:
        return "column" if self.turned else "line" if self.separator else "row"

    def place(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}"


def collect(source: str, rows: Iterable[tuple[int, Sequence[str]]]) -> RawCells:
    """From each row's line number and cells."""
    chunks, numbers, counts, widest = [], [], [], 1
    pending: list[str] = []
    for line, cells in rows:
        pending.extend(cells)
        numbers.append(line)
        counts.append(len(cells))
        widest = max(widest, len(cells))
        if len(pending) >= _CHUNK:
            check_size(source, len(counts), widest)
            chunks.append(trimmed(pending))
            pending.clear()
    text = pa.concat_arrays([*chunks, trimmed([*pending, ""])])
    del chunks
    check_size(source, len(counts), widest)
    widths, across = np.array(counts, dtype=np.int64), np.arange(widest, dtype=np.int32)
    index = (widths.cumsum() - widths).astype(np.int32)[:, None] + across
    index[across >= widths[:, None]] = len(text) - 1
    return laid_out(source, text, index, np.array(numbers, dtype=np.int64), widths)


def laid_out(
    source: str, text: pa.Array, index: NDArray[np.int32], lines: NDArray[np.int64], widths: NDArray[np.int64]
) -> RawCells:
    """`text` ends in an empty cell."""
    filled = (pc.binary_length(text).to_numpy() > 0)[index]
    used = filled.any(axis=1)
    kept = slice(None) if used.all() else used
    return RawCells(source, text, index[kept], filled[kept], lines[kept], widths[kept], lines[~used & (widths > 1)])
