"""A table of patients as numbers, and the options that say how to read one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class TableOptions:
    """Columns are names, or numbers from 1 as text. Values are spelled as the user typed them."""

    label: str
    positive: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    group: str | None = None
    group_pattern: str | None = None
    header: bool = True
    sheet: str | None = None
    categorical: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Feature:
    name: str
    levels: tuple[str, ...] | None = None  # None for a numeric column

    @property
    def kind(self) -> str:
        return "numeric" if self.levels is None else "categorical"


@dataclass(frozen=True, eq=False)
class Table:
    """Codes depend on the content alone, so a messy file gives the same arrays as its clean twin."""

    source: str  # what messages call it: a file's path or a bundled set's name
    features: tuple[Feature, ...]
    values: NDArray[np.float64]  # (row, feature); a category is its index in `levels`, and NaN is missing
    labels: NDArray[np.int32]  # (row,) indices into `classes`
    classes: tuple[str, ...]  # of two, the second is the positive one
    row_numbers: NDArray[np.int32]  # (row,) from 1, among the file's data rows, so dropped rows leave gaps
    groups: NDArray[np.int32] | None = None  # (row,) equal for the rows of one patient
    patients: tuple[str, ...] = ()  # whom each code of `groups` stands for
    test_rows: int = 0  # how many rows at the end came from a separate test file
    notes: tuple[str, ...] = ()  # warnings, and every row or column that was dropped

    @property
    def rows(self) -> Indices:
        return np.arange(len(self.labels))
