"""A validation in the terminal, and in a notebook."""

from collections.abc import Iterable, Sequence

from biomedpy._utils.notes import Note
from biomedpy.evaluation.validation.results import Results
from biomedpy.report.blocks import wrapped
from biomedpy.report.templates import fill
from biomedpy.report.validation import tables
from biomedpy.report.validation.answer import answer, how_to_read

_LONGEST_CELL = 40


def as_text(results: Results) -> str:
    """For the terminal."""
    shown = [
        *tables.performance(results),
        *tables.net_benefit(results),
        *tables.comparisons(results),
        *tables.sites(results),
        *tables.subgroups(results),
    ]
    sections = [
        _paragraphs(answer(results)),
        *(table.as_text(spaces=2, longest_cell=_LONGEST_CELL) for table in shown),
        wrapped(how_to_read(results)),
    ]
    return "\n\n".join(sections)


def brief_text(results: Results, notes: Sequence[Note]) -> str:
    """A notebook saves this beside the HTML, so neither has the notes' evidence."""
    return _paragraphs([*answer(results), *(f"Note: {note}" for note in notes)])


def brief_html(results: Results, notes: Sequence[Note]) -> str:
    return fill("report/brief.html", answer=answer(results), tables=tables.performance(results), notes=notes)


def _paragraphs(paragraphs: Iterable[str]) -> str:
    return "\n".join(wrapped(paragraph) for paragraph in paragraphs)
