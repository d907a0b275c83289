"""Excel and OpenDocument workbooks, through calamine."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from biomedpy.data.formats.frame import spell
from biomedpy.data.formats.grid import HEADER_WINDOW, MAX_BYTES, Grid, check_size, collect
from biomedpy.errors import InputError, suggest

_CELL_WITH_VALUE = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')
_UNSAVED_FORMULA = re.compile(rb'<c r="\w+"( s="\d+")?><f>[^<]*</f>(<v ?/>|<v></v>|</c>)')


def read_workbook(path: Path, sheet: str | None, expect: Sequence[str]) -> Grid:
    try:
        warnings = _inspect(path) if zipfile.is_zipfile(path) else []
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            name, notes = _choose_sheet(path, book, sheet, expect)
            cells = book.get_sheet_by_name(name)
            rows, merged = cells.to_python(skip_empty_area=False), cells.merged_cell_ranges or []
            source = f"{path}, sheet {name}" if len(book.sheet_names) > 1 else str(path)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise InputError(
            f"{path}: this is not a table that can be read: the workbook is damaged, has a password, or is another "
            f"kind of file ({error}). Save it as .xlsx or CSV."
        ) from None
    grid = collect(source, ((line, [spell(cell) for cell in row]) for line, row in enumerate(rows, 1)))
    grid.stored = np.fromiter(_stored_numbers(rows), np.float64, len(grid.text))
    grid.merged_lines = [top + 2 for (top, _), (bottom, _) in merged if bottom > top]
    grid.notes = notes + warnings
    return grid


def _stored_numbers(rows: list[list[Any]]) -> Iterator[float]:
    for row in rows:
        yield from [cell if type(cell) in (float, int) else np.nan for cell in row]
    yield np.nan  # the grid's closing empty cell


def _inspect(path: Path) -> list[str]:
    """Warnings that calamine lacks. Also refuses a cell in a far corner, for which it would exhaust the memory."""
    unsaved = False
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise InputError(
                f"{path}: unpacked, the workbook is larger than the limit of {MAX_BYTES / 1e6:,.0f} MB. Save it as CSV."
            )
        for member in archive.namelist():
            if "worksheets/" not in member or not member.endswith(".xml"):
                continue
            rows, columns, tail = 0, 0, b""
            with archive.open(member) as stream:
                while block := stream.read(1 << 20):
                    if found := _CELL_WITH_VALUE.findall(tail + block):
                        letters, numbers = zip(*found, strict=True)
                        rows = max(rows, *map(int, set(numbers)))
                        columns = max(columns, *map(_column_number, set(letters)))
                        check_size(str(path), rows, columns)
                    unsaved = unsaved or (b"<f>" in block and bool(_UNSAVED_FORMULA.search(block)))
                    tail = block[-200:]
    return ["Formulas without a saved value are read as empty. Open the workbook in Excel, and save it."] * unsaved


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _choose_sheet(
    path: Path, book: CalamineWorkbook, sheet: str | None, expect: Sequence[str]
) -> tuple[str, list[str]]:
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
            top = ({spell(cell).strip().casefold() for cell in row} - {""} for row in cells.iter_rows())
            header = next((row for row in islice(top, HEADER_WINDOW) if 2 * len(row) > cells.width), set())
            if wanted and wanted <= header:
                fitting.append(about.name)
    if len(used) <= 1:
        return (used or names)[0], []
    if len(fitting) == 1:
        others = ", ".join(name for name in used if name != fitting[0])
        return fitting[0], [f'Read sheet "{fitting[0]}", and not {others}. Set `sheet` to read another.']
    raise InputError(f"{path}: several sheets hold data: {', '.join(used)}. Choose one with `sheet`.")
