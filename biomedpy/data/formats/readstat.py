"""The variables of an SPSS, Stata or SAS file, through pyreadstat. This runs in a child process."""

import codecs
from pathlib import Path
from typing import Any, NamedTuple

from biomedpy.data.formats import transport
from biomedpy.data.formats.limits import check_bytes, check_size
from biomedpy.errors import InputError

_STATA_OPENING = b"<stata_dta>"
_STATA_CLOSING = b"</stata_dta>"
# By Python's own name for each, where hyphens in place of its underscores do not make iconv's.
_ICONV_NAMES = {
    "utf-8-sig": "utf-8",
    "shift_jis": "shift_jis",
    "shift_jisx0213": "shift_jisx0213",
    "mac-roman": "macintosh",
    "mac-cyrillic": "maccyrillic",
    "mac-latin2": "mac-centraleurope",
    "big5hkscs": "big5-hkscs",
}


class Request(NamedTuple):
    extension: str  # pyreadstat's name for the format: sav, dta, xport or sas7bdat
    encoding: str | None
    member: transport.Span | None = None  # of a transport file that has several


class Variable(NamedTuple):
    name: str
    values: list[Any]  # as stored, even dates. A declared missing value is None or NaN
    labels: dict[Any, str]  # by the value that each stands for
    stored_type: str  # string, int8, int16, int32, float or double
    display_format: str


class Member(NamedTuple):
    name: str
    variables: list[str]
    span: transport.Span


def list_members(path: Path, encoding: str | None) -> list[Member]:
    """Of a SAS transport file."""
    members = []
    for span in transport.member_spans(path):
        _, metadata = _read(path, Request("xport", encoding, span), metadataonly=True)
        members.append(Member(metadata.table_name or "", metadata.column_names, span))
    return members


def count_cells(path: Path, request: Request) -> int:
    """From the file's header, so that a file that is too large or cut is refused before it is read."""
    _, metadata = _read(path, request, metadataonly=True)
    row_bytes = sum(metadata.variable_storage_width.values())
    rows = metadata.number_rows
    if rows is None or rows <= 0:  # a SAS transport file does not count its rows, but it is never compressed
        start, stop = request.member or (0, path.stat().st_size)
        rows = (stop - start) // max(row_bytes, 1)
    check_size(str(path), rows, metadata.number_columns)
    check_bytes(str(path), rows * row_bytes)
    if _is_cut(path, request, row_bytes):
        raise EOFError("its end is missing")
    return int(rows * metadata.number_columns)


def read_variables(path: Path, request: Request) -> list[Variable]:
    columns, metadata = _read(path, request)
    variables = [
        Variable(
            name,
            values,
            labels=metadata.variable_value_labels.get(name, {}),
            stored_type=metadata.readstat_variable_types[name],
            display_format=metadata.original_variable_types.get(name) or "",
        )
        for name, values in columns.items()
    ]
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


def _is_cut(path: Path, request: Request, row_bytes: int) -> bool:
    """For the formats where pyreadstat would not notice, and give the rows or the value labels that are left."""
    if request.extension == "xport":
        return transport.is_cut(path, request.member, row_bytes)
    with transport.mapped(path) as content:
        return content[: len(_STATA_OPENING)] == _STATA_OPENING and content.rfind(_STATA_CLOSING) < 0


def _read(path: Path, request: Request, **options: Any) -> tuple[dict[str, list[Any]], Any]:
    """The columns by name, and the metadata. pyreadstat knows few formats of dates, and fails on a far one."""
    import pyreadstat

    reader = getattr(pyreadstat, f"read_{request.extension}")
    file = str(path) if request.member is None else transport.as_file(path, request.member)
    encoding = None if request.encoding is None else _iconv_name(request.encoding)
    try:
        return reader(file, encoding=encoding, output_format="dict", disable_datetime_conversion=True, **options)
    except pyreadstat.ReadstatError as error:
        if encoding and "unsupported character set" in str(error):  # the library has one type for all its errors
            raise InputError(
                f'{path}: "{request.encoding}" is not an encoding of statistical files. Give `encoding` a name such '
                "as utf-8, cp1251 or shift_jis."
            ) from None
        raise


def _iconv_name(encoding: str) -> str:
    """pyreadstat takes iconv's names, and text files take Python's."""
    try:
        name = codecs.lookup(encoding).name
    except (LookupError, ValueError):  # iconv may know it still
        return encoding
    return _ICONV_NAMES.get(name) or name.replace("_", "-").replace("iso8859", "iso-8859").replace(
        "iso2022", "iso-2022"
    )
