"""Ways to split a dataset. A new way to choose the test rows is a class here, and a line in SPLIT_KEYS.

A class's fields are named as the keys of an exploration's `split`, which is how they reach ids and results.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from biomedpy._utils.arrays import Indices
from biomedpy._utils.disclosure import FEWEST_PATIENTS, patients_by_code
from biomedpy._utils.notes import Note
from biomedpy._utils.settings import FRACTION, Setting, real, whole
from biomedpy.data.table import Table
from biomedpy.outcomes.classes import Classes
from biomedpy.resampling.sampling import apportion, hold_out, order_of_rows, own_counts, sample

SITES = "sites"

_LEAST_TESTED_SHARE = 0.95  # of the rows. Observed / expected is off by about the rest


class Dependence(Enum):
    """What a design's splits have in common, which decides how a difference is tested across them."""

    OVERLAPPING = auto()  # one split's test rows train the others
    SAME_TEST_ROWS = auto()  # a real table's, whose sampling error counts too
    INDEPENDENT = auto()  # training rows drawn afresh
    SITES = auto()  # each fold is a sample of hospitals' own, whatever the repeat


class TestRows(ABC):
    dependence: ClassVar[Dependence]  # on a real table. It has no default, as a wrong one would give wrong p-values

    @abstractmethod
    def divide(self, table: Table, fold: int | None, random: Generator) -> tuple[Indices, Indices]:
        """The test rows, and the rest."""

    def fold_numbers(self, table: Table | None) -> Sequence[int | None]:
        """The splits of one repeat."""
        return [None]

    def stream(self, repeat: int) -> list[Any]:
        """What its random stream depends on."""
        return [vars(self), repeat]


@dataclass(frozen=True)
class HoldOut(TestRows):
    test_fraction: float
    dependence = Dependence.OVERLAPPING

    def divide(self, table: Table, fold: int | None, random: Generator) -> tuple[Indices, Indices]:
        return hold_out(table, table.rows, self.test_fraction, random)

    def stream(self, repeat: int) -> list[Any]:
        return [self.test_fraction, None, repeat]  # released ids have a place for the folds


@dataclass(frozen=True)
class KFold(TestRows):
    folds: int
    dependence = Dependence.OVERLAPPING

    def divide(self, table: Table, fold: int | None, random: Generator) -> tuple[Indices, Indices]:
        in_fold = order_of_rows(table, table.rows, random).places % self.folds + 1 == fold
        return np.flatnonzero(in_fold), np.flatnonzero(~in_fold)

    def fold_numbers(self, table: Table | None) -> Sequence[int | None]:
        return range(1, self.folds + 1)

    def stream(self, repeat: int) -> list[Any]:
        return [None, self.folds, repeat]


@dataclass(frozen=True)
class BySite(TestRows):
    """A fold is a site, by its number. One that lacks a class has no AUC, so it only ever trains."""

    folds: str = SITES
    dependence = Dependence.SITES
    SELECTED = "sites that lack a class are never held out, which biases the share of events among the rest"

    @staticmethod
    def are_selected(tested_rows: int, rows: int) -> bool:
        """Whether so many rows were left out for their outcomes that calibration on the rest would be biased."""
        return tested_rows < _LEAST_TESTED_SHARE * rows

    def selects_rows(self, table: Table) -> bool:
        assert table.sites is not None
        is_tested = np.isin(table.sites + 1, np.array(self.fold_numbers(table)))
        return self.are_selected(int(is_tested.sum()), len(is_tested))

    def divide(self, table: Table, fold: int | None, random: Generator) -> tuple[Indices, Indices]:
        assert table.sites is not None
        return np.flatnonzero(table.sites + 1 == fold), np.flatnonzero(table.sites + 1 != fold)

    def fold_numbers(self, table: Table | None) -> Sequence[int | None]:
        assert table and table.sites is not None
        present = np.zeros((len(table.site_names), len(table.outcome.stratum_names)), bool)
        is_judged = table.outcome.weights > 0
        present[table.sites[is_judged], table.outcome.strata[is_judged]] = True
        return (np.flatnonzero(present[:, : table.outcome.needed_strata].all(axis=1)) + 1).tolist()

    def left_out(self, table: Table, are_grouped: bool = False) -> list[Note]:
        """As a note, if there are any. To name a site of under five patients would tell their outcomes."""
        assert table.sites is not None
        tested = set(self.fold_numbers(table))
        untested = [site for site in range(len(table.site_names)) if site + 1 not in tested]
        if not untested:
            return []
        patients = patients_by_code(table.sites, table.groups, len(table.site_names))
        names = [table.site_names[site] for site in untested if patients[site] >= FEWEST_PATIENTS]
        if len(names) < len(untested):
            names.append(f"{len(untested) - len(names):,} with under {FEWEST_PATIENTS} patients")
        listed = ", ".join(names[:10]) + (", ..." if len(names) > 10 else "")
        lacking = "a class" if isinstance(table.outcome, Classes) else "events, or follow-up to the horizon,"
        use = "but count in the other metrics" if are_grouped else "so they train but are never held out"
        text = f"Sites that lack {lacking} have no AUC, {use}."
        return [Note("untested-sites", text, evidence=f"They are {listed}.")]


