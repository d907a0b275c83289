"""Each site's or subgroup's figures, side by side. Call this inside `style.styled()`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.markers import CARETLEFT, CARETRIGHT
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator
from matplotlib.transforms import blended_transform_factory, offset_copy

from biomedpy.evaluation.validation.summary import POOLED, Summary
from biomedpy.report.plots.style import GREY, PALETTE, Drawing
from biomedpy.report.plots.widths import fitted, inches
from biomedpy.report.validation.text import TITLES

MAX_NAMED = 60

_FEW_ROWS = 12  # so few that each one's figure is worth its room
_RATIO = "observed_expected"  # the one on a log axis
_IDEAL = {"auc": 0.5, "calibration_intercept": 0, "calibration_slope": 1, _RATIO: 1}  # the AUC's is chance
_WIDEST = {"auc": (0, 1), "calibration_intercept": (-8, 8), "calibration_slope": (-4, 6), _RATIO: (1e-3, 1e3)}
_RATIO_TICKS = (  # from fine to coarse
    (0.8, 0.9, 1, 1.1, 1.25),
    (0.35, 0.5, 0.7, 1, 1.4, 2, 2.8),
    (0.06, 0.12, 0.25, 0.5, 1, 2, 4, 8, 16),
    (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100),
    (0.001, 0.01, 0.1, 1, 10, 100, 1000),
    (0.01, 1, 100),
)
_ROW, _NAME, _PANEL, _GAP, _TOP, _BOTTOM, _EDGE = 0.19, 2.8, 1.3, 0.22, 0.5, 0.32, 0.08  # inches

Placed = tuple[float, Summary]  # how many rows from the top, and the figures


class Line(NamedTuple):
    name: str
    fields: Summary  # empty for a heading


def forest(title: str, lines: Sequence[Line], total: Line) -> Figure:
    """`total` is drawn as a diamond, with any prediction interval below it."""
    is_crowded = len(lines) > MAX_NAMED and all(line.fields for line in lines)
    if is_crowded:  # too many to name, so in the order that shows a funnel
        lines = sorted(lines, key=lambda line: -line.fields["events"])
    places = (np.arange(len(lines)) * (MAX_NAMED / 2 / len(lines) if is_crowded else 1)).tolist()
    foot, has_reach = places[-1] + 1.6, any(total.fields.get(f"{name}_prediction95") for name in POOLED)
    labels = [(0.0, f"{len(lines):,} sites,", "", False), (1.0, "most events first", "", False)]
    if not is_crowded:
        named = zip(places, lines, strict=True)
        labels = [(place, fitted(line.name, _NAME), _counts(line), not line.fields) for place, line in named]
    labels += [(foot, total.name, _counts(total), True), *[(foot + 1, "A new site", "", True)] * has_reach]

    heading = "" if is_crowded else "Events / rows"
    counts = max(inches(text) for text in [heading, *(count for _, _, count, _ in labels)])
    left = 4 * _EDGE + counts + max(inches(name, is_bold) for _, name, _, is_bold in labels)
    ends = foot + has_reach + 0.8, -0.8
    tall = _ROW * (ends[0] - ends[1])
    width, height = left + 4 * (_PANEL + _GAP), _TOP + tall + _BOTTOM
    figure = Drawing((width, height))
    figure.text(_EDGE / width, 1 - _EDGE / height, fitted(title, width - 2 * _EDGE, 10), va="top", size=10)
    rows = [(place, line.fields) for place, line in zip(places, lines, strict=True) if line.fields]
    for at, name in enumerate(POOLED):
        box = (left + at * (_PANEL + _GAP)) / width, _BOTTOM / height, _PANEL / width, tall / height
        axes = figure.add_axes(box, ylim=ends, yticks=[], facecolor="none")
        _frame(axes, name, _limits(name, [fields for _, fields in rows], total.fields))
        _draw_rows(axes, name, rows, is_crowded)
        _draw_total(axes, name, foot, total.fields)

    first = figure.axes[0]
    if not is_crowded:  # stripes lead the eye from a name to the last panel
        stripes = [[(0, y - 0.5), (1, y - 0.5), (1, y + 0.5), (0, y + 0.5)] for y, _ in rows[::2]]
        across = blended_transform_factory(figure.transFigure, first.transData)
        figure.add_artist(PolyCollection(stripes, transform=across, color="#F4F6F7", linewidth=0, zorder=-1))
    names_at, counts_at = (offset_copy(first.get_yaxis_transform(), figure, x, 0) for x in (_EDGE - left, -0.14))
    first.text(0, ends[1] - 4 / 72 / _ROW, heading, transform=counts_at, ha="right", size=8)
    for place, name, count, is_bold in labels:
        first.text(0, place, name, transform=names_at, va="center", size=8, weight="bold" if is_bold else "normal")
        first.text(0, place, count, transform=counts_at, va="center", ha="right", size=8)
    return figure


def _counts(line: Line) -> str:
    return f"{line.fields['events']:,} / {line.fields['n']:,}" if "n" in line.fields else ""


def _frame(axes: Axes, name: str, limits: tuple[float, float]) -> None:
    axes.set_title(TITLES[name], size=8, y=1, pad=4)
    axes.spines["left"].set_visible(False)
    axes.tick_params(labelsize=7.5)
    if name == _RATIO:
        axes.set_xscale("log")
        room = np.log(limits[1] / limits[0]) / 5  # between two ticks
        inside = ([tick for tick in ticks if limits[0] <= tick <= limits[1]] for ticks in _RATIO_TICKS)
        chosen = next((ticks for ticks in inside if (np.diff(np.log(ticks)) >= room).all()), [1])
        axes.xaxis.set(major_locator=FixedLocator(chosen), minor_locator=NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4 if name == "calibration_intercept" else 5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:zg}")
    axes.set_xlim(limits)
    axes.axvline(_IDEAL[name], color="#555555", linewidth=0.9, linestyle=":")


def _draw_rows(axes: Axes, name: str, rows: list[Placed], is_crowded: bool) -> None:
    low, high = axes.get_xlim()
    limits = [(place, fields[f"{name}_ci95"]) for place, fields in rows]
    _draw_intervals(axes, limits, PALETTE[5] if is_crowded else PALETTE[0], 0.4 if is_crowded else 1.1)
    known = [(place, fields[name]) for place, fields in rows if fields[name] is not None]
    look: dict[str, Any] = {"color": PALETTE[0], "markersize": 1.5 if is_crowded else 3.6, "markeredgewidth": 0.6}
    if points := [(x, y) for y, x in known if low <= x <= high]:
        axes.plot(*zip(*points, strict=True), "s", clip_on=False, zorder=3, **look)
    for place, value in (each for each in known if not low <= each[1] <= high):
        edge, arrow = (low, CARETLEFT) if value < low else (high, CARETRIGHT)
        axes.plot(edge, place, marker=arrow, clip_on=False, zorder=3, **look)
        if not is_crowded:
            _write(axes, place, f"{value:z.3g}", value > high, PALETTE[0])
    for place, fields in () if is_crowded else rows:
        _mark_if_lacking(axes, place, fields[name])


def _draw_total(axes: Axes, name: str, place: float, total: Summary) -> None:
    middle, limits = total[name], total[f"{name}_ci95"]
    _mark_if_lacking(axes, place, middle)
    if middle is not None:
        start, end = limits or (middle, middle)
        corners = np.clip([start, middle, end, middle], *axes.get_xlim())
        axes.fill(corners, place + np.array([0, -0.36, 0, 0.36]), color="black", linewidth=0.8, zorder=3)
    _draw_intervals(axes, [(place, limits)], "black", 0.6)
    _draw_intervals(axes, [(place + 1, total.get(f"{name}_prediction95"))], PALETTE[1], 2.2)


def _mark_if_lacking(axes: Axes, place: float, value: float | None) -> None:
    if value is None:
        _write(axes, place, "none", False, GREY)


def _write(axes: Axes, place: float, text: str, is_right: bool, color: str) -> None:
    """At an end of the axis, over its lines."""
    look: dict[str, Any] = {"size": 7, "color": color, "bbox": {"color": "white", "pad": 0.3}, "zorder": 4}
    x, side = (0.97, "right") if is_right else (0.03, "left")
    axes.text(x, place, text, transform=axes.get_yaxis_transform(), va="center", ha=side, **look)


def _draw_intervals(axes: Axes, found: list[tuple[float, list[float] | None]], color: str, weight: float) -> None:
    """An arrow marks one that runs off the axis."""
    if not (drawn := [(place, *limits) for place, limits in found if limits]):
        return
    (low, high), (places, starts, ends) = axes.get_xlim(), np.array(drawn).T
    axes.hlines(places, starts.clip(low, high), ends.clip(low, high), color=color, linewidth=weight)
    for beyond, edge, arrow in (starts < low, low, CARETLEFT), (ends > high, high, CARETRIGHT):
        if beyond.any():
            look: dict[str, Any] = {"marker": arrow, "markersize": 4 if weight > 0.5 else 1.5, "linestyle": ""}
            axes.plot([edge] * beyond.sum(), places[beyond], color=color, clip_on=False, **look)


def _limits(name: str, rows: list[Summary], total: Summary) -> tuple[float, float]:
    """Wide enough for all but the least precise rows, whose figures would leave no room to tell the others apart."""

    def scaled(values: list[float]) -> np.ndarray:
        return (np.log if name == _RATIO else np.asarray)(np.clip(values, *_WIDEST[name]))

    intervals = [scaled(fields[f"{name}_ci95"]) for fields in rows if fields[f"{name}_ci95"]]
    usual = float(np.median([np.ptp(each) for each in intervals] or [0]))
    shown = [scaled([_IDEAL[name]]), *(each for each in intervals if np.ptp(each) <= 4 * usual)]
    kept = [total] if intervals and len(rows) > _FEW_ROWS else [total, *rows]
    points = [fields[name] for fields in kept if fields[name] or (fields[name] == 0 and name != _RATIO)]
    core = np.concatenate([*shown, scaled(points)])
    pooled = scaled([*(total[f"{name}_ci95"] or ()), *(total.get(f"{name}_prediction95") or ())])
    wanted = np.r_[core, pooled.clip(core.min() - np.ptp(core) / 2, core.max() + np.ptp(core) / 2)]
    margin = max(np.ptp(wanted) / 25, (0.2 - np.ptp(wanted)) / 2)
    low, high = (np.exp if name == _RATIO else np.asarray)([wanted.min() - margin, wanted.max() + margin])
    return float(low), float(high)
