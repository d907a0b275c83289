"""Excel and OpenDocument workbooks. `sheets` reads them in a child process, and this looks at them before and after."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from biomedpy._utils.notes import Note, Severity
from biomedpy.data.formats.frame import spell
from biomedpy.data.formats.isolation import isolated
from biomedpy.data.formats.limits import check_bytes
from biomedpy.data.formats.raw_cells import RawCells, grid_from_rows
from biomedpy.data.formats.sheets import read_sheet
from biomedpy.errors import InputError

_FORMULA_WITHOUT_VALUE = re.compile(rb'<c r="\w+"( s="\d+")?><f>[^<]*</f>(<v ?/>|<v></v>|</c>)')
_UNSAVED_FORMULAS = Note(
    "unsaved-formulas",
    "Formulas without a saved value are read as empty. Open the workbook in Excel, and save it.",
    Severity.ACTION,
)
_DAMAGED = (
    "this is not a table that can be read: the workbook is damaged, has a password, or is another kind of file ({}). "
    "Save it as .xlsx or CSV."
)
_BLOCK_BYTES = 1 << 20
# Memory for each byte of the file. Calamine takes about 130 bytes for a cell, which XML spells in 25 bytes or more, and
# .xls and .xlsb in as few as 6.
_XML_GROWTH = 6
_BINARY_GROWTH = 25


def read_workbook(path: Path, sheet: str | None, expect: Sequence[str]) -> RawCells:
    try:
        memory, notes = _inspect(path)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, UnicodeError) as error:
        raise InputError(f"{path}: {_DAMAGED.format(error)}") from None
    found = isolated(read_sheet, path, sheet, list(expect), needs=memory, damaged=_DAMAGED)

    spelled_rows = ([spell(cell) for cell in row] for row in found.rows)
    grid = grid_from_rows(found.source, enumerate(spelled_rows, 1))
    grid.stored = np.fromiter(_stored_numbers(found.rows), np.float64, count=len(grid.text))
    grid.merges = found.merges
    grid.notes = found.notes + notes
    return grid


def _stored_numbers(rows: list[list[Any]]) -> Iterator[float]:
    for row in rows:
        yield from [cell if type(cell) in (float, int) else np.nan for cell in row]  # a bool is no number
    yield np.nan  # the grid's closing empty cell


def _inspect(path: Path) -> tuple[int, list[Note]]:
    """The memory that reading it should take, and the note that calamine lacks."""
    if not zipfile.is_zipfile(path):
        return _BINARY_GROWTH * path.stat().st_size, []
    with zipfile.ZipFile(path) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        check_bytes(str(path), sum(sizes.values()))
        worksheets = [name for name in sizes if "worksheets/" in name and name.endswith(".xml")]
        unsaved = [name for name in worksheets if _has_unsaved_formulas(archive, name)]
    memory = sum(size * (_BINARY_GROWTH if name.endswith(".bin") else _XML_GROWTH) for name, size in sizes.items())
    notes = [_UNSAVED_FORMULAS] if unsaved else []
    return memory, notes


def _has_unsaved_formulas(archive: zipfile.ZipFile, worksheet: str) -> bool:
    """A program other than a spreadsheet writes a formula without computing it."""
    found = False
    with archive.open(worksheet) as stream:
        while block := stream.read(_BLOCK_BYTES):  # to the end, where zipfile notices damage
            if not found and b"<f>" in block:
                found = bool(_FORMULA_WITHOUT_VALUE.search(block))
    return found
