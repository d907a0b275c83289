"""Each site's or subgroup's figures, side by side. Call this inside `style.styled()`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator
from matplotlib.transforms import offset_copy

from biomedpy.analysis.validation_summary import POOLED, Summary
from biomedpy.report.style import GREY, PALETTE, Drawing, plain
from biomedpy.report.validation_text import TITLES
from biomedpy.report.widths import inches

MAX_NAMED = 60
_IDEAL = {"auc": 0.5, "calibration_intercept": 0, "calibration_slope": 1, "observed_expected": 1}  # the AUC's is chance
_WIDEST = {
    "auc": (0, 1),
    "calibration_intercept": (-8, 8),
    "calibration_slope": (-4, 6),
    "observed_expected": (1e-3, 1e3),
}
_RATIOS = (
    [0.8, 0.9, 1, 1.1, 1.25],
    [0.5, 0.7, 1, 1.4, 2],
    [0.25, 0.5, 1, 2, 4],
    [0.1, 0.3, 1, 3, 10],
    [0.01, 0.1, 1, 10, 100],
)
_ROW, _PANEL, _GAP, _TOP, _BOTTOM = 0.19, 1.3, 0.22, 0.5, 0.32  # inches


class Line(NamedTuple):
    name: str
    fields: Summary | None = None  # None for a heading


def forest(title: str, lines: Sequence[Line], total: Line) -> Figure:
    """`total` is drawn as a diamond, with any prediction interval below it."""
    assert total.fields is not None
    crowded = len(lines) > MAX_NAMED and all(line.fields for line in lines)
    if crowded:  # too many to name, so in the order that shows a funnel
        lines = sorted(lines, key=lambda line: -(line.fields or {})["events"])
    places = np.arange(len(lines)) * (MAX_NAMED / 2 / len(lines) if crowded else 1)
    foot = places[-1] + 1.6
    has_reach = any(total.fields.get(f"{name}_prediction95") for name in POOLED)
    labels = [] if crowded else [(place, *_label(line)) for place, line in zip(places, lines, strict=True)]
    labels += [(places[-1] / 2, f"{len(lines):,} sites, most events first", "", False)] * crowded
    labels += [(foot, *_label(total)[:2], True), *[(foot + 1, "A new site", "", True)] * has_reach]

    counts = max(inches(text) for text in ["Events / rows", *(label[2] for label in labels)]) + 0.12
    left = 0.2 + counts + max(inches(name, is_bold) for _, name, _, is_bold in labels)
    end = foot + has_reach + 0.8
    width, height = left + 4 * (_PANEL + _GAP), _TOP + _BOTTOM + _ROW * (end + 0.8)
    figure = Drawing((width, height))
    figure.text(0.08 / width, 1 - 0.08 / height, plain(title, 90), va="top", size=10)
    for at, name in enumerate(POOLED):
        box = (left + at * (_PANEL + _GAP)) / width, _BOTTOM / height, _PANEL / width, _ROW * (end + 0.8) / height
        axes = figure.add_axes(box, ylim=(end, -0.8), yticks=[])
        _panel(
            axes,
            name,
            [(y, line.fields) for y, line in zip(places, lines, strict=True) if line.fields],
            total.fields,
            foot,
            crowded,
        )
    first = figure.axes[0]
    names_at, counts_at = (offset_copy(first.get_yaxis_transform(), figure, x, 0) for x in (0.08 - left, -0.12))
    first.text(0, -0.8 - 0.055 / _ROW, "Events / rows", transform=counts_at, ha="right", size=8)
    for place, name, count, is_bold in labels:
        first.text(0, place, name, transform=names_at, va="center", size=8, weight="bold" if is_bold else "normal")
        first.text(0, place, count, transform=counts_at, va="center", ha="right", size=8)
    return figure


def _label(line: Line) -> tuple[str, str, bool]:
    fields = line.fields or {}
    return plain(line.name, 48), f"{fields['events']:,} / {fields['n']:,}" if "n" in fields else "", not fields


def _panel(
    axes: Axes, name: str, rows: list[tuple[float, Summary]], total: Summary, foot: float, crowded: bool
) -> None:
    low, high = _limits(name, [fields for _, fields in rows], total)
    axes.set_title(TITLES[name], size=8, y=1, pad=4)
    axes.spines["left"].set_visible(False)
    axes.tick_params(labelsize=7.5)
    if name == "observed_expected":
        axes.set_xscale("log")
        ticks = next((each for each in _RATIOS if each[0] / 1.3 <= low and high <= each[-1] * 1.3), _RATIOS[-1])
        axes.xaxis.set(major_locator=FixedLocator(ticks), minor_locator=NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:zg}")
    axes.set_xlim(low, high)
    axes.axvline(_IDEAL[name], color=GREY, linewidth=0.9, linestyle=":")

    def intervals(found: list[tuple[float, list[float] | None]], color: str, weight: float) -> None:
        """An arrow marks one that runs off the axis."""
        if drawn := [(place, *limits) for place, limits in found if limits]:
            y, starts, ends = np.array(drawn).T
            axes.hlines(y, starts.clip(low, high), ends.clip(low, high), color=color, linewidth=weight)
            for beyond, edge, arrow in (starts < low, low, 8), (ends > high, high, 9):
                if beyond.any() and (weight > 0.5):
                    axes.plot([edge] * beyond.sum(), y[beyond], marker=arrow, ls="", ms=4, color=color, clip_on=False)

    intervals([(place, fields[f"{name}_ci95"]) for place, fields in rows], PALETTE[0], 0.3 if crowded else 1.1)
    points = [
        (min(max(fields[name], low), high), y, low <= fields[name] <= high)
        for y, fields in rows
        if fields[name] is not None
    ]
    for inside, face in (True, "#000000" if crowded else PALETTE[0]), (False, "white"):
        if chosen := [point[:2] for point in points if point[2] == inside]:
            look: dict = {"ms": 1.2 if crowded else 3.8, "mec": "none" if inside else PALETTE[0], "mew": 0.7}
            axes.plot(*zip(*chosen, strict=True), "s", mfc=face, clip_on=False, **look)
    for place in [place for place, fields in [*rows * (not crowded), (foot, total)] if fields[name] is None]:
        axes.text(
            0.5,
            place,
            "none",
            transform=axes.get_yaxis_transform(),
            ha="center",
            va="center",
            size=7,
            color=GREY,
            backgroundcolor="white",
        )
    if (middle := total[name]) is not None:
        start, end = np.clip(total[f"{name}_ci95"] or [middle, middle], low, high)
        corners = np.clip([start, middle, end, middle], low, high)
        axes.fill(corners, foot + np.array([0, -0.36, 0, 0.36]), color="black", linewidth=0.8)
        intervals([(foot, total[f"{name}_ci95"])], "black", 0.6)
    intervals([(foot + 1, total.get(f"{name}_prediction95"))], PALETTE[1], 2.2)


def _limits(name: str, rows: list[Summary], total: Summary) -> tuple[float, float]:
    """Wide enough for most intervals. A tiny site's would leave no room to tell the others apart."""
    onto, back = (np.log, np.exp) if name == "observed_expected" else (np.asarray, np.asarray)

    def scaled(values: list[float]) -> np.ndarray:
        return onto(np.clip(values, *_WIDEST[name]))

    values = [fields[name] for fields in [*rows, total] if fields[name] or (fields[name] == 0 and onto is not np.log)]
    ends = [limit for fields in [*rows, total] for limit in fields[f"{name}_ci95"] or ()]
    core = scaled([_IDEAL[name], *values])
    wanted = scaled([_IDEAL[name], *values, *ends, *(total.get(f"{name}_prediction95") or ())])
    widths = [np.ptp(scaled(fields[f"{name}_ci95"])) for fields in rows if fields[f"{name}_ci95"]]
    room = max(np.ptp(core), float(np.median(widths or [0])), 0.05)
    low, high = max(wanted.min(), core.min() - room), min(wanted.max(), core.max() + room)
    margin = max(high - low, 0.2) / 20
    return float(back(low - margin)), float(back(high + margin))
