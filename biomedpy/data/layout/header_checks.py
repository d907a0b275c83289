"""Refuses a first patient that was taken for the header, and a header that was taken for a patient."""

import re
from itertools import pairwise

from biomedpy.data.formats.raw_cells import RawCells, Rows, looks_like_number, numbers_in
from biomedpy.data.layout.headers import SAMPLE_COLUMNS
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.categories import means_missing
from biomedpy.errors import InputError

_UNSIGNED_NUMBER = re.compile(r"\d+(\.\d+)?")
# How many numbers have to rise, in steps of 1 or in any steps, before that is no patient's chance.
_MIN_CONSECUTIVE = 3
_MIN_RISING = 9


def check_has_header(grid: RawCells, names: list[str], rows: Rows) -> None:
    if _look_like_data(grid, names, rows):
        raise InputError(
            f"{grid.source}: the first row looks like data, not names: {excerpt(', '.join(names))}. If the file has no "
            "header, set `header=False` and give columns by number. Otherwise name the columns in words."
        )


def check_has_no_header(grid: RawCells, rows: Rows, width: int) -> None:
    """A header shows in a word above every numeric column."""
    if len(rows) < 2:
        return
    first = grid.row(rows[0])[:width]
    numeric = grid.numeric_columns(rows[1:])
    if len(numeric) > 1 and set(numeric) <= set(_columns_with_words(first)):
        raise InputError(
            f"{grid.place(rows[0])}: the first row holds names such as {excerpt(first[numeric[0]])}. "
            "Leave out `header=False`."
        )


def _look_like_data(grid: RawCells, names: list[str], rows: Rows) -> bool:
    """Whether they are mostly numbers, or words that their own columns hold again."""
    worded = _columns_with_words(names)
    has_word_over_numbers = not set(worded).isdisjoint(grid.numeric_columns(rows))
    if has_word_over_numbers or _are_rising_numbers(names):
        return False
    recurs = [grid.holds(rows, column, names[column]) for column in worded[:SAMPLE_COLUMNS]]
    half_are_numbers = len(names) > 1 and sum(numbers_in(names)) >= len(names) / 2
    if half_are_numbers and (not worded or any(recurs)):
        return True
    return len(recurs) > 1 and sum(recurs) > len(recurs) / 2


def _columns_with_words(cells: list[str]) -> list[int]:
    return [column for column, cell in enumerate(cells) if not looks_like_number(cell) and not means_missing(cell)]


def _are_rising_numbers(names: list[str]) -> bool:
    """Wavelengths, years and pandas's 0, 1, 2 are numbers that name columns. They rise, as data seldom do."""
    numbers = [float(name) for name in names if _UNSIGNED_NUMBER.fullmatch(name)]
    if len(numbers) < _MIN_CONSECUTIVE or len(numbers) != sum(numbers_in(names)):
        return False
    if not all(earlier < later for earlier, later in pairwise(numbers)):
        return False
    first = int(numbers[0])
    are_consecutive = numbers == list(range(first, first + len(numbers)))
    return are_consecutive or len(numbers) >= _MIN_RISING
