"""A finished classifier: preparation, networks, calibration, labels and threshold."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy.data.cells import Cells, read_cells
from biomedpy.data.encoding import encode_cases
from biomedpy.data.novelty import Seen, seen_by
from biomedpy.data.table import Feature, Floats
from biomedpy.errors import InputError
from biomedpy.model.member import Member, by_preparation, mean_log_odds
from biomedpy.predictors.base import probabilities

logger = logging.getLogger("biomedpy")


@dataclass(frozen=True, eq=False)
class Classifier:
    """Works on a Table's values."""

    features: tuple[Feature, ...]
    classes: tuple[str, ...]  # of two, the second is the positive one
    members: Sequence[Member]
    link: Floats  # (column, 2): calibrates the members' mean log-odds
    threshold: float | None  # of two classes: the lowest probability that is called positive
    header: bool = True  # whether the training table had one
    missing: tuple[str, ...] = ()  # its own words for "unknown"

    def probabilities(self, values: Floats) -> Floats:
        """(row, column): the positive class's of two, else each class's."""
        return probabilities(mean_log_odds(self.members, values), self.link)

    @cached_property
    def seen(self) -> Seen:
        return seen_by(first.preparation for first, *_ in by_preparation(self.members))

    def read(self, source: Path | pd.DataFrame, header: bool | None = None, sheet: str | None = None) -> Cells:
        names = [feature.name for feature in self.features]
        return read_cells(source, self.header if header is None else header, sheet, names)

    def encode(self, cells: Cells) -> Floats:
        """Reads cells as the training table's were read, and warns of what the model cannot use."""
        values, notes = encode_cases(cells, self.features, self.missing, self.seen)
        for note in notes:
            logger.warning("%s: %s", cells.source, note)
        return values


def calls(chances: Floats, threshold: float | None) -> NDArray[np.intp]:
    """Each row's predicted class."""
    return chances.argmax(axis=1) if threshold is None else (chances[:, 0] >= threshold).astype(np.intp)


def for_every_class(chances: Floats) -> Floats:
    return np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances


class Model:
    """A saved model. A table is a DataFrame or a file's path, or an array with the columns in `features`."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier

    @property
    def classes(self) -> tuple[str, ...]:
        """The labels, in the order of `predict_proba`'s columns. Of two, the second is the positive one."""
        return self._classifier.classes

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self._classifier.features)

    @property
    def threshold(self) -> float | None:
        """The lowest probability that `predict` calls positive. None for several classes: the likeliest wins."""
        return self._classifier.threshold

    def predict_proba(self, table: Any) -> Floats:
        """(row, class)"""
        return for_every_class(self._probabilities(table))

    def predict(self, table: Any) -> NDArray[Any]:
        return np.array(self.classes, dtype=object)[calls(self._probabilities(table), self.threshold)]

    def _probabilities(self, table: Any) -> Floats:
        source = Path(table) if isinstance(table, str | os.PathLike) else self._frame(table)
        return self._classifier.probabilities(self._classifier.encode(self._classifier.read(source)))

    def _frame(self, table: Any) -> pd.DataFrame:
        if isinstance(table, pd.Series | dict) and all(np.ndim(value) == 0 for _, value in table.items()):
            table = [dict(table.items())]
        elif not isinstance(table, pd.DataFrame | dict | list) and np.ndim(table) != 2:
            raise InputError("A table has rows and columns. Give a DataFrame, a file's path or a 2-D array.")
        frame = pd.DataFrame(table)
        is_unnamed = frame.columns.dtype.kind == "i" and not set(self.features) <= set(map(str, frame.columns))
        return frame.set_axis([""] * frame.shape[1], axis=1) if is_unnamed else frame

    def __repr__(self) -> str:
        return f"<Model of {len(self._classifier.members)} networks: {len(self.features)} features, {self.classes}>"
