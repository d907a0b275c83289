"""The options that say how to read a table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from biomedpy.errors import InputError, suggest
from biomedpy.outcomes import outcome_options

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
    outcome: dict[str, str] = field(default_factory=dict)  # those that a kind of outcome declares, by name

    @classmethod
    def of(cls, label: Any, **given: Any) -> "TableOptions":
        """From a caller's arguments, or as a run keeps them."""
        if label in (None, ""):
            raise InputError("Say which column to predict, with `label`.")
        return cls(str(label), **typed_options(given))

    def given(self) -> dict[str, Any]:
        """Those that are not at their defaults."""
        return {name: value for name, value in self.flat().items() if value != _DEFAULTS.get(name)}

    def flat(self) -> dict[str, Any]:
        """All of them, as `of` takes them."""
        return {name: getattr(self, name) for name in _DEFAULTS} | self.outcome


_DEFAULTS = {name: value for name, value in vars(TableOptions("")).items() if name != "outcome"}


def typed_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """As TableOptions holds them. A single value may stand for a list, and None for an option left out."""
    typed: dict[str, Any] = {}
    known = [*_DEFAULTS, *outcome_options()]
    for name, value in given.items():
        if name not in known:
            raise InputError(f"`{name}` is not an option of a table. {suggest(name, known)}")
        if value is None:
            continue
        if name not in _DEFAULTS:
            typed.setdefault("outcome", {})[name] = str(value)
        elif isinstance(_DEFAULTS[name], dict):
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
