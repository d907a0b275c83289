"""Notes on how the cells of a column that is kept were read, where another reading is possible."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note, Remedy
from biomedpy.data.cells.cells import Cells
from biomedpy.data.cells.parsing import Parsed
from biomedpy.data.columns.tally import FEW_NUMBERS, Tally
from biomedpy.data.findings import column_action, column_refusal, column_remark
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.categories import tidy
from biomedpy.data.values.numbers import matches

REMOVE_UNITS = "To use them as numbers, remove the units and give each number a column, or list it under `numeric`."

_MANY_CATEGORIES = 20
_MANY_UNREAD = 0.1  # the share of a column's numbers, from which those that cannot be read are no slips
_WITH_UNIT = re.compile(r"[$£€] ?[\d.,]+|[+-]?[\d.,]+ ?[^\d.,-][^\d]*\d?|\d+ ?/ ?\d+")  # $5, 5 mg or 120/80


def reading_notes(cells: Cells, column: int, parsed: Parsed, tally: Tally) -> list[Note]:
    """On the cells of a numeric column that are not plain numbers."""
    notes = []
    if parsed.words.any():
        notes.append(_words_among_numbers(cells, column, np.flatnonzero(parsed.words), tally.distinct))
    if parsed.bounded.any():
        finding = "a limit is read as its number"
        notes.append(_marked_numbers("limits", finding, cells, column, parsed.values, np.flatnonzero(parsed.bounded)))
    if parsed.flagged.any():
        finding = "a flagged result is read as its number"
        notes.append(_marked_numbers("flags", finding, cells, column, parsed.values, np.flatnonzero(parsed.flagged)))
    if parsed.remark:
        finding = "some cells are not plain numbers."
        notes.append(column_remark("number-form", cells.names[column], finding, f"{parsed.remark}."))
    return notes


def unread_numbers(cells: Cells, column: int, parsed: Parsed, tally: Tally) -> list[Note]:
    """A refusal where many cells, such as "5 mg" or "10-20", hold a number that would be lost as a missing value."""
    rows = np.flatnonzero(parsed.words)
    if len(rows) < 5:
        return []
    rows = rows[matches(cells.columns[column].text().take(rows), r"^\W?\d")]
    if len(rows) < max(5, _MANY_UNREAD * (len(rows) + tally.rows)):
        return []
    name = cells.names[column]
    finding = f"many cells start like a number but are none ({cells.name_rows(rows)})."
    remedies = [
        Remedy("If they are measurements, write them in the file as plain numbers, in one unit."),
        Remedy("To read them as missing", {"trust": [name]}),
    ]
    return [
        column_refusal("unread-numbers", name, finding, remedies, f"One is {excerpt(cells.cell(rows[0], column))}.")
    ]


def text_notes(cells: Cells, column: int, parsed: Parsed, levels: Sequence[str]) -> list[Note]:
    """One at most, on text that is read as categories."""
    name = cells.names[column]
    if have_units(levels):
        finding = f"its values have units, and are read as {len(levels)} categories. {REMOVE_UNITS}"
        return [column_action("units-as-categories", name, finding, f"One is {excerpt(levels[0])}.")]
    is_plain_number = ~np.isnan(parsed.values) & ~parsed.bounded & ~parsed.flagged
    if is_plain_number.any():
        return [_numbers_as_categories(cells, column, parsed, len(levels))]
    if len(levels) > _MANY_CATEGORIES:
        return [column_remark("many-categories", name, f"it has {len(levels)} categories, and each becomes an input.")]
    return []


def respelling(name: str, level_of: Mapping[str, str]) -> list[Note]:
    """One at most, on a spelling that visibly differs from its level."""
    for spelling, level in level_of.items():
        if tidy(spelling) != tidy(level):
            evidence = f"{excerpt(spelling)} is read as {excerpt(level)}."
            return [column_remark("merged-spellings", name, "a category has several spellings.", evidence)]
    return []


def have_units(levels: Sequence[str]) -> bool:
    if len(levels) <= FEW_NUMBERS:
        return False
    with_unit = [level for level in levels if _WITH_UNIT.fullmatch(level)]
    return 2 * len(with_unit) > len(levels)


def _marked_numbers(code: str, finding: str, cells: Cells, column: int, values: Floats, rows: Indices) -> Note:
    evidence = f"{excerpt(cells.cell(rows[0], column))} is read as {values[rows[0]]:g}."
    return column_remark(code, cells.names[column], f"{finding} ({cells.name_rows(rows)}).", evidence)


def _words_among_numbers(cells: Cells, column: int, rows: Indices, distinct: Floats) -> Note:
    name = cells.names[column]
    finding = f"text among the numbers is read as missing ({cells.name_rows(rows)})."
    finding += " Correct it, list it under `missing`, or give it a value with `recode`."
    if len(distinct) <= 2 * FEW_NUMBERS:
        finding += " If the numbers are grades or codes, list the column under `categorical`."
    evidence = f"One such cell is {excerpt(cells.cell(rows[0], column))}."
    return column_action("words-as-missing", name, finding, evidence)


def _numbers_as_categories(cells: Cells, column: int, parsed: Parsed, level_count: int) -> Note:
    name = cells.names[column]
    row = int((parsed.words | parsed.bounded | parsed.flagged).argmax())
    finding = f"it mixes numbers with text ({cells.name_rows([row])}), and is read as {level_count} categories."
    finding += " If the text means unknown, list it under `missing`. For numbers, list the column under `numeric`."
    evidence = f"One such cell is {excerpt(cells.cell(row, column))}."
    return column_remark("numbers-as-categories", name, finding, evidence)
