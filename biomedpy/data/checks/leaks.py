"""Warnings about what ruins studies: rows that are no cases, columns that give the label away, and tiny classes."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy.data.table import Table
from biomedpy.data.values.column_names import FREQUENCY, RESULT, TEST, is_named

_FEW_ROWS = 10
_SAMPLE = 2000  # rows, which clear most columns of a long table


def study_warnings(table: Table) -> tuple[list[str], list[str]]:
    """Those about the layout and leaks, and those about small classes."""
    rows, labels = len(table.outcome), table.outcome.labels
    sizes = np.bincount(labels, minlength=len(table.outcome.classes))
    warnings = list(_not_a_row_per_case(table))
    sample = np.random.default_rng(0).integers(rows, size=_SAMPLE) if rows > 2 * _SAMPLE else None
    small = [
        f'Class "{name}" has only {size} row{"s" * (size != 1)}. With under {_FEW_ROWS}, its AUC is mostly chance.'
        for name, size in zip(table.outcome.classes, sizes.tolist(), strict=True)
        if size < _FEW_ROWS
    ]
    for feature, values, absent in zip(table.features, table.values.T, np.isnan(table.values).T, strict=True):
        ordered = feature.levels is None
        is_harmless = sample is not None and _error_share(values[sample], labels[sample], ordered, 50, 0) > 0.5
        if not is_harmless and _error_share(values, labels, ordered, 5, 1) <= 0.1:
            warnings.append(
                f'Column "{feature.name}" all but equals the label. If it was recorded after the diagnosis or derived '
                "from it, it leaks the answer: `ignore` it."
            )
        gaps = np.bincount(labels[absent], minlength=len(sizes))
        if (odd := _class_with_odd_gaps(gaps, sizes)) is not None:
            warnings.append(
                f'Column "{feature.name}" is missing in {gaps[odd] / sizes[odd]:.0%} of class '
                f'"{table.outcome.classes[odd]}" '
                f"and {(gaps.sum() - gaps[odd]) / (rows - sizes[odd]):.0%} of the other rows. A model can learn who "
                "was measured instead of who is ill."
            )
    return warnings, small


def _not_a_row_per_case(table: Table) -> Iterator[str]:
    """A cross-tabulation with its counts, or a row for each test of a patient. Both have few columns."""
    if len(table.features) > 10:
        return
    numeric = [at for at, feature in enumerate(table.features) if feature.levels is None]
    tests = [feature.name for feature in table.features if feature.levels and is_named(TEST, feature.name)]
    for at in numeric:
        name, values = table.features[at].name, table.values[:, at]
        if tests and is_named(RESULT, name):
            yield (
                f'Column "{name}" seems to mix the results of all that "{tests[0]}" names, a row for each. If so, '
                "pivot the table to one row for each case, with a column for each test."
            )
        if is_named(FREQUENCY, name) and (values >= 0).all() and (values == np.round(values)).all():
            rest = np.column_stack([np.delete(table.values, at, axis=1), table.outcome.labels])
            combinations = math.prod(len(np.unique(column)) for column in rest.T)
            if combinations / 2 <= len(np.unique(rest, axis=0)) == len(rest):
                yield (
                    f'Column "{name}" seems to count the cases with each combination of the other columns. If so, '
                    "repeat each row that many times, and remove the column: a row is taken for one case."
                )


def _error_share(values: Floats, labels: NDArray[np.int32], ordered: bool, fewest: int, otherwise: float) -> float:
    """The errors of a rule on this column, over those of always naming the largest class, if that makes `fewest`."""
    values, labels = values[~np.isnan(values)], labels[~np.isnan(values)]
    sizes = np.bincount(labels, minlength=1)
    if (baseline := len(labels) - sizes.max()) < fewest:
        return otherwise
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) <= min(100, max(len(sizes), len(labels) / 10)):  # each value names its commonest class
        counts = np.bincount(codes * len(sizes) + labels, minlength=len(distinct) * len(sizes))
        return (len(labels) - counts.reshape(-1, len(sizes)).max(axis=1).sum()) / baseline
    if not ordered:
        return otherwise
    # Each class takes a stretch of the sorted values, as long as the class is large. Tied values go together.
    order = np.argsort(np.bincount(labels, weights=codes) / np.maximum(sizes, 1))
    ties = np.bincount(codes)
    stretch = np.searchsorted(sizes[order].cumsum(), ties.cumsum() - ties / 2)
    return (order[stretch][codes] != labels).sum() / baseline


def _class_with_odd_gaps(gaps: NDArray[np.int64], sizes: NDArray[np.int64]) -> int | None:
    """A class whose missing share is 10 points from the others', with p < 0.001 in a test of two proportions."""
    rows, overall = sizes.sum(), gaps.sum() / sizes.sum()
    if gaps.sum() < 5 or sizes.min() == 0:
        return None
    difference = gaps / sizes - (gaps.sum() - gaps) / (rows - sizes)
    error = np.sqrt(overall * (1 - overall) * (1 / sizes + 1 / (rows - sizes)))
    odd = (np.abs(difference) >= 0.1) & (np.abs(difference) > 3.29 * error)
    return int(np.where(odd, difference, -np.inf).argmax()) if odd.any() else None
