"""The variables of an SPSS, Stata or SAS file, through pyreadstat. This runs in a child process."""

from pathlib import Path
from typing import Any

from biomedpy.data.formats.limits import check_bytes, check_size


def count_cells(path: Path, kind: str, encoding: str | None) -> int:
    """From the file's header. A SAS transport file does not count its rows, but it is never compressed."""
    about = _read(path, kind, encoding, metadataonly=True)[1]
    width = sum(about.variable_storage_width.values())
    rows = about.number_rows if (about.number_rows or 0) > 0 else path.stat().st_size // max(width, 1)
    check_size(str(path), rows, about.number_columns)
    check_bytes(str(path), rows * width)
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


def _read(path: Path, kind: str, encoding: str | None, **options: Any) -> Any:
    import pyreadstat

    return getattr(pyreadstat, f"read_{kind}")(str(path), encoding=encoding, output_format="dict", **options)
