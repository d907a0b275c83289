"""Axes with a labelled line for each row of a table, as in a forest plot. Call this inside `style.styled()`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from biomedpy._utils.arrays import Floats
from biomedpy.report.plots.layout import panels
from biomedpy.report.plots.widths import inches

_LINE_HEIGHT = 0.19  # inches
_HEADING_LINES = 1.4  # the room that a heading takes


def row_axes(labels: Sequence[str], headings: dict[int, str]) -> tuple[Figure, Axes, Floats]:
    """With each row's place on the y axis. A heading stands above the row whose position is its key."""
    headings_so_far = np.cumsum([position in headings for position in range(len(labels))])
    places = np.arange(len(labels)) + _HEADING_LINES * np.maximum(headings_so_far - 1, 0)
    heading_places = [places[position] - 1 for position in headings]
    top = -1.7 if headings else -0.8
    bottom = places[-1] + 0.8

    widths = [inches(label) for label in labels] + [inches(heading, is_bold=True) for heading in headings.values()]
    size = (4.2, _LINE_HEIGHT * (bottom - top))
    figure, (axes,) = panels(1, 1, size, margins=(0.25 + max(widths), 0.55, 0.3, 0.1))
    axes.set_yticks([*places, *heading_places], [*labels, *headings.values()], size=8)
    for heading in axes.get_yticklabels()[len(labels) :]:
        heading.set_fontweight("bold")
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=6)
    axes.set_ylim(bottom, top)
    return figure, axes, places
