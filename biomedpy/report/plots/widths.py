"""The room that users' text takes in a figure."""

import warnings

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from rich.cells import cell_len

from biomedpy.report.plots.style import plain


def inches(text: str, is_bold: bool = False, size: float = 8) -> float:
    """A browser may draw wide characters that our font lacks."""
    font = FontProperties(size=size, weight="bold" if is_bold else "normal")
    with warnings.catch_warnings(action="ignore"):  # drawing it warns of them
        points = text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
    return max(points, size * cell_len(text) / 2) / 72


def fitted(text: str, room: float, size: float = 8) -> str:
    """On one line, and cut in the middle until it is no wider than `room` inches."""
    line = plain(text, 120)
    while len(line) > 6 and (width := inches(line, size=size)) > room:
        line = plain(text, max(int((len(line) - 2) * room / width), 4))  # `plain` may add two marks of direction
    return line
