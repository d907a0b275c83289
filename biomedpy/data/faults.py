"""Columns that cannot be read at all. They are gathered, so that one does not hide the others or any refusal."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from biomedpy._utils.notes import Note, Severity
from biomedpy.data.verdict import decide, without_trusted
from biomedpy.errors import InputError

_MOST_FAULTS = 12  # that are shown


@dataclass
class Faults:
    source: str
    trusted: Collection[str]
    errors: list[InputError] = field(default_factory=list)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.errors.append(error)

    def stop_if_any(self, findings: Iterable[Note]) -> None:
        """Raises them, together with the refusals among the findings."""
        if not self.errors:
            return
        refusals = [note for note in without_trusted(findings, self.trusted) if note.severity == Severity.REFUSAL]
        if len(self.errors) == 1 and not refusals:
            raise self.errors[0]
        notes = [self._as_note(error) for error in self.errors[:_MOST_FAULTS]]
        if len(self.errors) > _MOST_FAULTS:
            text = f"Columns that cannot be read either: {len(self.errors) - _MOST_FAULTS:,} more."
            notes.append(Note("unreadable", text, Severity.REFUSAL))
        decide(self.source, [*notes, *refusals])

    def _as_note(self, error: InputError) -> Note:
        """An error may quote a cell, so it is evidence."""
        evidence = str(error).removeprefix(f"{self.source}, ").removeprefix(f"{self.source}: ")
        return Note("unreadable", "Cannot be read:", Severity.REFUSAL, evidence=evidence)
