"""How predictions for rows that had no say in them turned out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from biomedpy import roc
from biomedpy.analysis.areas import Area, Areas, Cases, truth_of
from biomedpy.data.table import Floats
from biomedpy.model.classifier import calls, for_every_class
from biomedpy.store.records import HeldOut


@dataclass(frozen=True, eq=False)
class Predictions:
    """One classifier's, for some rows."""

    rows: NDArray[Any]
    labels: NDArray[np.int32]
    groups: NDArray[np.int32] | None
    probabilities: Floats  # (row, column)
    threshold: float | None

    @property
    def cases(self) -> Cases:
        truth = truth_of(self.labels, self.probabilities.shape[1])
        return Cases(truth, self.rows if self.groups is None else self.groups)

    def held_out(self) -> HeldOut:
        log_odds: Any = logit(self.probabilities).clip(-600, 600)
        return HeldOut(self.rows, self.labels, self.groups, log_odds, np.tile([1.0, 0.0], (log_odds.shape[1], 2)))


@dataclass(frozen=True, eq=False)
class Assessment:
    predictions: Sequence[Predictions]
    counts: list[int]  # different rows of each class
    auc: roc.Estimate
    brier: float
    class_aucs: list[roc.Estimate]  # for each column
    accuracies: list[roc.Accuracy]  # likewise
    baseline: roc.Estimate | None = None  # logistic regression's AUC on the same rows,
    lead: roc.Estimate | None = None  # and ours less that


def assess(predictions: Sequence[Predictions], crossed: bool, baseline: Sequence[Floats] = ()) -> Assessment:
    """`crossed` is as in Area.interval."""
    sets, chances = [part.cases for part in predictions], [part.probabilities for part in predictions]
    areas = Areas(sets)
    area = areas.of(chances)
    labels, rows = (np.concatenate([getattr(part, name) for part in predictions]) for name in ("labels", "rows"))
    truth, units = np.vstack([cases.truth for cases in sets]), np.concatenate([cases.units for cases in sets])
    called = truth_of(
        np.concatenate([calls(part.probabilities, part.threshold) for part in predictions]), truth.shape[1]
    )
    groups = units if len(np.unique(units)) < len(units) else None  # a row's repeats are no more independent

    def of_class(column: int) -> Area:
        alone = Areas([Cases(cases.truth[:, [column]], cases.units) for cases in sets])
        return alone.of([part[:, [column]] for part in chances])

    simple = areas.of(baseline) if baseline else None
    classes = for_every_class(chances[0]).shape[1]
    return Assessment(
        predictions,
        np.bincount(labels[np.unique(rows, return_index=True)[1]], minlength=classes).tolist(),
        area.interval(crossed),
        float(((np.vstack(chances) - truth) ** 2).sum(axis=1).mean()),
        [of_class(column).interval(crossed) for column in range(truth.shape[1])],
        [roc.accuracy(*column, groups=groups) for column in zip(truth.T, called.T, strict=True)],
        simple.interval(crossed) if simple else None,
        (area - simple).interval(crossed, is_difference=True) if simple else None,
    )
