"""A table's cells under their column names, from any format, and the ways to read a column."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy._utils.notes import Note, Severity
from biomedpy.data.cells.decimal_marks import DecimalMarks
from biomedpy.data.cells.levels import Levels, count_spellings, read_classes, read_levels, with_value_labels
from biomedpy.data.cells.parsing import Doubt, NumberReader, Parsed
from biomedpy.data.formats.frame import spell
from biomedpy.data.formats.opening import check_options_apply, open_table
from biomedpy.data.formats.raw_cells import Column, RawCells, TypedColumns
from biomedpy.data.formats.value_labels import as_label_column
from biomedpy.data.layout.extent import find_table
from biomedpy.data.layout.transposing import transposed
from biomedpy.data.quoting import beside_refusals, excerpt, name_lines
from biomedpy.data.values.categories import fold, level_codes
from biomedpy.errors import InputError, suggest

Source: TypeAlias = str | PathLike[str] | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Cells:
    """Columns are addressed by their index from 0, which `find` gives."""

    source: str
    names: tuple[str, ...]  # unique
    columns: tuple[Column, ...]
    lines: NDArray[np.int64]  # (row,) where an editor or a spreadsheet shows each row
    separator: str | None = None
    notes: list[Note] = field(default_factory=list)  # what was skipped, renamed or assumed
    open_ended: bool = False  # whether rows end in a separator, which may or may not be an empty last column
    usual: dict[int, tuple[float, float]] = field(default_factory=dict)  # columns' ranges in a model's training
    missing: tuple[str, ...] = ()  # the user's words for unknown, in the columns of measurements
    unit: str = "row"  # what `lines` counts
    aliases: Sequence[Sequence[str]] = ()  # the columns' other names, from a header of two rows
    caveats: tuple[Note, ...] = ()  # what was assumed, and may be a refusal's true cause
    trusted: frozenset[str] = frozenset()  # the names of the columns that no check may drop, refuse or group by

    def __len__(self) -> int:
        return len(self.lines)

    def select(self, rows: NDArray[np.int64]) -> "Cells":
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return replace(self, columns=tuple(column.take(rows) for column in self.columns), lines=self.lines[rows])

    # Finding a column

    def named(self, name: str) -> int | None:
        """The column with this name, in any case if only one fits."""
        if name in self._by_name:
            return self._by_name[name]
        key = fold(name)
        fitting = self._by_folded_heading.get(key, [])
        if len(fitting) > 1:
            numbers = " and ".join(str(column + 1) for column in fitting)
            raise InputError(f'{self.source}: columns {numbers} are all called "{name}". Give each a name of its own.')
        if fitting:
            return fitting[0]
        for aliases in self.aliases:
            for column, alias in enumerate(aliases):
                if fold(alias) == key:
                    return column
        return None

    def find(self, column: str, role: str = "") -> int:
        """By name, or by number from 1 where no column has that name. `role`, such as "label", is for the message."""
        found = self.named(column)
        if found is not None:
            return found
        if re.fullmatch("[0-9]{1,9}", column.strip()) and 1 <= int(column) <= len(self.names):
            return int(column) - 1
        wanted = f"{role} column" if role else "column"
        raise InputError(f'{self.source}: there is no {wanted} "{column}". {self._remedy_for_absent(column)}')

    def _remedy_for_absent(self, column: str) -> str:
        if len(self.names) == 1 and re.search("[,;|]", self.names[0]):
            return "Each whole row is in one cell. Split it into columns (Excel's Text to Columns), and save again."
        has_headings = any(each.heading for each in self.columns)
        if column.strip().isdecimal() or not has_headings:
            return f"Give a number from 1 to {len(self.names)}."
        return suggest(column, self.names)

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    @cached_property
    def _by_folded_heading(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            heading = self.columns[column].heading or name
            columns.setdefault(fold(heading), []).append(column)
        return columns

    # A column as text

    def cell(self, row: int, column: int) -> str:
        return self.columns[column].text()[row].as_py()

    def text(self, column: int) -> list[str]:
        """As the file spells it, without the blanks around it."""
        return self.columns[column].text().to_pylist()

    def spellings(self, column: int) -> tuple[NDArray[np.int32], dict[str, int]]:
        """Each row's index among the column's different texts, and those texts with their counts."""
        return count_spellings(self.columns[column])

    # A column as categories

    def unknown(self, column: int, missing: Sequence[str]) -> list[str]:
        """The user's words for unknown, and the value labels of any that are codes."""
        return with_value_labels(self.columns[column], missing)

    def levels(self, column: int, missing: Sequence[str] = ()) -> Levels:
        return read_levels(self.columns[column], missing)

    def level_codes(self, column: int, levels: Sequence[str]) -> list[int]:
        """The index among known levels of each of its `spellings`, or -1.

        A level may be what the file stores behind the text: the code of a value label, or a float32 in full.
        """
        source = self.columns[column]
        spelling_of_row, spellings = self.spellings(column)
        codes = level_codes(spellings, levels)
        if -1 not in codes:
            return codes
        behind = [source.levels.get(spelling) for spelling in spellings]
        if source.stored is not None:
            _, first_rows = np.unique(spelling_of_row, return_index=True)
            for spelling, number in enumerate(source.stored[first_rows].tolist()):
                if not np.isnan(number):
                    behind[spelling] = behind[spelling] or spell(number)
        code_of: dict[str | None, int] = {level: code for code, level in enumerate(levels)}
        return [code_of.get(stored, -1) if code < 0 else code for code, stored in zip(codes, behind, strict=True)]

    def categories(self, column: int, missing: Sequence[str] = ()) -> list[str | None]:
        """Each row's value in its commonest spelling, or None where it is missing."""
        spelling_of_row, spellings, level_of = self.levels(column, missing)
        levels = np.array([level_of.get(spelling) for spelling in spellings], dtype=object)
        return levels[spelling_of_row].tolist()

    def classes(
        self, column: int, positive: Sequence[str] = (), missing: Sequence[str] = ()
    ) -> tuple[NDArray[np.int32], tuple[str, ...]]:
        """Each row's class, or -1 where it has no label, and the classes' names. Of two, the second is positive."""
        where = f'{self.source}: label column "{self.names[column]}"'
        return read_classes(as_label_column(self.columns[column]), where, positive, missing)

    # A column as numbers

    def parse(self, column: int, missing: Sequence[str] = ()) -> Parsed:
        """Reads what it can as numbers, and refuses nothing, since the column may turn out to be text."""
        return self._number_reader.parse(self.columns[column], missing, self.usual.get(column))

    def numbers(self, column: int, missing: Sequence[str] = ()) -> NDArray[np.float64]:
        """NaN where a value is missing. A word is an error, and <0.5 counts as 0.5."""
        parsed = self.parse(column, missing)
        if parsed.words.any():
            remedy = "Correct it, give the word a value with `recode`, or leave the cell empty if the value is missing."
            raise self.doubted(column, Doubt(int(parsed.words.argmax()), f"is not a number. {remedy}"))
        if parsed.doubt:
            raise self.doubted(column, parsed.doubt)
        return parsed.values

    @cached_property
    def _number_reader(self) -> NumberReader:
        """It must not refer to this object: that cycle would keep the file in memory."""
        return NumberReader(DecimalMarks(self.columns, self.separator), self.lines, self.unit)

    # Messages

    def name_rows(self, rows: Sequence[int] | NDArray[np.int64]) -> str:
        return name_lines(self.unit, self.lines[np.asarray(rows)])

    def place(self, row: int, column: int) -> str:
        across = "row" if self.unit == "column" else "column"  # as the file has it, before it was transposed
        return f'{self.source}, {self.name_rows([row])}, {across} "{self.names[column]}"'

    def doubted(self, column: int, doubt: tuple[int, str]) -> InputError:
        """The refusal of a cell, from its row and the rest of a sentence that starts with it."""
        row, reason = doubt
        return InputError(f"{self.place(row, column)}: {excerpt(self.cell(row, column))} {reason}")

    def explaining(self) -> AbstractContextManager[None]:
        """Adds the `caveats` to any refusal inside it."""
        return beside_refusals(self.caveats)


