"""The room that users' text takes in a figure."""

import warnings

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from rich.cells import cell_len

from biomedpy.report.plots.style import plain

_POINTS_PER_INCH = 72
_SHORTEST = 4  # characters
_LONGEST = 120
_DIRECTION_MARKS = 2  # which `plain` may add


def inches(text: str, is_bold: bool = False, size: float = 8) -> float:
    """A browser may draw wide characters that our font lacks."""
    font = FontProperties(size=size, weight="bold" if is_bold else "normal")
    with warnings.catch_warnings(action="ignore"):  # drawing it warns of them
        in_our_font, _, _ = text_to_path.get_text_width_height_descent(text, font, ismath=False)
    in_any_font = size * cell_len(text) / 2
    return max(in_our_font, in_any_font) / _POINTS_PER_INCH


def fitted(text: str, room: float, size: float = 8) -> str:
    """On one line, and cut in the middle until it is no wider than `room` inches."""
    line = plain(text, _LONGEST)
    while len(line) > _SHORTEST + _DIRECTION_MARKS:
        width = inches(line, size=size)
        if width <= room:
            break
        characters = int((len(line) - _DIRECTION_MARKS) * room / width)
        line = plain(text, max(characters, _SHORTEST))
    return line
