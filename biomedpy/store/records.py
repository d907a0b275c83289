"""What a run tells its readers, beside the results table."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy.predictors import Predictor
from biomedpy.predictors.base import probabilities
from biomedpy.prepare.preparation import Preparation
from biomedpy.recipe import Recipe


@dataclass(frozen=True)
class Axes:
    """The columns of the results that the exploration gave more than one value."""

    study: tuple[str, ...]  # data, split and preparation columns; `dataset` is always the first
    engines: dict[str, tuple[str, ...]]  # every engine's label, with its own network and training columns
    sampled: dict[str, dict[str, Any]] = field(default_factory=dict)  # the labels of drawn searches, with their ranges


@dataclass(frozen=True)
class DatasetRecord:
    name: str
    settings: dict[str, Any]  # `features` and `correlated` of a simulated set, else empty
    fingerprint: str
    classes: list[str]  # of two, the second is the positive one
    counts: list[int]  # rows per class; empty for a simulated set
    features: list[dict[str, Any]]  # `name` and `levels`, as in data.table.Feature
    options: dict[str, Any]  # the fields of data.table.TableOptions; empty for a simulated set
    grouped: bool
    simulated: bool
    notes: list[str]
    sites: list[str] = field(default_factory=list)
    files: list[str] = field(
        default_factory=list
    )  # where the table and its test file were, so that no output replaces them


@dataclass(frozen=True)
class Provenance:
    """What is needed to repeat a run."""

    name: str
    seed: int
    source: str  # the exploration file's text
    versions: dict[str, str]
    datasets: list[DatasetRecord]

    def dataset(self, trial: Any) -> DatasetRecord:
        """That of a row of the results."""
        named = (record for record in self.datasets if record.name == trial["dataset"])
        return next(record for record in named if all(trial[key] == value for key, value in record.settings.items()))


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One trial's test rows. Two classes have one column, the positive class's; more have a column each."""

    rows: NDArray[np.int32]  # (row,) row numbers in the table, from 1
    labels: NDArray[np.int32]  # (row,) indices into the dataset's classes
    groups: NDArray[np.int32] | None  # (row,)
    scores: NDArray[np.float32]  # (row, column) raw: never pool these across trials
    links: Floats  # see TrialResult.links

    @classmethod
    def of(cls, lines: NDArray[np.int32], scores: NDArray[np.float32], links: Floats) -> "HeldOut":
        """From lines of row numbers, labels and groups or -1, and (column, row) scores."""
        return cls(lines[0], lines[1], None if lines[2, 0] < 0 else lines[2], scores.T, links)

    @cached_property
    def probabilities(self) -> Floats:
        """The trial's own, which `test_brier` judges."""
        return probabilities(self.scores, self.links[:, :2])

    @cached_property
    def calibrated(self) -> Floats:
        """Fitted without test rows, at the original prevalence: these pool."""
        return probabilities(self.scores, self.links[:, 2:])

    def positives(self, column: int) -> NDArray[np.bool_]:
        """Which rows belong to the class of a column of scores."""
        return self.labels == (column if self.scores.shape[1] > 1 else 1)


@dataclass(frozen=True, eq=False)
class Trial:
    """Everything kept of a good trial. A simulated set's trials have no `validation` or `test`."""

    split: dict[str, Any]  # its settings, with `seed` and the dataset's `fingerprint`
    recipe: Recipe
    links: Floats
    validation: HeldOut | None
    test: HeldOut | None
    preparation: Callable[[], Preparation]  # read on demand; trials that share one get the same object
    predictor: Predictor | None
    features: NDArray[np.int32] | None = None  # those that a sparse model uses


@dataclass
class TrialResult:
    """What training one trial gives. The fields up to `seconds` are columns of the results."""

    status: str
    message: str
    evaluations: int | None = None
    train_error: float | None = None
    train_auc: float | None = None
    validation_auc: float | None = None
    test_auc: float | None = None
    test_pauc: float | None = None
    test_specificity: float | None = None
    test_brier: float | None = None
    seconds: float | None = None
    resolved: dict[str, Any] | None = None  # the values that automatic settings took
    warning: str = ""  # of a good trial, such as that its solver did not converge
    predictor: Predictor | None = None
    features: NDArray[np.int32] | None = None  # those that a sparse model uses
    links: NDArray[np.float64] | None = None  # (column, 4): slope and intercept to own log-odds, then to calibrated
    validation_scores: NDArray[np.float32] | None = None  # (column, row)
    test_scores: NDArray[np.float32] | None = None  # (column, row)

    @classmethod
    def failure(cls, message: str) -> "TrialResult":
        return cls("failed", message.encode(errors="replace").decode())


@lru_cache(maxsize=10_000)
def parse_recipe(settings: str) -> Recipe:
    return Recipe.from_flat(json.loads(settings))
