"""Results go to standard output, and messages to standard error."""

import ast
import json
import os
import re
import shlex
import sys
from contextlib import suppress
from typing import Any

from biomedpy._utils.text import printable

flags: set[str] = set()  # those of the running command

_ARGUMENT = re.compile(r'"[^"\n]*"|`([a-z_]+)(?:=([^`]+))?`')  # quoted text is the user's, and stays


def spelled(message: str) -> str:
    """With the library's arguments as this command's flags. One that it lacks is a key of the exploration file."""

    def spell(match: re.Match[str]) -> str:
        name, value = match.groups()
        flag = f"--{'no-' * (value == 'False')}{name}".replace("_", "-")
        if flag not in flags:
            return f"`{name}: false`" if value == "False" else match[0]
        with suppress(ValueError, SyntaxError):
            value = ast.literal_eval(value)
        return flag if value is None or isinstance(value, bool) else f"{flag} {quoted(str(value))}"

    return _ARGUMENT.sub(spell, message)


def quoted(word: str) -> str:
    """As this system's shell wants it. Windows's knows no single quotes, and takes a backslash as it is."""
    if os.name != "nt":
        return shlex.quote(word)
    return word if re.fullmatch(r"[\w.:=/\\+-]+", word) else '"{}"'.format(word.replace('"', '""'))


def say(message: str) -> None:
    print(printable(spelled(message)), file=sys.stderr, flush=True)


def show(result: str) -> None:
    print(printable(spelled(result)), flush=True)


def show_json(result: Any) -> None:
    for key in {"warnings", "notes"} & set(result if isinstance(result, dict) else ()):
        result = result | {key: list(map(spelled, result[key]))}
    print(json.dumps(result, indent=2, allow_nan=False))
