"""The variables of an SPSS, Stata or SAS file, through pyreadstat. This runs in a child process."""

import mmap
from pathlib import Path
from typing import Any

from biomedpy.data.formats.limits import check_bytes, check_size

_RECORD = 80  # bytes, in a SAS transport file


def count_cells(path: Path, kind: str, encoding: str | None) -> int:
    """From the file's header. A SAS transport file does not count its rows, but it is never compressed."""
    about = _read(path, kind, encoding, metadataonly=True)[1]
    width = sum(about.variable_storage_width.values())
    rows = about.number_rows if (about.number_rows or 0) > 0 else path.stat().st_size // max(width, 1)
    check_size(str(path), rows, about.number_columns)
    check_bytes(str(path), rows * width)
    if _is_cut(path, kind, width):
        raise EOFError("its end is missing")
    return int(rows * about.number_columns)


def read_variables(path: Path, kind: str, encoding: str | None) -> dict[str, tuple[list[Any], dict[Any, str]]]:
    """Each variable's values and value labels. Declared missing values are None or NaN."""
    variables, about = _read(path, kind, encoding)
    labels, size = about.variable_value_labels, 0
    for name, values in variables.items():
        check_size(str(path), len(values), len(variables))
        words = map(labels[name].get, values, values) if name in labels else values
        check_bytes(str(path), size := size + sum(len(word) for word in words if type(word) is str))
    return {name: (values, labels.get(name, {})) for name, values in variables.items()}


def _is_cut(path: Path, kind: str, width: int) -> bool:
    """Where the library would give the rows, or the value labels, that are left."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if kind == "xport":  # after its last header come whole rows, and blanks to fill a record
            spare = (len(content) - content.find(b"HEADER RECORD*******OBS") - _RECORD) % max(width, 1)
            return bool(len(content) % _RECORD or content[len(content) - spare :].strip(b" \0"))
        return content[:11] == b"<stata_dta>" and content.rfind(b"</stata_dta>") < 0


def _read(path: Path, kind: str, encoding: str | None, **options: Any) -> Any:
    import pyreadstat

    return getattr(pyreadstat, f"read_{kind}")(str(path), encoding=encoding, output_format="dict", **options)
