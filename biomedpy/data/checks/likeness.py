"""Whether rows are more alike than chance makes them. Samples are seeded, so a table always draws the same warnings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices

_PROBES = 30  # rows that are compared with all the others
_MOST_COLUMNS = 200  # that are compared
_MOST_REPLICATES = 20


def originals(values: Floats, labels: NDArray[np.int32]) -> Indices:
    """For each row, the first with its values and its label. A row without a value is no copy."""
    first = np.arange(len(labels))
    rows, codes = np.flatnonzero(~np.isnan(values).all(axis=1)), labels.astype(np.int64)
    codes = codes[rows]
    for column in values.T:  # rows leave as soon as a column sets them apart
        own = pd.factorize(column[rows] + 0.0)[0] + 1
        codes = pd.factorize(codes * (len(rows) + 1) + own)[0]
        shared = np.bincount(codes)[codes] > 1
        if not len(rows := rows[shared]):
            return first
        codes = codes[shared]
    _, starts, places = np.unique(codes, return_index=True, return_inverse=True)
    first[rows] = rows[starts][places]
    return first


def coincide(values: Floats, labels: NDArray[np.int32], first: Indices, copies: Indices) -> bool:
    """Whether equal rows are what a table of few categories gives by chance.

    A row's chance of a twin is summed over the other rows, each redrawn wherever it differs, by the columns' own
    frequencies. Near misses thus stand in for the columns' correlation. Copies are sure if most of the repeated rows
    had a chance far below the share of rows that do repeat.
    """
    distinct, repeated = np.flatnonzero(first == np.arange(len(first))), np.unique(first[copies])
    probes = np.searchsorted(distinct, np.random.default_rng(0).permutation(repeated)[:_PROBES])
    chances = np.ones((len(probes), len(distinct)))
    columns = (
        pd.factorize(each[distinct] + 0.0, use_na_sentinel=False)[0] for each in [labels, *values.T[:_MOST_COLUMNS]]
    )
    for codes in {each.tobytes(): each for each in columns}.values():  # age in years and in months count once
        counts = np.bincount(codes)
        unique = min(1, (2 * (counts == 2).sum() + 1) / max((counts == 1).sum(), 1))  # Good and Turing's count
        shares = np.where(counts == 1, unique, counts)[codes[probes], None] / len(distinct)
        np.multiply(chances, shares, out=chances, where=codes != codes[probes, None])
    chances[np.arange(len(probes)), probes] = 0
    return bool(np.median(chances.sum(axis=1)) > 0.15 * len(repeated) / len(distinct) or len(distinct) < 10)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a table's inputs and labels say of a guess at its subjects, which gives each row a code from 0."""

    values: Floats
    labels: NDArray[np.int32]

    def supports(self, subjects: Indices, strictly: bool, without: int | None = None) -> bool:
        """`strictly`, a subject's rows must share their label and be alike. Otherwise either will do."""
        if len(subjects) - subjects.max() <= 10:
            return False
        shares_label = self._shares_label(subjects)
        if strictly:
            return shares_label and self._correlation(subjects, without) > 0.3
        is_small = len(subjects) <= _MOST_REPLICATES * (subjects.max() + 1)
        return (shares_label and is_small) or self._correlation(subjects, without) > 0.5

    def named_by(self, column: int) -> Indices | None:
        """The subjects, if this input numbers or names them."""
        values = self.values[:, column]
        if not (values[:100] == np.round(values[:100])).all():
            return None
        subjects, names = pd.factorize(values, use_na_sentinel=False)
        return subjects if len(names) >= 6 and self.supports(subjects, True, column) else None

    def near_copies(self) -> list[int]:
        """A row and its nearest, if most rows have a few neighbours far nearer than the next one."""
        rows = len(self.labels)
        columns = [at for at, each in enumerate(self.values[:500, :_MOST_COLUMNS].T) if len(np.unique(each)) > 10]
        if len(columns) < 5 or rows < 20:  # in few dimensions, chance does that
            return []
        points = _standardised(self.values.take(columns[: max(10, 1_000_000 // rows)], axis=1))
        probes = np.random.default_rng(0).permutation(rows)[: _PROBES if rows < 20_000 else _PROBES // 3]
        squares = np.einsum("ij,ij->i", points, points)
        distances = squares - 2 * points[probes] @ points.T + squares[probes, None]
        distances[distances < 1e-9] = np.inf  # the row itself, and its exact copies
        count = min(_MOST_REPLICATES, rows // 5) + 1
        nearest = np.sort(np.partition(distances, count, axis=1)[:, :count], axis=1)
        has_gap = ((nearest[:, :-1] < 0.4**2 * nearest[:, 1:]) & np.isfinite(nearest[:, 1:])).any(axis=1)
        example = int(has_gap.argmax())
        return sorted([int(probes[example]), int(distances[example].argmin())]) if has_gap.mean() > 0.7 else []

    def _shares_label(self, subjects: Indices) -> bool:
        """Whether a tenth as many rows differ from their subject's commonest label as when the labels are shuffled."""
        classes = int(self.labels.max()) + 1

        def dissenters(labels: NDArray[np.int32]) -> int:
            counts = np.bincount(subjects * classes + labels, minlength=(subjects.max() + 1) * classes)
            return int(len(labels) - counts.reshape(-1, classes).max(axis=1).sum())

        by_chance = dissenters(self._shuffled)
        return by_chance >= 5 and 10 * dissenters(self.labels) <= by_chance

    def _correlation(self, subjects: Indices, without: int | None) -> float:
        """The inputs' mean correlation between two rows of a subject, beyond what their class explains."""
        order = np.argsort(subjects, kind="stable")
        together = subjects[order[1:]] == subjects[order[:-1]]
        first, second = order[1:][together], order[:-1][together]
        products = (self._residuals[first] * self._residuals[second]).mean(axis=0)
        products = products[np.arange(len(products)) != without]
        return float(products.mean() - 2 / np.sqrt(len(first) * len(products))) if len(products) else 0.0

    @cached_property
    def _shuffled(self) -> NDArray[np.int32]:
        return np.random.default_rng(0).permutation(self.labels)

    @cached_property
    def _residuals(self) -> Floats:
        points = _standardised(self.values[:, :_MOST_COLUMNS])
        for label in np.unique(self.labels):
            points[self.labels == label] -= points[self.labels == label].mean(axis=0)
        return _standardised(points)


def _standardised(values: Floats) -> Floats:
    """A gap becomes the mean."""
    absent = np.isnan(values)
    points = np.where(absent, 0, values)
    points -= points.sum(axis=0) / np.maximum(len(points) - absent.sum(axis=0), 1)
    points[absent] = 0
    deviations = np.sqrt(np.einsum("ij,ij->j", points, points) / len(points))
    points /= np.where(deviations > 0, deviations, 1)
    return points
