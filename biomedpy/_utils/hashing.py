"""Stable ids and seeds."""

import hashlib
import json
from typing import Any

_as_json = json.JSONEncoder(sort_keys=True).encode  # json.dumps would make an encoder at every call


def digest(*parts: Any) -> str:
    """20 hexadecimal digits that stand for some JSON values."""
    return hashlib.blake2b(_as_json(parts).encode(), digest_size=10).hexdigest()


def seed_from(*parts: Any) -> int:
    """A non-negative 63-bit number."""
    return int(digest(*parts), 16) >> 17


def joined_id(letter: str, first: str, second: str) -> str:
    """An id for a pair of ids. The letter keeps a spreadsheet from reading it as a number."""
    return letter + hashlib.blake2b((first + second).encode(), digest_size=8).hexdigest()
