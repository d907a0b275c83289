"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from biomedpy._utils.notes import Note
from biomedpy.data.formats.frame import spell
from biomedpy.data.formats.isolation import isolated
from biomedpy.data.formats.limits import check_bytes
from biomedpy.data.formats.raw_cells import RawCells, collect
from biomedpy.data.formats.sheets import read_sheet
from biomedpy.errors import InputError

_UNSAVED_FORMULA = re.compile(rb'<c r="\w+"( s="\d+")?><f>[^<]*</f>(<v ?/>|<v></v>|</c>)')
_DAMAGED = (
    "this is not a table that can be read: the workbook is damaged, has a password, or is another kind of file ({}). "
    "Save it as .xlsx or CSV."
)
# Calamine takes about 130 bytes for a cell. XML spells one in 25 bytes or more, and .xls and .xlsb in as few as 6.
_XML_GROWTH, _BINARY_GROWTH = 6, 25


def read_workbook(path: Path, sheet: str | None, expect: Sequence[str]) -> RawCells:
    try:
        needs, warnings = _inspect(path) if zipfile.is_zipfile(path) else (_BINARY_GROWTH * path.stat().st_size, [])
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, UnicodeError) as error:
        raise InputError(f"{path}: {_DAMAGED.format(error)}") from None
    found = isolated(read_sheet, path, sheet, list(expect), needs=needs, damaged=_DAMAGED)
    grid = collect(found.source, ((line, [spell(cell) for cell in row]) for line, row in enumerate(found.rows, 1)))
    grid.stored = np.fromiter(_stored_numbers(found.rows), np.float64, len(grid.text))
    grid.merged_lines, grid.notes = found.merged_lines, found.notes + warnings
    return grid


def _stored_numbers(rows: list[list[Any]]) -> Iterator[float]:
    for row in rows:
        yield from [cell if type(cell) in (float, int) else np.nan for cell in row]
    yield np.nan  # the grid's closing empty cell


def _inspect(path: Path) -> tuple[int, list[Note]]:
    """The memory that reading it should take, and the warnings that calamine lacks."""
    unsaved = False
    with zipfile.ZipFile(path) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        check_bytes(str(path), sum(sizes.values()))
        for member in sizes:
            if "worksheets/" in member and member.endswith(".xml"):
                with archive.open(member) as stream:
                    while block := stream.read(1 << 20):
                        unsaved = unsaved or (b"<f>" in block and bool(_UNSAVED_FORMULA.search(block)))
    needs = sum(size * (_BINARY_GROWTH if name.endswith(".bin") else _XML_GROWTH) for name, size in sizes.items())
    warning = "Formulas without a saved value are read as empty. Open the workbook in Excel, and save it."
    return needs, [Note("unsaved-formulas", warning)] if unsaved else []
