"""How messages about a table quote its cells, name its lines, and stay few and complete."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.notes import Note
from biomedpy._utils.text import printable
from biomedpy.errors import InputError

_MAX_NAMED_LINES = 5
_EXCERPT_LENGTH = 40  # characters
_MOST_ALIKE = 12  # columns whose notes of one kind are all shown
_EXAMPLES = 3  # columns whose notes are shown when there are more than that


def name_lines(unit: str, lines: Sequence[int] | NDArray[np.int64]) -> str:
    """Such as "line 4" or "lines 4, 9, 11, 12, 20 and 31 more"."""
    noun = f"{unit}s" if len(lines) > 1 else unit
    named = ", ".join(str(line) for line in lines[:_MAX_NAMED_LINES])
    if len(lines) > _MAX_NAMED_LINES:
        return f"{noun} {named} and {len(lines) - _MAX_NAMED_LINES:,} more"
    return f"{noun} {named}"


def excerpt(cell: str) -> str:
    """In quotes, on one line, shortened, and safe for a terminal."""
    one_line = " ".join(cell.split())
    shown = printable(one_line[:_EXCERPT_LENGTH])
    return f'"{shown}..."' if len(cell) > _EXCERPT_LENGTH else f'"{shown}"'


def condensed(notes: Sequence[Note]) -> list[Note]:
    """Gathers the notes on columns by their code. Where very many share one, a single note stands for most."""
    groups: dict[str | int, list[Note]] = {}
    for position, note in enumerate(notes):
        key = position if note.column is None else note.code  # a note on the whole table stands alone
        groups.setdefault(key, []).append(note)
    return [note for group in groups.values() for note in _shortened(group)]


def _shortened(alike: list[Note]) -> list[Note]:
    columns = list(dict.fromkeys(str(note.column) for note in alike))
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
            if caveat.code not in added:
                added.add(caveat.code)
                error.args = (f"{error}\n{caveat}",)
        raise
