"""Stratified splits into training, validation and test rows, with a patient's rows kept together.

One mechanism serves plain and grouped tables: units (rows, or patients) are shuffled within strata and dealt.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy.data.dataset import Dataset
from biomedpy.data.simulate import Gaussian
from biomedpy.data.table import Table
from biomedpy.errors import InputError
from biomedpy.hashing import digest, seed_from

Indices = NDArray[np.intp]


class Design(NamedTuple):
    """How to split. With a separate test file, it has no test_fraction, folds or test_size."""

    test_fraction: float | None = None
    folds: int | None = None
    train_size: int | None = None
    prevalence: float | None = None
    test_size: int | None = None
    validation_fraction: float | None = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in zip(self._fields, self, strict=True) if value is not None}


@dataclass(frozen=True, eq=False)
class Part:
    """Rows sorted by class."""

    values: NDArray[np.float64]
    labels: NDArray[np.int32]
    indices: Indices | None = None  # into the table; None for simulated rows


@dataclass(frozen=True)
class Split:
    seed: int
    design: Design
    repeat: int = 1
    fold: int | None = None

    @cached_property
    def _name(self) -> str:
        return digest(self.seed, self.design.given(), self.repeat, self.fold)

    def id(self, dataset: Dataset) -> str:
        return "s" + digest(dataset.name, dataset.fingerprint, self._name)

    def stream(self, dataset: Dataset, *purpose: Any) -> int:
        return seed_from(dataset.stream, self._name, *purpose)

    def _test_random(self, dataset: Dataset) -> np.random.Generator:
        design = self.design
        depends = [design.test_size] if design.test_size else [design.test_fraction, design.folds, self.repeat]
        return np.random.default_rng(seed_from(dataset.stream, self.seed, "test", depends))

    def parts(self, dataset: Dataset) -> tuple[Part, Part | None, Part]:
        """Training, validation and test rows."""
        if isinstance(dataset.source, Gaussian):
            random = np.random.default_rng(self.stream(dataset, "rows"))
            labels = np.repeat(np.arange(2, dtype=np.int32), _sample_counts(self.design, np.ones(2)))
            train = Part(dataset.source.draw(labels, random), labels)
            validation = Part(dataset.source.draw(labels, random), labels) if _validates(self.design) else None
            return train, validation, simulated_test(dataset.source, self.seed, self.design.test_size)
        train_rows, validation_rows, test_rows = self.indices(dataset, dataset.source)
        validation = None if validation_rows is None else _part(dataset.source, validation_rows)
        return _part(dataset.source, train_rows), validation, _part(dataset.source, test_rows)

    def indices(self, dataset: Dataset, table: Table) -> tuple[Indices, Indices | None, Indices]:
        design, rows = self.design, np.arange(len(table.labels))
        if table.test_rows:
            test, rest = rows[-table.test_rows :], rows[: -table.test_rows]
        elif design.test_size:
            counts = _share_out(design.test_size, np.ones(len(table.classes)))
            test, rest = _sample(table, rows, counts, self._test_random(dataset))
        elif design.folds:
            in_fold = _deal(table, rows, self._test_random(dataset))[0] % design.folds + 1 == self.fold
            test, rest = rows[in_fold], rows[~in_fold]
        else:
            test, rest = _hold_out(table, rows, design.test_fraction or 0, self._test_random(dataset))
        if not (design.train_size or design.validation_fraction):
            return rest, None, test
        random = np.random.default_rng(self.stream(dataset, "rows"))
        if design.train_size:
            counts = _sample_counts(design, _own_counts(table))
            train, rest = _sample(table, rest, counts, random)
            return train, _sample(table, rest, counts, random)[0] if _validates(design) else None, test
        validation, train = _hold_out(table, rest, design.validation_fraction or 0, random)
        return train, validation, test

    def check(self, dataset: Dataset) -> tuple[int, int]:
        """Refuses a split that would leave a part without a class. Returns its training and held-out row counts."""
        design, table = self.design, dataset.table
        where = table.source if table else dataset.name
        if design.train_size:
            counts = _sample_counts(design, _own_counts(table) if table else np.ones(2))
            if counts.min() < 1:
                raise InputError(
                    f'{where}: train_size {design.train_size} leaves class "{dataset.classes[counts.argmin()]}" no row'
                    f"{f' at prevalence {design.prevalence:g}' if design.prevalence else ''}. "
                    "Raise train_size, or choose a prevalence nearer 0.5."
                )
        if table is None:
            train_rows = design.train_size or 0
            return train_rows, train_rows * _validates(design) + (design.test_size or 0)
        parts = dict(zip(("training", "validation", "test"), self.indices(dataset, table), strict=True))
        found = {name: _counts(table, rows) for name, rows in parts.items() if rows is not None}
        if design.train_size:
            _check_supply(table, design, found)
        for name in ("test", "training", "validation"):
            if name in found and found[name].min() == 0:
                raise InputError(f"{where}: {_shortage(table, design, name, int(found[name].argmin()))}")
        return int(found.pop("training").sum()), int(sum(counts.sum() for counts in found.values()))


@lru_cache(maxsize=2)
def simulated_test(distribution: Gaussian, seed: int, size: int) -> Part:
    labels = np.repeat(np.arange(2, dtype=np.int32), _share_out(size, np.ones(2)))
    random = Split(seed, Design(test_size=size))._test_random(Dataset("", distribution))
    return Part(distribution.draw(labels, random), labels)


def _part(table: Table, rows: Indices) -> Part:
    rows = rows[np.argsort(table.labels[rows], kind="stable")]
    return Part(table.values[rows], table.labels[rows], rows)


def _counts(table: Table, rows: Indices | slice) -> NDArray[np.intp]:
    return np.bincount(table.labels[rows], minlength=len(table.classes))


def _own_counts(table: Table) -> NDArray[np.intp]:
    """Without a separate test file's rows."""
    return _counts(table, slice(len(table.labels) - table.test_rows))


