"""A file's cells before anyone has decided which row is the header, and the limits on their number."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from biomedpy.data.numbers import read_plain
from biomedpy.errors import InputError

MAX_BYTES = 500_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 30_000_000
HEADER_WINDOW = 50  # how many rows from the top may hold the header
FORMATS = "Give a CSV, TSV, Excel, ARFF or Parquet file."

_BLANKS = " \t\r\n\v\f\u00a0\u2009\u202f\u3000\u200b\ufeff\x1a"
_CHUNK = 100_000  # cells held as Python strings at one time


def check_size(source: str, rows: int, columns: int) -> None:
    for count, limit, things in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"{source}: the table spans more than the limit of {limit:,} {things}. "
                "Keep only the rows and columns that the study needs."
            )


def trimmed(texts: Sequence[str]) -> pa.Array:
    return pc.utf8_trim(pa.array(texts, pa.large_string()), _BLANKS)


@dataclass(frozen=True)
class Column:
    heading: str  # as the file has it: it may be empty, or another column's too
    text: Callable[[], pa.Array]  # made on demand, since a DataFrame's numbers seldom need it
    stored: NDArray[np.float64] | None = None  # the cells that the source holds as numbers, else NaN
    kind: str | None = None  # "numeric" or "categorical", where the format says so
    forced: bool = False  # the user lists it under `numeric`
    precision: type = np.float64  # of `stored` in the source

    def equals(self, values: NDArray[np.float64], words: Sequence[str]) -> NDArray[np.bool_]:
        """Which of its values are among these numbers, at its own precision: float32's 999.9 is not float64's."""
        with np.errstate(over="ignore"):
            return np.isin(values, read_plain(trimmed(words)).astype(self.precision))


@dataclass
class Grid:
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
    notes: list[str] = field(default_factory=list)

    def row(self, row: int) -> list[str]:
        return self.text.take(self.index[row]).to_pylist()

    @property
    def unit(self) -> str:
        return "line" if self.separator else "row"

    def place(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}"


def collect(source: str, rows: Iterable[tuple[int, Sequence[str]]]) -> Grid:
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
    check_size(source, len(counts), widest)
    text = pa.concat_arrays([*chunks, trimmed([*pending, ""])])
    del chunks

    widths = np.array(counts, dtype=np.int64)
    across = np.arange(widest, dtype=np.int32)
    index = (widths.cumsum() - widths).astype(np.int32)[:, None] + across
    index[across >= widths[:, None]] = len(text) - 1
    filled = pc.not_equal(text, "").to_numpy(zero_copy_only=False)[index]
    used = filled.any(axis=1)
    lines = np.array(numbers, dtype=np.int64)
    return Grid(source, text, index[used], filled[used], lines[used], widths[used], lines[~used & (widths > 1)])
