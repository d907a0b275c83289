"""The ROC, calibration and decision curves of some methods or classes, overlaid."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from biomedpy.comparison.grid import classes_of
from biomedpy.comparison.leaderboard import setting_columns
from biomedpy.comparison.mean_roc import MeanRoc, mean_roc
from biomedpy.comparison.setting_text import describe
from biomedpy.outcomes.metrics import METRIC
from biomedpy.outcomes.predictions import Predictions
from biomedpy.report.blocks import Picture
from biomedpy.report.plots.calibration import draw_bins, frame_calibration
from biomedpy.report.plots.decision import Decider, draw_decision_curves
from biomedpy.report.plots.layout import panels
from biomedpy.report.plots.roc import prepare_axes
from biomedpy.report.plots.style import MARKERS, PALETTE, legend, plain
from biomedpy.report.plots.widths import fitted
from biomedpy.report.run.findings import Findings

LINE_STYLES: tuple[Any, ...] = ("-", (0, (4, 1.5)), (0, (1, 1.2)))
MAX_SERIES = 15  # that a legend has room for

_PANEL = 2.6  # inches
_GAP = 0.75
_LEGEND_LINE = 0.165
_LEGEND_SIZE = 7.5  # points
_NAME_BESIDE = 2.25  # the room for a name, in a legend that takes a panel's place
_NAME_BELOW = 4.8
_MAX_SPLITS = 1000  # behind a best configuration's curves: more would look the same


class Series(NamedTuple):
    label: str
    roc: MeanRoc | None
    sets: list[Predictions]  # one for each split
    column: int  # of their scores, whose calibration is drawn
    color: int  # of PALETTE, and of MARKERS
    line_style: int = 0

    @property
    def look(self) -> dict[str, Any]:
        return {"color": PALETTE[self.color], "linestyle": LINE_STYLES[self.line_style], "linewidth": 1.2}


def curves_figure(
    name: str, series: Sequence[Series], caption: str, deciders: Sequence[Decider] = (), title: str = ""
) -> Picture:
    """With decision curves if there are `deciders`, one for each series."""
    top = 0.55 if title else 0.3
    if not deciders:
        margins = (0.65, 0.7 + _LEGEND_LINE * len(series), 0.15, top)
        figure, (roc_axes, calibration_axes) = panels(1, 2, (_PANEL, _PANEL), margins, (_GAP, _GAP))
    else:
        figure, all_axes = panels(2, 2, (_PANEL, _PANEL), (0.8, 0.5, 0.15, top), (_GAP, 0.85))
        roc_axes, calibration_axes, decision_axes, unused = all_axes
        unused.remove()
    _entitle(figure, title)
    labels = _draw_roc_curves(roc_axes, series, _NAME_BESIDE if deciders else _NAME_BELOW)

    handles = []
    reaches = []
    for each, label in zip(series, labels, strict=True):
        color, marker, dashes = PALETTE[each.color], MARKERS[each.color], LINE_STYLES[each.line_style]
        reaches.append(
            draw_bins(calibration_axes, each.sets, each.column, calibrated=False, color=color, marker=marker)
        )
        calibration_axes.lines[-1].set(linestyle=dashes, label=each.label)
        handles.append(Line2D([], [], color=color, linestyle=dashes, marker=marker, markersize=3, label=label))
    frame_calibration(calibration_axes, max(reaches))
    calibration_axes.set_title("Calibration", y=1)

    if not deciders:
        legend(roc_axes, handles, loc="upper left", bbox_to_anchor=(-0.03, -0.2), fontsize=_LEGEND_SIZE, handlelength=3)
    else:
        drawn = draw_decision_curves(decision_axes, deciders)
        handles += drawn[len(deciders) :]
        decision_axes.yaxis.set_label_coords(-0.23, 0.5)  # a rare outcome's ticks have three decimals
        decision_axes.set_title("Decision curve", y=1)
        legend(
            decision_axes,
            handles,
            loc="upper left",
            bbox_to_anchor=(1.02, 1.04),
            fontsize=_LEGEND_SIZE,
            labelspacing=0.4,
            handlelength=3,
        )
    return Picture(name, figure, caption)


def roc_figure(name: str, series: Sequence[Series], caption: str, title: str = "") -> Picture:
    """Where the risks cannot be judged. The legend takes the place of the calibration."""
    margins = (0.65, 0.5, 0.15, 0.55 if title else 0.3)
    figure, (axes, unused) = panels(1, 2, (_PANEL, _PANEL), margins, (_GAP, _GAP))
    unused.remove()
    _entitle(figure, title)
    labels = _draw_roc_curves(axes, series, _NAME_BESIDE)
    handles = [Line2D([], [], label=label, **each.look) for each, label in zip(series, labels, strict=True)]
    legend(axes, handles, loc="upper left", bbox_to_anchor=(1.02, 1), fontsize=_LEGEND_SIZE, handlelength=3)
    return Picture(name, figure, caption)


def _entitle(figure: Figure, title: str) -> None:
    if title:
        figure.suptitle(plain(title, 70), y=1 - 0.08 / figure.get_figheight(), fontsize=10, fontweight="bold")


def _draw_roc_curves(axes: Axes, series: Sequence[Series], room_for_name: float) -> list[str]:
    """Returns their labels."""
    labels = []
    for each in series:
        label = fitted(each.label, room_for_name, _LEGEND_SIZE)
        if each.roc is not None:
            label += f": AUC {each.roc.auc:.3f}"
            axes.plot(*each.roc, label=label, **each.look)
        labels.append(label)
    prepare_axes(axes)
    axes.set_title("Discrimination", y=1)
    return labels


def best_configurations_figure(found: Findings) -> Picture | None:
    """Each dataset's, as far as they fit. The same rows chose them, so it is no part of the page."""
    grid = found.grid
    highest_first = found.winners.sort_values(f"{METRIC}_mean", ascending=False)
    series: list[Series] = []
    for winner in highest_first.drop_duplicates(grid.data_axes).sort_index().to_dict("records"):
        if len(classes_of(grid.dataset(winner))) > 2 or len(series) == len(PALETTE):
            continue
        sets = grid.held_out(grid.trials_of(winner["configuration"]).head(_MAX_SPLITS))
        if sets is not None:
            label = f"{describe(winner, found.keys)} ({describe(winner, setting_columns(grid, found.keys))})"
            series.append(Series(label, mean_roc(sets, [0]), sets, column=0, color=len(series)))
    if not series:
        return None
    return curves_figure("best", series, "", title="The best configurations, chosen on these rows and so flattered")
