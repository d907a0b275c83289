"""A note: something found in a table, or said of a result, that code can recognise without reading it."""

from enum import IntEnum
from typing import Any, Self


class Severity(IntEnum):
    REMARK = 0  # weak evidence, or how a result was reached
    ACTION = 1  # something was done to the table, such as dropping a column
    WARNING = 2  # a result may be wrong
    GRAVE = 3  # every estimate may be wrong, so it stands beside each


class Note(str):
    """Its text may be shared: it quotes no cell. Whatever does is `evidence`, which only `with_evidence` shows.

    It is a string, so that a page, a file or a log that knows nothing of notes gets the safe part.
    """

    code: str  # the kind of finding, such as "copied-rows". Code and tests go by this, never by the text
    severity: Severity
    column: str | None
    evidence: str  # further sentences, for the terminal

    def __new__(
        cls, code: str, text: str, severity: Severity = Severity.WARNING, column: str | None = None, evidence: str = ""
    ) -> Self:
        note = super().__new__(cls, text)
        note.code = code
        note.severity = severity
        note.column = column
        note.evidence = evidence
        return note

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.code, str(self), self.severity, self.column, self.evidence

    def reworded(self, text: str) -> "Note":
        return Note(self.code, text, self.severity, self.column, self.evidence)

    def with_evidence(self) -> "Note":
        """For the eyes of whoever has the table."""
        if not self.evidence:
            return self
        return Note(self.code, f"{self} {self.evidence}", self.severity, self.column)

    def to_json(self) -> dict[str, Any]:
        """Without the evidence."""
        return {"code": self.code, "text": str(self), "severity": self.severity.name.lower(), "column": self.column}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Note":
        return cls(stored["code"], stored["text"], Severity[stored["severity"].upper()], stored["column"])


def gravest_first(notes: list[Note]) -> list[Note]:
    """Grave notes lead, and the rest keep their order."""
    return sorted(notes, key=lambda note: note.severity != Severity.GRAVE)
