"""Results go to standard output, and messages to standard error."""

import ast
import json
import os
import re
import shlex
import sys
from contextlib import suppress
from typing import Any

from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import printable

flags: set[str] = set()  # those of the running command

_ARGUMENT = re.compile(r'"[^"\n]*"|`([a-z_]+)(?:=([^`]+))?`')  # quoted text is the user's, and stays


def spelled(message: str) -> str:
    """With the library's arguments as this command's flags. One that it lacks is a key of the exploration file."""
    return _ARGUMENT.sub(_as_flag, message)


def _as_flag(match: re.Match[str]) -> str:
    name, value = match.groups()
    if name is None:
        return match[0]
    is_switched_off = value == "False"
    flag = ("--no-" if is_switched_off else "--") + name.replace("_", "-")
    if flag not in flags:
        return f"`{name}: false`" if is_switched_off else match[0]
    with suppress(ValueError, SyntaxError):
        value = ast.literal_eval(value)
    if value is None or isinstance(value, bool):
        return flag
    return f"{flag} {quoted(str(value))}"


def quoted(word: str) -> str:
    """As this system's shell wants it. Windows's knows no single quotes, and takes a backslash as it is."""
    if os.name != "nt":
        return shlex.quote(word)
    if re.fullmatch(r"[\w.:=/\\+-]+", word):
        return word
    return '"' + word.replace('"', '""') + '"'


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
    """A result, and then the summary's notes as messages."""
    notes: list[Note] = summary["notes"]
    if as_json:
        show_json(summary)
    else:
        show(f"{text}\n" if notes else text)
    for note in notes:
        kind = "warning" if note.severity == Severity.GRAVE else "note"
        say(f"{kind}: {note.with_evidence()}")
