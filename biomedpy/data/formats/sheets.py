"""A workbook's sheet, through calamine. This runs in a child process, so it imports little."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from biomedpy._utils.notes import Note, Severity
from biomedpy.data.formats.errors import SheetNeededError
from biomedpy.data.formats.limits import HEADER_WINDOW, check_bytes, check_size
from biomedpy.errors import InputError, suggest


class Sheet(NamedTuple):
    source: str
    rows: list[list[Any]]
    merged_lines: list[int]  # where a cell continues the one above
    notes: list[Note]


def read_sheet(path: Path, sheet: str | None, expect: Sequence[str]) -> Sheet:
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        name, notes = _choose_sheet(path, book, sheet, expect)
        cells = book.get_sheet_by_name(name)
        source = f"{path}, sheet {name}" if len(book.sheet_names) > 1 else str(path)
    check_size(source, *(last + 1 for last in cells.end or (0, 0)))
    rows = cells.to_python(skip_empty_area=False)
    check_bytes(source, sum(len(cell) for row in rows for cell in row if type(cell) is str))
    merged = [top + 2 for (top, _), (bottom, _) in cells.merged_cell_ranges or [] if bottom > top]
    return Sheet(source, rows, merged, notes)


def _choose_sheet(
    path: Path, book: CalamineWorkbook, sheet: str | None, expect: Sequence[str]
) -> tuple[str, list[Note]]:
    if not (names := book.sheet_names):
        raise InputError(f"{path}: the workbook has no sheet, so this is not a table.")
    if sheet is not None:
        for name in names:
            if name.strip().casefold() == sheet.strip().casefold():
                return name, []
        if re.fullmatch(r"[0-9]{1,4}", sheet) and 1 <= int(sheet) <= len(names):
            return names[int(sheet) - 1], []
        raise InputError(f'{path}: there is no sheet "{sheet}". {suggest(sheet, names)}')
    if len(names) == 1:
        return names[0], []

    wanted = {name.casefold() for name in expect}
    used, fitting = [], []
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
            continue
        if (cells := book.get_sheet_by_name(about.name)).height:
            used.append(about.name)
            # A codebook lists the names too, but down a column that has other words above them.
            top = (
                {str(cell).removesuffix(".0").strip().casefold() for cell in row} - {""} for row in cells.iter_rows()
            )
            header = next((row for row in islice(top, HEADER_WINDOW) if 2 * len(row) > cells.width), set())
            if wanted and wanted <= header:
                fitting.append(about.name)
    if len(used) <= 1:
        return (used or names)[0], []
    if len(fitting) == 1:
        others = ", ".join(name for name in used if name != fitting[0])
        text = f'Read sheet "{fitting[0]}", and not {others}. Set `sheet` to read another.'
        return fitting[0], [Note("chosen-sheet", text, Severity.ACTION)]
    raise SheetNeededError(f"{path}: several sheets hold data: {', '.join(used)}. Choose one with `sheet`.")
