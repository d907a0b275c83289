"""What the user says of single columns: `recode`, `missing_in` and `numeric`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from biomedpy.data.categories import fold
from biomedpy.data.cells import Cells
from biomedpy.data.formats.grid import Column, trimmed
from biomedpy.data.layout import excerpt
from biomedpy.data.numbers import read_plain
from biomedpy.data.table import TableOptions


def corrected(cells: Cells, given: Mapping[str, Any], remembered: Mapping[str, Any]) -> Cells:
    """Words are matched against the file's own cells, so 1=2 and 2=1 swap. The caller's come last, and win."""
    columns, notes = list(cells.columns), list(cells.notes)
    for options in remembered, given:
        for option, column, word, value in _changes(cells, options, options is given):
            if (rows := holding(cells, column, word)).any():
                columns[column] = _rewritten(columns[column], rows, value)
            elif options is given:
                notes.append(f'`{option}` changes nothing: no cell of "{cells.names[column]}" is {excerpt(word)}.')
        for name in options.get("numeric", ()):
            if (found := cells.find(name, "numeric") if options is given else cells.named(name)) is not None:
                columns[found] = replace(columns[found], forced=True)
    return replace(cells, columns=tuple(columns), notes=notes)


def with_names(cells: Cells, options: TableOptions) -> TableOptions:
    """A column's number would mean another column in new cases."""
    missing_in: dict[str, tuple[str, ...]] = {}
    recode: dict[str, dict[str, str]] = {}
    for option, column, word, value in _changes(cells, options.given(), True):
        name = cells.names[column]
        if option == "recode":
            recode.setdefault(name, {})[word] = value
        else:
            missing_in[name] = (*missing_in.get(name, ()), word)
    numeric = tuple(cells.names[cells.find(column)] for column in options.numeric)
    return replace(options, numeric=numeric, missing_in=missing_in, recode=recode)


def holding(cells: Cells, column: int, word: str) -> NDArray[np.bool_]:
    """The rows that hold this value, in any spelling. A limit such as <5 is not 5."""
    codes, counts = cells.spellings(column)
    key = fold(word)
    rows = np.array([fold(spelling) == key for spelling in counts])[codes]
    parsed = cells.parse(column)
    return rows | (cells.columns[column].equals(parsed.values, [key]) & ~parsed.bounded)


def _changes(cells: Cells, options: Mapping[str, Any], strict: bool) -> Iterator[tuple[str, int, str, str]]:
    """The option, the column, the word and its value. Unless `strict`, a column that the cells lack is passed by."""
    gaps = {name: dict.fromkeys(words, "") for name, words in options.get("missing_in", {}).items()}
    for option, mark, by_name in ("recode", ":", options.get("recode", {})), ("missing_in", "=", gaps):
        for name, values in by_name.items():
            for word, value in values.items():
                whole, rest = name, word
                while cells.named(whole) is None and mark in rest:  # the column's name may hold the mark too
                    more, rest = rest.split(mark, 1)
                    whole += mark + more
                if (column := cells.named(whole)) is not None:
                    yield option, column, rest, value
                elif strict:
                    yield option, cells.find(name, f"`{option}`"), word, value


def _rewritten(column: Column, rows: NDArray[np.bool_], value: str) -> Column:
    spelled = trimmed([value])
    text, number = pc.if_else(pa.array(rows), spelled[0], column.text()), read_plain(spelled)[0]
    stored = np.where(rows, number, np.nan if column.stored is None else column.stored)
    kind = None if column.kind == "numeric" and value and np.isnan(number) else column.kind
    return replace(column, text=lambda: text, stored=stored, kind=kind)
