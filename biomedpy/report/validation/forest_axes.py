"""The horizontal axis of a forest plot's panel: how far it reaches, its ticks and its line of reference."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator

from biomedpy import roc
from biomedpy._utils.arrays import Floats
from biomedpy.report.validation.wording import TITLES, limits_of
from biomedpy.stats.undefined import Undefined

_RATIO = "observed_expected"  # the one on a log axis
_REFERENCE = {"auc": 0.5, "calibration_intercept": 0, "calibration_slope": 1, _RATIO: 1}  # chance, or the ideal
_WIDEST = {"auc": (0, 1), "calibration_intercept": (-8, 8), "calibration_slope": (-4, 6), _RATIO: (1e-3, 1e3)}
_NARROWEST = 0.2  # on the axis's scale
_IMPRECISE = 4  # times the median width of the intervals
_FEW_LINES = 12  # so few that each one's estimate is worth its room
_RATIO_TICKS = (  # from fine to coarse
    (0.8, 0.9, 1, 1.1, 1.25),
    (0.35, 0.5, 0.7, 1, 1.4, 2, 2.8),
    (0.06, 0.12, 0.25, 0.5, 1, 2, 4, 8, 16),
    (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100),
    (0.001, 0.01, 0.1, 1, 10, 100, 1000),
    (0.01, 1, 100),
)


def axis_limits(
    metric: str,
    estimates: Sequence[roc.Estimate | Undefined],
    total: roc.Estimate | Undefined,
    prediction_interval: tuple[float, float] | None,
) -> tuple[float, float]:
    """Wide enough for all but the least precise `estimates`, which would leave no room to tell the others apart."""
    intervals = [_on_axis(metric, limits) for limits in map(limits_of, estimates) if limits is not None]
    usual_width = np.median([np.ptp(interval) for interval in intervals]) if intervals else 0
    precise_intervals = [interval for interval in intervals if np.ptp(interval) <= _IMPRECISE * usual_width]

    points = [total] if intervals and len(estimates) > _FEW_LINES else [total, *estimates]
    values = [point.value for point in points if isinstance(point, roc.Estimate)]
    if metric == _RATIO:
        values = [value for value in values if value > 0]
    core = np.concatenate([_on_axis(metric, [_REFERENCE[metric], *values]), *precise_intervals])

    # The total's intervals may widen that by half on each side.
    total_limits = [limit for limits in (limits_of(total), prediction_interval) if limits for limit in limits]
    allowance = np.ptp(core) / 2
    shown = np.append(core, _on_axis(metric, total_limits).clip(core.min() - allowance, core.max() + allowance))

    margin = max(np.ptp(shown) / 25, (_NARROWEST - np.ptp(shown)) / 2)
    low = shown.min() - margin
    high = shown.max() + margin
    if metric == _RATIO:
        return float(np.exp(low)), float(np.exp(high))
    return float(low), float(high)


def _on_axis(metric: str, values: Sequence[float]) -> Floats:
    lowest, highest = _WIDEST[metric]
    clipped = np.array(values, float).clip(lowest, highest)
    return np.log(clipped) if metric == _RATIO else clipped


def frame_axes(axes: Axes, metric: str, limits: tuple[float, float]) -> None:
    axes.set_title(TITLES[metric], size=8, y=1, pad=4)
    axes.spines["left"].set_visible(False)
    axes.tick_params(labelsize=7.5)
    if metric == _RATIO:
        axes.set_xscale("log")
        axes.xaxis.set(major_locator=FixedLocator(_ratio_ticks(limits)), minor_locator=NullLocator())
    else:
        most_steps = 4 if metric == "calibration_intercept" else 5  # a minus sign takes room
        axes.xaxis.set_major_locator(MaxNLocator(most_steps, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:zg}")
    axes.set_xlim(limits)
    axes.axvline(_REFERENCE[metric], color="#555555", linewidth=0.9, linestyle=":")


def _ratio_ticks(limits: tuple[float, float]) -> list[float]:
    """The finest that lie a fifth of the axis apart."""
    low, high = limits
    least_step = np.log(high / low) / 5
    for ticks in _RATIO_TICKS:
        on_axis = [tick for tick in ticks if low <= tick <= high]
        if (np.diff(np.log(on_axis)) >= least_step).all():
            return on_axis
    return [1]
