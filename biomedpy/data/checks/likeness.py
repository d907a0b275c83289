"""Whether rows are more alike than chance makes them. Samples are seeded, so a table always draws the same notes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices

PROBES = 30  # rows that are compared with all the others, which keeps a check linear in the rows
MOST_COLUMNS = 200  # that are compared
FEWEST_SUBJECTS = 6  # fewer are arms or sites

_MOST_REPLICATES = 20
_FEWEST_PAIRS = 10  # of rows within a subject
_STRONG_CORRELATION = 0.3  # within subjects that also share their labels
_PLAUSIBLE_CORRELATION = 0.5  # within subjects, by itself
_NEAR = 0.4  # a near copy's distance, over that of the next neighbour
_MOST_VALUES = 1_000_000  # that distances are computed from


def count_subjects(subjects: Indices) -> int:
    return int(subjects.max()) + 1


@dataclass(frozen=True, eq=False)
class Likeness:
    """What a table's inputs and labels say of a guess at its subjects, which gives each row a code from 0."""

    values: Floats  # (row, feature)
    labels: NDArray[np.int32]

    def is_strong(self, subjects: Indices, without: int | None = None) -> bool:
        """A subject's rows share their label and are alike, apart from the feature `without`."""
        if _count_pairs(subjects) < _FEWEST_PAIRS or not self._share_labels(subjects):
            return False
        return self._correlation_within(subjects, without) > _STRONG_CORRELATION

    def is_plausible(self, subjects: Indices) -> bool:
        """A subject's few rows share their label, or its rows are very alike."""
        if _count_pairs(subjects) < _FEWEST_PAIRS:
            return False
        have_few_rows = len(subjects) <= _MOST_REPLICATES * count_subjects(subjects)
        if have_few_rows and self._share_labels(subjects):
            return True
        return self._correlation_within(subjects, without=None) > _PLAUSIBLE_CORRELATION

    def subjects_named_by(self, feature: int) -> Indices | None:
        """The subjects, if this input numbers or names them."""
        values = self.values[:, feature]
        first = values[:100]
        if not (first == np.round(first)).all():
            return None
        subjects, names = pd.factorize(values, use_na_sentinel=False)
        if len(names) >= FEWEST_SUBJECTS and self.is_strong(subjects, without=feature):
            return subjects
        return None

    def near_copies(self) -> list[int] | None:
        """A row and its nearest, if most rows have a few neighbours far nearer than the next one."""
        rows = len(self.labels)
        continuous = self._continuous_features()
        if len(continuous) < 5 or rows < 20:  # in few dimensions, chance does that
            return None
        compared = continuous[: max(10, _MOST_VALUES // rows)]
        points = _standardised(self.values.take(compared, axis=1))
        probe_count = PROBES if rows < 20_000 else PROBES // 3
        probes = np.random.default_rng(0).permutation(rows)[:probe_count]
        squares = _squared_distances(points, probes)  # (probe, row)
        squares[squares < 1e-9] = np.inf  # the row itself, and its exact copies

        neighbours = min(_MOST_REPLICATES, rows // 5) + 1
        nearest = np.sort(np.partition(squares, neighbours, axis=1)[:, :neighbours], axis=1)
        nearer, farther = nearest[:, :-1], nearest[:, 1:]
        has_near_copies = ((nearer < _NEAR**2 * farther) & np.isfinite(farther)).any(axis=1)
        if has_near_copies.mean() <= 0.7:
            return None
        example = int(has_near_copies.argmax())
        return sorted([int(probes[example]), int(squares[example].argmin())])

    def _continuous_features(self) -> list[int]:
        first_rows = self.values[:500, :MOST_COLUMNS]
        return [feature for feature, values in enumerate(first_rows.T) if len(np.unique(values)) > 10]

    def _share_labels(self, subjects: Indices) -> bool:
        """Whether at most a tenth as many rows differ from their subject's commonest label as after a shuffle."""
        by_chance = _count_in_minority(subjects, self._shuffled_labels)
        return by_chance >= 5 and 10 * _count_in_minority(subjects, self.labels) <= by_chance

    def _correlation_within(self, subjects: Indices, without: int | None) -> float:
        """The intraclass correlation of the residuals, as a mean over the features, less two standard errors."""
        order = np.argsort(subjects, kind="stable")
        is_pair = subjects[order[1:]] == subjects[order[:-1]]  # each row with the next of its subject
        later, earlier = order[1:][is_pair], order[:-1][is_pair]
        correlations = (self._residuals[later] * self._residuals[earlier]).mean(axis=0)  # (feature,)
        correlations = correlations[np.arange(len(correlations)) != without]
        if not len(correlations):
            return 0.0
        standard_error = 1 / np.sqrt(len(later) * len(correlations))  # if rows and features are independent
        return float(correlations.mean() - 2 * standard_error)

    @cached_property
    def _shuffled_labels(self) -> NDArray[np.int32]:
        return np.random.default_rng(0).permutation(self.labels)

    @cached_property
    def _residuals(self) -> Floats:
        """(row, feature) standardised, after taking out each class's mean."""
        points = _standardised(self.values[:, :MOST_COLUMNS])
        for label in np.unique(self.labels):
            in_class = self.labels == label
            points[in_class] -= points[in_class].mean(axis=0)
        return _standardised(points)


def _count_pairs(subjects: Indices) -> int:
    """Of a row and the next of its subject."""
    return len(subjects) - count_subjects(subjects)


def _count_in_minority(subjects: Indices, labels: NDArray[np.int32]) -> int:
    """The rows whose label is not their subject's commonest."""
    class_count = int(labels.max()) + 1
    cells = subjects * class_count + labels
    counts = np.bincount(cells, minlength=count_subjects(subjects) * class_count).reshape(-1, class_count)
    return int(len(labels) - counts.max(axis=1).sum())


def _squared_distances(points: Floats, probes: Indices) -> Floats:
    squared_norms = np.einsum("ij,ij->i", points, points)
    return squared_norms - 2 * points[probes] @ points.T + squared_norms[probes, None]


def _standardised(values: Floats) -> Floats:
    """Each column gets mean 0 and standard deviation 1. A missing value becomes the mean."""
    is_missing = np.isnan(values)
    points = np.where(is_missing, 0, values)
    present = len(points) - is_missing.sum(axis=0)
    points -= points.sum(axis=0) / np.maximum(present, 1)
    points[is_missing] = 0
    deviations = np.sqrt(np.einsum("ij,ij->j", points, points) / len(points))
    points /= np.where(deviations > 0, deviations, 1)
    return points
