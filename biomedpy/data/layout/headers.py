"""Finds the header in a grid, and the columns' names in it: on one row or two, or one short of R's row names."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.notes import Note, Severity
from biomedpy.data.formats.limits import HEADER_WINDOW
from biomedpy.data.formats.raw_cells import RawCells, numbers_in
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.categories import fold, missing_words
from biomedpy.data.values.column_names import IDENTIFIER, is_named
from biomedpy.errors import InputError

_ABSENT = missing_words(())

Rows = NDArray[np.int64]


def full_rows(counts: Rows) -> tuple[list[int], float]:
    """The rows near the top that are no titles, which fill few cells, and how many cells a row usually fills."""
    window = range(min(HEADER_WINDOW, len(counts)))
    usual = float(np.median(counts[: 4 * HEADER_WINDOW][len(window) // 2 :]))
    return [row for row in window if 2 * counts[row] > usual] or [0], usual


def first_row(grid: RawCells, counts: Rows, header: bool, expect: Sequence[str]) -> int:
    """A header fills most cells, and holds the names that the caller expects."""
    window, (full, usual) = range(min(HEADER_WINDOW, len(counts))), full_rows(counts)
    if not header:
        return next(row for row in window if row >= full[0] or grid.has_numbers(row))
    top = full[0]
    if wanted := {fold(name) for name in expect if not numbers_in([name])[0]}:
        worded = [row for row in full if row == top or not grid.has_numbers(row)]
        holders = [row for row in worded if wanted <= set(map(fold, grid.row(row)))]
        # In several lower rows, or beside numbers, the word is a patient's value and not a name.
        if top in holders or len(holders) == 1:
            return max(holders, key=lambda row: counts[row])
    # A longer title, or headings over groups of columns, has a fuller row of words below it.
    for row in range(top + 1, len(window) - 1):
        if counts[row] > counts[top] and not grid.has_numbers(row) and grid.has_numbers(row + 1):
            top = row
        elif counts[row] >= usual:
            break
    return top


def make_room_for_row_names(grid: RawCells, top: int) -> None:
    """R's write.table leaves the row names out of its header. A file that merely lacks a name must not be shifted."""
    rows, width = top + 1 + np.flatnonzero(grid.widths[top + 1 :] > 1), grid.widths[top]  # a remark has one cell
    if not (grid.separator and len(rows) > 1 and (grid.widths[rows] == width + 1).all()):
        return
    if not (grid.filled[top, :width].all() and grid.filled[rows, width].any() and grid.are_distinct(rows, 0)):
        return
    names = grid.column(rows[:100], 0).to_pylist()
    is_counter = names == [str(number + 1) for number in range(len(names))]
    are_words = grid.separator in "\t " and not any(numbers_in(names))
    has_own_name = is_named(IDENTIFIER, grid.row(top)[0]) and not grid.are_distinct(rows, 1)
    if (grid.quoted or is_counter or are_words) and not has_own_name:
        grid.index[top], grid.filled[top] = np.roll(grid.index[top], 1), np.roll(grid.filled[top], 1)
        grid.widths[top] += 1
        text = "The header is one name short, so each row's first cell is taken for R's row name."
        grid.notes.append(Note("row-names", text, Severity.ACTION))


def joined_names(grid: RawCells, upper: int) -> list[str] | None:
    """If this row has headings over several columns, and the next tells those apart: Baseline CRP, Baseline ESR."""
    rows = np.arange(upper + 2, len(grid.lines))
    if upper < 0 or len(rows) < 2:
        return None
    above, below = grid.row(upper), grid.row(upper + 1)
    for at in range(1, len(above)):
        above[at] = above[at] or (above[at - 1] if below[at] and below[at - 1] else "")
    spans = [list(span) for name, span in groupby(range(len(above)), above.__getitem__) if name]
    shared = {at for span in spans if len({below[at] for at in span} - {""}) == len(span) > 1 for at in span}
    if not shared:
        return None
    is_number, alone = numbers_in(below), [at for at, name in enumerate(above) if name and at not in shared]
    are_words = not any(is_number) and any(
        fold(below[at]) not in _ABSENT and not grid.holds(rows, at, below[at])
        for at in sorted(shared.intersection(grid.numeric_columns(rows)))[:50]
    )
    if not (are_words or (alone and not any(below[at] for at in alone))):
        return None
    return [f"{name} {below[at]}" if at in shared else name or below[at] for at, name in enumerate(above)]