def read_cells(
    source: Source,
    header: bool = True,
    sheet: str | None = None,
    expect: Sequence[str] = (),
    *,
    encoding: str | None = None,
    transpose: bool = False,
    strict: Collection[str] = (),
) -> Cells:
    """Column names in `expect` help to find the sheet and header. The options named in `strict` have to act."""
    frame_or_path = source if isinstance(source, pd.DataFrame) else Path(source)
    kind, found = open_table(frame_or_path, sheet, expect, encoding, transpose)
    check_options_apply(found.source, kind, strict, header)
    if isinstance(found, TypedColumns) and not transpose:
        return _from_columns(found.source, found.columns, np.arange(1, found.row_count + 1), found.notes)
    grid = found.as_grid() if isinstance(found, TypedColumns) else found
    with beside_refusals(grid.caveats):
        if transpose:
            grid = transposed(grid)
        return _from_grid(grid, header, expect)


def _from_grid(grid: RawCells, header: bool, expect: Sequence[str]) -> Cells:
    if grid.has_declared_header:
        extent = find_table(grid, has_header=True, expect=())
    else:
        extent = find_table(grid, header, expect)
    columns = list(grid.columns(extent.rows, extent.names))
    for column, levels in (grid.declared_levels or {}).items():
        columns[column] = replace(columns[column], kind="categorical", levels={level: level for level in levels})
    return replace(
        _from_columns(grid.source, columns, grid.lines[extent.rows], grid.notes),
        separator=grid.separator,
        open_ended=bool((grid.widths[extent.rows] > len(columns)).any()),
        unit=grid.unit,
        aliases=[_unique_names(aliases)[0] for aliases in extent.aliases],
        caveats=grid.caveats,
    )


def _from_columns(source: str, columns: list[Column], lines: NDArray[np.int64], notes: list[Note]) -> Cells:
    names, repeated = _unique_names([column.heading for column in columns])
    if repeated:
        text = f'Several columns are called "{min(repeated)}". Repeated names have their column\'s number added.'
        notes = [*notes, Note("repeated-names", text, Severity.ACTION)]
    return Cells(source, names, tuple(columns), lines, notes=notes)


def _unique_names(headings: Sequence[str]) -> tuple[tuple[str, ...], set[str]]:
    """A name for each column, and the headings that repeat."""
    names = [" ".join(heading.split()) or f"column {number}" for number, heading in enumerate(headings, 1)]
    repeated = {name for name, count in Counter(names).items() if count > 1}
    unique = [f"{name} (column {number})" if name in repeated else name for number, name in enumerate(names, 1)]
    return tuple(unique), repeated
