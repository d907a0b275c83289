"""SPSS, Stata and SAS files, with their value labels and declared missing values."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from biomedpy._utils.notes import Note
from biomedpy.data.formats.frame import series_column, spell
from biomedpy.data.formats.isolation import isolated
from biomedpy.data.formats.limits import check_bytes
from biomedpy.data.formats.raw_cells import Column, Typed, trimmed
from biomedpy.data.formats.readstat import count_cells, read_variables
from biomedpy.data.quoting import excerpt
from biomedpy.errors import InputError, argument

_KINDS = {  # pyreadstat's name for each, its maker's, and its first bytes
    "sav": ("SPSS", rb"\$FL[23]"),
    "dta": ("Stata", rb"<stata_dta>|[\x68\x69\x6c\x6e-\x73][\x01\x02]\x01"),
    "xport": ("SAS", rb"HEADER RECORD\*{7}LIB(RARY|V8  ) HEADER"),
    "sas7bdat": ("SAS", rb"\x00{12}\xc2\xea\x81\x60"),
}
_CELL_BYTES = 100  # in the child, beside its text
_NO_ANSWER = re.compile(r"(?i)unknown|missing|refused|declined|don.?t know|no answer|not (applicable|\w+ed|known|done)")


def statistical_kind(start: bytes) -> str | None:
    return next((kind for kind, (_, signature) in _KINDS.items() if re.match(signature, start)), None)


def read_statistical(path: Path, kind: str, encoding: str | None) -> Typed:
    maker, size = _KINDS[kind][0], path.stat().st_size
    damaged = f"the {maker} file is cut, damaged or in another `encoding` ({{}}). Export it again."
    check_bytes(str(path), size)
    cells = isolated(count_cells, path, kind, encoding, needs=2 * size, damaged=damaged)
    variables = isolated(read_variables, path, kind, encoding, needs=_CELL_BYTES * cells + 3 * size, damaged=damaged)
    if not (rows := max((len(values) for values, _ in variables.values()), default=0)):
        raise InputError(f"{path}: the table is empty. It needs a row per patient.")
    notes: list[Note] = []
    return Typed(str(path), rows, [_column(name, *variable, notes) for name, variable in variables.items()], notes)


def _column(name: str, values: list[Any], labels: dict[Any, str], notes: list[Note]) -> Column:
    """Categorical if its values have labels. Labels on a few, such as a scale's ends, leave it numeric."""
    column = series_column(series := pd.Series(values, name=name))
    present = set(series.dropna().unique().tolist()) - {""}
    used = {code: label.strip() for code, label in labels.items() if code in present and label.strip()}
    if used and (len(used) == len(present) or (len(used) > 2 and len(used) >= 0.75 * len(present))):
        spelled = column.text
        names = {spell(code): label for code, label in used.items()}
        levels = {label: code for code, label in names.items()}
        text = trimmed([names.get(cell, cell) for cell in spelled().to_pylist()])
        return replace(column, text=lambda: text, kind="categorical", levels=levels, coded=column.kind == "numeric")
    notes += [_undeclared_missing(name, spell(code), label) for code, label in used.items() if _NO_ANSWER.search(label)]
    return column


def _undeclared_missing(name: str, code: str, label: str) -> Note:
    remedy = argument("missing_in", f"{name}={code}")
    return Note(
        "undeclared-missing",
        f'Column "{name}": a code whose label suggests no answer is not declared missing, so it is read as a value.',
        column=name,
        evidence=f"{code} has the label {excerpt(label)}. If it means unknown, add {remedy}.",
    )
