"""Each site's or subgroup's estimates, with a panel for each metric. Call this inside `style.styled()`.

A `place` is a position on the vertical axis, in lines from the top.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.markers import CARETLEFT, CARETRIGHT
from matplotlib.transforms import blended_transform_factory, offset_copy

from biomedpy import roc
from biomedpy.evaluation.validation.performance import MAIN_METRICS, WITHHELD, Estimates, Part, Performance
from biomedpy.report.plots.style import GREY, PALETTE, Drawing
from biomedpy.report.plots.widths import fitted, inches
from biomedpy.report.validation.forest_axes import axis_limits, frame_axes
from biomedpy.report.validation.wording import DASH, limits_of
from biomedpy.stats.undefined import Undefined

MOST_NAMED = 60

_CROWDED_LINES = 30  # the height into which more sites than that are squeezed
_LINES_TO_TOTAL = 1.6
_LINES_OF_PADDING = 0.8
_STRIPE_COLOR = "#F4F6F7"

# In inches.
_LINE_HEIGHT = 0.19
_NAME_WIDTH = 2.8
_PANEL_WIDTH = 1.3
_PANEL_GAP = 0.22
_TOP_MARGIN = 0.5
_BOTTOM_MARGIN = 0.32
_EDGE = 0.08
_COUNTS_OFFSET = 0.14  # from the first panel
_HEADING_OFFSET = 4 / 72  # as that of the panels' titles

Interval = tuple[float, float]


class Line(NamedTuple):
    name: str
    performance: Part | None  # None for a heading


@dataclass(frozen=True)
class Total:
    """It is drawn as a diamond, with any prediction interval below it."""

    name: str
    estimates: Estimates
    counted_from: Performance | None = None
    prediction_intervals: Mapping[str, Interval] = field(default_factory=dict)


class _Label(NamedTuple):
    place: float
    name: str
    counts: str = ""
    is_bold: bool = False


def forest_plot(title: str, lines: Sequence[Line], total: Total) -> Figure:
    parts = [line.performance for line in lines if line.performance is not None]
    has_headings = len(parts) < len(lines)
    is_crowded = len(lines) > MOST_NAMED and not has_headings
    labels, placed = _unnamed_lines(parts) if is_crowded else _named_lines(lines)
    total_place = max(placed) + _LINES_TO_TOTAL
    labels.append(_Label(total_place, total.name, _counts(total.counted_from), is_bold=True))
    if total.prediction_intervals:
        labels.append(_Label(total_place + 1, "A new site", is_bold=True))

    counts_heading = "" if is_crowded else "Events / rows"
    counts_width = max(inches(counts_heading), *(inches(label.counts) for label in labels))
    names_width = max(inches(label.name, label.is_bold) for label in labels)
    left_margin = 4 * _EDGE + counts_width + names_width
    figure, grid = _panels(title, left_margin, last_place=labels[-1].place)

    for metric, axes in zip(MAIN_METRICS, grid, strict=True):
        estimates = {place: part.main_metrics[metric] for place, part in placed.items()}
        total_estimate = total.estimates[metric]
        prediction_interval = total.prediction_intervals.get(metric)
        frame_axes(axes, metric, axis_limits(metric, list(estimates.values()), total_estimate, prediction_interval))
        _draw_estimates(axes, estimates, is_crowded)
        _draw_total(axes, total_place, total_estimate, prediction_interval)
    if not is_crowded:
        _draw_stripes(figure, grid[0], list(placed))
    _write_labels(figure, grid[0], labels, counts_heading, left_margin)
    return figure


def _named_lines(lines: Sequence[Line]) -> tuple[list[_Label], dict[float, Part]]:
    labels = []
    placed: dict[float, Part] = {}
    for place, (name, performance) in enumerate(lines):
        labels.append(_Label(place, fitted(name, _NAME_WIDTH), _counts(performance), is_bold=performance is None))
        if performance is not None:
            placed[place] = performance
    return labels, placed


def _unnamed_lines(sites: Sequence[Part]) -> tuple[list[_Label], dict[float, Part]]:
    """Too many to name, so in the order that shows a funnel."""
    labels = [_Label(0, f"{len(sites):,} sites,"), _Label(1, "most events first")]
    spacing = _CROWDED_LINES / len(sites)
    most_events_first = sorted(sites, key=lambda site: -(site.events or 0))
    return labels, {rank * spacing: site for rank, site in enumerate(most_events_first)}


def _counts(performance: Part | None) -> str:
    if performance is None:
        return ""
    events = DASH if performance.events is None else f"{performance.events:,}"
    return f"{events} / {performance.rows:,}"


def _panels(title: str, left_margin: float, last_place: float) -> tuple[Figure, list[Axes]]:
    top_place = -_LINES_OF_PADDING
    bottom_place = last_place + _LINES_OF_PADDING
    panel_height = _LINE_HEIGHT * (bottom_place - top_place)
    width = left_margin + len(MAIN_METRICS) * (_PANEL_WIDTH + _PANEL_GAP)
    height = _TOP_MARGIN + panel_height + _BOTTOM_MARGIN
    figure = Drawing((width, height))
    figure.text(_EDGE / width, 1 - _EDGE / height, fitted(title, width - 2 * _EDGE, size=10), va="top", size=10)

    grid = []
    for number in range(len(MAIN_METRICS)):
        left = left_margin + number * (_PANEL_WIDTH + _PANEL_GAP)
        box = (left / width, _BOTTOM_MARGIN / height, _PANEL_WIDTH / width, panel_height / height)
        grid.append(figure.add_axes(box, ylim=(bottom_place, top_place), yticks=[], facecolor="none"))
    return figure, grid


def _draw_stripes(figure: Figure, first_panel: Axes, places: Sequence[float]) -> None:
    """They lead the eye from a name to the last panel."""
    stripes = [[(0, y - 0.5), (1, y - 0.5), (1, y + 0.5), (0, y + 0.5)] for y in places[::2]]
    across_the_figure = blended_transform_factory(figure.transFigure, first_panel.transData)
    figure.add_artist(PolyCollection(stripes, transform=across_the_figure, color=_STRIPE_COLOR, linewidth=0, zorder=-1))


def _write_labels(
    figure: Figure, first_panel: Axes, labels: Sequence[_Label], counts_heading: str, left_margin: float
) -> None:
    at_names = offset_copy(first_panel.get_yaxis_transform(), figure, _EDGE - left_margin, 0)
    at_counts = offset_copy(first_panel.get_yaxis_transform(), figure, -_COUNTS_OFFSET, 0)
    heading_place = -_LINES_OF_PADDING - _HEADING_OFFSET / _LINE_HEIGHT
    first_panel.text(0, heading_place, counts_heading, transform=at_counts, ha="right", size=8)
    for label in labels:
        weight = "bold" if label.is_bold else "normal"
        first_panel.text(0, label.place, label.name, transform=at_names, va="center", size=8, weight=weight)
        first_panel.text(0, label.place, label.counts, transform=at_counts, va="center", ha="right", size=8)


def _draw_estimates(axes: Axes, estimates: Mapping[float, roc.Estimate | Undefined], is_crowded: bool) -> None:
    """`estimates` are by their places. One beyond the axis gets an arrow, and its value if there is room."""
    intervals = {place: limits_of(estimate) for place, estimate in estimates.items()}
    if is_crowded:
        _draw_intervals(axes, intervals, PALETTE[5], line_width=0.4, arrow_size=1.5)
    else:
        _draw_intervals(axes, intervals, PALETTE[0], line_width=1.1)

    left, right = axes.get_xlim()
    values = {place: estimate.value for place, estimate in estimates.items() if isinstance(estimate, roc.Estimate)}
    on_axis = {place: value for place, value in values.items() if left <= value <= right}
    look: dict[str, Any] = {"color": PALETTE[0], "markersize": 1.5 if is_crowded else 3.6, "markeredgewidth": 0.6}
    if on_axis:
        axes.plot(list(on_axis.values()), list(on_axis), "s", clip_on=False, zorder=3, **look)
    for place, value in values.items():
        if place in on_axis:
            continue
        edge, arrow = (left, CARETLEFT) if value < left else (right, CARETRIGHT)
        axes.plot(edge, place, marker=arrow, clip_on=False, zorder=3, **look)
        if not is_crowded:
            _write_at_edge(axes, place, f"{value:z.3g}", PALETTE[0], at_right=value > right)

    for place, estimate in estimates.items():
        if isinstance(estimate, Undefined) and not is_crowded:
            _write_at_edge(axes, place, "withheld" if estimate == WITHHELD else "none", GREY)


def _draw_total(
    axes: Axes, place: float, estimate: roc.Estimate | Undefined, prediction_interval: Interval | None
) -> None:
    if isinstance(estimate, Undefined):
        _write_at_edge(axes, place, "none", GREY)
        return
    interval = limits_of(estimate)
    low, high = (estimate.value, estimate.value) if interval is None else interval
    corners_x = np.clip([low, estimate.value, high, estimate.value], *axes.get_xlim())
    corners_y = place + np.array([0, -0.36, 0, 0.36])
    axes.fill(corners_x, corners_y, color="black", linewidth=0.8, zorder=3)
    _draw_intervals(axes, {place: interval}, "black", line_width=0.6)
    _draw_intervals(axes, {place + 1: prediction_interval}, PALETTE[1], line_width=2.2)


def _write_at_edge(axes: Axes, place: float, text: str, color: str, at_right: bool = False) -> None:
    """Over the lines that are there."""
    x, side = (0.97, "right") if at_right else (0.03, "left")
    look: dict[str, Any] = {"size": 7, "color": color, "bbox": {"color": "white", "pad": 0.3}, "zorder": 4}
    axes.text(x, place, text, transform=axes.get_yaxis_transform(), va="center", ha=side, **look)


def _draw_intervals(
    axes: Axes, intervals: Mapping[float, Interval | None], color: str, line_width: float, arrow_size: float = 4
) -> None:
    """`intervals` are by their places. An arrow marks one that runs off the axis."""
    drawn = [(place, *interval) for place, interval in intervals.items() if interval is not None]
    if not drawn:
        return
    places, lows, highs = np.array(drawn).T
    left, right = axes.get_xlim()
    axes.hlines(places, lows.clip(left, right), highs.clip(left, right), color=color, linewidth=line_width)
    for runs_off, edge, arrow in [(lows < left, left, CARETLEFT), (highs > right, right, CARETRIGHT)]:
        if runs_off.any():
            edges = np.full(runs_off.sum(), edge)
            look: dict[str, Any] = {"marker": arrow, "markersize": arrow_size, "linestyle": "", "color": color}
            axes.plot(edges, places[runs_off], clip_on=False, **look)
