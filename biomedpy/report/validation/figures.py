"""A validation's figures: ROC, calibration and decision curves, and forest plots of sites and subgroups."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from biomedpy import roc
from biomedpy.evaluation.validation.cohort import Cohort
from biomedpy.evaluation.validation.summary import Series, Summary, entries, series_of
from biomedpy.report.plots.calibration import draw_calibration, draw_spread, frame_calibration
from biomedpy.report.plots.roc import draw_curve, prepare_axes
from biomedpy.report.plots.style import GREY, PALETTE, legend
from biomedpy.report.plots.widths import fitted, inches
from biomedpy.report.run.figures import panels
from biomedpy.report.validation.forest_plot import MAX_NAMED, Line, forest
from biomedpy.report.validation.text import figure as stated
from biomedpy.report.validation.text import series_name

Entry = tuple[Series, Summary]

_SIDE, _ACROSS, _LEFT, _GAP = 3.0, 3, 0.68, 0.85
_NAME = 2.5  # the most inches of a name in a legend
_LINE = 0.168  # inches of a legend's line
_DASHES = ("-", "--", "-.")


class CaptionedFigure(NamedTuple):
    figure: Figure
    caption: str


def drawings(cohort: Cohort, summary: Summary) -> dict[str, Callable[[], CaptionedFigure]]:
    """By their files' names. Call them inside `style.styled()`."""
    series = [each for model in cohort.models for each in series_of(cohort, model)]
    found = [(each, fields) for each, (*_, fields) in zip(series, entries(summary), strict=True) if each.has_both]
    looks = {
        name: {"color": PALETTE[at % len(PALETTE)], "linestyle": _DASHES[at // len(PALETTE)]}
        for at, name in enumerate(summary["models"])
    }
    classes = dict.fromkeys(each.of_class for each, _ in found)
    by_class = [[entry for entry in found if entry[0].of_class == name] for name in classes]
    kinds: dict[str, list[Callable[[], CaptionedFigure]]] = {
        "roc": [partial(_roc, part, looks) for part in _pages(by_class)],
        "calibration": [partial(_calibration, summary, part, looks) for part in _pages(found)],
        "decision": [partial(_decision, part, looks) for part in _pages(by_class)],
    }
    for kind, wanted, draw in ("forest", cohort.sites, _sites), ("subgroups", cohort.subgroups, _subgroups):
        titled = ((series_name(summary, each.model, each.of_class), fields) for each, fields in found)
        kinds[kind] = [partial(draw, *each) for each in titled if wanted]
    return {kind + f"-{at}" * (at > 1): draw for kind, draws in kinds.items() for at, draw in enumerate(draws, 1)}


def _pages(items: list[Any]) -> list[list[Any]]:
    return [items[first : first + _ACROSS**2] for first in range(0, len(items), _ACROSS**2)]


def _grid(titles: Sequence[str], legends: Sequence[Sequence[str]]) -> tuple[Figure, list[Axes]]:
    """A square panel for each title, with room below for its legend's lines."""
    across = min(len(titles), 2 if len(titles) == 4 else _ACROSS)
    below = 0.6 + _LINE * max(map(len, legends))
    beyond = max(0, *(inches(line) + 0.42 - _SIDE for lines in legends for line in lines))
    top = 0.32 if any(titles) else 0.12
    figure, grid = panels(
        math.ceil(len(titles) / across), across, (_SIDE, _SIDE), (_LEFT, below, 0.15 + beyond, top),
        gaps=(_GAP + max(beyond - 0.5, 0), below + top),
    )  # fmt: skip
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(fitted(title, _SIDE + 0.15, size=10), y=1)
        axes.yaxis.set_label_coords(-0.48 / _SIDE, 0.5)
    for axes in grid[len(titles) :]:
        axes.remove()
    return figure, grid[: len(titles)]


def _legend(axes: Axes, handles: Sequence[Line2D], **options: Any) -> None:
    legend(axes, handles, loc="upper left", bbox_to_anchor=(0, -0.48 / _SIDE), borderaxespad=0, borderpad=0, **options)


def _roc(by_class: list[list[Entry]], looks: dict[str, Any]) -> CaptionedFigure:
    labels = [
        [f"{fitted(each.model, _NAME)}: AUC {stated(fields, 'auc')}" for each, fields in part] for part in by_class
    ]
    figure, grid = _grid([part[0][0].of_class or "" for part in by_class], labels)
    caption = "ROC curve. The dotted line is chance."
    for axes, part, texts in zip(grid, by_class, labels, strict=True):
        prepare_axes(axes)
        handles = []
        for (each, fields), text in zip(part, texts, strict=True):
            handles.append(draw_curve(axes, roc.curve(each.truth, each.risks), label=text))
            handles[-1].set(**looks[each.model])
            if each.called is not None:
                point = 1 - fields["specificity"], fields["sensitivity"]
                axes.plot(*point, "o", color=looks[each.model]["color"], markeredgecolor="white", zorder=3)
        _legend(axes, handles)
    if any(each.called is not None for each, _ in by_class[0]):
        rule = "at the threshold" if by_class[0][0][0].of_class is None else "of predicting the likeliest class"
        caption += f" A dot marks the sensitivity and specificity {rule}."
    return CaptionedFigure(figure, caption)


def _calibration(summary: Summary, found: list[Entry], looks: dict[str, Any]) -> CaptionedFigure:
    short = {"calibration_intercept": "Intercept", "calibration_slope": "Slope", "observed_expected": "O/E"}
    labels = [
        [f"{title} {'undefined' if fields[name] is None else stated(fields, name)}" for name, title in short.items()]
        for _, fields in found
    ]
    figure, grid = _grid([series_name(summary, each.model, each.of_class) for each, _ in found], labels)
    reaches: dict[str | None, float] = {}  # the models of one outcome share a scale
    for axes, (each, _) in zip(grid, found, strict=True):
        reach = draw_calibration(axes, each.truth, each.risks, each.groups, color=looks[each.model]["color"])[1]
        reaches[each.of_class] = max(reach, reaches.get(each.of_class, 0))
    for axes, (each, _), texts in zip(grid, found, labels, strict=True):
        frame_calibration(axes, reaches[each.of_class])
        draw_spread(axes, each.truth, each.risks, reaches[each.of_class], looks[each.model]["color"])
        _legend(axes, [Line2D([], [], linestyle="", label=text) for text in texts], handlelength=0, handletextpad=0)
    caption = (
        "Calibration. Right risks lie on the dotted line, and risks that are too high lie below it. The curve is a "
        "smooth fit over the middle 99% of the risks, and a dot is a bin of rows; both have 95% intervals. The "
        "histogram shows the risks of rows with the event (up) and without it (down), each to its own scale."
    )
    return CaptionedFigure(figure, caption)


def _decision(by_class: list[list[Entry]], looks: dict[str, Any]) -> CaptionedFigure:
    labels = [[*(fitted(each.model, _NAME) for each, _ in part), "Treat all", "Treat none"] for part in by_class]
    figure, grid = _grid([part[0][0].of_class or "" for part in by_class], labels)
    for axes, part, texts in zip(grid, by_class, labels, strict=True):
        prevalence, handles = part[0][0].truth.mean(), []
        highest = [min(np.quantile(each.risks, 0.99), 15 * prevalence) for each, _ in part]
        highest += [fields["threshold"] or 0 for _, fields in part]
        reach = float(np.clip(1.1 * max(*highest, 1.5 * prevalence), 0.01, 1))
        for (each, fields), text in zip(part, texts, strict=False):
            points = [point for point in fields["decision_curve"] if point["threshold"] <= reach + 0.01]
            at, ours, everyone = ([point[key] for point in points] for key in ("threshold", "model", "treat_all"))
            handles += axes.plot(at, ours, label=text, zorder=3, **looks[each.model])
            if point := fields["net_benefit_at_threshold"]:
                color = looks[each.model]["color"]
                axes.plot(point["threshold"], point["model"], "o", color=color, markeredgecolor="white", zorder=4)
        handles += axes.plot(at, everyone, color=GREY, linewidth=1.1, label=texts[-2])
        handles.append(axes.axhline(0, color="black", linewidth=0.9, linestyle=":", label=texts[-1]))
        harm = min(np.min(line.get_ydata()) for line in handles[: len(part)])
        limits = {"xlim": (0, reach), "ylim": (np.clip(1.1 * harm, -prevalence, -0.2 * prevalence), 1.05 * prevalence)}
        axes.set(**limits, xlabel="Risk threshold", ylabel="Net benefit")
        axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
        if prevalence < 0.05:  # its ticks have more digits
            axes.yaxis.set_label_coords(-0.53 / _SIDE, 0.5)
        _legend(axes, handles)
    caption = (
        "Decision curve. Net benefit is the true positives per patient, less the false positives weighted by the "
        "threshold's odds. A model helps at the thresholds where it lies above both treating all and treating none."
    )
    has_dots = any(fields["net_benefit_at_threshold"] for _, fields in by_class[0])
    return CaptionedFigure(figure, caption + " A dot marks its threshold." * has_dots)


_READING = (
    "The dotted line is chance for the AUC, and the ideal for the others. An arrow marks what lies beyond the axis."
)


def _sites(title: str, fields: Summary) -> CaptionedFigure:
    lines = [Line(*site) for site in fields["by_site"].items()]
    caption = (
        f"{title}, by site, with 95% intervals. The diamond is the random-effects mean with its interval, and any bar "
        f"below it is the 95% prediction interval for a new site. {_READING}"
    )
    caption += f" With over {MAX_NAMED} sites, their names are in the table alone." * (len(lines) > MAX_NAMED)
    return CaptionedFigure(forest(title, lines, Line("Pooled", fields["pooled"])), caption)


def _subgroups(title: str, fields: Summary) -> CaptionedFigure:
    lines = []
    for column, parts in fields["by_subgroup"].items():
        lines += [Line(column, {}), *(Line(*part) for part in parts.items())]
    caption = f"{title}, by subgroup, with 95% intervals. The diamond is for all rows. {_READING}"
    return CaptionedFigure(forest(title, lines, Line("All rows", fields)), caption)
