"""Draws calibration. Call these inside `style.styled()`."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from biomedpy._utils.arrays import Floats
from biomedpy.report.plots.style import GREY, PALETTE
from biomedpy.stats.calibration import Groups, SmoothCurve, Truth, binned, smooth_curve

_BARS = 50
_STRIP = 0.16  # of the axes' range: the room for the histogram


def draw_calibration(
    axes: Axes, truth: Truth, risks: Floats, groups: Groups = None, *,
    color: str = PALETTE[0], marker: str = "o", label: str | None = None,
) -> tuple[Line2D, float]:  # fmt: skip
    """The smooth curve with its band, and the bins with their intervals.

    It returns a handle for a legend, and how far the axes must reach: a rare outcome would huddle in a corner.
    """
    means, shares = zip(*binned(truth, risks, groups), strict=True)
    limited = [(mean, share.low, share.high) for mean, share in zip(means, shares, strict=True) if share.high]
    if limited:
        axes.vlines(*zip(*limited, strict=True), color=color, linewidth=0.8)
    observed = [share.value for share in shares]
    axes.plot(means, observed, marker, color=color, markersize=4.5, markeredgecolor="white", markeredgewidth=0.6)
    highest = [*means, *observed, float(np.quantile(risks, 0.995))]
    if isinstance(curve := smooth_curve(truth, risks, groups), SmoothCurve):
        axes.plot(curve.risks, curve.observed, color=color, zorder=1.9)
        highest.append(curve.observed.max())
        if curve.band:
            axes.fill_between(curve.risks, *curve.band, color=color, alpha=0.16, linewidth=0)
    handle = Line2D([], [], color=color, marker=marker, markersize=4.5, markeredgecolor="white", label=label)
    return handle, float(np.clip(1.2 * max(highest), 0.01, 1))


def frame_calibration(axes: Axes, reach: float) -> None:
    """The limits, the labels, and the diagonal on which right risks lie."""
    axes.plot([0, reach], [0, reach], color=GREY, linewidth=0.8, linestyle=":", zorder=1)
    limits = (-0.02 * reach, 1.02 * reach)
    axes.set(xlim=limits, ylim=limits, xlabel="Predicted risk", ylabel="Observed share of events")
    axes.locator_params(nbins=6, steps=[1, 2, 5, 10])


def draw_spread(axes: Axes, truth: Truth, risks: Floats, reach: float, color: str) -> None:
    """Below the framed curve, a histogram of the risks: events upwards and the others downwards, each to its scale."""
    edges, middle = np.linspace(0, reach, _BARS + 1), -(0.03 + _STRIP / 2) * reach
    for side, sign, shade in (truth, 1, color), (~truth, -1, GREY):
        counts = np.histogram(risks[side], edges)[0]
        heights = middle + sign * counts / max(counts.max(), 1) * _STRIP / 2 * reach
        axes.stairs(heights, edges, baseline=middle, fill=True, color=shade, alpha=0.75, linewidth=0)
    axes.set_yticks([tick for tick in axes.get_xticks() if 0 <= tick <= reach * 1.001])
    axes.set_ylim(-(0.05 + _STRIP) * reach, 1.02 * reach)
