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
from biomedpy.data.cells.parsing import NumberReader, Parsed
from biomedpy.data.formats.decoding import ASSUMED
from biomedpy.data.formats.opening import open_table
from biomedpy.data.formats.raw_cells import Column, RawCells, Typed
from biomedpy.data.layout.extent import find_table, transposed
from biomedpy.data.quoting import beside_refusals, excerpt, name_lines
from biomedpy.data.values.categories import assign_classes, fold, merge_spellings
from biomedpy.errors import InputError, suggest

Source: TypeAlias = str | PathLike[str] | pd.DataFrame

_ONLY_FOR = {
    "sheet": ("a workbook",),
    "encoding": ("delimited text", "ARFF", "a statistical file"),
    "header": ("delimited text", "a workbook", "a DataFrame"),
}


@dataclass(frozen=True, eq=False)
class Cells:
    """Columns are addressed by their index from 0, which `find` gives."""

    source: str
    names: tuple[str, ...]  # unique
    columns: tuple[Column, ...]
    lines: NDArray[np.int64]  # (row,) where an editor or a spreadsheet shows each row
    separator: str | None = None
    notes: list[Note] = field(default_factory=list)  # what was skipped or renamed
    open_ended: bool = False  # whether rows end in a separator, which may or may not be an empty last column
    usual: dict[int, tuple[float, float]] = field(default_factory=dict)  # columns' ranges in a model's training
    missing: tuple[str, ...] = ()  # the user's words for unknown, in the columns of measurements
    unit: str = "row"  # what `lines` counts
    aliases: Sequence[Sequence[str]] = ()  # the columns' other names, from a header of two rows
    caveats: tuple[Note, ...] = ()  # what was assumed, and may be a refusal's true cause

    def __len__(self) -> int:
        return len(self.lines)

    def explaining(self) -> AbstractContextManager[None]:
        """Adds the `caveats` to any refusal inside it."""
        return beside_refusals(self.caveats)

    def name_rows(self, rows: Sequence[int] | NDArray[np.int64]) -> str:
        return name_lines(self.unit, self.lines[np.asarray(rows)])

    def place(self, row: int, column: int) -> str:
        across = "row" if self.unit == "column" else "column"
        return f'{self.source}, {self.name_rows([row])}, {across} "{self.names[column]}"'

    def cell(self, row: int, column: int) -> str:
        return self.columns[column].text()[row].as_py()

    def select(self, rows: NDArray[np.int64]) -> "Cells":
        if len(rows) == len(self) and (rows == np.arange(len(self))).all():
            return self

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
        for names in self.aliases:
            fits = fits or [at for at, alias in enumerate(names) if fold(alias) == fold(name)]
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

    def unknown(self, column: int, missing: Sequence[str]) -> list[str]:
        """The user's words for unknown, and the value labels of any that are codes."""
        keys = set(map(fold, missing))
        return [*missing, *(level for level, code in self.columns[column].levels.items() if code in keys)]

    def levels(self, column: int, missing: Sequence[str] = ()) -> tuple[NDArray[np.int32], list[str], dict[str, str]]:
        """As `spellings`, and the level of each that is not missing. A level that the format declares is one."""
        codes, counts = self.spellings(column)
        source, missing = self.columns[column], self.unknown(column, missing)
        merged, keys = merge_spellings(counts, missing), set(map(fold, missing))
        merged |= {level: level for level in source.levels if level in counts and fold(level) not in {*keys, "?", ""}}
        if missing and source.stored is not None and source.precision is not np.float64:
            for code in np.unique(codes[source.equals(source.stored, list(keys))]):
                merged.pop(list(counts)[code], None)
        return codes, list(counts), merged

    def categories(self, column: int, missing: Sequence[str] = ()) -> list[str | None]:
        """Each row's value in its commonest spelling, or None where it is missing."""
        codes, spellings, merged = self.levels(column, missing)
        return np.array([merged.get(spelling) for spelling in spellings], dtype=object)[codes].tolist()

    def classes(
        self, column: int, positive: Sequence[str] = (), missing: Sequence[str] = ()
    ) -> tuple[NDArray[np.int32], tuple[str, ...]]:
        """Each row's class, or -1 where it has no label, and the classes' names. Of two, the second is positive."""
        rows, spellings, merged = self.levels(column, missing)
        counts: Counter[str] = Counter()
        for spelling, count in zip(spellings, np.bincount(rows).tolist(), strict=True):
            counts.update({merged[spelling]: count} if spelling in merged else {})
        if self.columns[column].coded:  # a class answers to its code too
            by_code = {code: level for level, code in self.columns[column].levels.items() if level in counts}
            if not positive and by_code.keys() == {"0", "1"} and len(counts) == 2 and fold(by_code["1"]) != "no":
                positive = ["1"]
            positive = [value if value in counts else by_code.get(fold(value), value) for value in positive]
        names, codes = assign_classes(f'{self.source}: label column "{self.names[column]}"', counts, positive)
        return np.array([codes[merged[each]] if each in merged else -1 for each in spellings], np.int32)[rows], names

    def numbers(self, column: int, missing: Sequence[str] = ()) -> NDArray[np.float64]:
        """NaN where a value is missing. A word is an error, and <0.5 counts as 0.5."""
        parsed = self.parse(column, missing)
        if parsed.words.any():
            remedy = "Correct it, give the word a value with `recode`, or leave the cell empty if the value is missing."
            raise self.doubted(column, (int(parsed.words.argmax()), f"is not a number. {remedy}"))
        if parsed.doubt:
            raise self.doubted(column, parsed.doubt)
        return parsed.values

    def parse(self, column: int, missing: Sequence[str] = ()) -> Parsed:
        """Reads what it can as numbers, and refuses nothing, since the column may turn out to be text."""
        return self._number_reader.parse(self.columns[column], missing, self.usual.get(column))

    def doubted(self, column: int, doubt: tuple[int, str]) -> InputError:
        row, reason = doubt
        return InputError(f"{self.place(row, column)}: {excerpt(self.cell(row, column))} {reason}")

    @cached_property
    def _number_reader(self) -> NumberReader:
        lines, unit = self.lines, self.unit  # a method of this object would make a cycle, and keep the file in memory
        return NumberReader(self.columns, self.separator, lambda rows: name_lines(unit, lines[np.asarray(rows)]))

    @cached_property
    def _by_name(self) -> tuple[dict[str, int], dict[str, list[int]]]:
        folded: dict[str, list[int]] = {}
        for index, column in enumerate(self.columns):
            folded.setdefault(fold(column.heading or self.names[index]), []).append(index)
        return {name: index for index, name in enumerate(self.names)}, folded


