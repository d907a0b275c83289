"""Finds the merged cells of an OpenDocument spreadsheet, which calamine does not report."""

import zipfile
from pathlib import Path
from xml.parsers import expat

from biomedpy.data.formats.merges import Merge

_TABLE = "urn:oasis:names:tc:opendocument:xmlns:table:1.0 "  # expat puts a name's namespace before it
_SHEET = _TABLE + "table"
_ROW = _TABLE + "table-row"
_CELLS = (_TABLE + "table-cell", _TABLE + "covered-table-cell")
_NAME = _TABLE + "name"
_ROWS_REPEATED = _TABLE + "number-rows-repeated"
_COLUMNS_REPEATED = _TABLE + "number-columns-repeated"
_ROWS_SPANNED = _TABLE + "number-rows-spanned"


def opendocument_merges(path: Path, sheet: str, width: int) -> list[Merge]:
    """Those in the sheet's first `width` columns."""
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
    if not _may_have_merges(content):
        return []
    walk = _Walk(sheet, width)
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = walk.enter
    parser.Parse(content, True)
    return walk.merges


def _may_have_merges(content: bytes) -> bool:
    return b"number-rows-spanned" in content


class _Walk:
    """Keeps count of the rows and columns, as one element may stand for many."""

    def __init__(self, sheet: str, width: int) -> None:
        self.sheet = sheet
        self.width = width
        self.merges: list[Merge] = []
        self.is_in_sheet = False
        self.line = 0
        self.next_line = 1
        self.next_column = 0

    def enter(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == _SHEET:
            self.is_in_sheet = attributes.get(_NAME) == self.sheet
        elif self.is_in_sheet and tag == _ROW:
            self.line = self.next_line
            self.next_line += int(attributes.get(_ROWS_REPEATED, 1))
            self.next_column = 0
        elif self.is_in_sheet and tag in _CELLS:
            self._enter_cell(attributes)

    def _enter_cell(self, attributes: dict[str, str]) -> None:
        first_column = self.next_column
        self.next_column += int(attributes.get(_COLUMNS_REPEATED, 1))
        last_line = self.line + int(attributes.get(_ROWS_SPANNED, 1)) - 1
        if last_line > self.line:
            columns = range(first_column, min(self.next_column, self.width))
            self.merges += [Merge(self.line, last_line, column) for column in columns]
