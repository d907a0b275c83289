"""A cohort's inputs, against what a model remembers of its training rows. `values` are (row, feature)."""

from dataclasses import dataclass

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy.model.classifier import Classifier

_TOLERANCE = 1e-6  # relative: a range may have been stored in single precision
_TELLING_EXTREMES = 4  # that just one row holds


@dataclass(frozen=True)
class OutsideTraining:
    """An input in which the model extrapolates. A number has the range's fields, and a category the last one."""

    feature: str
    rows: int
    training_min: float | None = None
    training_max: float | None = None
    below: int | None = None
    above: int | None = None
    new_category: int | None = None


def outside_training(model: Classifier, values: Floats) -> list[OutsideTraining]:
    """The input with the most such rows is first."""
    inputs = []
    for index, feature in enumerate(model.features):
        column = values[:, index]
        if index in model.seen.ranges:
            low, high = map(float, model.seen.ranges[index])
            inputs.append(_outside_range(feature.name, column, low, high))
        elif index in model.seen.levels:
            is_new = ~np.isin(column, model.seen.levels[index]) & ~np.isnan(column)
            rows = int(is_new.sum())
            inputs.append(OutsideTraining(feature.name, rows, new_category=rows))
    return sorted((each for each in inputs if each.rows), key=lambda each: -each.rows)


def _outside_range(feature: str, column: Floats, low: float, high: float) -> OutsideTraining:
    tolerance = _TOLERANCE * max(abs(low), abs(high))
    below = int((column < low - tolerance).sum())
    above = int((column > high + tolerance).sum())
    return OutsideTraining(feature, below + above, training_min=low, training_max=high, below=below, above=above)


def seems_trained_on(model: Classifier, values: Floats) -> bool:
    """A model keeps no row, but other patients would not repeat every extreme of its training, lone ones included."""
    rows_at_extremes = []
    for index, extremes in model.seen.ranges.items():
        for extreme in extremes:
            is_at_extreme = np.isclose(values[:, index], extreme, rtol=_TOLERANCE, atol=0)
            rows_at_extremes.append(int(is_at_extreme.sum()))
    return 0 not in rows_at_extremes and rows_at_extremes.count(1) >= _TELLING_EXTREMES
