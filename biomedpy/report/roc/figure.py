"""The picture of an ROC analysis: a panel for all cases, and one for each subgroup."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from biomedpy import roc
from biomedpy._utils.outputs import writing
from biomedpy.data.cases.scores import Cases
from biomedpy.data.table import DEPENDENT_ROWS
from biomedpy.evaluation.roc_summary import Summary
from biomedpy.report.plots import style
from biomedpy.report.plots.roc import draw_curve, prepare_axes
from biomedpy.report.roc.text import area_text, dependence

_PANEL_INCHES = 4.6


def write_figure(cases: Cases, summary: Summary, path: Path, mark: str) -> None:
    panels = [(f"Positive class: {style.plain(cases.classes[1], 40)}", np.arange(len(cases.positive)), summary)]
    panels += [
        (f"{style.plain(by.column, 20)}: {style.plain(name, 30)}", rows, summary["subgroups_by"][by.column][name])
        for by in cases.subgroups
        for name, rows in by.rows.items()
    ]
    down = math.isqrt(len(panels))
    across = math.ceil(len(panels) / down)
    with style.styled():
        figure = Figure((across * _PANEL_INCHES, down * (_PANEL_INCHES + 0.3)), layout="constrained")
        for at, (title, rows, figures) in enumerate(panels, 1):
            title += f"\n{figures['n_positive']:,} positive, {figures['n_negative']:,} negative"
            _draw_panel(figure.add_subplot(down, across, at, title=title), cases, rows, figures)
        if dependence(summary):
            figure.supxlabel(f"{DEPENDENT_ROWS}, so the intervals are too narrow.", fontsize="medium")
    with writing(path) as partial:
        partial.write_bytes(style.render(figure, path.suffix[1:].lower(), mark))


def _draw_panel(axes: Axes, cases: Cases, rows: np.ndarray, figures: Summary) -> None:
    prepare_axes(axes)
    if not (figures["n_positive"] and figures["n_negative"]):
        axes.text(0.5, 0.7, "One class only: no curve", horizontalalignment="center")
        return
    lines = []
    for (name, score), color in zip(figures["scores"].items(), style.PALETTE, strict=False):
        curve = roc.curve(cases.positive[rows], cases.scores[name].values[rows])
        fit = score["binormal"] and roc.Binormal(**score["binormal"])
        label = f"{style.plain(name, 30)}{' (low)' * cases.scores[name].lower}: {area_text(score)}"
        lines.append(draw_curve(axes, curve, fit, label=label, color=color))
    if any(score["binormal"] for score in figures["scores"].values()):
        lines.append(Line2D([], [], color=style.GREY, linewidth=1, linestyle="--", label="Binormal fit"))
    title = "AUC" + " (95% interval)" * any(score["delong_ci95"] for score in figures["scores"].values())
    style.legend(axes, lines, loc="lower right", title=title, alignment="left", frameon=True)
