"""A note: something found in a table, or said of a result, that code can recognise without reading it."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple, Self

from biomedpy.errors import argument


class Severity(IntEnum):
    """A finding about a table is a remark, an action or a refusal: data/verdict.py carries each out."""

    REMARK = 0  # the evidence is weak, or it says how a result was reached
    ACTION = 1  # one action is right under every reading, and it was taken
    WARNING = 2  # a limit of a result, such as that it rests on few events
    GRAVE = 3  # of a stored run: every estimate may be wrong, so it stands beside each
    REFUSAL = 4  # two readings give different results, and the user must choose


class Remedy(NamedTuple):
    """One reading of a finding, with the options that say it."""

    text: str  # "If 999 means unknown", or a whole sentence where no option helps
    options: Mapping[str, Any] | None = None  # as Python takes them, such as {"missing_in": {"weight": ["999"]}}

    def __str__(self) -> str:
        return self.text if self.options is None else f"{self.text}, add {arguments(self.options)}."


def arguments(options: Mapping[str, Any]) -> str:
    return " ".join(argument(name, value) for name, value in options.items())


class Note(str):
    """Its text may be shared: it quotes no cell. Whatever does is `evidence`, which only `with_evidence` shows.

    It is a string, so that a page, a file or a log that knows nothing of notes gets the safe part.
    """

    code: str  # the kind of finding, such as "copied-rows". Code and tests go by this, never by the text
    severity: Severity
    column: str | None
    evidence: str  # further sentences, for the terminal
    remedies: tuple[Remedy, ...]  # the likeliest first. They may quote cells too

    def __new__(
        cls,
        code: str,
        text: str,
        severity: Severity = Severity.WARNING,
        column: str | None = None,
        evidence: str = "",
        remedies: Sequence[Remedy] = (),
    ) -> Self:
        note = super().__new__(cls, text)
        note.code = code
        note.severity = severity
        note.column = column
        note.evidence = evidence
        note.remedies = tuple(remedies)
        return note

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.code, str(self), self.severity, self.column, self.evidence, self.remedies

    def reworded(self, text: str) -> "Note":
        return Note(self.code, text, self.severity, self.column, self.evidence, self.remedies)

    def with_evidence(self) -> "Note":
        """And with its remedies, for the eyes of whoever has the table."""
        sentences = [self, self.evidence, *map(str, self.remedies)]
        return Note(self.code, " ".join(filter(None, sentences)), self.severity, self.column)

    def to_json(self) -> dict[str, Any]:
        """What may be shared."""
        return {"code": self.code, "text": str(self), "severity": self.severity.name.lower(), "column": self.column}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Note":
        return cls(stored["code"], stored["text"], Severity[stored["severity"].upper()], stored["column"])


def gravest_first(notes: Iterable[Note]) -> list[Note]:
    """Refusals and grave notes lead, and the rest keep their order."""
    return sorted(notes, key=lambda note: note.severity < Severity.GRAVE)