def _validates(design: Design) -> bool:
    return design.validation_fraction != 0


def _share_out(size: int, shares: NDArray[Any]) -> NDArray[np.intp]:
    """Whole counts in proportion to the shares that add up to the size."""
    return np.diff(np.ceil(size * np.cumsum(shares) / shares.sum() - 0.5 - 1e-9).astype(np.intp), prepend=0)


def _sample_counts(design: Design, natural: NDArray[Any]) -> NDArray[np.intp]:
    shares = natural if design.prevalence is None else np.array([1 - design.prevalence, design.prevalence])
    return _share_out(design.train_size or 0, shares)


def _units(table: Table, rows: Indices) -> Indices:
    return np.arange(len(rows)) if table.groups is None else np.unique(table.groups[rows], return_inverse=True)[1]


def _deal(table: Table, rows: Indices, random: np.random.Generator) -> tuple[Indices, Indices, Indices]:
    """Lines up shuffled units, stratum after stratum. Returns each row's place and stratum, and the strata's sizes."""
    units, strata = _units(table, rows), table.labels[rows].astype(np.intp)
    if table.groups is not None:  # a patient goes with the rarest class among their rows
        rarity = np.argsort(np.argsort(-_counts(table, rows), kind="stable"))
        strata = np.zeros(units.max(initial=-1) + 1, np.intp)
        np.maximum.at(strata, units, rarity[table.labels[rows]])
    shuffled = random.permutation(len(strata))
    places = np.empty_like(shuffled)
    places[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata))
    return places[units], strata[units], np.bincount(strata)


def _hold_out(table: Table, rows: Indices, fraction: float, random: np.random.Generator) -> tuple[Indices, Indices]:
    places, strata, sizes = _deal(table, rows, random)
    taken = np.minimum(np.maximum(np.floor(sizes * fraction + 0.5), 1), sizes - 1)
    held = places < (sizes.cumsum() - sizes + taken)[strata]
    return rows[held], rows[~held]


def _sample(table: Table, rows: Indices, counts: Indices, random: np.random.Generator) -> tuple[Indices, Indices]:
    """Up to `counts` rows of each class, and the rows of all the units that gave none."""
    units = _units(table, rows)
    order = np.argsort(random.permutation(units.max(initial=-1) + 1)[units], kind="stable")
    labels = table.labels[rows[order]]
    chosen = np.sort(np.concatenate([order[labels == label][:count] for label, count in enumerate(counts)]))
    return rows[chosen], rows[~np.isin(units, units[chosen])]


def _check_supply(table: Table, design: Design, found: dict[str, Indices]) -> None:
    needed = dict.fromkeys(found.keys() - {"test"}, _sample_counts(design, _own_counts(table)))
    if design.test_size:
        needed["test"] = _share_out(design.test_size, np.ones(len(table.classes)))
    for label, name in enumerate(table.classes):
        if any(found[part][label] < counts[label] for part, counts in needed.items()):
            each = " + ".join(f"{needed[part][label]} {part}" for part in found if part in needed)
            raise InputError(
                f'{table.source}: class "{name}" has {_own_counts(table)[label]} rows, but train_size '
                f"{design.train_size}{f' at prevalence {design.prevalence:g}' if design.prevalence else ''} needs "
                f"{sum(counts[label] for counts in needed.values())} ({each})"
                f"{'' if table.groups is None else ', from separate groups'}. "
                "Lower train_size or test_size, or change the prevalence."
            )


def _shortage(table: Table, design: Design, part: str, label: int) -> str:
    own = table.labels == label
    if table.test_rows and part == "test":
        return f'the test file has no row of class "{table.classes[label]}". Add some, or name the positive classes.'
    own[len(own) - table.test_rows :] = False
    units = int(own.sum()) if table.groups is None else len(np.unique(table.groups[own]))
    amount = f"{own.sum()} row{'s' * int(own.sum() != 1)}"
    if table.groups is not None:
        amount += f" in {units} group{'s' * (units != 1)}"
    has = f'class "{table.classes[label]}" has {amount}'
    if design.folds and part == "test" and units > 1:
        return f"{has}, too few for {design.folds} folds. Use folds: {min(units, design.folds - 1)}, or test_fraction."
    remedy = "Leave out validation_fraction" if part == "validation" else "Add rows of it, or remove or merge the class"
    return f"{has}, too few to give the {part} rows one. {remedy}."
