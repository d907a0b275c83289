"""A table's cells under their column names, from any format, and the ways to read a column."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from biomedpy.data.categories import assign_classes, fold, merge_spellings, missing_words
from biomedpy.data.formats.arff import is_arff, read_arff
from biomedpy.data.formats.delimited import read_delimited, text_lines
from biomedpy.data.formats.frame import frame_columns
from biomedpy.data.formats.grid import FORMATS, Column, Grid
from biomedpy.data.layout import check_header, excerpt, find_table, name_lines
from biomedpy.data.numbers import matches, read_both_ways, read_decimal_commas, read_plain
from biomedpy.errors import InputError, suggest

Source: TypeAlias = str | PathLike[str] | pd.DataFrame

_LARGEST = 1e30  # the networks compute in float32, which ends at 3e38


@dataclass(frozen=True)
class Parsed:
    """A column read as numbers."""

    values: NDArray[np.float64]  # NaN for what is missing or a word
    words: NDArray[np.bool_]  # neither a number nor missing
    bounded: NDArray[np.bool_]  # such as <0.5
    doubt: str = ""  # why the numbers cannot be trusted, with the place: an error if the column is used
    remark: str = ""  # how a form with two meanings was read


@dataclass(frozen=True, eq=False)
class Cells:
    """Columns are addressed by their index from 0, which `find` gives."""

    source: str
    names: tuple[str, ...]  # unique
    columns: tuple[Column, ...]
    lines: NDArray[np.int64]  # (row,) where an editor or a spreadsheet shows each row
    separator: str | None = None
    notes: list[str] = field(default_factory=list)  # what was skipped or renamed
    open_ended: bool = False  # whether rows end in a separator, which may or may not be an empty last column
    usual: dict[int, tuple[float, float]] = field(default_factory=dict)  # columns' ranges in a model's training
    missing: tuple[str, ...] = ()  # the user's words for unknown, in the columns of measurements

    def __len__(self) -> int:
        return len(self.lines)

    def name_rows(self, rows: Sequence[int] | NDArray[np.int64]) -> str:
        return name_lines("line" if self.separator else "row", self.lines[np.asarray(rows)])

    def place(self, row: int, column: int) -> str:
        return f'{self.source}, {self.name_rows([row])}, column "{self.names[column]}"'

    def cell(self, row: int, column: int) -> str:
        return self.columns[column].text()[row].as_py()

    def select(self, rows: NDArray[np.int64]) -> "Cells":
        def of(column: Column) -> Column:
            stored = None if column.stored is None else column.stored[rows]
            return replace(column, text=lambda: column.text().take(rows), stored=stored)

        return replace(self, columns=tuple(map(of, self.columns)), lines=self.lines[rows])

    def named(self, name: str) -> int | None:
        """The column with this name, in any case if only one fits."""
        exact, folded = self._by_name
        if name in exact:
            return exact[name]
        fits = folded.get(fold(name), [])
        if len(fits) > 1:
            numbers = " and ".join(str(column + 1) for column in fits)
            raise InputError(f'{self.source}: columns {numbers} are all called "{name}". Give each a name of its own.')
        return fits[0] if fits else None

    def find(self, column: str, role: str = "") -> int:
        """By name, or by number from 1 where no column has that name. `role`, such as "label", is for the message."""
        if (found := self.named(column)) is not None:
            return found
        if re.fullmatch("[0-9]{1,9}", column.strip()) and 1 <= int(column) <= len(self.names):
            return int(column) - 1
        if len(self.names) == 1 and re.search("[,;|]", self.names[0]):
            remedy = "Each whole row is in one cell. Split it into columns (Excel's Text to Columns), and save again."
        elif column.strip().isdecimal() or not any(each.heading for each in self.columns):
            remedy = f"Give a number from 1 to {len(self.names)}."
        else:
            remedy = suggest(column, self.names)
        raise InputError(f'{self.source}: there is no {f"{role} column".strip()} "{column}". {remedy}')

    def text(self, column: int) -> list[str]:
        """As the file spells it, without the blanks around it."""
        return self.columns[column].text().to_pylist()

    def spellings(self, column: int) -> tuple[NDArray[np.int32], dict[str, int]]:
        """Each row's index among the column's different texts, and those texts with their counts."""
        encoded = self.columns[column].text().dictionary_encode()
        codes = encoded.indices.to_numpy()
        return codes, dict(zip(encoded.dictionary.to_pylist(), np.bincount(codes).tolist(), strict=True))

    def categories(self, column: int, missing: Sequence[str] = ()) -> list[str | None]:
        """Each row's value in its commonest spelling, or None where it is missing."""
        codes, counts = self.spellings(column)
        merged = merge_spellings(counts, missing)
        return np.array([merged.get(spelling) for spelling in counts], dtype=object)[codes].tolist()

    def classes(
        self, column: int, positive: Sequence[str] = (), missing: Sequence[str] = ()
    ) -> tuple[NDArray[np.int32], tuple[str, ...]]:
        """Each row's class, or -1 where it has no label, and the classes' names. Of two, the second is positive."""
        labels = self.categories(column, missing)
        counts = Counter(label for label in labels if label is not None)
        names, codes = assign_classes(f'{self.source}: label column "{self.names[column]}"', counts, positive)
        return np.array([-1 if label is None else codes[label] for label in labels], dtype=np.int32), names

    def numbers(self, column: int, missing: Sequence[str] = ()) -> NDArray[np.float64]:
        """NaN where a value is missing. A word is an error, and <0.5 counts as 0.5."""
        parsed = self.parse(column, missing)
        if parsed.words.any():
            row = int(parsed.words.argmax())
            raise InputError(
                f"{self._quote(row, column)} is not a number. "
                "Correct it, or leave the cell empty if the value is missing."
            )
        if parsed.doubt:
            raise InputError(parsed.doubt)
        return parsed.values

    def parse(self, column: int, missing: Sequence[str] = ()) -> Parsed:
        """Reads what it can as numbers, and refuses nothing, since the column may turn out to be text."""
        source, nowhere = self.columns[column], np.zeros(len(self), dtype=bool)
        if source.kind == "numeric" and source.stored is not None:
            parsed = Parsed(source.stored.copy(), nowhere, nowhere)
        else:
            parsed = self._parse_text(column, missing)
        if missing:
            parsed.values[source.equals(parsed.values, [fold(word) for word in missing])] = np.nan
        if (huge := np.abs(parsed.values) > _LARGEST).any():
            row = int(huge.argmax())
            what = "infinite" if np.isinf(parsed.values[row]) else f"beyond the limit of {_LARGEST:g}"
            doubt = f"{self._quote(row, column)} is {what}."
            return replace(parsed, doubt=f"{doubt} Correct it, or leave the cell empty if the value is missing.")
        return parsed

    def _parse_text(self, column: int, missing: Sequence[str]) -> Parsed:
        text, nowhere = self.columns[column].text(), np.zeros(len(self), dtype=bool)
        values = read_plain(text)
        present = ~_absent(text, np.isnan(values), missing)
        if not np.isnan(values[present]).any():
            if self._points_are_decimal or not matches(text, r"^[+-]?[1-9]\d{0,2}\.\d{3}$").any():
                return Parsed(values, nowhere, nowhere)
        elif (quick := read_decimal_commas(text.filter(present))) is not None:
            values[present] = quick
            return Parsed(values, nowhere, nowhere, remark=self._odd_comma(text, values))

        both = read_both_ways(text, self.columns[column].stored)
        values = np.where(present, np.where(np.isnan(both.point), both.comma, both.point), np.nan)
        doubt, remark = "", self._odd_comma(text, values) if "," in both.marks else ""
        if (ambiguous := both.ambiguous & present).any():
            row = int(ambiguous.argmax())
            marks = both.marks or self._decimal_marks
            if not both.marks and self._points_are_decimal and not (ambiguous & matches(text, ",")).any():
                marks = {"."}
            if len(marks) != 1 and column in self.usual:  # the two readings differ a thousandfold
                low, high = self.usual[column]
                readings = {".": both.point[ambiguous], ",": both.comma[ambiguous]}
                marks = {
                    mark
                    for mark, reading in readings.items()
                    if (np.abs(reading - (low + high) / 2) <= high - low).all()
                }
            if marks == {","}:
                values[ambiguous] = both.comma[ambiguous]
            if len(marks) != 1:
                doubt = (
                    f"{self._quote(row, column)} could be {both.point[row]:g} or {both.comma[row]:g}: the other "
                    "numbers do not show which mark is decimal and which is for thousands. Use a workbook with cells "
                    "stored as numbers, or comma-separated text with decimal points and no thousands separators."
                )
            elif not both.marks and abs(values[row]) >= 1000:
                remark = f"{excerpt(text[row].as_py())} is read as {values[row]:g}, going by other columns' decimals"
        if both.percent.any():
            row, bare = int(both.percent.argmax()), ~both.percent & (np.abs(values) > 0)
            remark = f"{excerpt(text[row].as_py())} is read as {values[row]:g}"
            if bare.any():
                other = self.name_rows([int(bare.argmax())])
                doubt = (
                    f"{self._quote(row, column)} has a % sign, unlike the number on {other}. Write them all one way."
                )
        if (signed := present & matches(text, r"^(\([\d.,]+\)|[\d.,]+-)$")).any():
            doubt = (
                f"{self._quote(int(signed.argmax()), column)} may be a negative number. If so, start it with a minus."
            )
        return Parsed(values, present & np.isnan(values), both.bounded & present, doubt, remark)

    def _odd_comma(self, text: pa.Array, values: NDArray[np.float64]) -> str:
        """Among decimal points, 1,2 may be a list of codes."""
        if "." not in self._decimal_marks:
            return ""
        row = int((matches(text, ",") & ~np.isnan(values)).argmax())
        return f"{excerpt(text[row].as_py())} is read as {values[row]:g}, though other numbers have decimal points"

    def _quote(self, row: int, column: int) -> str:
        return f"{self.place(row, column)}: {excerpt(self.cell(row, column))}"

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

    @cached_property
    def _by_name(self) -> tuple[dict[str, int], dict[str, list[int]]]:
        folded: dict[str, list[int]] = {}
        for index, column in enumerate(self.columns):
            folded.setdefault(fold(column.heading or self.names[index]), []).append(index)
        return {name: index for index, name in enumerate(self.names)}, folded


