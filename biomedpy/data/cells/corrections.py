"""What the user says of a table's values: `recode`, `missing_in` and `numeric` by column, and `missing` for all."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import counted
from biomedpy.data.cells.cells import Cells
from biomedpy.data.cells.parsing import Parsed
from biomedpy.data.formats.raw_cells import Column, trimmed
from biomedpy.data.options import TableOptions
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.categories import fold
from biomedpy.data.values.numbers import read_plain

_AFTER_NAME = {"recode": ":", "missing_in": "="}  # what ends the column's name where the option is given as text
_MAX_NAMED_COLUMNS = 10  # in a note


class _Change(NamedTuple):
    option: str  # "recode" or "missing_in"
    column: int
    word: str  # that the file has
    value: str  # that replaces it, which is empty for a missing value


def corrected(cells: Cells, given: Mapping[str, Any], remembered: Mapping[str, Any]) -> Cells:
    """With the options that a model has `remembered`, where they apply, and then those that the caller has `given`.

    Words are matched against the file's own cells, so 1=2 and 2=1 swap.
    """
    columns = list(cells.columns)
    notes = list(cells.notes)
    trusted = set()
    for options, strict in (remembered, False), (given, True):
        for change in _changes(cells, options, strict):
            rows = _rows_holding(cells, change.column, cells.parse(change.column), change.word)
            if rows.any():
                columns[change.column] = _rewritten(columns[change.column], rows, change.value)
            elif strict:
                notes.append(_idle_change(cells, change))
        for column in _listed(cells, options, "numeric", strict):
            columns[column] = replace(columns[column], forced=True)
        trusted |= {cells.names[column] for column in _listed(cells, options, "trust", strict)}
    return replace(cells, columns=tuple(columns), notes=notes, trusted=frozenset(trusted))


def _listed(cells: Cells, options: Mapping[str, Any], option: str, strict: bool) -> list[int]:
    """The columns that an option lists. Unless it is `strict`, one that the table lacks is passed by."""
    found = [cells.find(name, option) if strict else cells.named(name) for name in options.get(option, ())]
    return [column for column in found if column is not None]


def with_names(cells: Cells, options: TableOptions) -> TableOptions:
    """With the corrected columns given by name. A column's number would mean another column in new cases."""
    missing_in: dict[str, tuple[str, ...]] = {}
    recode: dict[str, dict[str, str]] = {}
    for change in _changes(cells, options.given(), strict=True):
        name = cells.names[change.column]
        if change.option == "recode":
            recode.setdefault(name, {})[change.word] = change.value
        else:
            missing_in[name] = (*missing_in.get(name, ()), change.word)
    numeric = tuple(cells.names[cells.find(column)] for column in options.numeric)
    trust = tuple(cells.names[cells.find(column)] for column in options.trust)
    return replace(options, numeric=numeric, trust=trust, missing_in=missing_in, recode=recode)


def missing_notes(cells: Cells, columns: Sequence[int], label_first: bool = True) -> list[Note]:
    """On the user's words for unknown that these columns never hold, or hold as if they were ordinary values."""
    if not cells.missing:
        return []
    holder_counts = dict.fromkeys(cells.missing, 0)
    ordinary_in: dict[str, list[str]] = {word: [] for word in cells.missing}
    for column in columns:
        parsed = cells.parse(column)
        is_label = label_first and column == columns[0]
        for word in holder_counts:
            rows = _rows_holding(cells, column, parsed, word)
            if not rows.any():
                continue
            holder_counts[word] += 1
            if not is_label and _lies_among_others(parsed.values, rows):
                ordinary_in[word].append(f"{excerpt(cells.names[column])} ({counted(rows.sum(), 'row')})")

    notes = [_idle_missing(word) for word, count in holder_counts.items() if count == 0]
    for word, places in ordinary_in.items():
        if places and holder_counts[word] > 1:  # a word that only one column holds was meant for it
            notes.append(_ordinary_missing(word, places))
    return notes


def _changes(cells: Cells, options: Mapping[str, Any], strict: bool) -> Iterator[_Change]:
    """Unless `strict`, a column that the cells lack is passed by."""
    for option, name, word, value in _requests(options):
        column, bare_word = _find_named(cells, name, word, _AFTER_NAME[option])
        if column is not None:
            yield _Change(option, column, bare_word, value)
        elif strict:
            yield _Change(option, cells.find(name, f"`{option}`"), word, value)


def _requests(options: Mapping[str, Any]) -> Iterator[tuple[str, str, str, str]]:
    """The option, the column's name, the word and its value."""
    for name, values in options.get("recode", {}).items():
        for word, value in values.items():
            yield "recode", name, word, value
    for name, words in options.get("missing_in", {}).items():
        for word in dict.fromkeys(words):
            yield "missing_in", name, word, ""


def _find_named(cells: Cells, name: str, word: str, mark: str) -> tuple[int | None, str]:
    """The column and the word. A name that holds the mark was split too early, and the word starts with its rest."""
    while cells.named(name) is None and mark in word:
        rest_of_name, word = word.split(mark, 1)
        name += mark + rest_of_name
    return cells.named(name), word


def _rows_holding(cells: Cells, column: int, parsed: Parsed, word: str) -> NDArray[np.bool_]:
    """The rows that hold this value, in any spelling. A limit such as <5 is not 5."""
    key = fold(word)
    rows = cells.columns[column].equals(parsed.values, [key]) & ~parsed.bounded
    if rows.any():
        return rows
    is_number = np.isfinite(read_plain(trimmed([key]))[0])
    if is_number and not parsed.words.any():  # no spelling could match, and folding every number is slow
        return rows
    spelling_of_row, spellings = cells.spellings(column)
    return np.array([fold(spelling) == key for spelling in spellings])[spelling_of_row]


def _rewritten(column: Column, rows: NDArray[np.bool_], value: str) -> Column:
    spelled = trimmed([value])
    number = read_plain(spelled)[0]
    text = pc.if_else(pa.array(rows), spelled[0].as_py(), column.text())
    stored = np.where(rows, number, np.nan if column.stored is None else column.stored)
    is_word = bool(value) and np.isnan(number)
    kind = None if is_word and column.kind == "numeric" else column.kind
    return replace(column, text=lambda: text, stored=stored, kind=kind)


def _lies_among_others(values: NDArray[np.float64], rows: NDArray[np.bool_]) -> bool:
    """Whether another value is within 1 of these rows', as in a count. A code such as 999 stands apart."""
    code = values[rows][0]
    return bool((np.abs(values[~rows] - code) <= 1).any())


def _idle_change(cells: Cells, change: _Change) -> Note:
    name = cells.names[change.column]
    text = f'`{change.option}` changes nothing: no cell of "{name}" is {excerpt(change.word)}.'
    return Note("idle-correction", text, Severity.ACTION, name)


def _idle_missing(word: str) -> Note:
    return Note("idle-missing", f"`missing` changes nothing for {excerpt(word)}: no cell holds it.", Severity.ACTION)


def _ordinary_missing(word: str, places: list[str]) -> Note:
    listed = ", ".join(places[:_MAX_NAMED_COLUMNS])
    if len(places) > _MAX_NAMED_COLUMNS:
        listed += " and more"
    return Note(
        "missing-among-values",
        f"`missing` also removes a value from {listed}, where it lies among the other values. "
        "If it is a true value there, name the columns that you mean with `missing_in`.",
        Severity.ACTION,
        evidence=f"The value is {excerpt(word)}.",
    )
