"""The panels of Mazurowski et al.: AUC and partial AUC against prevalence, a column for each number of features."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from biomedpy._utils.arrays import Floats
from biomedpy.comparison.frames import cell_numbers, distinct
from biomedpy.comparison.grid import Grid
from biomedpy.comparison.setting_text import describe, spell
from biomedpy.report.blocks import Picture
from biomedpy.report.papers.imbalance import on_own_objective
from biomedpy.report.plots.layout import panels
from biomedpy.report.plots.style import MARKERS, PALETTE, legend, plain

_MAX_FIGURES = 8
_MAX_COLUMNS = 4
_PANEL_WIDTHS = {1: 5.2, 2: 3.4, 3: 2.7, 4: 2.7}  # in inches, by the number of columns
_LINE_STYLES = ("-", "--", ":", "-.")
_SPREAD = 0.45  # of the space between two prevalences: lines stand side by side, so that no bar hides another
_METRICS = {"test_auc": "Test AUC", "test_pauc": "Test partial AUC (sensitivity > 0.9)"}  # a row of panels for each


class _Line(NamedTuple):
    method: str
    treatment: str
    color: str
    style: int  # picks its marker and its dashes
    offset: float


def imbalance_figures(grid: Grid, table: pd.DataFrame) -> Iterator[Picture]:
    """From the table `imbalance`. One axis runs across a figure, and the study's others get a figure for each value."""
    across = next((axis for axis in ("features", "select") if axis in grid.study), "dataset")
    keys = [axis for axis in distinct([*grid.study, "train_size"]) if axis not in (across, "prevalence", "balance")]
    value_numbers = pd.Series(cell_numbers(table, [across]), table.index)
    column = value_numbers.groupby(cell_numbers(table, keys)).rank(method="dense").astype(int) - 1
    table = table.assign(column=column, sheet=column // _MAX_COLUMNS)

    sheets = table.groupby(cell_numbers(table, [*keys, "sheet"]))
    for number, (_, rows) in enumerate(islice(sheets, _MAX_FIGURES), 1):
        title = describe(rows.iloc[0], keys)
        caption = (
            f"{title}. Points are means over the repeats, and bars are one standard deviation. "
            "An engine trained for both metrics is shown, in each row, as trained for that one."
        )
        if number == _MAX_FIGURES and sheets.ngroups > _MAX_FIGURES:
            caption += f' These are the first {number} of {sheets.ngroups} figures: the table "imbalance" has it all.'
        yield _figure(f"imbalance-{number}", grid, rows, across, title, caption)


def _figure(name: str, grid: Grid, rows: pd.DataFrame, across: str, title: str, caption: str) -> Picture:
    columns = rows.drop_duplicates("column").to_dict("records")
    prevalences = np.sort(rows["prevalence"].unique())
    points_of = {metric: _with_line_names(grid, on_own_objective(grid, rows, metric)) for metric in _METRICS}
    all_points = pd.concat(points_of.values())
    methods = list(all_points["method"].unique())
    treatments = list(all_points["treatment"].unique())
    most_methods = len(_LINE_STYLES) if len(treatments) > 1 else len(PALETTE)
    if len(methods) > most_methods:
        caption += f" The first {most_methods} of {len(methods):,} configurations are drawn."
        methods = methods[:most_methods]
    lines = _lines(methods, treatments)

    legend_columns = min(len(methods), 2 if len(columns) < 3 else 3)
    legend_rows = math.ceil(len(lines) / legend_columns)
    size = (_PANEL_WIDTHS[len(columns)], 2.3)
    margins = (0.7, 0.65 + 0.18 * legend_rows, 0.15, 0.6)
    figure, all_axes = panels(2, len(columns), size, margins, gaps=(0.2, 0.2))
    top_row, bottom_row = all_axes[: len(columns)], all_axes[len(columns) :]
    figure.suptitle(plain(title, 80), y=1 - 0.08 / figure.get_figheight(), fontsize=10, fontweight="bold")

    handles: dict[_Line, Line2D] = {}
    for row_of_axes, (metric, points) in zip([top_row, bottom_row], points_of.items(), strict=True):
        for axes, column in zip(row_of_axes, columns, strict=True):
            handles |= _draw_lines(axes, lines, points[points["column"] == column["column"]], metric, prevalences)
            _set_scales(axes, points, metric, prevalences)
            axes.tick_params(labelleft=axes is row_of_axes[0], labelbottom=row_of_axes is bottom_row)
        row_of_axes[0].set_ylabel(_METRICS[metric])
    for top, bottom, column in zip(top_row, bottom_row, columns, strict=True):
        top.set_title(plain(describe(column, [across]) or "all features", 35), y=1)
        bottom.set_xlabel("Prevalence in training")
    drawn = [handles[line] for line in lines if line in handles]
    legend(bottom_row[0], drawn, loc="upper left", bbox_to_anchor=(0, -0.21), ncols=legend_columns, handlelength=3)
    return Picture(name, figure, caption)


def _with_line_names(grid: Grid, rows: pd.DataFrame) -> pd.DataFrame:
    """Adds each row's `method` and `treatment`. An engine's objective is named only if it has several here."""
    naming = {}
    for engine, its_rows in rows.groupby("engine"):
        axes = [axis for axis in grid.engines[engine] if axis != "objective" or its_rows[axis].nunique() > 1]
        naming[engine] = ["engine", *axes]
    methods = [describe(row, naming[row["engine"]]) for row in rows.to_dict("records")]
    treatments = rows["balance"].replace("none", "no compensation") if "balance" in rows else ""
    return rows.assign(method=methods, treatment=treatments)


def _lines(methods: list[str], treatments: list[str]) -> list[_Line]:
    """Colour tells the treatments apart, or the methods if there is only one treatment."""
    count = len(methods) * len(treatments)
    lines: list[_Line] = []
    for method_number, method in enumerate(methods):
        for treatment_number, treatment in enumerate(treatments):
            color = PALETTE[treatment_number if len(treatments) > 1 else method_number]
            offset = _SPREAD * ((len(lines) + 0.5) / count - 0.5)
            lines.append(_Line(method, treatment, color, method_number, offset))
    return lines


def _draw_lines(
    axes: Axes, lines: list[_Line], points: pd.DataFrame, metric: str, prevalences: Floats
) -> dict[_Line, Line2D]:
    """Gives a legend's handle for each line that has points."""
    points = points.sort_values("prevalence")
    handles = {}
    for line in lines:
        on_line = points[(points["method"] == line.method) & (points["treatment"] == line.treatment)]
        if on_line.empty:
            continue
        x = np.searchsorted(prevalences, on_line["prevalence"]) + line.offset
        mean, deviation = on_line[f"{metric}_mean"], on_line[f"{metric}_sd"]
        axes.vlines(x, mean - deviation, mean + deviation, color=line.color, linewidth=0.7, alpha=0.6)
        (handles[line],) = axes.plot(
            x,
            mean,
            label=plain(f"{line.method}, {line.treatment}" if line.treatment else line.method, 45),
            color=line.color,
            linestyle=_LINE_STYLES[line.style % len(_LINE_STYLES)],
            linewidth=1.1,
            marker=MARKERS[line.style],
            markerfacecolor="white" if line.style % 2 else line.color,
            markersize=3.5,
        )
    return handles


def _set_scales(axes: Axes, points: pd.DataFrame, metric: str, prevalences: Floats) -> None:
    """`points` are those of the whole row of panels, which share one scale."""
    mean, deviation = points[f"{metric}_mean"], points[f"{metric}_sd"].fillna(0)
    lowest = max((mean - deviation).min(), 0)
    highest = min((mean + deviation).max(), 1)
    axes.set(xlim=(-0.5, len(prevalences) - 0.5), ylim=(lowest - 0.02, highest + 0.02))
    axes.set_xticks(range(len(prevalences)), [spell(value) for value in prevalences])
    axes.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    axes.grid(axis="x", visible=False)
