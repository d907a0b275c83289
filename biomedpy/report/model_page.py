"""A model's page, which needs no other file and holds no row of patient data."""

import numpy as np

from biomedpy.analysis import curves
from biomedpy.analysis.assessment import Assessment
from biomedpy.ensemble.assembly import Ensemble
from biomedpy.report import model_text as summary
from biomedpy.report.figures import MARKERS, Picture, panels, text_width
from biomedpy.report.roc_plot import prepare_axes
from biomedpy.report.style import GREY, PALETTE, embedded, legend, plain, render, styled
from biomedpy.report.templates import fill
from biomedpy.version import __version__

_SHOWN_FEATURES = 25


def is_model_page(start: bytes) -> bool:
    return b'<meta name="generator" content="biomedpy model page">' in start


def model_page(ensemble: Ensemble) -> str:
    def shown(picture: Picture) -> dict[str, str]:
        return {"caption": picture.caption, "image": embedded(render(picture.figure, "svg"))}

    with styled(text_as_text=True):
        plots = [shown(picture) for picture in _curves(ensemble)]
        importance = None if ensemble.importances is None else shown(_importances(ensemble, ensemble.importances))
    return fill(
        "report/model_page.html",
        ensemble=ensemble,
        summary=summary,
        plots=plots,
        importance=importance,
        members=_members(ensemble),
        columns=_columns(ensemble),
        version=__version__,
    )


def _curves(ensemble: Ensemble) -> list[Picture]:
    classes, judged = ensemble.classifier.classes, summary.assessments(ensemble)
    if len(classes) == 2:
        return [_roc_and_calibration([(title, found, 0) for title, found in judged.items()], "")]
    return [
        _roc_and_calibration(
            [(classes[column], found, column) for column in range(len(classes))[first : first + len(PALETTE)]],
            f"{title}: each class against the rest. ",
        )
        for title, found in judged.items()
        for first in range(0, len(classes), len(PALETTE))
    ]


def _roc_and_calibration(series: list[tuple[str, Assessment, int]], opening: str) -> Picture:
    figure, (left, right) = panels(1, 2, (3, 3), (0.65, 0.65 + 0.18 * len(series), 0.2, 0.3), gaps=(0.9, 0))
    prepare_axes(left)
    left.set_title("ROC curve", y=1)
    handles, reach = [], 0.05
    for (label, found, column), color, marker in zip(series, PALETTE, MARKERS, strict=False):
        tested = [predictions.held_out() for predictions in found.predictions]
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
    return Picture("curves", figure, caption)


def _importances(ensemble: Ensemble, lost: np.ndarray) -> Picture:
    order = np.argsort(-lost, kind="stable")[:_SHOWN_FEATURES]
    names = [plain(ensemble.classifier.features[column].name, 40) for column in order]
    figure, (axes,) = panels(1, 1, (4.2, 0.2 * (len(order) + 1)), (0.35 + text_width(names), 0.55, 0.3, 0.1))
    axes.barh(range(len(order)), lost[order], height=0.65)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(range(len(order)), names)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)
    axes.locator_params(axis="x", nbins=6)
    axes.set(ylim=(len(order) - 0.3, -0.7), xlabel="AUC lost when the feature is shuffled")
    caption = (
        "Permutation importance, on held-out rows. It shows what the model relies on, not what causes the condition, "
        "and correlated features share their importance."
    )
    if len(order) < len(lost):
        caption += f" The {len(order)} highest of {len(lost):,} features are drawn."
    return Picture("importances", figure, caption)


def _members(ensemble: Ensemble) -> summary.Rows:
    def spelled(value: object) -> str:
        return f"{value:g}".replace("nan", "") if isinstance(value, float) else str(value)

    rows = [[*map(spelled, settings), f"{area:.3f}"] for *settings, area in ensemble.chosen.itertuples(index=False)]
    return [[*ensemble.chosen.columns[:-1], "AUC alone"], *rows]


def _columns(ensemble: Ensemble) -> summary.Rows:
    features = ensemble.classifier.features
    return [["Column", "Values"]] + [
        [each.name, "numbers" if each.levels is None else plain(", ".join(each.levels), 100)] for each in features
    ]
