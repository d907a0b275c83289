"""Writing results without losing a user's file: `check_output` before the work, and `writing` after it."""

import io
import math
import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

from biomedpy._utils.csv_files import as_csv
from biomedpy._utils.files import WriteError, replacing
from biomedpy.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

IsOurs = Callable[[bytes], bool]

_SAMPLE_BYTES = 65_536
_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's limits
_OTHER_TABLES = (".xls", ".xlsm", ".xlsb", ".ods", ".parquet", ".sav", ".dta")
# A program that saves a workbook again changes the second date.
_UNTOUCHED = re.compile(rb"<cp:lastModifiedBy>biomedpy<.*<dcterms:created[^>]*>([^<]+)<.*<dcterms:modified[^>]*>\1<")


def check_output(path: Path, inputs: Iterable[object], is_ours: IsOurs, force: bool) -> None:
    """An input is never replaced. Another file is if it is an earlier result, or with `force`.

    `is_ours` is shown the file's first bytes, followed by its last. For a workbook that is still as `write_table`
    left it, it is shown the header, as a line of CSV.
    """
    with _bad_path(path):
        if (target := Path(os.path.realpath(path))).is_file():
            for given in inputs:
                if isinstance(given, str | os.PathLike) and Path(given).exists() and target.samefile(given):
                    raise InputError(f"{path}: writing it would overwrite the input {given}. Choose another name.")
            if not force and (sample := _sample(target)) and not is_ours(sample):
                raise InputError(
                    f"{path}: this file exists, and is not an earlier result of this command. "
                    "Choose another name, or replace it with `force=True`."
                )
    _check_place(path)


def marked(mark: str) -> IsOurs:
    """Knows a page or a figure by a text in it, such as the `mark` that `style.render` was given."""
    return lambda sample: mark.encode() in sample


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """`replacing`, at a path that the user chose: a bad one is an InputError, and missing folders are made."""
    _check_place(path)
    try:
        Path(os.path.realpath(path)).parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WriteError(f"{path}: its folder could not be made: {error.strerror}.") from None
    with replacing(path) as partial:
        yield partial


def check_table_output(path: Path, inputs: Iterable[object], is_ours: IsOurs, force: bool) -> None:
    """`check_output`, for `write_table`."""
    check_output(path, inputs, is_ours, force)
    if path.suffix.lower() in _OTHER_TABLES:
        raise InputError(f"{path}: tables are written as CSV or .xlsx. Name the file {path.stem}.csv or .xlsx.")


def write_table(frame: "pd.DataFrame", path: Path) -> None:
    """As a workbook if the name ends in .xlsx, and otherwise as UTF-8 CSV. The index is left out."""
    content = _workbook(frame, path) if path.suffix.lower() == ".xlsx" else as_csv(frame).encode()
    with writing(path) as partial:
        partial.write_bytes(content)


def _workbook(frame: "pd.DataFrame", path: Path) -> bytes:
    import xlsxwriter

    def too_large(limit: str) -> InputError:
        return InputError(f"{path}: a workbook holds at most {limit}. Name the file {path.stem}.csv.")

    if len(frame) >= _MAX_ROWS or frame.shape[1] > _MAX_COLUMNS:
        raise too_large(f"{_MAX_ROWS - 1:,} rows and {_MAX_COLUMNS:,} columns")
    book = xlsxwriter.Workbook(content := io.BytesIO(), {"in_memory": True})  # no patient in a temporary file
    # Dated in the past, so that a save within the same second shows too.
    book.set_properties({"author": "biomedpy", "created": datetime.now(UTC) - timedelta(seconds=2)})
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    # With the prefix, a cell stays text even when it is edited.
    header, text = (book.add_format({"quote_prefix": True, "bold": bold}) for bold in (True, False))
    for at, (name, column) in enumerate(frame.items()):
        sheet.set_column(at, at, min(max(len(str(name)) + 3, 12), 40))
        for row, cell in enumerate([str(name), *column.astype(object).where(column.notna(), "")]):
            if isinstance(cell, bool):
                sheet.write_boolean(row, at, cell)
            elif isinstance(cell, Real) and math.isfinite(cell):
                sheet.write_number(row, at, cell)
            elif len(cell := str(cell)) > _MAX_CHARACTERS:
                raise too_large(f"{_MAX_CHARACTERS:,} characters in a cell")
            elif cell.startswith("<r>") and cell.endswith("</r>"):  # xlsxwriter would take it for its own XML
                sheet.write_rich_string(row, at, cell[0], cell[1], cell[2:], text if row else header)
            elif cell:
                sheet.write_string(row, at, cell, text if row else header)
    book.close()
    return content.getvalue()


def _sample(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
        file.seek(max(path.stat().st_size - _SAMPLE_BYTES, len(start)))
        sample = start + file.read(_SAMPLE_BYTES)
    return (path.suffix.lower() == ".xlsx" and _header_if_untouched(path)) or sample


def _header_if_untouched(path: Path) -> bytes | None:
    import pandas as pd

    try:
        with zipfile.ZipFile(path) as archive, archive.open("docProps/core.xml") as properties:
            if not _UNTOUCHED.search(properties.read(4096)):
                return None
        return as_csv(pd.read_excel(path, nrows=0, engine="calamine")).encode()
    except Exception:  # whatever is wrong with it, it is not a workbook as we left it
        return None


def _check_place(path: Path) -> None:
    with _bad_path(path):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: this is a folder or a device. Give a file's name.")
        folder = next((parent for parent in Path(os.path.realpath(path)).parents if parent.exists()), path.parent)
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise InputError(f"{path}: cannot write in {folder}. Choose another folder.")


@contextmanager
def _bad_path(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Check the path and its permissions, and that no program has the file open."
        ) from None
