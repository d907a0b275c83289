"""One split of a dataset into training, validation and test rows, and the random streams that belong to it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Indices
from biomedpy._utils.hashing import digest, seed_from
from biomedpy._utils.text import counted
from biomedpy.data.dataset import Dataset
from biomedpy.data.simulate import Gaussian
from biomedpy.data.table import Table
from biomedpy.errors import InputError
from biomedpy.outcomes.base import Outcome
from biomedpy.outcomes.classes import Classes
from biomedpy.resampling.designs import Design, FixedSample, KFold, SizedSample, TestRows
from biomedpy.resampling.sampling import order_of_rows, own_counts, stratum_counts, unit_counts


@dataclass(frozen=True, eq=False)
class Part:
    """Rows sorted by stratum."""

    values: NDArray[np.float64]
    outcome: Outcome
    indices: Indices | None = None  # into the table; None for simulated rows

    def take(self, kept: NDArray[np.bool_]) -> "Part":
        return Part(self.values[kept], self.outcome.take(kept), None if self.indices is None else self.indices[kept])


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

    def inner_splits(self, folds: int | None) -> Iterator["Split"]:
        return (replace(self, inner=(fold + 1, folds)) for fold in range(folds)) if folds else iter(())

    def id(self, dataset: Dataset) -> str:
        return "s" + digest(dataset.name, dataset.fingerprint, self._name)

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

    def indices(self, dataset: Dataset, table: Table) -> tuple[Indices, Indices | None, Indices]:
        if self.inner:
            train, validation, _ = self.outer.indices(dataset, table)
            places = order_of_rows(table, train, np.random.default_rng(self.outer.stream(dataset, "inner")))[0]
            tested = places % self.inner[1] + 1 == self.inner[0]
            return train[~tested], validation, train[tested]
        random = _test_random(dataset, self.seed, self.design.test, self.repeat)
        test, rest = self.design.test.divide(table, self.fold, random)
        return *self.design.train.divide(table, rest, lambda: self._random(dataset)), test

    def _random(self, dataset: Dataset) -> np.random.Generator:
        return np.random.default_rng(self.stream(dataset, "rows"))

    def check(self, dataset: Dataset) -> tuple[int, int]:
        """Refuses a split that would leave a part without a class. Returns its training and held-out row counts."""
        sized, table = self.design.train, dataset.table
        where = table.source if table else dataset.name
        if isinstance(sized, SizedSample) and (counts := sized.counts(table)).min() < 1:
            raise InputError(
                f'{where}: {sized} leaves class "{dataset.classes[counts.argmin()]}" no row. '
                "Raise train_size, or choose a prevalence nearer 0.5."
            )
        if table is None:
            given = self.design.given()
            return given["train_size"], given["train_size"] * (sized.validation_fraction != 0) + given["test_size"]
        parts = dict(zip(("training", "validation", "test"), self.indices(dataset, table), strict=True))
        found = {name: stratum_counts(table, rows) for name, rows in parts.items() if rows is not None}
        if isinstance(sized, SizedSample):
            _check_supply(table, self.design.test, sized, found)
        for name in ("test", "training", "validation"):
            if name in found and found[name].min() == 0:
                raise InputError(f"{where}: {_shortage(table, self.design.test, name, int(found[name].argmin()))}")
        return int(found.pop("training").sum()), int(sum(counts.sum() for counts in found.values()))

    def class_without_inner_rows(self, dataset: Dataset, folds: int) -> str | None:
        """One that some inner fold would lack."""
        if (table := dataset.table) is None:
            assert isinstance(self.design.train, SizedSample)
            counts = self.design.train.counts(None) // folds
        else:
            counts = np.min(
                [stratum_counts(table, each.indices(dataset, table)[2]) for each in self.inner_splits(folds)], 0
            )
        return dataset.classes[counts.argmin()] if counts.min() == 0 else None


def splits_of(dataset: Dataset, design: Design, seed: int, repeats: int) -> Iterator[Split]:
    folds = design.test.fold_numbers(dataset.table)
    return (Split(seed, design, repeat + 1, fold) for repeat in range(repeats) for fold in folds)


def most_folds(dataset: Dataset, seed: int, repeats: int, limit: int = 5) -> int | None:
    """As many as can each hold every class, or None if two cannot. A patient's rows may be of several classes."""
    for folds in range(limit, 1, -1):
        with suppress(InputError):
            for split in splits_of(dataset, Design.of({"folds": folds}), seed, repeats):
                split.check(dataset)
            return folds
    return None


def too_few_to_fold(table: Table) -> InputError:
    counts = unit_counts(table)
    return InputError(
        f'{table.source}: class "{table.outcome.stratum_names[counts.argmin()]}" has '
        f"{counted(counts.min(), 'row' if table.groups is None else 'group')}, too few to cross-validate. Add rows of "
        "it, remove it, or merge classes with `positive`. If the label is a measurement, choose another column."
    )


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


def _check_supply(table: Table, test: TestRows, sized: SizedSample, found: dict[str, Indices]) -> None:
    needed = dict.fromkeys(found.keys() - {"test"}, sized.counts(table))
    if isinstance(test, FixedSample):
        needed["test"] = test.counts(len(table.outcome.stratum_names))
    for label, name in enumerate(table.outcome.stratum_names):
        if any(found[part][label] < counts[label] for part, counts in needed.items()):
            each = " + ".join(f"{needed[part][label]} {part}" for part in found if part in needed)
            raise InputError(
                f'{table.source}: class "{name}" has {own_counts(table)[label]} rows, but {sized} needs '
                f"{sum(counts[label] for counts in needed.values())} ({each})"
                f"{'' if table.groups is None else ', from separate groups'}. "
                "Lower train_size or test_size, or change the prevalence."
            )


def _shortage(table: Table, test: TestRows, part: str, label: int) -> str:
    name = table.outcome.stratum_names[label]
    if table.test_rows and part == "test":
        return f'the test file has no row of class "{name}". Add some, or name the positive classes.'
    units = unit_counts(table)[label]
    has = f'class "{name}" has {counted(own_counts(table)[label], "row")}'
    has += "" if table.groups is None else f" in {counted(units, 'group')}"
    if isinstance(test, KFold) and part == "test" and units > 1:
        return f"{has}, too few for {test.folds} folds. Use folds: {min(units, test.folds - 1)}, or test_fraction."
    remedy = "Leave out validation_fraction" if part == "validation" else "Add rows of it, or remove or merge the class"
    return f"{has}, too few to give the {part} rows one. {remedy}."
