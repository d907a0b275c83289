"""Keeps users' text as text wherever we write it."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def spreadsheet_cell(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula. A number such as -1 is left."""
    if text.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"[+-](\d*\.?\d+([eE][+-]?\d+)?)?", text):
        return "'" + text
    return text


def duration(seconds: float) -> str:
    for unit, size, most in (("s", 1, 90), ("min", 60, 90), ("h", 3600, 48)):
        if seconds < size * most:
            return f"{max(seconds / size, 1):.0f} {unit}"
    return f"{seconds / 86400:,.0f} days"
