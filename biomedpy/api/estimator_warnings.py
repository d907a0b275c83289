"""How an estimator says what it found: its actions in the log, its doubts in one warning, and nothing twice.

A search fits hundreds of clones, and Python's own filter would not hold their warnings back, since their counts differ
from fold to fold. So clones share a record of what has been said. It is kept here, and so stays out of pickles.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from biomedpy._utils.notes import Note, Severity
from biomedpy.data.quoting import condensed
from biomedpy.data.verdict import announce
from biomedpy.errors import DataWarning

_Findings = set[tuple[str, str | None]]  # each one's code and column

_CALLER = 4  # frames up from the warning: past this module, and an estimator's private and public method


@dataclass
class _Said:
    by_itself: _Findings = field(default_factory=set)
    by_clones: _Findings = field(default_factory=set)  # of a clone, the same set as `by_itself`


_said: WeakKeyDictionary[object, _Said] = WeakKeyDictionary()


def share_with_clone(estimator: object, clone: object) -> None:
    by_clones = _said.setdefault(estimator, _Said()).by_clones
    _said[clone] = _Said(by_clones, by_clones)


def start_afresh(estimator: object) -> None:
    """Before a fit, so that one which the user asks for says everything. A clone goes on as it was."""
    said = _said.setdefault(estimator, _Said())
    if said.by_itself is not said.by_clones:
        said.by_itself = set()


def tell(estimator: object, notes: Sequence[Note], doubted_from: Severity) -> None:
    """Notes of that severity or more make the warning, and the others go to the log."""
    said = _said.setdefault(estimator, _Said()).by_itself
    new = [note for note in notes if note.severity != Severity.REMARK and (note.code, note.column) not in said]
    said.update((note.code, note.column) for note in new)

    announce("X", [note for note in new if note.severity < doubted_from])
    doubts = [note for note in new if note.severity >= doubted_from]
    if doubts:
        warnings.warn(DataWarning(_message(type(estimator).__name__, doubts), doubts), stacklevel=_CALLER)


def _message(name: str, notes: Sequence[Note]) -> str:
    """Without the notes' remedies, as an estimator has none of their options but `trust`."""
    lines = [f"{name} went on, but its results may be wrong."]
    lines += [f"- {note} {note.evidence}".rstrip() for note in condensed(notes)]
    if any(note.severity == Severity.REFUSAL and note.column is not None for note in notes):
        lines.append("Correct X, or list a column that is right as it is under `trust`.")
    return "\n".join(lines)
