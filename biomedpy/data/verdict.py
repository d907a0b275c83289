"""Act or refuse: the one way from a table's findings to what the user is told.

An action has been taken by the time that it is a note, and is said in a line. Every refusal comes in one error.
A remark is left to `data`.
"""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from biomedpy._utils.notes import Note, Severity, arguments
from biomedpy._utils.text import counted
from biomedpy.data.quoting import condensed
from biomedpy.errors import InputError

logger = logging.getLogger("biomedpy")


class Refusal(InputError):
    """A table can be read in ways that give different results.

    Attributes:
        notes: Each finding, with its `code`, its `column` and its `remedies`.
    """

    def __init__(self, message: str, notes: Sequence[Note] = ()) -> None:
        super().__init__(message)
        self.notes = list(notes)


def decide(source: str, notes: Iterable[Note], trusted: Collection[str] = ()) -> list[Note]:
    """Refuses the table if a finding asks for that. Otherwise gives those to say and to record: all but remarks."""
    findings = without_trusted(notes, trusted)
    refusals = [note for note in findings if note.severity == Severity.REFUSAL]
    if refusals:
        raise Refusal(_message(source, refusals), refusals)
    return [note for note in findings if note.severity != Severity.REMARK]


def without_trusted(notes: Iterable[Note], trusted: Collection[str]) -> list[Note]:
    """No trusted column is refused. A check that would drop one, or group by it, must ask before it acts."""
    return [note for note in notes if note.severity != Severity.REFUSAL or note.column not in trusted]


def announce(source: str, notes: Sequence[Note]) -> None:
    """On the terminal, and so with their evidence."""
    for note in condensed(notes):
        logger.warning("%s: %s", source, note.with_evidence(), extra={"note": note})


def _message(source: str, refusals: list[Note]) -> str:
    if len(refusals) == 1:
        return f"{source}: {refusals[0].with_evidence()}"
    lines = [f"{source}: {counted(len(refusals), 'thing')} must be settled first."]
    lines += [f"- {note.with_evidence()}" for note in condensed(refusals)]
    likeliest = [note.remedies[0].options for note in refusals if note.remedies and note.remedies[0].options]
    if len(likeliest) > 1:
        lines.append(f"For the first reading of each, add {arguments(_merged(likeliest))}")
    return "\n".join(lines)


def _merged(options: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Lists and mappings add up, at every depth."""
    merged: dict[str, Any] = {}
    for each in options:
        for name, value in each.items():
            if isinstance(value, Mapping):
                merged[name] = _merged([merged.get(name, {}), value])
            elif isinstance(value, list):
                merged[name] = list(dict.fromkeys([*merged.get(name, []), *value]))
            else:
                merged[name] = value
    return merged
