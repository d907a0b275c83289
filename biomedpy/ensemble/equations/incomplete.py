"""The rows of an equation with intervals that lack a value: imputed several times over, or left out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy._utils.notes import Note, Severity
from biomedpy.data.rare_levels import with_rare_levels_pooled
from biomedpy.data.table import Table
from biomedpy.ensemble.equations.clusters import widest_clusters
from biomedpy.errors import InputError, argument, suggest
from biomedpy.model.explanation import MissingValues
from biomedpy.stats.imputation import Auxiliary, imputations

IMPUTING = ("logreg",)  # the models that take `incomplete`

_METHODS = ("impute", "drop")
_DROPPED = "dropped-incomplete"


def check_incomplete(incomplete: Any, model: str) -> None:
    if incomplete is None:
        return
    if not isinstance(incomplete, str) or incomplete not in _METHODS:
        raise InputError(f"`incomplete` cannot be {incomplete}. {suggest(str(incomplete), _METHODS)}")
    if model not in IMPUTING:
        raise InputError(
            f"`incomplete` is for an equation with intervals, and {argument('model', model)} fills missing values by "
            f"itself. Leave it out, or use {argument('model', IMPUTING[0])}."
        )


def missing_values(table: Table, imputation_count: int | None) -> MissingValues | None:
    """What the table lacks, if anything. Without imputations, its incomplete rows were dropped."""
    is_missing = np.isnan(table.values)
    if not is_missing.any():
        return None
    counts = zip(table.features, is_missing.sum(axis=0).tolist(), strict=True)
    return MissingValues(
        method="drop" if imputation_count is None else "impute",
        imputations=imputation_count,
        rows=len(is_missing),
        incomplete_rows=int(is_missing.any(axis=1).sum()),
        columns={feature.name: count for feature, count in counts if count},
    )


def imputed_values(table: Table, count: int, seed: int | Sequence[int]) -> Iterator[Floats]:
    """Completed copies of the table's values."""
    labels = table.labels.astype(np.intp)
    indicators = labels[:, None] == np.arange(1, len(table.classes))
    auxiliary = Auxiliary(indicators.astype(float), labels, widest_clusters(table))
    is_category = [feature.levels is not None for feature in table.features]
    return imputations(table.values, is_category, auxiliary, count, seed)


def were_dropped(notes: Iterable[Note]) -> bool:
    return any(note.code == _DROPPED for note in notes)


def without_incomplete_rows(table: Table, test: Table | None) -> tuple[Table, Table | None]:
    """A test file keeps its rows, since the model scores incomplete ones too. Both lose the levels that become rare."""
    is_missing = np.isnan(table.values)
    kept = np.flatnonzero(~is_missing.any(axis=1))
    rows = len(is_missing)
    if len(kept) == rows:
        return table, test

    kept_by_class = np.bincount(table.labels[kept], minlength=len(table.classes))
    if kept_by_class.min() == 0:
        worst = table.features[is_missing.sum(axis=0).argmax()].name
        raise InputError(
            f'{table.source}: no row of class "{table.classes[kept_by_class.argmin()]}" is complete. Leave out '
            f'{argument("incomplete", "drop")}, or ignore the columns with most missing values, such as "{worst}".'
        )

    groups = None
    if table.groups is not None:
        groups = np.unique(table.groups[kept], return_inverse=True)[1].astype(np.int32)
    text = f"Left out {rows - len(kept):,} of {rows:,} rows for a missing value, from the equation and its estimate."
    complete = table.of_rows(kept, groups)
    complete = replace(complete, notes=(*table.notes, Note(_DROPPED, text, Severity.ACTION)))
    return with_rare_levels_pooled(complete, test)
