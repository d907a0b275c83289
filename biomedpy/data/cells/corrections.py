"""What the user says of single columns: `recode`, `missing_in` and `numeric`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from biomedpy._utils.notes import Note
from biomedpy._utils.text import counted
from biomedpy.data.cells.cells import Cells
from biomedpy.data.cells.parsing import Parsed
from biomedpy.data.formats.raw_cells import Column, trimmed
from biomedpy.data.options import TableOptions
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.categories import fold
from biomedpy.data.values.numbers import read_plain


def corrected(cells: Cells, given: Mapping[str, Any], remembered: Mapping[str, Any]) -> Cells:
    """Words are matched against the file's own cells, so 1=2 and 2=1 swap. The caller's come last, and win."""
    columns, notes = list(cells.columns), list(cells.notes)
    for options in remembered, given:
        for option, column, word, value in _changes(cells, options, options is given):
            if (rows := _holding(cells, column, cells.parse(column), word)).any():
                columns[column] = _rewritten(columns[column], rows, value)
            elif options is given:
                text = f'`{option}` changes nothing: no cell of "{cells.names[column]}" is {excerpt(word)}.'
                notes.append(Note("idle-correction", text, column=cells.names[column]))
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


def missing_notes(cells: Cells, columns: Sequence[int], label_first: bool = True) -> list[Note]:
    """On the user's words for unknown that these columns never hold, or hold as if they were ordinary values."""
    holders: dict[str, list[str]] = {word: [] for word in cells.missing}
    ordinary: dict[str, list[str]] = {word: [] for word in cells.missing}
    for column in columns if cells.missing else ():
        parsed = cells.parse(column)
        for word in holders:
            if (rows := _holding(cells, column, parsed, word)).any():
                holders[word].append(excerpt(cells.names[column]))
                is_label = label_first and column == columns[0]
                if not is_label and (np.abs(parsed.values[~rows] - parsed.values[rows][0]) <= 1).any():
                    ordinary[word].append(f"{holders[word][-1]} ({counted(rows.sum(), 'row')})")
    notes = [_idle_missing(word) for word in holders if not holders[word]]
    notes += [_ordinary_missing(word, found) for word, found in ordinary.items() if found and len(holders[word]) > 1]
    return notes


def _idle_missing(word: str) -> Note:
    return Note("idle-missing", f"`missing` changes nothing for {excerpt(word)}: no cell holds it.")


def _ordinary_missing(word: str, places: list[str]) -> Note:
    listed = ", ".join(places[:10])
    if len(places) > 10:
        listed += " and more"
    return Note(
        "missing-among-values",
        f"`missing` also removes a value from {listed}, where it lies among the other values. "
        "If it is a true value there, name the columns that you mean with `missing_in`.",
        evidence=f"The value is {excerpt(word)}.",
    )


def _holding(cells: Cells, column: int, parsed: Parsed, word: str) -> NDArray[np.bool_]:
    """The rows that hold this value, in any spelling. A limit such as <5 is not 5."""
    source, key = cells.columns[column], fold(word)
    rows = source.equals(parsed.values, [key]) & ~parsed.bounded
    if rows.any() or (np.isfinite(read_plain(trimmed([key]))[0]) and not parsed.words.any()):  # folding numbers is slow
        return rows
    codes, counts = cells.spellings(column)
    return np.array([fold(spelling) == key for spelling in counts])[codes]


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
    text, number = pc.if_else(pa.array(rows), spelled[0].as_py(), column.text()), read_plain(spelled)[0]
    stored = np.where(rows, number, np.nan if column.stored is None else column.stored)
    kind = None if column.kind == "numeric" and value and np.isnan(number) else column.kind
    return replace(column, text=lambda: text, stored=stored, kind=kind)
