"""A model's figures. Draw them inside `style.styled()`."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from biomedpy.ensemble.assembly import Ensemble
from biomedpy.evaluation import curves
from biomedpy.evaluation.assessment import Assessment
from biomedpy.model.explanation import EnsembleExplanation, Equation, PartialDependence
from biomedpy.report.model import text as summary
from biomedpy.report.model.explanation import term_name
from biomedpy.report.plots.calibration import draw_calibration, frame_calibration
from biomedpy.report.plots.roc import prepare_axes
from biomedpy.report.plots.style import GREY, PALETTE, legend, plain
from biomedpy.report.run.figures import MARKERS, Picture, panels, text_width

_SHOWN_FEATURES, _SHOWN_TERMS, _SHOWN_DEPENDENCES = 25, 40, 6
_FURTHEST = 7.0  # log odds ratio that is drawn
_NOISE = " The model is not shown to be better than chance, so this may be noise."


def drawings(ensemble: Ensemble) -> dict[str, Callable[[], Picture]]:
    """By name, those that this model has."""
    found = {name: partial(_roc_and_calibration, name, *each) for name, each in _series(ensemble).items()}
    explained, doubt = ensemble.classifier.explanation, _NOISE * (not summary.beats_chance(ensemble.assessment))
    if ensemble.external and len(ensemble.classifier.classes) == 2:
        found["calibration"] = partial(_test_calibration, ensemble.external)
    if isinstance(explained, Equation) and explained.terms:
        found["odds_ratios"] = partial(_odds_ratios, explained)
    if ensemble.importances is not None:
        found["importances"] = partial(_importances, ensemble, ensemble.importances, doubt)
    if isinstance(explained, EnsembleExplanation) and explained.partial_dependence:
        found["dependence"] = partial(_dependence, explained.partial_dependence, doubt)
    return dict(found)


def _series(ensemble: Ensemble) -> dict[str, tuple[list[tuple[str, Assessment, int]], str]]:
    classes, judged = ensemble.classifier.classes, summary.assessments(ensemble)
    if len(classes) == 2:
        return {"curves": ([(title, found, 0) for title, found in judged.items()], "")}
    each = [
        (
            [(classes[column], found, column) for column in range(len(classes))[first : first + len(PALETTE)]],
            f"{title}: each class against the rest. ",
        )
        for title, found in judged.items()
        for first in range(0, len(classes), len(PALETTE))
    ]
    return {f"curves_{number}".removesuffix("_1"): series for number, series in enumerate(each, 1)}


def _roc_and_calibration(name: str, series: list[tuple[str, Assessment, int]], opening: str) -> Picture:
    figure, (left, right) = panels(1, 2, (3, 3), (0.65, 0.65 + 0.18 * len(series), 0.2, 0.3), gaps=(0.9, 0))
    prepare_axes(left)
    left.set_title("ROC curve", y=1)
    handles, reach = [], 0.05
    for (label, found, column), color, marker in zip(series, PALETTE, MARKERS, strict=False):
        tested = list(found.predictions)
        if mean := curves.mean_roc(tested, column):
            handles += left.plot(
                *mean[:2], color=color, label=f"{plain(label)}: AUC {found.class_aucs[column].value:.3f}"
            )
        if (rates := found.accuracies[column]).sensitivity and rates.specificity:
            left.plot(
                1 - rates.specificity.value, rates.sensitivity.value, marker, color=color, markeredgecolor="white"
            )
        points = curves.calibration(tested, column, True)
        right.plot(*points, color=color, marker=marker, markersize=3.5, linewidth=1.1)
        reach = max(reach, min(1, 1.25 * np.max(points)))  # a rare condition's risks would huddle in the corner
    right.plot([0, reach], [0, reach], color=GREY, linewidth=0.8, linestyle=":")
    limits = (-0.02 * reach, 1.02 * reach)
    right.set(xlim=limits, ylim=limits, xlabel="Predicted probability", ylabel="Observed frequency")
    right.set_title("Calibration", y=1)
    legend(left, handles, loc="upper left", bbox_to_anchor=(-0.03, -0.17))
    caption = (
        f"{opening}The mark by an ROC curve shows what the predictions achieved. A point of a calibration curve is a "
        "bin of rows, and lies on the diagonal if the probabilities are right."
    )
    return Picture(name, figure, caption)


def _test_calibration(found: Assessment) -> Picture:
    figure, (axes,) = panels(1, 1, (3, 3), (0.65, 0.55, 0.2, 0.3))
    [rows] = found.predictions
    frame_calibration(axes, draw_calibration(axes, rows.truth[:, 0], rows.probabilities[:, 0], rows.groups)[1])
    axes.set_title("Calibration on the test file", y=1)
    caption = "A smooth calibration curve where the rows allow one, and bins of rows, with 95% intervals."
    return Picture("calibration", figure, caption)


def _importances(ensemble: Ensemble, lost: np.ndarray, doubt: str) -> Picture:
    order = np.argsort(-lost, kind="stable")[:_SHOWN_FEATURES]
    names = [plain(ensemble.classifier.features[column].name, 40) for column in order]
    figure, (axes,) = panels(1, 1, (4.2, 0.2 * (len(order) + 1)), (0.35 + text_width(names), 0.55, 0.3, 0.1))
    axes.barh(range(len(order)), lost[order], height=0.65)
    axes.axvline(0, color=GREY, linewidth=0.8)
    _name_rows(axes, names)
    axes.locator_params(axis="x", nbins=6)
    axes.set_xlabel("AUC lost when the feature is shuffled")
    caption = (
        "Permutation importance, on held-out rows. It shows what the model relies on, not what causes the condition, "
        "and correlated features share their importance."
    )
    if len(order) < len(lost):
        caption += f" The {len(order)} highest of {len(lost):,} features are drawn."
    return Picture("importances", figure, caption + doubt)


def _odds_ratios(equation: Equation) -> Picture:
    terms = equation.terms[:_SHOWN_TERMS]
    names = [plain(f"{each.of_class}: " * bool(each.of_class) + term_name(vars(each)), 44) for each in terms]
    figure, (axes,) = panels(1, 1, (4.2, 0.22 * (len(terms) + 1)), (0.35 + text_width(names), 0.55, 0.3, 0.1))
    ends = np.array([[each.coefficient, *(each.coefficient_ci95 or [each.coefficient] * 2)] for each in terms])
    middles, lows, highs = np.exp(ends.clip(-_FURTHEST, _FURTHEST)).T
    axes.hlines(range(len(terms)), lows, highs, color=PALETTE[0], linewidth=1.2)
    axes.plot(middles, range(len(terms)), "s", markersize=4)
    axes.axvline(1, color=GREY, linewidth=0.8)
    axes.set_xscale("log")
    reach = max(highs.max(), 1 / lows.min(), 1.3)
    steps = [1.1, 1.25, 1.5] if reach < 1.8 else [2, 5, 10] if reach < 15 else [10, 100, 1000]
    axes.set_xticks(ticks := [*(1 / step for step in steps), 1, *steps], [f"{round(tick, 3):g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set(xlim=(min(lows.min(), 0.9) / reach**0.08, max(highs.max(), 1.1) * reach**0.08), xlabel="Odds ratio")
    _name_rows(axes, names)
    caption = "Odds ratios" + ", with 95% intervals" * bool(equation.errors) + ". A number's is for one unit more, so"
    caption += " its size depends on the unit." + " Those beyond 1,000 or its inverse are cut off." * bool(reach > 1000)
    if len(terms) < len(equation.terms):
        caption += f" The first {len(terms)} of {len(equation.terms):,} terms are drawn."
    return Picture("odds_ratios", figure, caption)


def _dependence(every: dict[str, PartialDependence], doubt: str) -> Picture:
    shown = dict(list(every.items())[:_SHOWN_DEPENDENCES])
    classes, columns = list(next(iter(shown.values())).probabilities)[: len(PALETTE)], min(len(shown), 3)
    margins = 0.65, 0.85, 0.2, 0.3 + 0.2 * math.ceil(len(classes) / columns) * (len(classes) > 1)
    figure, grid = panels(math.ceil(len(shown) / columns), columns, (2.1, 1.5), margins, gaps=(0.45, 1.05))
    top = min(1.02, 1.1 * max(max(curve.probabilities[name]) for curve in shown.values() for name in classes))
    for at, (axes, (feature, curve)) in enumerate(zip(grid, shown.items(), strict=False)):
        if is_category := isinstance(curve.values[0], str):
            levels = [plain(str(level), 14) for level in curve.values]
            slant: dict = (
                {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if len("".join(levels)) > 22 else {}
            )
            axes.set_xticks(range(len(levels)), levels, fontsize=8, **slant)
            axes.set_xlim(-0.5, len(levels) - 0.5)
        else:
            axes.locator_params(axis="x", nbins=4)
        places = range(len(curve.values)) if is_category else curve.values
        look: dict = {"linestyle": "none", "markersize": 5} if is_category else {"markersize": 2.5}
        handles = [
            axes.plot(places, curve.probabilities[name], marker=marker, label=plain(name, 24), **look)[0]
            for name, marker in zip(classes, MARKERS, strict=False)
        ]
        axes.set_title(plain(feature, 28), y=1)
        axes.set(ylim=(0, top or 1), ylabel="Mean probability" * (at % columns == 0))
    if len(classes) > 1:
        legend(grid[0], handles, loc="lower left", bbox_to_anchor=(-0.03, 1.14), ncols=columns)
    for axes in grid[len(shown) :]:
        axes.set_visible(False)
    caption = "Partial dependence of the most important features: the mean probability if everybody had that value."
    return Picture("dependence", figure, caption + doubt)


def _name_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)
    axes.set_ylim(len(names) - 0.3, -0.7)
