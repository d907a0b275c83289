"""The value labels of SPSS and Stata. A cell's text is its label if it has one, whatever the other rows hold."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from biomedpy._utils.arrays import Floats
from biomedpy._utils.notes import Note, Remedy
from biomedpy.data.findings import column_refusal
from biomedpy.data.formats.raw_cells import Column, trimmed
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.numbers import read_plain

_MIN_LABELS = 3  # of a categorical variable that has values without one. Two may be a scale's ends
_MIN_LABELLED_SHARE = 0.75  # of such a variable's different values
_NO_ANSWER = re.compile(
    r"(?i)\W*(\d+\W+)?(unknown|missing|refused|refusal|declined|(don.?t|do not) know|no (answer|response|data)"
    r"|not (applicable|available|known|done|sure|asked|answered|ascertained|assessed|measured|recorded|reported|stated"
    r"|tested|collected|specified|performed|documented)|prefer not to (say|answer)|n/a)"
    r"( (data|value|answer|to answer))?\W*([/,;(].*| or .*)?"
)


def with_labels(column: Column, labels: Mapping[str, str]) -> Column:
    """`labels` are by code. The values that are present decide only its kind, which a model remembers."""
    codes = column.text()
    present = set(codes.unique().to_pylist()) - {""}
    labels = {code: label for code, label in labels.items() if code in present and label}
    if not labels:
        return column
    column = _as_numbers_if_digits(column, codes)
    is_categorical = _is_categorical(len(labels), len(present))
    return replace(
        column,
        text=cache(lambda: _respelled(codes, labels)),
        kind="categorical" if is_categorical else column.kind,
        levels={label: code for code, label in labels.items()},
        coded=is_categorical and column.kind == "numeric",
    )


def _as_numbers_if_digits(column: Column, codes: pa.Array) -> Column:
    """A string variable's labels must not hide that its codes are numbers."""
    if column.kind is not None:
        return column
    numbers = read_plain(codes)
    if np.isnan(numbers).sum() > pc.sum(pc.equal(codes, "")).as_py():
        return column
    return replace(column, stored=numbers, kind="numeric")


def _is_categorical(labelled_values: int, values: int) -> bool:
    """Labels on a few values, such as a scale's ends, leave it numeric."""
    if labelled_values >= _MIN_LABELS:
        return labelled_values >= _MIN_LABELLED_SHARE * values
    return labelled_values == values


def _respelled(text: pa.Array, spellings: Mapping[str, str]) -> pa.Array:
    return trimmed([spellings.get(cell, cell) for cell in text.to_pylist()])


def as_label_column(column: Column) -> Column:
    """Classes are named by their codes, unless the value labels cover them."""
    if column.kind == "categorical" or not column.levels:
        return column
    return replace(column, text=lambda: _respelled(column.text(), column.levels), levels={})


def undeclared_missing(name: str, column: Column, values: Floats) -> list[Note]:
    """For a column whose `values` are taken as amounts, though the file labels some of them as no answer."""
    labels = {code: label for label, code in column.levels.items() if _NO_ANSWER.fullmatch(label)}
    codes = [code for code in labels if column.equals(values, [code]).any()]
    if not codes:
        return []
    finding = "the file labels a code as no answer, but does not declare it missing."
    evidence = " ".join(f"{code} has the label {excerpt(labels[code])}." for code in codes)
    remedies = [
        Remedy("If the value is unknown there", {"missing_in": {name: codes}}),
        Remedy("If it is a true amount", {"trust": [name]}),
    ]
    return [column_refusal("undeclared-missing", name, finding, remedies, evidence)]
