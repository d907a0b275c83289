"""The errors that a user can mend. The command line prints them without a traceback.

A message names an argument in backticks, as `group` or, through `argument`, as `by='engine'`. The command line spells
those that it has as flags.
"""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input, found before anything was trained or changed. The text names the file, the place and the remedy.

    Example:
        >>> import biomedpy
        >>> biomedpy.read_table("habr")
        Traceback (most recent call last):
        biomedpy.errors.InputError: habr: there is no such file or bundled dataset. Did you mean haber?
    """


class RunError(RuntimeError):
    """A run could not go on, such as after losing its cluster or its disk. Stored trials are safe.

    Example:
        >>> import biomedpy
        >>> try:
        ...     run = biomedpy.explore({"datasets": "haber", "engines": "logreg"}, "run", progress=False)
        ... except biomedpy.RunError as error:
        ...     print(f"Call explore again to resume: {error}")
    """


def argument(name: str, value: object) -> str:
    literal = repr(value).replace("`", r"\x60")  # a backtick would end it
    return f"`{name}={literal}`"


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists the choices when none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.casefold(), by_folded)
    if nearest:
        with_letters_swapped = [name for name in nearest if sorted(name) == sorted(word.casefold())]
        likeliest = (with_letters_swapped or nearest)[0]
        return f"Did you mean {by_folded[likeliest]}?"
    names = list(by_folded.values())
    return f"Choose from {', '.join(names[:20])}{', ...' if len(names) > 20 else '.'}"
