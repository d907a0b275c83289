"""The ROC and calibration curves of some configurations or classes, side by side."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from biomedpy.evaluation.curves import mean_roc
from biomedpy.outcomes.predictions import Predictions
from biomedpy.report.blocks import Picture
from biomedpy.report.plots.calibration import draw_bins, frame_calibration
from biomedpy.report.plots.layout import panels
from biomedpy.report.plots.roc import prepare_axes
from biomedpy.report.plots.style import MARKERS, PALETTE, legend, plain


class Series(NamedTuple):
    label: str
    sets: list[Predictions]  # one for each split
    column: int  # of their scores


def roc_and_calibration(name: str, series: Sequence[Series], caption: str) -> Picture:
    # Networks trained on a ranking have no probabilities but the calibrated ones.
    is_recalibrated = any(
        not np.array_equal(predictions.probabilities, predictions.calibrated)
        for each in series
        for predictions in each.sets
    )
    # A single series has room for both its calibration curves in one panel.
    shares_panel = is_recalibrated and len(series) == 1
    if is_recalibrated and not shares_panel:
        titles = ["Calibration, as trained", "Calibration, recalibrated"]
        label_length = 125
    else:
        titles = ["Calibration"]
        label_length = 85

    margins = (0.65, 0.65 + 0.18 * len(series), 0.15, 0.3)
    figure, (roc_axes, *calibration_axes) = panels(1, 1 + len(titles), (2.6, 2.6), margins)
    prepare_axes(roc_axes)
    roc_axes.set_title("ROC curve", y=1)
    for axes, title in zip(calibration_axes, titles, strict=True):
        frame_calibration(axes)
        axes.set_title(title, y=1)

    for position, (label, sets, column) in enumerate(series):
        curve = mean_roc(sets, column)
        if curve is None:
            continue
        false_positive_rate, sensitivity, auc = curve
        color, marker = PALETTE[position], MARKERS[position]
        roc_axes.plot(
            false_positive_rate, sensitivity, color=color, label=f"{plain(label, label_length)}: AUC {auc:.3f}"
        )
        draw_bins(calibration_axes[0], sets, column, calibrated=False, color=color, marker=marker, label="as trained")
        if shares_panel:
            color, marker = PALETTE[1], MARKERS[1]
        if is_recalibrated:
            draw_bins(calibration_axes[-1], sets, column, color=color, marker=marker, label="recalibrated")
    if shares_panel:
        legend(calibration_axes[0], loc="upper left")
    legend(roc_axes, loc="upper left", bbox_to_anchor=(-0.03, -0.19))

    caption += (
        " ROC curves are averaged over the splits. A point of a calibration curve is a bin of test rows, and lies on "
        "the diagonal if the probabilities are right. Any calibration was fitted without the test rows."
    )
    return Picture(name, figure, caption)
