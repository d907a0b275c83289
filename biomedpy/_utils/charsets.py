"""The one place where the bytes of a user's file become text."""

import logging
from typing import NamedTuple

# Tried in this order unless a byte-order mark names the encoding. Latin-1 takes the five bytes that Windows-1252 lacks.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it warns about an empty file, which has our own message


class Decoded(NamedTuple):
    text: str  # without a byte-order mark
    is_assumed: bool  # neither the user nor the bytes themselves vouch for the encoding


def decode(content: bytes, encoding: str | None = None) -> Decoded:
    """A given `encoding` is obeyed, and raises as `bytes.decode` does. Without one, any bytes give some text."""
    if encoding is not None:
        return Decoded(content.decode(encoding).removeprefix("\ufeff"), is_assumed=False)

    # Unlike a statistical detector, this gives the same answer for a short file as for a long one.
    from bs4.dammit import UnicodeDammit

    found = UnicodeDammit(content, user_encodings=_ENCODINGS)
    return Decoded(found.unicode_markup or "", is_assumed=found.original_encoding in _ENCODINGS[1:])