def needs_upper_row(names: list[str], joined: list[str], expect: Sequence[str]) -> bool:
    """Whether the row above a header is part of it, and no title: it tells names apart, or holds an expected one."""
    repeats = [len(used := [name for name in row if name]) - len(set(used)) for row in (names, joined)]
    wanted = set(map(fold, expect))
    return repeats[0] > repeats[1] or len(wanted - set(map(fold, names))) > len(wanted - set(map(fold, joined)))


def starts_with_units(grid: RawCells, rows: Rows) -> bool:
    """Whether the first row has no number, and words of its own above most of the numeric columns."""
    if len(rows) < 5 or grid.has_numbers(rows[0]):
        return False
    first, numeric = grid.row(rows[0]), grid.numeric_columns(rows[1:])[:50]
    worded = [at for at in numeric if fold(first[at]) not in _ABSENT and not grid.holds(rows[1:], at, first[at])]
    return len(worded) > 1 and 2 * len(worded) >= len(numeric)


def check_upright(grid: RawCells, expect: Sequence[str]) -> None:
    """Refuses a table whose expected names run down its first column, each beside its values."""
    if not expect or len(grid.lines) > 100_000 or grid.index.shape[1] < 5:
        return
    rows = np.arange(len(grid.lines))
    column = grid.column(rows, int(grid.filled[-1].argmax()))
    if len(column.unique()) < 0.8 * len(rows) or sum(numbers_in(column[:100].to_pylist())) > min(len(rows), 100) / 2:
        return
    names, wanted = list(map(fold, column.to_pylist())), set(map(fold, expect))
    if wanted <= set(names):
        cells = Counter(cell for cell in grid.row(names.index(fold(expect[0]))) if cell)
        if len(wanted) > 1 or 2 * len(cells) <= cells.total() + 1:
            remedy = "Leave out `transpose`." if grid.unit == "column" else "If so, set `transpose`."
            raise InputError(
                f'{grid.source}: "{expect[0]}" names a {"column" if grid.unit == "column" else "row"}, so the samples '
                f"or patients seem to be in {'rows' if grid.unit == 'column' else 'columns'}. {remedy}"
            )


def check_header(grid: RawCells, names: list[str], rows: Rows, header: bool) -> None:
    """Refuses a first patient taken for the header, and a header taken for a patient."""
    first, below = (names, rows[:20]) if header else (grid.row(rows[0])[: len(names)], rows[1:21])
    if not len(below):
        return
    numeric = grid.numeric_columns(below)
    is_number = numbers_in(first)
    words = [column for column, cell in enumerate(first) if not is_number[column] and fold(cell) not in _ABSENT]
    if not header:
        if len(numeric) > 1 and set(numeric) <= set(words):
            raise InputError(
                f"{grid.place(rows[0])}: the first row holds names such as {excerpt(first[numeric[0]])}. "
                "Leave out `header=False`."
            )
        return
    if set(numeric) & set(words):
        return
    # Wavelengths, years and pandas's 0, 1, 2 are numbers that name columns. They rise, and they are seldom data.
    steps = [float(cell) for cell in first if re.fullmatch(r"\d+(\.\d+)?", cell)]
    counts_up = len(steps) > 2 and len(steps) == sum(is_number) and all(a < b for a, b in pairwise(steps))
    if counts_up and (steps == list(range(int(steps[0]), int(steps[0]) + len(steps))) or len(steps) > 8):
        return
    repeated = [grid.holds(rows, column, first[column]) for column in words[:50]]
    if (any(is_number) and (2 * sum(is_number) >= len(first) > 1) and (not words or any(repeated))) or (
        len(repeated) > 1 and 2 * sum(repeated) > len(repeated)
    ):
        raise InputError(
            f"{grid.source}: the first row looks like data, not names: {excerpt(', '.join(first))}. If the file has no "
            "header, set `header=False` and give columns by number. Otherwise name the columns in words."
        )
