"""One split of a dataset into training, validation and test rows, and the random streams that belong to it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Indices
from biomedpy._utils.hashing import digest, seed_from
from biomedpy.data.dataset import Dataset
from biomedpy.data.simulate import Gaussian
from biomedpy.data.table import Table
from biomedpy.outcomes.base import Outcome
from biomedpy.outcomes.classes import Classes
from biomedpy.resampling.designs import Design, FixedSample, SizedSample, TestRows
from biomedpy.resampling.sampling import order_of_rows


@dataclass(frozen=True, eq=False)
class Part:
    """Rows sorted by stratum."""

    values: NDArray[np.float64]
    outcome: Outcome
    indices: Indices | None = None  # into the table; None for simulated rows

    def take(self, kept: NDArray[np.bool_]) -> "Part":
        return Part(self.values[kept], self.outcome.take(kept), None if self.indices is None else self.indices[kept])


class Rows(NamedTuple):
    """Indices into a table."""

    train: Indices
    validation: Indices | None
    test: Indices


@dataclass(frozen=True)
class Split:
    seed: int
    design: Design
    repeat: int = 1
    fold: int | None = None
    inner: tuple[int, int] | None = None  # a fold of the training rows, which is then the test rows: which, of how many

    @cached_property
    def _name(self) -> str:
        return digest(self.seed, self.design.given(), self.repeat, self.fold, *self.inner or ())

    @property
    def outer(self) -> "Split":
        return replace(self, inner=None)

    def inner_splits(self, folds: int) -> Iterator["Split"]:
        return (replace(self, inner=(fold, folds)) for fold in range(1, folds + 1))

    def id(self, dataset: Dataset) -> str:
        revision = [dataset.revision] if dataset.revision else []
        return "s" + digest(dataset.name, dataset.fingerprint, self._name, *revision)

    def stream(self, dataset: Dataset, *purpose: Any) -> int:
        return seed_from(dataset.stream, self._name, *purpose)

    def parts(self, dataset: Dataset) -> tuple[Part, Part | None, Part]:
        """Training, validation and test rows."""
        if isinstance(dataset.source, Gaussian):
            return self._simulated_parts(dataset, dataset.source)
        train_rows, validation_rows, test_rows = self.indices(dataset, dataset.source)
        validation = None if validation_rows is None else _part(dataset.source, validation_rows)
        return _part(dataset.source, train_rows), validation, _part(dataset.source, test_rows)

    def _simulated_parts(self, dataset: Dataset, distribution: Gaussian) -> tuple[Part, Part | None, Part]:
        if self.inner:
            train, validation, _ = self.outer.parts(dataset)
            fold, folds = self.inner
            is_tested = np.arange(len(train.outcome)) % folds + 1 == fold
            return train.take(~is_tested), validation, train.take(is_tested)
        test, sized = self.design
        assert isinstance(test, FixedSample)
        assert isinstance(sized, SizedSample)
        random = self._random(dataset)
        train = _drawn(distribution, sized.counts(None), random)
        validation = None if sized.validation_fraction == 0 else _drawn(distribution, sized.counts(None), random)
        return train, validation, simulated_test(distribution, self.seed, test.test_size)

    def indices(self, dataset: Dataset, table: Table) -> Rows:
        if self.inner:
            fold, folds = self.inner
            train, validation, _ = self.outer.indices(dataset, table)
            random = np.random.default_rng(self.outer.stream(dataset, "inner"))
            is_tested = order_of_rows(table, train, random).places % folds + 1 == fold
            return Rows(train[~is_tested], validation, train[is_tested])
        random = _test_random(dataset, self.seed, self.design.test, self.repeat)
        test, rest = self.design.test.divide(table, self.fold, random)
        train, validation = self.design.train.divide(table, rest, lambda: self._random(dataset))
        return Rows(train, validation, test)

    def _random(self, dataset: Dataset) -> np.random.Generator:
        return np.random.default_rng(self.stream(dataset, "rows"))


def splits_of(dataset: Dataset, design: Design, seed: int, repeats: int) -> Iterator[Split]:
    folds = design.test.fold_numbers(dataset.table)
    return (Split(seed, design, repeat + 1, fold) for repeat in range(repeats) for fold in folds)


def _test_random(dataset: Dataset, seed: int, test: TestRows, repeat: int) -> np.random.Generator:
    return np.random.default_rng(seed_from(dataset.stream, seed, "test", test.stream(repeat)))


@lru_cache(maxsize=2)
def simulated_test(distribution: Gaussian, seed: int, size: int) -> Part:
    test = FixedSample(size)
    return _drawn(distribution, test.counts(2), _test_random(Dataset("", distribution), seed, test, 1))


def _drawn(distribution: Gaussian, counts: Indices, random: np.random.Generator) -> Part:
    labels = np.repeat(np.arange(2, dtype=np.int32), counts)
    return Part(distribution.draw(labels, random), Classes(labels, ("0", "1")))


def _part(table: Table, rows: Indices) -> Part:
    rows = rows[table.outcome.strata[rows].argsort(kind="stable")]
    return Part(table.values.take(rows, axis=0), table.outcome.take(rows), rows)
