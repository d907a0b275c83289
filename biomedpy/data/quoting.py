"""How messages about a table quote its cells and name its lines."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.notes import Note
from biomedpy._utils.text import printable
from biomedpy.errors import InputError

_MOST_ALIKE = 12
_EXAMPLES = 3


def name_lines(unit: str, lines: Sequence[int] | NDArray[np.int64]) -> str:
    """Such as "line 4" or "lines 4, 9, 11, 12, 20 and 31 more"."""
    more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
    return f"{unit}{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:5]))}{more}"


def excerpt(cell: str) -> str:
    return '"' + printable(" ".join(cell.split())[:40]) + ('..."' if len(cell) > 40 else '"')


def condensed(notes: Sequence[Note]) -> list[Note]:
    """Gathers the notes on columns by their code. Where very many share one, a single note stands for most."""
    groups: dict[str | int, list[Note]] = {}
    for position, note in enumerate(notes):
        is_of_column = isinstance(note, Note) and note.column is not None
        groups.setdefault(note.code if is_of_column else position, []).append(note)
    return [note for group in groups.values() for note in _shortened(group)]


def _shortened(alike: list[Note]) -> list[Note]:
    columns = list(dict.fromkeys(str(note.column) for note in alike)) if len(alike) > _MOST_ALIKE else []
    if len(columns) <= _MOST_ALIKE:
        return alike
    examples = [note for note in alike if note.column in columns[:_EXAMPLES]]
    names = ", ".join(excerpt(column) for column in columns[_EXAMPLES:_MOST_ALIKE])
    text = f"The same holds for {len(columns) - _EXAMPLES:,} more columns: {names} and others."
    return [*examples, Note(alike[0].code, text, alike[0].severity)]


@contextmanager
def beside_refusals(caveats: Sequence[Note]) -> Iterator[None]:
    """Adds a line to a refusal for each assumption that may be its true cause. The refusal keeps its class."""
    try:
        yield
    except InputError as error:
        added = vars(error).setdefault("caveat_codes", set())  # these blocks nest, and each caveat is said once
        for caveat in caveats:
            code = getattr(caveat, "code", caveat)
            if code not in added:
                added.add(code)
                error.args = (f"{error}\n{caveat}",)
        raise
