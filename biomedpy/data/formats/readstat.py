"""The variables of an SPSS, Stata or SAS file, through pyreadstat. This runs in a child process.

`extension` is pyreadstat's name for the format: sav, dta, xport or sas7bdat.
"""

import mmap
from pathlib import Path
from typing import Any, NamedTuple

from biomedpy.data.formats.limits import check_bytes, check_size

_XPORT_RECORD_BYTES = 80
_XPORT_LAST_HEADER = b"HEADER RECORD*******OBS"
_STATA_OPENING = b"<stata_dta>"
_STATA_CLOSING = b"</stata_dta>"


class Variable(NamedTuple):
    name: str
    values: list[Any]  # a declared missing value is None or NaN
    labels: dict[Any, str]  # by the value that each stands for


def count_cells(path: Path, extension: str, encoding: str | None) -> int:
    """From the file's header, so that a file that is too large or cut is refused before it is read."""
    _, metadata = _read(path, extension, encoding, metadataonly=True)
    row_bytes = sum(metadata.variable_storage_width.values())
    rows = metadata.number_rows
    if rows is None or rows <= 0:  # a SAS transport file does not count its rows, but it is never compressed
        rows = path.stat().st_size // max(row_bytes, 1)
    check_size(str(path), rows, metadata.number_columns)
    check_bytes(str(path), rows * row_bytes)
    if _is_cut(path, extension, row_bytes):
        raise EOFError("its end is missing")
    return int(rows * metadata.number_columns)


def read_variables(path: Path, extension: str, encoding: str | None) -> list[Variable]:
    columns, metadata = _read(path, extension, encoding)
    labels = metadata.variable_value_labels
    variables = [Variable(name, values, labels.get(name, {})) for name, values in columns.items()]
    size = 0
    for variable in variables:
        check_size(str(path), len(variable.values), len(variables))
        size += _text_length(variable)
        check_bytes(str(path), size)
    return variables


def _text_length(variable: Variable) -> int:
    """Once its labels stand for its values: a label is stored once, however many cells have it."""
    cells = variable.values
    if variable.labels:
        cells = [variable.labels.get(value, value) for value in cells]
    return sum(len(cell) for cell in cells if type(cell) is str)


def _is_cut(path: Path, extension: str, row_bytes: int) -> bool:
    """For the formats where pyreadstat would not notice, and give the rows or the value labels that are left."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if extension == "xport":
            return _is_xport_cut(content, row_bytes)
        return content[: len(_STATA_OPENING)] == _STATA_OPENING and content.rfind(_STATA_CLOSING) < 0


def _is_xport_cut(content: mmap.mmap, row_bytes: int) -> bool:
    """After its last header come whole rows, and blanks that fill the last record."""
    if len(content) % _XPORT_RECORD_BYTES:
        return True
    first_row = content.find(_XPORT_LAST_HEADER) + _XPORT_RECORD_BYTES
    spare_bytes = (len(content) - first_row) % max(row_bytes, 1)
    filler = content[len(content) - spare_bytes :]
    return bool(filler.strip(b" \0"))


def _read(path: Path, extension: str, encoding: str | None, **options: Any) -> tuple[dict[str, list[Any]], Any]:
    """The columns by name, and the metadata."""
    import pyreadstat

    reader = getattr(pyreadstat, f"read_{extension}")
    return reader(str(path), encoding=encoding, output_format="dict", **options)
