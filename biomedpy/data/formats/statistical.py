"""SPSS, Stata and SAS files, with their value labels and declared missing values."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from biomedpy._utils.notes import Note
from biomedpy.data.formats.frame import series_column, spell
from biomedpy.data.formats.isolation import isolated
from biomedpy.data.formats.limits import check_bytes
from biomedpy.data.formats.raw_cells import Column, TypedColumns, trimmed
from biomedpy.data.formats.readstat import Variable, count_cells, read_variables
from biomedpy.data.quoting import excerpt
from biomedpy.errors import InputError, argument


class StatisticalFormat(NamedTuple):
    extension: str  # as pyreadstat calls it
    program: str
    signature: bytes  # a pattern for the file's first bytes


_FORMATS = (
    StatisticalFormat("sav", "SPSS", rb"\$FL[23]"),
    StatisticalFormat("dta", "Stata", rb"<stata_dta>|[\x68\x69\x6c\x6e-\x73][\x01\x02]\x01"),
    StatisticalFormat("xport", "SAS", rb"HEADER RECORD\*{7}LIB(RARY|V8  ) HEADER"),
    StatisticalFormat("sas7bdat", "SAS", rb"\x00{12}\xc2\xea\x81\x60"),
)
_CELL_BYTES = 100  # of memory in the child process, beside the cell's text
_MIN_LABELS = 3  # of a categorical variable that has values without one. Two may be a scale's ends
_MIN_LABELLED_SHARE = 0.75  # of such a variable's different values
_NO_ANSWER = re.compile(r"(?i)unknown|missing|refused|declined|don.?t know|no answer|not (applicable|\w+ed|known|done)")


def statistical_format(start: bytes) -> StatisticalFormat | None:
    """From a file's first bytes."""
    return next((each for each in _FORMATS if re.match(each.signature, start)), None)


def read_statistical(path: Path, file_format: StatisticalFormat, encoding: str | None) -> TypedColumns:
    variables = _read_in_child(path, file_format, encoding)
    row_count = max((len(variable.values) for variable in variables), default=0)
    if not row_count:
        raise InputError(f"{path}: the table is empty. It needs a row per patient.")
    columns = []
    notes = []
    for variable in variables:
        column, column_notes = _column(variable)
        columns.append(column)
        notes += column_notes
    return TypedColumns(str(path), row_count, columns, notes)


def _read_in_child(path: Path, file_format: StatisticalFormat, encoding: str | None) -> list[Variable]:
    """The header first, which says how much memory the rest may take."""
    size = path.stat().st_size
    check_bytes(str(path), size)
    damaged = f"the {file_format.program} file is cut, damaged or in another `encoding` ({{}}). Export it again."
    cell_count = isolated(count_cells, path, file_format.extension, encoding, needs=2 * size, damaged=damaged)
    memory = _CELL_BYTES * cell_count + 3 * size
    return isolated(read_variables, path, file_format.extension, encoding, needs=memory, damaged=damaged)


def _column(variable: Variable) -> tuple[Column, list[Note]]:
    """Categorical if its values have labels. Labels on a few, such as a scale's ends, leave it numeric."""
    series = pd.Series(variable.values, name=variable.name)
    column = series_column(series)
    present = set(series.dropna().unique().tolist()) - {""}
    labels = {code: label.strip() for code, label in variable.labels.items() if code in present and label.strip()}
    if _is_categorical(len(labels), len(present)):
        return _with_labels(column, {spell(code): label for code, label in labels.items()}), []
    suspects = {spell(code): label for code, label in labels.items() if _NO_ANSWER.search(label)}
    return column, [_undeclared_missing(variable.name, code, label) for code, label in suspects.items()]


def _is_categorical(labelled_values: int, values: int) -> bool:
    if labelled_values >= _MIN_LABELS:
        return labelled_values >= _MIN_LABELLED_SHARE * values
    return labelled_values > 0 and labelled_values == values


def _with_labels(column: Column, labels: dict[str, str]) -> Column:
    """Each code's label becomes its text."""
    text = trimmed([labels.get(cell, cell) for cell in column.text().to_pylist()])
    levels = {label: code for code, label in labels.items()}
    return replace(column, text=lambda: text, kind="categorical", levels=levels, coded=column.kind == "numeric")


def _undeclared_missing(name: str, code: str, label: str) -> Note:
    remedy = argument("missing_in", f"{name}={code}")
    return Note(
        "undeclared-missing",
        f'Column "{name}": a code whose label suggests no answer is not declared missing, so it is read as a value.',
        column=name,
        evidence=f"{code} has the label {excerpt(label)}. If it means unknown, add {remedy}.",
    )
