"""Figures of tuned methods: their differences, their ranks, their settings, their features and their sites."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from biomedpy.comparison.choosing import Choices
from biomedpy.comparison.grid import cells, describe, spell, summarise
from biomedpy.comparison.sites import POOLED
from biomedpy.comparison.tuning import as_numbers
from biomedpy.outcomes.metrics import METRIC
from biomedpy.report.plots.style import GREY, PALETTE, plain
from biomedpy.report.plots.widths import inches
from biomedpy.report.run.figures import Picture, panels
from biomedpy.stats.significance import ALPHA

_MAX_LINES = 60
_MAX_PANELS = 12
_MAX_FEATURES = 20
_MAX_LEVELS = 14
_MAX_POINTS = 2000


def _listed(table: pd.DataFrame, keys: Sequence[str], name: str) -> tuple[Figure, Axes, np.ndarray]:
    """Axes with a line for each row, under a heading for each combination of the keys that vary. And their places."""
    keys = [key for key in keys if table[key].nunique(dropna=False) > 1]
    group = cells(table, keys)
    is_headed = bool(keys) and table[name].nunique() > 1
    places = np.arange(len(table)) + 1.4 * group * is_headed
    rows = table.to_dict("records")
    labels = [plain(str(row[name]) if is_headed or not keys else describe(row, keys), 45) for row in rows]
    headings = {
        places[at] - 1: plain(describe(rows[at], keys), 70)
        for at in np.unique(group, return_index=True)[1]
        if is_headed
    }
    left = 0.25 + max([*map(inches, labels), *(inches(text, True) for text in headings.values())])
    top = -1.7 if is_headed else -0.8
    figure, (axes,) = panels(1, 1, (4.2, 0.19 * (places[-1] + 0.8 - top)), (left, 0.55, 0.3, 0.1))
    axes.set_yticks([*places, *headings], [*labels, *headings.values()], size=8)
    for label in axes.get_yticklabels()[len(places) :]:
        label.set_fontweight("bold")
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=6)
    axes.set_ylim(places[-1] + 0.8, top)
    return figure, axes, places


def _cut(table: pd.DataFrame) -> str:
    return f" The first {_MAX_LINES} of {len(table):,} rows are drawn." * (len(table) > _MAX_LINES)


def differences(name: str, table: pd.DataFrame, keys: Sequence[str], baseline: str) -> Picture:
    shown = table.iloc[np.argsort(cells(table, keys), kind="stable")].head(_MAX_LINES)
    figure, axes, places = _listed(shown, keys, "candidate")
    axes.axvline(0, color=GREY, linewidth=0.9)
    axes.hlines(places, shown["ci_low"], shown["ci_high"], color=PALETTE[0], linewidth=1.2)
    for rows, face in ((found := (shown["p_value"] < ALPHA).to_numpy()), PALETTE[0]), (~found, "white"):
        axes.plot(shown["difference"][rows], places[rows], "s", color=PALETTE[0], markerfacecolor=face, markersize=4.5)
    axes.set_xlim(*np.clip(axes.get_xlim(), -1, 1))  # two splits can give an interval wider than any AUC
    subject = (
        f"Test AUC of {plain(shown['candidate'].iloc[0], 25)}" if shown["candidate"].nunique() == 1 else "Test AUC"
    )
    axes.set_xlabel(f"{subject} less that of {plain(baseline, 25)}")
    caption = f"Differences from {baseline}, with each at its best" + (
        ", and their 95% intervals. A square is filled where the difference is significant after Holm's correction."
        if shown["ci_low"].notna().any()
        else ". These splits give no interval and no test."
    )
    return Picture(name, figure, caption + _cut(table))


def critical_difference(ranked: pd.DataFrame) -> Picture | None:
    """Demšar's diagram."""
    if not 2 < (count := len(ranked)) <= _MAX_LINES:
        return None
    means, reach = ranked["mean_rank"].to_numpy(), ranked["critical_difference"].iloc[0]
    labels = [f"{plain(name, 30)} ({mean:.2f})" for name, mean in zip(ranked["engine"], means, strict=True)]
    lasts = (
        np.searchsorted(means, means + reach, "right") - 1
        if ranked["friedman_p"].iloc[0] < ALPHA
        else [count - 1] * count
    )
    bars = [(first, last) for first, last in enumerate(lasts) if last > max(first, lasts[first - 1] if first else 0)]
    on_left, start = (count + 1) // 2, 0.6 * len(bars) + 1
    margins = [0.3 + max(map(inches, side)) for side in (labels[:on_left], labels[on_left:])]
    figure, (axes,) = panels(1, 1, (3.8, 0.2 * (start + on_left)), (margins[0], 0.1, margins[1], 0.8))
    axes.set(xlim=(1, count), ylim=(start + on_left, 0), yticks=[])
    axes.xaxis.set(major_locator=MaxNLocator(min(count - 1, 10), integer=True), ticks_position="top")
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.grid(False)
    for at, (mean, label) in enumerate(zip(means, labels, strict=True)):
        is_left, beyond = at < on_left, (count - 1) / 40
        line, end = start + (at if is_left else count - 1 - at), 1 - beyond if is_left else count + beyond
        axes.plot([mean, mean, end], [0, line, line], color=PALETTE[0], linewidth=0.9, clip_on=False)
        axes.text(end, line, f" {label} ", ha="right" if is_left else "left", va="center", size=8)
    for line, (first, last) in enumerate(bars, 1):
        axes.plot(
            means[[first, last]], [0.6 * line] * 2, color="black", linewidth=3, solid_capstyle="round", clip_on=False
        )
    axes.plot([1, min(1 + reach, count)], [-2.1] * 2, "|-", color="black", linewidth=1, clip_on=False)
    axes.text(
        1, -2.6, f"Critical difference: {reach:.2f}" + ", more than the whole scale" * bool(reach > count - 1), size=8
    )
    caption = "Mean ranks over the datasets, the best on the left. A thick bar joins methods that cannot be told apart."
    return Picture("ranks", figure, caption)


