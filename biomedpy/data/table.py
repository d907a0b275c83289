"""A table of patients as numbers, and the options that say how to read one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Indices
from biomedpy.errors import InputError, suggest

DEPENDENT_ROWS = "Rows are not independent"  # opens a note that must stand beside every estimate
MISSING = -2  # the level of a missing category; -1 is a category that the table never had
DUPLICATES = ("keep", "drop", "group")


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
    numeric: tuple[str, ...] = ()
    missing_in: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by column
    recode: dict[str, dict[str, str]] = field(default_factory=dict)  # by column, each word's value
    encoding: str | None = None
    transpose: bool = False
    duplicates: str | None = None  # one of DUPLICATES; None keeps them, with a warning
    only: tuple[str, ...] = ()

    @classmethod
    def of(cls, label: Any, **given: Any) -> "TableOptions":
        """From a caller's arguments, or as a run keeps them."""
        if label in (None, ""):
            raise InputError("Say which column to predict, with `label`.")
        return cls(str(label), **typed_options(given))

    def given(self) -> dict[str, Any]:
        """Those that are not at their defaults."""
        return {name: value for name, value in vars(self).items() if value != _DEFAULTS[name]}


_DEFAULTS = vars(TableOptions(""))


def typed_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """As TableOptions holds them. A single value may stand for a list, and None for an option left out."""
    typed: dict[str, Any] = {}
    for name, value in given.items():
        if name not in _DEFAULTS:
            raise InputError(f"`{name}` is not an option of a table. {suggest(name, _DEFAULTS)}")
        if value is None:
            continue
        if isinstance(_DEFAULTS[name], dict):
            typed[name] = _missing_in(value) if name == "missing_in" else _recode(value)
        elif isinstance(_DEFAULTS[name], tuple):
            typed[name] = texts(value)
        else:
            typed[name] = bool(value) if isinstance(_DEFAULTS[name], bool) else str(value)
    if typed.get("duplicates", "keep") not in DUPLICATES:
        raise InputError(f"`duplicates` is keep, drop or group, and not {typed['duplicates']}.")
    return typed


def _missing_in(given: Any) -> dict[str, tuple[str, ...]]:
    """From a mapping, or from texts such as glucose=0."""
    if isinstance(given, Mapping):
        return {str(column): texts(words) for column, words in given.items()}
    found: dict[str, tuple[str, ...]] = {}
    for text in texts(given):
        column, _, word = text.partition("=")
        if not (column and word):
            raise InputError(f'`missing_in` needs a column and a value, such as glucose=0, and not "{text}".')
        found[column] = (*found.get(column, ()), word)
    return found


def _recode(given: Any) -> dict[str, dict[str, str]]:
    """From a mapping of mappings, or from texts such as load:Not detected=0."""
    if isinstance(given, Mapping):
        if not all(isinstance(words, Mapping) for words in given.values()):
            raise InputError("`recode` needs each column's words and values, such as {'load': {'Not detected': 0}}.")
        return {
            str(column): {str(word): "" if value is None else str(value) for word, value in words.items()}
            for column, words in given.items()
        }
    found: dict[str, dict[str, str]] = {}
    for text in texts(given):
        if not (parts := re.fullmatch("(?s)([^:]+):(.*)=([^=]*)", text)):
            raise InputError(f'`recode` needs a column, a word and a value, such as load:absent=0, and not "{text}".')
        column, word, value = parts.groups()
        if found.setdefault(column, {}).setdefault(word, value) != value:
            raise InputError(f'`recode` gives "{word}" two values in column "{column}". Keep one.')
    return found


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
    options: TableOptions | None = None  # how it was read, with names for the columns that a model must find again

    @property
    def rows(self) -> Indices:
        return np.arange(len(self.labels))

    def of_rows(self, rows: Indices, groups: NDArray[np.int32] | None) -> "Table":
        """Without some duplicates, or with their groups merged, which then have no names."""
        if len(rows) == len(self.labels) and groups is self.groups:
            return self
        table = replace(self, values=self.values[rows], labels=self.labels[rows], row_numbers=self.row_numbers[rows])
        if self.sites is not None:
            used, sites = np.unique(self.sites[rows], return_inverse=True)
            table = replace(table, sites=sites.astype(np.int32), site_names=tuple(self.site_names[at] for at in used))
        return replace(table, groups=groups, patients=())
