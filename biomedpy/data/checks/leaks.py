"""Columns that give the label away, by their values or by where they are missing."""

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note
from biomedpy.data.cells.cells import Cells
from biomedpy.data.quoting import excerpt
from biomedpy.data.table import Feature, Table

Labels = NDArray[np.int32]

_SAMPLE_SIZE = 2000  # rows, which clear most columns of a long table
_LEAKING_ERROR = 0.1  # relative to that of always naming the largest class
_HARMLESS_ERROR = 0.5  # the same, in the sample
_LEAST_DIFFERENCE = 0.1  # between two shares of missing values
_CRITICAL_Z = 3.29  # two-sided p < 0.001


def misleading_columns(table: Table, cells: Cells) -> list[Note]:
    labels, classes = table.outcome.labels, table.outcome.classes
    class_sizes = np.bincount(labels, minlength=len(classes))
    sample = None
    if len(labels) > 2 * _SAMPLE_SIZE:
        sample = np.random.default_rng(0).integers(len(labels), size=_SAMPLE_SIZE)

    notes = []
    for feature, values, is_missing in zip(table.features, table.values.T, np.isnan(table.values).T, strict=True):
        if _all_but_equals_label(feature, values, labels, sample):
            notes.append(_leak_note(feature.name))
        missing_counts = np.bincount(labels[is_missing], minlength=len(classes))
        odd = _class_with_odd_missing_share(missing_counts, class_sizes)
        if odd is not None:
            notes.append(_missing_by_class_note(feature.name, classes, odd, missing_counts, class_sizes))
    return notes


def _all_but_equals_label(feature: Feature, values: Floats, labels: Labels, sample: Indices | None) -> bool:
    is_ordered = feature.levels is None
    if sample is not None:
        error = _relative_error(values[sample], labels[sample], is_ordered, fewest_errors=50)
        if error is not None and error > _HARMLESS_ERROR:
            return False
    error = _relative_error(values, labels, is_ordered, fewest_errors=5)
    return error is not None and error <= _LEAKING_ERROR


def _relative_error(values: Floats, labels: Labels, is_ordered: bool, fewest_errors: int) -> float | None:
    """The errors of a rule on this column, over those of always naming the largest class.

    It is None where the latter are too few to tell, or the column has too many categories for a rule.
    """
    is_present = ~np.isnan(values)
    values, labels = values[is_present], labels[is_present]
    class_sizes = np.bincount(labels, minlength=1)
    baseline_errors = len(labels) - class_sizes.max()
    if baseline_errors < fewest_errors:
        return None
    distinct, ranks = np.unique(values, return_inverse=True)
    most_values = min(100, max(len(class_sizes), len(labels) / 10))  # with more, a table of them would overfit
    if len(distinct) <= most_values:
        return _errors_by_value(ranks, labels, len(distinct), len(class_sizes)) / baseline_errors
    if is_ordered:
        return _errors_by_cut_offs(ranks, labels, class_sizes) / baseline_errors
    return None


def _errors_by_value(ranks: Indices, labels: Labels, value_count: int, class_count: int) -> int:
    """When each value names its commonest class."""
    counts = np.bincount(ranks * class_count + labels, minlength=value_count * class_count)
    return len(labels) - counts.reshape(value_count, class_count).max(axis=1).sum()


def _errors_by_cut_offs(ranks: Indices, labels: Labels, class_sizes: Indices) -> int:
    """When each class takes a stretch of the sorted values, as long as the class is large. Ties go together."""
    mean_ranks = np.bincount(labels, weights=ranks) / np.maximum(class_sizes, 1)
    class_order = np.argsort(mean_ranks)
    stretch_ends = class_sizes[class_order].cumsum()
    tie_sizes = np.bincount(ranks)
    tie_middles = tie_sizes.cumsum() - tie_sizes / 2
    class_of_rank = class_order[np.searchsorted(stretch_ends, tie_middles)]
    return (class_of_rank[ranks] != labels).sum()


def _class_with_odd_missing_share(missing_counts: Indices, class_sizes: Indices) -> int | None:
    """By the pooled z test of two proportions, of each class against the rest. Of several, the one that lacks most."""
    rows = class_sizes.sum()
    missing = missing_counts.sum()
    if missing < 5 or class_sizes.min() == 0:
        return None
    other_rows = rows - class_sizes
    differences = missing_counts / class_sizes - (missing - missing_counts) / other_rows
    pooled = missing / rows
    standard_errors = np.sqrt(pooled * (1 - pooled) * (1 / class_sizes + 1 / other_rows))
    is_odd = (np.abs(differences) >= _LEAST_DIFFERENCE) & (np.abs(differences) > _CRITICAL_Z * standard_errors)
    if not is_odd.any():
        return None
    return int(np.where(is_odd, differences, -np.inf).argmax())


def _leak_note(name: str) -> Note:
    text = (
        f'Column "{name}" all but equals the label. If it was recorded after the diagnosis or derived from it, it '
        "leaks the answer: `ignore` it."
    )
    return Note("label-leak", text, column=name)


def _missing_by_class_note(
    name: str, classes: tuple[str, ...], odd: int, missing_counts: Indices, class_sizes: Indices
) -> Note:
    own_share = missing_counts[odd] / class_sizes[odd]
    other_share = (missing_counts.sum() - missing_counts[odd]) / (class_sizes.sum() - class_sizes[odd])
    text = (
        f'Column "{name}" is missing in {own_share:.0%} of one class and {other_share:.0%} of the other rows. A model '
        "can learn who was measured instead of who is ill."
    )
    return Note("missing-by-class", text, column=name, evidence=f"That class is {excerpt(classes[odd])}.")