def settings(choices: Choices) -> Picture | None:
    grid = choices.grid
    searched = [
        (label, name) for label, axes in grid.engines.items() for name in axes if (grid.trials["engine"] == label).any()
    ]
    if not (shown := searched[:_MAX_PANELS]):
        return None
    slanted = 0.6 * any(
        as_numbers(grid.trials[name].dropna().drop_duplicates()).isna().any() for _, name in shown
    )  # room for words
    columns = 2 if len(shown) == 4 else min(len(shown), 3)
    figure, places = panels(
        -(-len(shown) // columns), columns, (2.2, 1.6), (0.8, 0.3 + slanted, 0.2, 0.3), (0.75, 0.6 + slanted)
    )
    times = choices.column("configuration").value_counts()
    for axes, (label, name) in zip(places, shown, strict=False):
        trials = grid.trials[grid.trials["engine"] == label]
        rows = summarise(
            trials,
            list(dict.fromkeys(["configuration", *choices.keys, *grid.study, *grid.engines[label]])),
            auc=(METRIC, "mean"),
        )
        rows["chosen"] = rows["configuration"].isin(times.index)
        same = [
            axis
            for axis in dict.fromkeys([*grid.study, *grid.engines[label]])
            if axis == name or axis not in choices.keys
        ]
        rows = summarise(rows, same, auc=("auc", "mean"), chosen=("chosen", "max"))
        rows = rows.sample(_MAX_POINTS, random_state=0).sort_index() if len(rows) > _MAX_POINTS else rows
        is_log = grid.run.axes.sampled.get(label, {}).get(name, {}).get("log")
        x = _scale(axes, rows[name], is_log)
        for chosen, color in (False, GREY), (True, PALETTE[0]):
            axes.plot(
                x[rows["chosen"] == chosen], rows["auc"][rows["chosen"] == chosen], "o", color=color, ms=3.5, mew=0
            )
        axes.set_title(f"{plain(label, 18)}: {plain(name.removeprefix('param_'), 20)}", y=1, size=9)
        axes.locator_params(axis="y", nbins=4)
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.tick_params(labelsize=8)
    for axes in places[len(shown) :]:
        axes.remove()
    for axes in places[: len(shown) : columns]:
        axes.set_ylabel("Mean test AUC")
        axes.yaxis.set_label_coords(-0.25, 0.5)
    caption = (
        "Each point is a configuration's mean over all splits and datasets. Blue ones were chosen at least once. "
        "The other settings vary too, and the highest point is optimistic."
    )
    return Picture(
        "settings",
        figure,
        caption + f" The first {len(shown)} of {len(searched)} settings are drawn." * (shown != searched),
    )


def _scale(axes: Axes, values: pd.Series, is_log: bool | None) -> pd.Series:
    """Sets up the x axis, and gives the values' places on it."""
    numbers = as_numbers(values)
    if numbers.isna().any() or (is_log is None and numbers.nunique() <= 4):
        names = values.map(spell).replace("", "none")
        levels = list(dict.fromkeys(names if numbers.isna().any() else names.iloc[np.argsort(numbers.to_numpy())]))
        step = -(-len(levels) // _MAX_LEVELS)
        labels = [plain(level, 13) for level in levels[::step]]
        is_tight = sum(inches(label) + 0.1 for label in labels) > 2.2
        slant: dict = {"rotation": 60, "ha": "right", "rotation_mode": "anchor"} if is_tight else {}
        axes.set_xticks(range(0, len(levels), step), labels, **slant)
        axes.set_xlim(-0.6, len(levels) - 0.4)
        return names.map(levels.index)
    if is_log or (is_log is None and numbers.min() > 0 and numbers.max() > 30 * numbers.min()):
        axes.set_xscale("log")
        steps = (
            [1] if numbers.max() > 60 * numbers.min() else [1, 3] if numbers.max() > 12 * numbers.min() else [1, 2, 5]
        )
        axes.xaxis.set(major_locator=LogLocator(subs=steps, numticks=5), minor_locator=NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=bool((numbers % 1 == 0).all())))
    axes.xaxis.set_major_formatter("{x:g}")
    return numbers


def selected(table: pd.DataFrame) -> Picture:
    keys = list(table.columns[: list(table).index("feature")])
    group = cells(table, keys)
    most = max(5, min(_MAX_FEATURES, _MAX_LINES // (group.max() + 1)))
    shown = table[table["selected"] > 0].groupby(group[table["selected"] > 0]).head(most).head(_MAX_LINES)
    figure, axes, places = _listed(shown, keys, "feature")
    axes.barh(places, shown["selected"], height=0.7, color=PALETTE[0])
    axes.set(xlim=(0, 1), xlabel="Share of splits that selected it")
    is_cut = len(shown) < len(table[table["selected"] > 0])
    caption = "How often each feature was selected" + f", for the {most} most frequent" * is_cut
    return Picture("features", figure, caption + ".")


def by_site(table: pd.DataFrame) -> Picture:
    keys = list(table.columns[: list(table).index("site")])
    is_total = ~table.duplicated(keys, keep="last")
    shown = (table if len(table) <= 2 * _MAX_LINES else table[is_total]).head(2 * _MAX_LINES)
    totals = is_total[shown.index].to_numpy()
    figure, axes, places = _listed(shown.assign(site=shown["site"].mask(totals, f"{POOLED}, pooled")), keys, "site")
    axes.axvline(0.5, color=GREY, linewidth=0.9, linestyle=":")
    if "new_site_low" in shown:
        axes.hlines(places, shown["new_site_low"], shown["new_site_high"], color=PALETTE[1], linewidth=4, alpha=0.45)
    for rows, color, marker in (~totals, PALETTE[0], "s"), (totals, "black", "D"):
        axes.hlines(places[rows], shown["ci_low"][rows], shown["ci_high"][rows], color=color, linewidth=1.1)
        axes.plot(shown[METRIC][rows], places[rows], marker, color=color, markersize=4)
    axes.set_xlabel("Test AUC")
    caption = "Each site's AUC when it was held out, with its 95% interval. A diamond pools them"
    return Picture(
        "sites", figure, caption + ", and the broad band is what a new site may see" * ("new_site_low" in shown) + "."
    )
