"""The errors that a user can mend. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input, found before anything was trained or changed. The text names the file, the place and the remedy."""


class RunError(RuntimeError):
    """A run could not go on, such as after losing its cluster or its disk. Stored trials are safe."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists the choices when none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]}?"
    names = list(by_folded.values())
    return f"Choose from {', '.join(names[:20])}{', ...' if len(names) > 20 else '.'}"
