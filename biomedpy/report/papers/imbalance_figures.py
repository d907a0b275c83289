"""The panels of Mazurowski et al.: AUC and partial AUC against prevalence, a column for each number of features."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from biomedpy.comparison.grid import Grid, cells, describe, spell
from biomedpy.report.papers.imbalance import on_own_objective
from biomedpy.report.plots.style import PALETTE, legend, plain
from biomedpy.report.run.figures import MARKERS, Picture, panels

_MAX_FIGURES = 8
_MAX_COLUMNS = 4
_LINES = ("-", "--", ":", "-.")
_ROWS = {"test_auc": "Test AUC", "test_pauc": "Test partial AUC (sensitivity > 0.9)"}


def imbalance_panels(grid: Grid, table: pd.DataFrame) -> Iterator[Picture]:
    across = next((axis for axis in ("features", "select") if axis in grid.study), "dataset")
    keys = [
        axis for axis in dict.fromkeys([*grid.study, "train_size"]) if axis not in (across, "prevalence", "balance")
    ]
    table = table.assign(column=cells(table, [across]))
    table["column"] = table.groupby(cells(table, keys))["column"].rank(method="dense").astype(int) - 1
    table["sheet"] = table["column"] // _MAX_COLUMNS
    sheets = table.groupby(cells(table, [*keys, "sheet"]))
    for number, (_, rows) in zip(range(1, _MAX_FIGURES + 1), sheets, strict=False):
        caption = (
            f"{describe(rows.iloc[0], keys)}. Points are means over the repeats, and bars are one standard deviation. "
            "An engine trained for both measures is shown, in each row, as trained for that one."
        )
        if number == _MAX_FIGURES < sheets.ngroups:
            caption += f' These are the first {number} of {sheets.ngroups} figures: the table "imbalance" has it all.'
        yield _sheet(grid, rows, across, describe(rows.iloc[0], keys), f"imbalance-{number}", caption)


def _sheet(grid: Grid, rows: pd.DataFrame, across: str, title: str, name: str, caption: str) -> Picture:
    columns = list(rows["column"].unique())
    prevalences = np.sort(rows["prevalence"].unique())
    shown = {metric: _series(grid, on_own_objective(grid, rows, metric)) for metric in _ROWS}
    everything = pd.concat(shown.values())
    methods, balances = (list(everything[key].unique()) for key in ("method", "treatment"))
    if len(methods) > (most := len(_LINES) if len(balances) > 1 else len(PALETTE)):
        caption += f" The first {most} of {len(methods):,} configurations are drawn."
        methods = methods[:most]
    series = [(method, balance) for method in methods for balance in balances]
    legend_columns = min(len(methods), 2 if len(columns) < 3 else 3)
    legend_rows = -(-len(series) // legend_columns)
    size = (2.7 if len(columns) > 2 else 3.4 if len(columns) == 2 else 5.2, 2.3)
    figure, places = panels(2, len(columns), size, (0.7, 0.65 + 0.18 * legend_rows, 0.15, 0.6), gaps=(0.2, 0.2))
    figure.suptitle(plain(title, 80), y=1 - 0.08 / figure.get_figheight(), fontsize=10, fontweight="bold")
    handles: dict[tuple[str, str], Line2D] = {}
    for position, axes in enumerate(places):
        row, column = divmod(position, len(columns))
        metric = list(_ROWS)[row]
        points = shown[metric][shown[metric]["column"] == columns[column]].sort_values("prevalence")
        for index, (method, balance) in enumerate(series):
            line = points[(points["method"] == method) & (points["treatment"] == balance)]
            if line.empty:
                continue
            kind = methods.index(method)
            look: dict = {
                "color": PALETTE[balances.index(balance) if len(balances) > 1 else kind],
                "marker": MARKERS[kind],
            }
            look |= {"linestyle": _LINES[kind % len(_LINES)], "markerfacecolor": "white" if kind % 2 else look["color"]}
            # Side by side, so that the bars do not hide each other.
            x = np.searchsorted(prevalences, line["prevalence"]) + 0.45 * ((index + 0.5) / len(series) - 0.5)
            mean, deviation = line[f"{metric}_mean"], line[f"{metric}_sd"]
            axes.vlines(x, mean - deviation, mean + deviation, color=look["color"], linewidth=0.7, alpha=0.6)
            label = plain(", ".join(filter(None, (method, balance))), 45)
            (handles[method, balance],) = axes.plot(x, mean, markersize=3.5, linewidth=1.1, label=label, **look)
        _frame(axes, shown[metric], metric, prevalences, left=column == 0, bottom=row == 1)
        if row == 0:
            example = rows[rows["column"] == columns[column]].iloc[0]
            axes.set_title(plain(describe(example, [across]) or "all features", 35), y=1)
    ordered = [handles[key] for key in series if key in handles]
    legend(
        places[len(columns)], ordered, loc="upper left", bbox_to_anchor=(0, -0.21), ncols=legend_columns, handlelength=3
    )
    return Picture(name, figure, caption)


def _series(grid: Grid, rows: pd.DataFrame) -> pd.DataFrame:
    """Names each row's line. The objective is left out of the name where one is left to the engine."""
    varying = {
        engine: [axis for axis in grid.engines[engine] if axis != "objective" or part[axis].nunique() > 1]
        for engine, part in rows.groupby("engine")
    }
    methods = [describe(row, ["engine", *varying[row["engine"]]]) for row in rows.to_dict("records")]
    treatment = rows["balance"].replace("none", "no compensation") if "balance" in rows else ""
    return rows.assign(method=methods, treatment=treatment)


def _frame(axes: Axes, rows: pd.DataFrame, metric: str, prevalences: np.ndarray, left: bool, bottom: bool) -> None:
    """The panels of a row share one scale, and only the outer ones are labelled."""
    mean, deviation = rows[f"{metric}_mean"], rows[f"{metric}_sd"].fillna(0)
    axes.set(
        xlim=(-0.5, len(prevalences) - 0.5),
        ylim=(max((mean - deviation).min(), 0) - 0.02, min((mean + deviation).max(), 1) + 0.02),
    )
    axes.set_xticks(range(len(prevalences)), [spell(value) for value in prevalences])
    axes.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    axes.grid(axis="x", visible=False)
    axes.tick_params(labelleft=left, labelbottom=bottom)
    if left:
        axes.set_ylabel(_ROWS[metric])
    if bottom:
        axes.set_xlabel("Prevalence in training")
