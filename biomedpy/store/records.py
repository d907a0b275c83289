"""What a run tells its readers, beside the results table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Axes:
    """The columns of the results that the exploration gave more than one value."""

    study: tuple[str, ...]  # data, split and preparation columns; `dataset` is always the first
    engines: dict[str, tuple[str, ...]]  # every engine's label, with its own network and training columns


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


@dataclass(frozen=True)
class Provenance:
    """What is needed to repeat a run."""

    name: str
    seed: int
    source: str  # the exploration file's text
    versions: dict[str, str]
    datasets: list[DatasetRecord]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One trial's test rows. Two classes have one column, the positive class's; more have a column each."""

    rows: NDArray[np.int32]  # (row,) row numbers in the table, from 1
    labels: NDArray[np.int32]  # (row,) indices into the dataset's classes
    groups: NDArray[np.int32] | None  # (row,)
    scores: NDArray[np.float32]  # (row, column) raw: never pool these across trials
    probabilities: NDArray[np.float64]  # (row, column) the trial's own, which `test_brier` judges
    calibrated: NDArray[np.float64]  # (row, column) fitted without test rows, at the original prevalence: these pool

    def positives(self, column: int) -> NDArray[np.bool_]:
        """Which rows belong to the class of a column of scores."""
        return self.labels == (column if self.scores.shape[1] > 1 else 1)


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
    weights: NDArray[np.float32] | None = None
    links: NDArray[np.float64] | None = None  # (column, 4): slope and intercept to own log-odds, then to calibrated
    validation_scores: NDArray[np.float32] | None = None  # (column, row)
    test_scores: NDArray[np.float32] | None = None  # (column, row)

    @classmethod
    def failure(cls, message: str) -> "TrialResult":
        return cls("failed", message)


def probabilities(scores: NDArray[Any], link: NDArray[np.float64]) -> NDArray[np.float64]:
    """From scores as (row, column), and each column's slope and intercept. Several classes' add up to 1."""
    each = 1 / (1 + np.exp(-np.maximum(scores * link[:, 0] + link[:, 1], -600)))
    return each if each.shape[1] == 1 else each / each.sum(axis=1, keepdims=True)