@dataclass(frozen=True)
class FixedSample(TestRows):
    """One balanced sample, for all repeats."""

    test_size: int
    dependence = Dependence.SAME_TEST_ROWS

    def counts(self, classes: int) -> Indices:
        return apportion(self.test_size, np.ones(classes))

    def divide(self, table: Table, fold: int | None, random: Generator) -> tuple[Indices, Indices]:
        return sample(table, table.rows, self.counts(len(table.outcome.stratum_names)), random)

    def stream(self, repeat: int) -> list[Any]:
        return [self.test_size]


@dataclass(frozen=True)
class TestFile(TestRows):
    """Without a test file, every row trains. The pipeline wants test rows too, and their scores go unused."""

    dependence = Dependence.SAME_TEST_ROWS

    def divide(self, table: Table, fold: int | None, random: Generator) -> tuple[Indices, Indices]:
        rest, test = np.split(table.rows, [len(table.outcome) - table.test_rows])
        if not len(test):
            _, test = np.unique(table.outcome.strata, return_index=True)  # one row of each
        return test, rest


@dataclass(frozen=True)
class Remainder:
    """Every row that is not tested, less any validation rows."""

    validation_fraction: float | None = None

    def divide(self, table: Table, rest: Indices, random: Callable[[], Generator]) -> tuple[Indices, Indices | None]:
        """The training and the validation rows. `random` is a function, as making a generator takes a while."""
        if not self.validation_fraction:
            return rest, None
        validation, train = hold_out(table, rest, self.validation_fraction, random())
        return train, validation


@dataclass(frozen=True)
class SizedSample:
    """Training rows in exact numbers, and as many validation rows unless `validation_fraction` is 0."""

    train_size: int
    prevalence: float | None = None
    validation_fraction: float | None = None

    def counts(self, table: Table | None) -> Indices:
        """Of each class. Without a prevalence, they have the table's shares, or equal ones in a simulation."""
        if self.prevalence:
            return apportion(self.train_size, np.array([1 - self.prevalence, self.prevalence]))
        return apportion(self.train_size, own_counts(table) if table else np.ones(2))

    def divide(self, table: Table, rest: Indices, random: Callable[[], Generator]) -> tuple[Indices, Indices | None]:
        counts, generator = self.counts(table), random()
        train, rest = sample(table, rest, counts, generator)
        if self.validation_fraction == 0:
            return train, None
        validation, _ = sample(table, rest, counts, generator)
        return train, validation

    def __str__(self) -> str:
        return f"train_size {self.train_size}" + (f" at prevalence {self.prevalence:g}" if self.prevalence else "")


class SplitKey(NamedTuple):
    kind: Any
    help: str
    test_rows: Callable[[Any], TestRows] | None = None  # if its value chooses them

    @property
    def setting(self) -> Setting:
        return Setting(None, self.kind, self.help)


SPLIT_KEYS = {
    "test_fraction": SplitKey(FRACTION, "the share of rows held out for testing", HoldOut),
    "folds": SplitKey(
        whole(2, 1000) | Literal["sites"],
        "stratified k-fold cross-validation, or sites to hold out each in turn",
        lambda folds: BySite() if folds == SITES else KFold(folds),
    ),
    "train_size": SplitKey(whole(2, 10**7), "training rows to sample"),
    "prevalence": SplitKey(FRACTION, "the share of positives among them"),
    "test_size": SplitKey(whole(2, 10**7), "rows of the one balanced test set", FixedSample),
    "validation_fraction": SplitKey(real(ge=0, lt=1), "the share of the other rows that choose the best epoch"),
}


def keys_of_test_rows() -> list[str]:
    return [name for name, key in SPLIT_KEYS.items() if key.test_rows]


class Design(NamedTuple):
    test: TestRows
    train: Remainder | SizedSample

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Design":
        """From the keys of `split`, as a file gives them or a run keeps them."""
        settings = {name: value for name, value in settings.items() if value is not None and value == value}  # not NaN
        tests = [
            key.test_rows(settings[name]) for name, key in SPLIT_KEYS.items() if key.test_rows and name in settings
        ]
        size, prevalence, validation = map(settings.get, ("train_size", "prevalence", "validation_fraction"))
        # Without train_size, 0 and none both mean no validation set, and must give the same trials.
        train = SizedSample(size, prevalence, validation) if size else Remainder(validation or None)
        return cls(tests[0] if tests else TestFile(), train)

    def given(self) -> dict[str, Any]:
        return {name: value for part in self for name, value in vars(part).items() if value is not None}
