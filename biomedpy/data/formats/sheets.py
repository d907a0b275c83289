"""Chooses and reads a workbook's sheet, through calamine. This runs in a child process, so it imports little."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from python_calamine import CalamineSheet, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from biomedpy._utils.notes import Note, Severity
from biomedpy.data.formats.errors import SheetNeededError
from biomedpy.data.formats.limits import HEADER_WINDOW, check_bytes, check_size
from biomedpy.data.formats.merges import Merge
from biomedpy.data.formats.opendocument import opendocument_merges
from biomedpy.errors import InputError, suggest


class Sheet(NamedTuple):
    source: str
    rows: list[list[Any]]
    merges: list[Merge]
    notes: list[Note]


def read_sheet(path: Path, sheet: str | None, expect: Sequence[str]) -> Sheet:
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        name, notes = _choose_sheet(path, book, sheet, expect)
        cells, merges = _cells_and_merges(path, book, name)
        source = f"{path}, sheet {name}" if len(book.sheet_names) > 1 else str(path)
    last_row, last_column = cells.end or (0, 0)
    check_size(source, last_row + 1, last_column + 1)
    rows = cells.to_python(skip_empty_area=False)
    check_bytes(source, sum(len(cell) for row in rows for cell in row if type(cell) is str))
    return Sheet(source, rows, merges, notes)


def _cells_and_merges(path: Path, book: CalamineWorkbook, name: str) -> tuple[CalamineSheet, list[Merge]]:
    try:
        cells = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        cells = book.get_sheet_by_name(name, load_merged_cells=False)
        _, last_column = cells.end or (0, 0)
        return cells, opendocument_merges(path, name, last_column + 1)
    # Calamine counts rows from 0, and a spreadsheet from 1.
    ranges = cells.merged_cell_ranges
    return cells, [Merge(top + 1, bottom + 1, left) for (top, left), (bottom, _) in ranges if bottom > top]


def _choose_sheet(
    path: Path, book: CalamineWorkbook, sheet: str | None, expect: Sequence[str]
) -> tuple[str, list[Note]]:
    names = book.sheet_names
    if not names:
        raise InputError(f"{path}: the workbook has no sheet, so this is not a table.")
    if sheet is not None:
        return _named_sheet(path, names, sheet), []
    if len(names) == 1:
        return names[0], []
    return _likeliest_sheet(path, book, expect)


def _named_sheet(path: Path, names: list[str], sheet: str) -> str:
    """By its name in any case, or by its number from 1."""
    for name in names:
        if name.strip().casefold() == sheet.strip().casefold():
            return name
    if re.fullmatch(r"[0-9]{1,4}", sheet) and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f'{path}: there is no sheet "{sheet}". {suggest(sheet, names)}')


def _likeliest_sheet(path: Path, book: CalamineWorkbook, expect: Sequence[str]) -> tuple[str, list[Note]]:
    """The only one that holds data, or else the only one whose header has the expected names."""
    expected = {name.casefold() for name in expect}
    with_data = []
    with_names = []
    for name in _visible_worksheets(book):
        cells = book.get_sheet_by_name(name, load_merged_cells=False)
        if cells.height:
            with_data.append(name)
            if expected and expected <= _header(cells):
                with_names.append(name)

    if not with_data:
        return book.sheet_names[0], []
    if len(with_data) == 1:
        return with_data[0], []
    if len(with_names) != 1:
        raise SheetNeededError(f"{path}: several sheets hold data: {', '.join(with_data)}. Choose one with `sheet`.")
    chosen = with_names[0]
    others = ", ".join(name for name in with_data if name != chosen)
    text = f'Read sheet "{chosen}", and not {others}. Set `sheet` to read another.'
    return chosen, [Note("chosen-sheet", text, Severity.ACTION)]


def _visible_worksheets(book: CalamineWorkbook) -> list[str]:
    return [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]


def _header(cells: CalamineSheet) -> set[str]:
    """The words of the first row that is mostly filled. A codebook lists the names too, but further down."""
    for row in islice(cells.iter_rows(), HEADER_WINDOW):
        words = {str(cell).removesuffix(".0").strip().casefold() for cell in row} - {""}
        if len(words) > cells.width / 2:
            return words
    return set()
