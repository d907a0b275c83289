"""Results go to standard output, and messages to standard error."""

import json
import sys
from typing import Any

from biomedpy._utils.arguments import as_flags, as_key, flag_of, respelled
from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import printable

flags: set[str] = set()  # those of the running command


def spelled(message: str) -> str:
    """With the library's arguments as this command's flags. One that it lacks is a key of the exploration file."""
    return respelled(message, _spell)


def _spell(name: str, value: Any) -> str | None:
    return as_flags(name, value) if flag_of(name, value) in flags else as_key(name, value)


def say(message: str) -> None:
    print(printable(spelled(message)), file=sys.stderr, flush=True)


def show(result: str) -> None:
    print(printable(spelled(result)), flush=True)


def show_json(result: Any) -> None:
    if isinstance(result, dict):
        messages = {key: [spelled(each) for each in result[key]] for key in ("warnings", "notes") if key in result}
        result = result | messages
    print(json.dumps(result, indent=2, allow_nan=False))


def show_with_notes(text: str, summary: dict[str, Any], as_json: bool) -> None:
    """A result, and then the summary's notes as messages. The actions were announced when they were taken."""
    notes: list[Note] = summary["notes"]
    if as_json:
        show_json(summary)
    else:
        show(f"{text}\n" if notes else text)
    for note in notes:
        if note.severity != Severity.ACTION:
            say(f"note: {note.with_evidence()}")