def read_cells(
    source: Source, header: bool = True, sheet: str | None = None, expect: Sequence[str] = (), *,
    encoding: str | None = None, transpose: bool = False, strict: Collection[str] = (),
) -> Cells:  # fmt: skip
    """Column names in `expect` help to find the sheet and header. The options named in `strict` have to act."""
    given = source if isinstance(source, pd.DataFrame) else Path(source)
    kind, found = open_table(given, sheet, expect, encoding, transpose)
    for option in sorted(_ONLY_FOR.keys() & strict):
        if kind not in _ONLY_FOR[option] and not (option == "header" and header):
            spelled = "header=False" if option == "header" else option
            raise InputError(f"{found.source}: `{spelled}` does not apply to {kind}. Leave it out.")
    if isinstance(found, Typed) and not transpose:
        return _named(found.source, found.columns, np.arange(found.rows) + 1, found.notes)
    grid = found.as_grid() if isinstance(found, Typed) else found
    caveats = tuple(note for note in grid.notes if note.code == ASSUMED.code)
    with beside_refusals(caveats):
        return replace(_from_grid(transposed(grid) if transpose else grid, header, expect), caveats=caveats)


def _from_grid(grid: RawCells, header: bool, expect: Sequence[str]) -> Cells:
    declared = grid.declared or {}
    (headings, *aliases), rows = find_table(
        grid, header or grid.declared is not None, expect if grid.declared is None else ()
    )
    columns = [
        replace(each, heading=name) for each, name in zip(grid.columns(rows, len(headings)), headings, strict=True)
    ]
    for at, levels in declared.items():
        columns[at] = replace(columns[at], kind="categorical", levels={level: level for level in levels})
    cells = _named(grid.source, columns, grid.lines[rows], grid.notes)
    cells = replace(cells, separator=grid.separator, unit=grid.unit, aliases=[_unique(each)[0] for each in aliases])
    return replace(cells, open_ended=bool((grid.widths[rows] > len(columns)).any()))


def _named(source: str, columns: list[Column], lines: NDArray[np.int64], notes: list[Note]) -> Cells:
    names, repeated = _unique([column.heading for column in columns])
    if repeated:
        text = f'Several columns are called "{min(repeated)}". Repeated names have their column\'s number added.'
        notes.append(Note("repeated-names", text, Severity.ACTION))
    return Cells(source, names, tuple(columns), lines, notes=notes)


def _unique(headings: Sequence[str]) -> tuple[tuple[str, ...], set[str]]:
    """A name for each column, and the headings that repeat."""
    names = [" ".join(heading.split()) or f"column {at}" for at, heading in enumerate(headings, 1)]
    repeated = {name for name, count in Counter(names).items() if count > 1}
    return tuple(f"{name} (column {at})" if name in repeated else name for at, name in enumerate(names, 1)), repeated
