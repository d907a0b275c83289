"""The notes on the rows that are left out of a table."""

from enum import Enum

from biomedpy._utils.notes import Note, Severity
from biomedpy.data.formats.raw_cells import RawCells, Rows
from biomedpy.data.quoting import excerpt, name_lines


class Skipped(Enum):
    """Why a row is no patient: the note's code, and its words."""

    TITLE = "skipped-title", "above the table"
    UNITS = "skipped-units", "units or descriptions below the header"
    REPEATED_HEADER = "skipped-repeated-header", "which repeats the header"
    FOOTER = "skipped-footer", "a footer or summary below the table"


def note_skipped(grid: RawCells, rows: Rows, reason: Skipped) -> None:
    if not len(rows):
        return
    code, words = reason.value
    lines = grid.lines[rows]
    content = " ".join(grid.row(rows[0])).strip()
    text = f"Skipped {name_lines(grid.unit, lines)}, {words}."
    evidence = f"{grid.unit.capitalize()} {lines[0]} reads {excerpt(content)}."
    grid.notes.append(Note(code, text, Severity.ACTION, evidence=evidence))


def note_empty_rows(grid: RawCells, top: int, bottom: int) -> None:
    """Of those between two rows of the grid."""
    is_between = (grid.blank_lines > grid.lines[top]) & (grid.blank_lines < grid.lines[bottom])
    if is_between.any():
        text = f"Skipped {name_lines(grid.unit, grid.blank_lines[is_between])}, where every cell is empty."
        grid.notes.append(Note("skipped-empty-rows", text, Severity.ACTION))
