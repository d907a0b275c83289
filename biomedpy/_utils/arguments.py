"""A message names an argument in backticks, as Python takes it. These spell it as a flag, or as a key of a file."""

import ast
import json
import os
import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

_ARGUMENT = re.compile(r'"[^"\n]*"|`([a-z_]+)(?:=([^`]+))?`')  # quoted text is the user's, and stays

Speller = Callable[[str, Any], str | None]  # of a name, and its value or None. It gives None to leave them as they are


def respelled(message: str, spell: Speller) -> str:
    def replacement(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name is None:
            return match[0]
        return spell(name, None if value is None else _literal(value)) or match[0]

    return _ARGUMENT.sub(replacement, message)


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def flag_of(name: str, value: Any) -> str:
    return ("--no-" if value is False else "--") + name.replace("_", "-")


def as_flags(name: str, value: Any) -> str:
    flag = flag_of(name, value)
    if value is None or isinstance(value, bool):
        return flag
    return " ".join(f"{flag} {shell_quoted(word)}" for word in _words(value))


def _words(value: Any) -> list[str]:
    """One for each time that the flag is given: VALUE, COLUMN=VALUE or COLUMN:WORD=VALUE."""
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    if not isinstance(value, Mapping):
        return [str(value)]
    words = []
    for column, given in value.items():
        if isinstance(given, Mapping):
            words += [f"{column}:{word}={meaning}" for word, meaning in given.items()]
        else:
            words += [f"{column}={word}" for word in _words(given)]
    return words


def as_key(name: str, value: Any) -> str | None:
    """JSON is YAML too."""
    return None if value is None else f"`{name}: {json.dumps(value, ensure_ascii=False)}`"


def shell_quoted(word: str) -> str:
    """As this system's shell wants it. Windows's knows no single quotes, and takes a backslash as it is."""
    if os.name != "nt":
        return shlex.quote(word)
    if re.fullmatch(r"[\w.:=/\\+-]+", word):
        return word
    return '"' + word.replace('"', '""') + '"'
