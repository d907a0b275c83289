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
