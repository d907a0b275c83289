"""How well one configuration finds each class, over all of its splits."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy.comparison.frames import first_positions
from biomedpy.comparison.grid import remark
from biomedpy.outcomes.class_metrics import auc
from biomedpy.outcomes.predictions import Predictions

PER_CLASS_NOTE = remark(
    "per-class",
    "The AUC is of one class against the rest, averaged over the splits. Recall and precision assign each row to the "
    "class with the highest calibrated probability. A row is tested once in each repeat.",
)


def per_class(classes: list[str], sets: list[Predictions]) -> pd.DataFrame:
    matrix = confusion_matrix(len(classes), sets)
    rows = np.concatenate([each.rows for each in sets])
    labels = np.concatenate([each.labels for each in sets])
    with np.errstate(invalid="ignore"):  # a class may never be tested, or never be predicted
        recall = matrix.diagonal() / matrix.sum(axis=1)
        precision = matrix.diagonal() / matrix.sum(axis=0)
    return pd.DataFrame(
        {
            "class": classes,
            "rows": np.bincount(labels[first_positions(rows)], minlength=len(classes)),
            "tested": matrix.sum(axis=1),
            "auc": [_mean_auc(sets, label) for label in range(len(classes))],
            "recall": recall,
            "precision": precision,
        }
    )


def confusion_matrix(class_count: int, sets: list[Predictions]) -> NDArray[np.int64]:
    """(true class, predicted class)"""
    matrix = np.zeros((class_count, class_count), int)
    for predictions in sets:
        if class_count == 2:
            predicted = (predictions.calibrated[:, 0] >= 0.5).astype(int)
        else:
            predicted = predictions.calibrated.argmax(axis=1)
        np.add.at(matrix, (predictions.labels, predicted), 1)
    return matrix


def _mean_auc(sets: list[Predictions], label: int) -> float:
    """Over the splits that have the class. Two classes share one column of scores, and so one AUC."""
    column = label if sets[0].scores.shape[1] > 1 else 0
    aucs = []
    for predictions in sets:
        weights = np.ones((len(predictions.rows), 1))
        [value], _ = auc(predictions.truth[:, column], predictions.scores[:, column], weights)
        aucs.append(value)
    return pd.Series(aucs).mean()
