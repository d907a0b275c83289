"""How messages about a table quote its cells and name its lines."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.text import printable
from biomedpy.errors import InputError

_MOST_ALIKE = 12
_PARTICULARS = re.compile(r'"[^"]*"|`[^`]*` ?|\([^)]*\)|-?\d[\d.,e+-]*( and )?|s\b')


def name_lines(unit: str, lines: Sequence[int] | NDArray[np.int64]) -> str:
    """Such as "line 4" or "lines 4, 9, 11, 12, 20 and 31 more"."""
    more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
    return f"{unit}{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:5]))}{more}"


def excerpt(cell: str) -> str:
    return '"' + printable(" ".join(cell.split())[:40]) + ('..."' if len(cell) > 40 else '"')


def condensed(notes: Sequence[str]) -> list[str]:
    """Notes on columns that differ only in their names, cells and numbers: the first few, and a line for the rest."""
    kinds: dict[str, list[str]] = {}
    for note in notes:
        is_of_column = note.startswith(('Column "', 'Dropped column "'))
        kinds.setdefault(_PARTICULARS.sub("", note) if is_of_column else note, []).append(note)
    shown = []
    for alike in kinds.values():
        shown += alike if len(alike) <= _MOST_ALIKE else alike[:3]
        if len(alike) > _MOST_ALIKE:
            names = ", ".join(excerpt(note.split('"')[1]) for note in alike[3:_MOST_ALIKE])
            shown.append(f"The same holds for {len(alike) - 3:,} more columns: {names} and others.")
    return shown


@contextmanager
def beside_refusals(caveats: Sequence[str]) -> Iterator[None]:
    """Adds a line for each assumption that may be a refusal's true cause."""
    try:
        yield
    except InputError as error:
        if not (lines := [line for line in caveats if line not in str(error)]):
            raise
        raise InputError("\n".join([str(error), *lines])) from None
