"""Reads the columns' names from a header of one row or two, and counts the rows of units below it."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from biomedpy._utils.notes import Note, Severity
from biomedpy.data.formats.raw_cells import RawCells, Rows, numbers_in
from biomedpy.data.quoting import name_lines
from biomedpy.data.values.categories import fold, means_missing

SAMPLE_COLUMNS = 50  # that are searched for a word, since each search reads a whole column
_MAX_DESCRIPTION_ROWS = 5
_MIN_ROWS_FOR_DESCRIPTIONS = 5  # fewer cannot show that a row is unlike the others


class Header(NamedTuple):
    names: list[str]
    aliases: list[list[str]]  # the other ways to read a header of two rows. A column answers to any of them
    start: int  # its first row
    stop: int  # the row after its last

    @property
    def rows(self) -> Rows:
        return np.arange(self.start, self.stop)


def read_header(grid: RawCells, top: int, expect: Sequence[str]) -> Header:
    """The names in row `top`, joined with the row below or above if the two make one header."""
    names = grid.row(top)
    one_row = Header(names, aliases=[], start=top, stop=top + 1)
    if grid.has_declared_header:
        return one_row

    with_row_below = _joined_names(grid, upper=top)
    if with_row_below:
        return _two_rows(grid, top, with_row_below, names)
    with_row_above = _joined_names(grid, upper=top - 1)
    if not with_row_above:
        return one_row
    if _needs_upper_row(names, with_row_above, expect):
        return _two_rows(grid, top - 1, with_row_above, names)
    return one_row._replace(aliases=[with_row_above, grid.row(top - 1)])


def count_description_rows(grid: RawCells, rows: Rows) -> int:
    """How many of the first rows hold units, or a survey's questions."""
    count = 0
    while count < _MAX_DESCRIPTION_ROWS and _starts_with_descriptions(grid, rows[count:]):
        count += 1
    return count


def _two_rows(grid: RawCells, upper: int, joined: list[str], unjoined: list[str]) -> Header:
    text = f"The columns' names join {name_lines(grid.unit, grid.lines[upper : upper + 2])}."
    grid.notes.append(Note("joined-header", text, Severity.ACTION))
    return Header(joined, aliases=[unjoined, grid.row(upper), grid.row(upper + 1)], start=upper, stop=upper + 2)


def _joined_names(grid: RawCells, upper: int) -> list[str] | None:
    """If this row has headings over several columns, and the next tells those apart: Baseline CRP, Baseline ESR."""
    data_rows = np.arange(upper + 2, grid.height)
    if upper < 0 or len(data_rows) < 2:
        return None
    subheadings = grid.row(upper + 1)
    headings = _spread_headings(grid.row(upper), subheadings)
    grouped = _grouped_columns(headings, subheadings)
    if not grouped:
        return None

    # The lower row may be the first patient. It is not if it has words over numbers, or is empty outside the groups.
    lone = [column for column, heading in enumerate(headings) if heading and column not in grouped]
    is_empty_elsewhere = bool(lone) and not any(subheadings[column] for column in lone)
    if not (is_empty_elsewhere or _has_words_over_numbers(grid, subheadings, grouped, data_rows)):
        return None
    return [
        f"{heading} {subheading}" if column in grouped else heading or subheading
        for column, (heading, subheading) in enumerate(zip(headings, subheadings, strict=True))
    ]


def _spread_headings(headings: list[str], subheadings: list[str]) -> list[str]:
    """A merged cell has its text in its first column alone. It reaches right as far as the subheadings run on."""
    spread = headings.copy()
    for column in range(1, len(spread)):
        if not spread[column] and subheadings[column] and subheadings[column - 1]:
            spread[column] = spread[column - 1]
    return spread


def _grouped_columns(headings: list[str], subheadings: list[str]) -> set[int]:
    """Those in a run of several under one heading, where each has a subheading of its own."""
    grouped: set[int] = set()
    for heading, run in groupby(range(len(headings)), key=lambda column: headings[column]):
        columns = list(run)
        different_subheadings = {subheadings[column] for column in columns} - {""}
        if heading and len(columns) > 1 and len(different_subheadings) == len(columns):
            grouped.update(columns)
    return grouped


def _has_words_over_numbers(grid: RawCells, cells: list[str], columns: set[int], data_rows: Rows) -> bool:
    if any(numbers_in(cells)):
        return False
    numeric = sorted(columns.intersection(grid.numeric_columns(data_rows)))
    return any(_is_new_word(grid, cells[column], data_rows, column) for column in numeric[:SAMPLE_COLUMNS])


def _needs_upper_row(names: list[str], joined: list[str], expect: Sequence[str]) -> bool:
    """Whether the row above a header is part of it, and no title: it tells names apart, or holds an expected one."""
    if _count_repeats(joined) < _count_repeats(names):
        return True
    expected = set(map(fold, expect))
    absent_from_joined = expected - set(map(fold, joined))
    absent_from_names = expected - set(map(fold, names))
    return len(absent_from_joined) < len(absent_from_names)


def _count_repeats(names: list[str]) -> int:
    filled = [name for name in names if name]
    return len(filled) - len(set(filled))


def _starts_with_descriptions(grid: RawCells, rows: Rows) -> bool:
    """Whether the first row has no number, and words of its own above at least half of the numeric columns."""
    if len(rows) < _MIN_ROWS_FOR_DESCRIPTIONS or grid.has_numbers(rows[0]):
        return False
    cells = grid.row(rows[0])
    below = rows[1:]
    numeric = grid.numeric_columns(below)[:SAMPLE_COLUMNS]
    described = sum(_is_new_word(grid, cells[column], below, column) for column in numeric)
    return described > 1 and described >= len(numeric) / 2


def _is_new_word(grid: RawCells, cell: str, rows: Rows, column: int) -> bool:
    """Neither a missing value nor one that these rows have in the column."""
    return not means_missing(cell) and not grid.holds(rows, column, cell)
