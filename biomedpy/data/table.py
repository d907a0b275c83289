"""A table of patients as numbers, and the options that say how to read one."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy.errors import InputError, suggest

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

DEPENDENT_ROWS = "Rows are not independent"  # opens a note that must stand beside every estimate


def texts(given: Any) -> tuple[str, ...]:
    """An argument that is one value, several, or None."""
    return tuple(
        map(str, given if np.iterable(given) and not isinstance(given, str) else [given] * (given is not None))
    )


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
    site: str | None = None

    @classmethod
    def of(cls, label: Any, **given: Any) -> "TableOptions":
        """From a caller's arguments, or as a run keeps them. A single value may stand for a list, and None for none."""
        if label in (None, ""):
            raise InputError("Say which column to predict, with `label`.")
        defaults = {each.name: each.default for each in fields(cls)}
        typed: dict[str, Any] = {}
        for name, value in given.items():
            if name not in defaults:
                raise InputError(f"`{name}` is not an option of a table. {suggest(name, defaults)}")
            if value is not None and isinstance(defaults[name], tuple):
                typed[name] = texts(value)
            elif value is not None:
                typed[name] = value if isinstance(defaults[name], bool) else str(value)
        return cls(str(label), **typed)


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
    test_rows: int = 0  # how many rows at the end came from a separate test file
    notes: tuple[str, ...] = ()  # warnings, and every row or column that was dropped
    patients: tuple[str, ...] = ()  # whom each code of `groups` stands for
    sites: NDArray[np.int32] | None = None  # (row,) indices into `site_names`
    site_names: tuple[str, ...] = ()

    @property
    def rows(self) -> Indices:
        return np.arange(len(self.labels))
