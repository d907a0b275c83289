"""The errors that a user can mend. The command line prints them without a traceback.

A message names an argument in backticks, as `group` or, through `argument`, as `by='engine'`. The command line spells
those that it has as flags.
"""

import difflib
from collections.abc import Iterable, Sequence
from typing import Any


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


class DataWarning(UserWarning):
    """What a scikit-learn estimator doubts in X. It cannot refuse inside a search, as a command would.

    Attributes:
        notes: Each finding: a string that also has a `code` and a `column`.

    Example:
        >>> import warnings
        >>> import biomedpy
        >>> with warnings.catch_warnings(action="error", category=biomedpy.DataWarning):  # to stop at one
        ...     fitted = biomedpy.NetworkClassifier("ffbp").fit([[0.1], [0.8], [0.9], [0.3]], [0, 1, 0, 1])
    """

    def __init__(self, message: str, notes: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.notes = list(notes)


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
