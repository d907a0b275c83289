"""Lays out a figure. Margins are fixed, in inches, since an automatic layout draws everything twice more."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from biomedpy.report.plots.style import Drawing

# In inches: an axis's label from its axes, and the mean width of a character.
_X_LABEL_OFFSET = 0.28
_Y_LABEL_OFFSET = 0.43
_CHARACTER_WIDTH = 0.072


def panels(
    rows: int,
    columns: int,
    size: tuple[float, float],
    margins: tuple[float, float, float, float],
    gaps: tuple[float, float] = (0.7, 0.7),
) -> tuple[Figure, list[Axes]]:
    """A grid of axes. `size` and `gaps` are across and down. The margins are left, bottom, right and top."""
    panel_width, panel_height = size
    left, bottom, right, top = margins
    gap_across, gap_down = gaps
    width = left + right + columns * panel_width + (columns - 1) * gap_across
    height = bottom + top + rows * panel_height + (rows - 1) * gap_down
    shares = {
        "left": left / width,
        "right": 1 - right / width,
        "bottom": bottom / height,
        "top": 1 - top / height,
        "wspace": gap_across / panel_width,
        "hspace": gap_down / panel_height,
    }
    figure = Drawing((width, height))
    grid = list(figure.subplots(rows, columns, squeeze=False, gridspec_kw=shares).flat)
    for axes in grid:
        axes.xaxis.set_label_coords(0.5, -_X_LABEL_OFFSET / panel_height)
        axes.yaxis.set_label_coords(-_Y_LABEL_OFFSET / panel_width, 0.5)
    return figure, grid


def text_width(texts: Sequence[str]) -> float:
    """About the inches that the longest takes."""
    return _CHARACTER_WIDTH * max(map(len, texts), default=0)
