"""Writes a table as an Excel workbook, and knows such a workbook again for as long as nobody has saved it."""

import io
import math
import re
import zipfile
from datetime import UTC, datetime
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from biomedpy._utils.csv_files import as_csv
from biomedpy.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# Excel's limits.
_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_MAX_CHARACTERS = 32_767

_NARROWEST = 12  # a column, in characters
_WIDEST = 40

# xlsxwriter gives this as the date of both creation and last change. A program that saves the workbook puts the
# present in place of the second, so the two differ from then on, however soon that is.
_FIXED_DATE = datetime(2000, 1, 1, tzinfo=UTC)
_UNTOUCHED = re.compile(
    rb"<cp:lastModifiedBy>biomedpy<.*<dcterms:created[^>]*>(?P<date>[^<]+)<.*<dcterms:modified[^>]*>(?P=date)<"
)
_PROPERTIES_BYTES = 4096


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def as_workbook(frame: "pd.DataFrame", path: Path) -> bytes:
    """Without the index. `path` is for messages."""
    import xlsxwriter

    if len(frame) >= _MAX_ROWS or frame.shape[1] > _MAX_COLUMNS:
        raise _too_large(path, f"{_MAX_ROWS - 1:,} rows and {_MAX_COLUMNS:,} columns")
    content = io.BytesIO()
    book = xlsxwriter.Workbook(content, {"in_memory": True})  # no patient in a temporary file
    book.set_properties({"author": "biomedpy", "created": _FIXED_DATE})
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    # With the prefix, a cell stays text even when it is edited.
    header_format = book.add_format({"quote_prefix": True, "bold": True})
    text_format = book.add_format({"quote_prefix": True})

    for column, (name, values) in enumerate(frame.items()):
        header = str(name)
        width = min(max(len(header) + 3, _NARROWEST), _WIDEST)
        sheet.set_column(column, column, width)
        _write_text(sheet, 0, column, header, header_format, path)
        for row, cell in enumerate(values.astype(object).where(values.notna(), ""), start=1):
            if isinstance(cell, bool):
                sheet.write_boolean(row, column, cell)
            elif isinstance(cell, Real) and math.isfinite(cell):
                sheet.write_number(row, column, cell)
            else:
                _write_text(sheet, row, column, str(cell), text_format, path)
    book.close()
    return content.getvalue()


def header_if_untouched(path: Path) -> bytes | None:
    """As a line of CSV, if the workbook is still as `as_workbook` made it."""
    import pandas as pd
    from python_calamine import CalamineWorkbook

    try:
        with zipfile.ZipFile(path) as archive, archive.open("docProps/core.xml") as properties:
            if not _UNTOUCHED.search(properties.read(_PROPERTIES_BYTES)):
                return None
        with CalamineWorkbook.from_path(path) as book:
            [header] = book.get_sheet_by_index(0, load_merged_cells=False).to_python(nrows=1)
        return as_csv(pd.DataFrame(columns=header)).encode()
    except Exception:  # whatever is wrong with it, it is not a workbook as we left it
        return None


def _write_text(sheet: Any, row: int, column: int, text: str, cell_format: Any, path: Path) -> None:
    if len(text) > _MAX_CHARACTERS:
        raise _too_large(path, f"{_MAX_CHARACTERS:,} characters in a cell")
    if text.startswith("<r>") and text.endswith("</r>"):
        # xlsxwriter would take it for its own XML. In pieces, of which it wants three, it is escaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], cell_format)
    elif text:
        sheet.write_string(row, column, text, cell_format)


def _too_large(path: Path, limit: str) -> InputError:
    return InputError(f"{path}: a workbook holds at most {limit}. Name the file {path.stem}.csv.")
