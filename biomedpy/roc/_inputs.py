"""Checks what callers pass, and turns it into plain arrays."""

import numpy as np
from numpy.typing import ArrayLike

from biomedpy.errors import InputError


def as_flags(values: ArrayLike, name: str, rows: int | None = None) -> np.ndarray:
    numbers = _as_numbers(values, name, rows)
    others = np.flatnonzero((numbers != 0) & (numbers != 1))
    if others.size:
        raise InputError(
            f"{name} must be 1 (positive) or 0 (negative), but the one at index {others[0]} is {numbers[others[0]]:g}."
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
    bad = np.flatnonzero(~np.isfinite(numbers))
    if bad.size:
        raise InputError(
            f"scores are missing or infinite for {bad.size:,} of {rows:,} cases, first at index {bad[0]}. "
            "Leave those cases out."
        )
    return numbers


def as_groups(groups: ArrayLike, rows: int) -> np.ndarray:
    """Each row's group as a number from 0, in order of first appearance, so that no result depends on the names."""
    if isinstance(groups, np.ndarray) and np.issubdtype(groups.dtype, np.integer):  # the quick way
        _, first_rows, codes = np.unique(_as_column(groups, "groups", rows), return_index=True, return_inverse=True)
        order_of_appearance = first_rows.argsort().argsort()
        return order_of_appearance[codes]

    names = _as_column(np.asarray(groups, dtype=object), "groups", rows)
    code_of: dict[object, int] = {}
    codes = np.array([code_of.setdefault(name, len(code_of)) for name in names], dtype=np.intp)
    for name, code in code_of.items():
        if _is_missing(name):
            raise InputError(f"groups has a missing value at index {np.argmax(codes == code)}. Give each row one.")
    return codes


def _is_missing(name: object) -> bool:
    """Without importing pandas. NaN and NaT differ from themselves, and comparing pandas' NA gives NA."""
    return name is None or str(name == name) != "True"


def check_limit(sensitivity: float | None, specificity: float | None) -> None:
    if sensitivity is not None and specificity is not None:
        raise InputError("Give either a sensitivity or a specificity, not both.")
    for name, limit in {"sensitivity": sensitivity, "specificity": specificity}.items():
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
