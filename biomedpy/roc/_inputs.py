"""Checks what callers pass, and turns it into plain arrays."""

import numpy as np
from numpy.typing import ArrayLike

from biomedpy.errors import InputError


def as_flags(values: ArrayLike, name: str, rows: int | None = None) -> np.ndarray:
    numbers = _as_numbers(values, name, rows)
    if (other := np.flatnonzero((numbers != 0) & (numbers != 1))).size:
        raise InputError(
            f"{name} must be 1 (positive) or 0 (negative), but the one at index {other[0]} is {numbers[other[0]]:g}."
        )
    return numbers == 1


def as_labels(labels: ArrayLike) -> np.ndarray:
    positive = as_flags(labels, "labels")
    if positive.all() or not positive.any():
        raise InputError(
            f"An ROC curve needs both classes, but there are {positive.sum()} positive and {(~positive).sum()} "
            "negative cases."
        )
    return positive


def as_scores(scores: ArrayLike, rows: int) -> np.ndarray:
    numbers = _as_numbers(scores, "scores", rows)
    if (bad := np.flatnonzero(~np.isfinite(numbers))).size:
        raise InputError(
            f"scores are missing or infinite for {bad.size:,} of {rows:,} cases, first at index {bad[0]}. "
            "Leave those cases out."
        )
    return numbers


def as_groups(groups: ArrayLike, rows: int) -> np.ndarray:
    """Each row's group as a number from 0, in order of first appearance, so that no result depends on the names."""
    if isinstance(groups, np.ndarray) and groups.dtype.kind in "iu":
        _, first, codes = np.unique(_as_column(groups, "groups", rows), return_index=True, return_inverse=True)
        return first.argsort().argsort()[codes]
    names = _as_column(np.asarray(groups, dtype=object), "groups", rows)
    numbers: dict[object, int] = {}
    codes = np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.intp)
    for name, number in numbers.items():
        # NaN and NaT differ from themselves, and pandas' NA compares as NA.
        if name is None or str(name == name) != "True":
            raise InputError(f"groups has a missing value at index {np.argmax(codes == number)}. Give each row one.")
    return codes


def check_limit(sensitivity: float | None, specificity: float | None) -> None:
    if sensitivity is not None and specificity is not None:
        raise InputError("Give either a sensitivity or a specificity, not both.")
    for name, limit in ("sensitivity", sensitivity), ("specificity", specificity):
        if limit is not None and not 0 <= limit <= 1:
            raise InputError(f"{name} must be a fraction from 0 to 1, such as 0.9, not {limit:g}.")


def _as_numbers(values: ArrayLike, name: str, rows: int | None) -> np.ndarray:
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        hint = "" if name == "scores" else f' For named classes, pass a comparison such as {name} == "malignant".'
        raise InputError(f"{name} must be numbers ({error}).{hint}") from None
    return _as_column(numbers, name, rows)


def _as_column(values: np.ndarray, name: str, rows: int | None) -> np.ndarray:
    if values.ndim != 1:
        raise InputError(f"{name} must hold one value for each case, but its shape is {values.shape}.")
    if rows is not None and len(values) != rows:
        raise InputError(f"There are {rows:,} labels but {len(values):,} {name}. Give one of each for every case.")
    return values
