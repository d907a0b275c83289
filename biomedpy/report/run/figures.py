"""The report's figures. Margins are fixed, in inches, since an automatic layout draws everything twice more."""

import numpy as np
import pandas as pd

from biomedpy.comparison.effects import effects
from biomedpy.comparison.grid import Grid, cells, describe
from biomedpy.comparison.pairs import Pairs
from biomedpy.evaluation import curves
from biomedpy.outcomes.metrics import METRIC
from biomedpy.outcomes.predictions import Predictions
from biomedpy.report.blocks import Picture
from biomedpy.report.plots.layout import panels, text_width
from biomedpy.report.plots.roc import prepare_axes
from biomedpy.report.plots.style import GREY, MARKERS, PALETTE, legend, plain

_MAX_POINTS = 20_000
_MAX_VALUES = 14
_MAX_EFFECTS = 60


def scatter(pairs: Pairs) -> Picture:
    several = pairs.links["candidate"].nunique() > 1
    frame = pairs.labelled(pairs.grid.data_axes).assign(x=pairs.theirs(METRIC), y=pairs.ours(METRIC))
    keys = ["candidate"] if several else pairs.grid.data_axes
    keys = keys if cells(frame, keys).max() < len(PALETTE) else []
    shown = frame.sample(_MAX_POINTS, random_state=0).sort_index() if len(frame) > _MAX_POINTS else frame
    groups = [group for _, group in shown.groupby(cells(shown, keys))]
    labels = [plain(group["candidate"].iloc[0] if several else describe(group.iloc[0], keys), 45) for group in groups]
    named = len(groups) > 1
    figure, (axes,) = panels(1, 1, (3.7, 3.7), (0.7, 0.55, 0.6 + text_width(labels) if named else 0.2, 0.15))
    crowded = len(shown) > 1500
    for group, label, marker in zip(groups, labels, MARKERS, strict=False):
        style: dict = {"markersize": 2 if crowded else 4.5, "alpha": 0.35 if crowded else 0.75, "markeredgewidth": 0}
        axes.plot(group["x"], group["y"], marker, label=label, rasterized=crowded, **style)
    low, high = shown[["x", "y"]].min(axis=None), shown[["x", "y"]].max(axis=None)
    margin = max(high - low, 0.05) / 25
    limits = low - margin, high + margin
    axes.plot(limits, limits, color=GREY, linewidth=0.8)
    candidate = "the candidate" if several else plain(frame["candidate"].iloc[0], 40)
    axes.set(
        xlim=limits, ylim=limits, xlabel=f"Test AUC of {plain(pairs.baseline, 40)}", ylabel=f"Test AUC of {candidate}"
    )
    if named:
        legend(axes, loc="upper left", bbox_to_anchor=(1, 1), markerscale=3 if crowded else 1.3, handletextpad=0.1)
    caption = f"Each point is a pair, tested on the same rows. Above the line, {candidate} did better."
    if len(shown) < len(frame):
        caption += f" A random {len(shown):,} of the {len(frame):,} pairs are drawn."
    return Picture("pairs", figure, caption)


def axis_effects(grid: Grid) -> Picture | None:
    table = effects(grid)
    if set(table["axis"]) <= {"engine"}:  # The pairs have said it all.
        return None
    means = table.groupby(["axis", "value"], sort=False)["effect"].mean()
    ranks = means.groupby("axis").rank(method="first")
    kept = (ranks <= _MAX_VALUES // 2) | (ranks > ranks.groupby("axis").transform("max") - _MAX_VALUES // 2)
    shown = means[kept].head(_MAX_EFFECTS)
    # A gap sets each axis apart.
    places = pd.Series(np.arange(len(shown)) + 0.7 * pd.factorize(shown.index.get_level_values(0))[0], shown.index)
    labels = [f"{axis} = {plain(value, 30)}" for axis, value in shown.index]
    figure, (axes,) = panels(1, 1, (4.2, 0.17 * (places.max() + 2)), (0.3 + text_width(labels), 0.55, 0.3, 0.1))
    axes.axvline(0, color=GREY, linewidth=0.8)
    caption = "How far each value moves the test AUC from the mean of the trials that differ on that axis alone."
    if len(table) > len(means):
        each = table.join(places.rename("place"), on=["axis", "value"])
        axes.plot(each["effect"], each["place"], "|", color=GREY, markersize=6)
        caption += " A grey mark is one dataset, and a dot is their mean."
    axes.plot(shown, places, "o", color=PALETTE[0], markersize=5)
    axes.set_yticks(places, labels)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=6)
    axes.set(ylim=(places.max() + 1, -1), xlabel="Change in test AUC")
    if len(shown) < len(means):
        caption += f" The {len(shown)} highest and lowest of {len(means):,} values are drawn."
    return Picture("effects", figure, caption + " These are descriptions, not tests.")


def roc_and_calibration(name: str, series: list[tuple[str, list[Predictions], int]], caption: str) -> Picture:
    """Each series has a label, the trials' test rows and a column of their scores."""
    alone = len(series) == 1
    # Networks trained on a ranking have no probabilities but the calibrated ones.
    same = all(np.array_equal(held.probabilities, held.calibrated) for _, tested, _ in series for held in tested)
    titles = ["Calibration"] if alone or same else ["Calibration, as trained", "Calibration, recalibrated"]
    figure, (left, *others) = panels(1, 1 + len(titles), (2.6, 2.6), (0.65, 0.65 + 0.18 * len(series), 0.15, 0.3))
    prepare_axes(left)
    left.set_title("ROC curve", y=1)
    for axes, title in zip(others, titles, strict=True):
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="Predicted probability", ylabel="Observed frequency")
        axes.set(xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
        axes.set_title(title, y=1)
    handles = []
    for (label, tested, column), color, marker in zip(series, PALETTE, MARKERS, strict=False):
        if (mean := curves.mean_roc(tested, column)) is None:
            continue
        handles += left.plot(
            *mean[:2], color=color, label=f"{plain(label, 125 if len(others) > 1 else 85)}: AUC {mean[2]:.3f}"
        )
        look: dict = {"color": color, "marker": marker, "markersize": 3.5, "linewidth": 1.1}
        others[0].plot(*curves.calibration(tested, column, False), label="as trained", **look)
        look |= {"color": PALETTE[1], "marker": MARKERS[1]} if alone else {}
        if not same:
            others[-1].plot(*curves.calibration(tested, column, True), label="recalibrated", **look)
    if alone and not same:
        legend(others[0], loc="upper left")
    legend(left, handles, loc="upper left", bbox_to_anchor=(-0.03, -0.19))
    caption += (
        " ROC curves are averaged over the splits. A point of a calibration curve is a bin of test rows, and lies on "
        "the diagonal if the probabilities are right. Any calibration was fitted without the test rows."
    )
    return Picture(name, figure, caption)
