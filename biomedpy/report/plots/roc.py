"""Draws ROC curves. Call these inside `style.styled()`."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from biomedpy.report.plots.style import GREY, PALETTE
from biomedpy.roc import Binormal, Curve

_STEPS = 2000  # Along a curve: finer than print can show.


def prepare_axes(axes: Axes) -> None:
    """The square frame, its labels and the diagonal of chance."""
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="1 - specificity", ylabel="Sensitivity", aspect="equal")


def draw_curve(
    axes: Axes, curve: Curve, fit: Binormal | None = None, *, label: str | None = None, color: str = PALETTE[0]
) -> Line2D:
    """The empirical curve, which it returns for a legend, and any binormal fit as a dashed line."""
    false_positive_rate = 1 - curve.specificity
    # A million points would look the same, so only those are drawn that lie on either side of a step.
    progress = (false_positive_rate + curve.sensitivity) / 2  # from 0 to 1
    crosses_step = np.diff(np.floor(progress * _STEPS)) > 0
    shown = np.append(crosses_step, True) | np.append(True, crosses_step)
    (line,) = axes.plot(false_positive_rate[shown], curve.sensitivity[shown], color=color, label=label)
    if fit is not None:
        specificity = (1 + np.cos(np.linspace(0, np.pi, 200))) / 2  # Dense at the ends, where the curve is steep.
        axes.plot(1 - specificity, fit.sensitivity(specificity), color=color, linewidth=1, linestyle="--")
    return line