def _absent(text: pa.Array, unread: NDArray[np.bool_], missing: Sequence[str]) -> NDArray[np.bool_]:
    """Which of the `unread` cells mean "missing"."""
    absent = np.zeros(len(text), dtype=bool)
    # Cells that end in a digit are mostly numbers with commas, and folding them all would be slow.
    if not any(re.search(r"\d", word) and not re.fullmatch(r"-?\d+", word) for word in missing):
        unread = unread & ~pc.utf8_is_digit(pc.utf8_slice_codeunits(text, -1)).to_numpy(zero_copy_only=False)
    if unread.any():
        encoded = text.filter(unread).dictionary_encode()
        keys = [fold(word) for word in encoded.dictionary.to_pylist()]
        words = missing_words(set(keys), missing)
        absent[unread] = np.array([key in words for key in keys])[encoded.indices.to_numpy()]
    return absent


def read_cells(source: Source, header: bool = True, sheet: str | None = None, expect: Sequence[str] = ()) -> Cells:
    """The content decides the format, not the suffix. Column names in `expect` help to find the sheet and header."""
    if isinstance(source, pd.DataFrame):
        return _from_frame("DataFrame", source)
    path = Path(source)
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: this is a folder or a device, not a table. {FORMATS}")
        with path.open("rb") as file:
            signature = file.read(5)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path and its permissions.") from None
    if signature == b"PAR1\x15" or (signature[:4] == b"PAR1" and path.suffix.lower() == ".parquet"):
        from biomedpy.data.formats.parquet import read_parquet

        return _from_frame(str(path), read_parquet(path))
    if signature[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from biomedpy.data.formats.workbook import read_workbook

        return _from_grid(read_workbook(path, sheet, expect), header, expect)

    lines = text_lines(path)
    if is_arff(lines):
        grid, nominal = read_arff(str(path), lines)
        cells = _from_grid(grid, True, (), declared=True)
        columns = (replace(c, kind="categorical") if i in nominal else c for i, c in enumerate(cells.columns))
        return replace(cells, columns=tuple(columns))
    return _from_grid(read_delimited(str(path), lines), header, expect)


def _from_grid(grid: Grid, header: bool, expect: Sequence[str], declared: bool = False) -> Cells:
    headings, rows = find_table(grid, header, expect)
    if not declared:
        check_header(grid, headings, rows, header)
    index = np.asfortranarray(grid.index[rows, : len(headings)])
    columns = [
        Column(
            heading, partial(grid.text.take, index[:, at]), None if grid.stored is None else grid.stored[index[:, at]]
        )
        for at, heading in enumerate(headings)
    ]
    cells = _named(grid.source, columns, grid.lines[rows], grid.separator, grid.notes)
    return replace(cells, open_ended=bool((grid.widths[rows] > len(columns)).any()))


def _from_frame(source: str, frame: pd.DataFrame) -> Cells:
    return _named(source, frame_columns(source, frame), np.arange(1, len(frame) + 1), None, [])


def _named(
    source: str, columns: list[Column], lines: NDArray[np.int64], separator: str | None, notes: list[str]
) -> Cells:
    names = [" ".join(column.heading.split()) or f"column {at}" for at, column in enumerate(columns, 1)]
    if repeated := {name for name, count in Counter(names).items() if count > 1}:
        names = [f"{name} (column {at})" if name in repeated else name for at, name in enumerate(names, 1)]
        notes.append(f'Several columns are called "{min(repeated)}". Repeated names have their column\'s number added.')
    return Cells(source, tuple(names), tuple(columns), lines, separator, notes)
