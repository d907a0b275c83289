"""Rows that are exact copies of others, in all their inputs or in some. Split apart, they flatter every estimate."""

import numpy as np
import pandas as pd

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import counted
from biomedpy.data.cells.cells import Cells
from biomedpy.data.checks.chance import binomial_surprise, sample_of
from biomedpy.data.checks.likeness import Likeness
from biomedpy.data.checks.points import MOST_COLUMNS
from biomedpy.data.checks.subjects import (
    FEWEST_SUBJECTS,
    MOST_REPLICATES,
    Codes,
    class_counts,
    count_repeated,
    merged,
    renumbered,
    typical_size,
)

NO_COPIES = "no-copies"  # the code of the note that `duplicates` had nothing to act on

_PROBES = 30  # rows that are compared with all the others, which keeps a check linear in the rows
_FEWEST_DISTINCT = 10
_SMALLEST_SHARE = 0.01  # of a class. Fewer copies move no estimate
_MOST_DERIVED = 3  # columns that may have been computed from the others, such as a BMI or a risk
_CHANCE_SHARE = 0.15  # of the repeated rows, that chance may explain
_SURPRISE = 9
_LARGE_TABLE_ROWS = 10_000


def without_copies(
    cells: Cells, values: Floats, labels: Codes, groups: Codes | None, duplicates: str | None
) -> tuple[Indices, Codes | None, list[Note]]:
    """Does what `duplicates` asks for, and gives the rows to keep and their groups.

    A duplicate has the inputs and the label of an earlier row, whatever its ID.
    """
    rows = np.arange(len(labels))
    if duplicates in (None, "keep"):
        return rows, groups, []
    originals = _originals(values, labels)
    copies = np.flatnonzero(originals != rows)
    if not len(copies):
        return rows, groups, [Note(NO_COPIES, "`duplicates` changes nothing: no row repeats another.", Severity.ACTION)]
    which = f"{counted(len(copies), 'duplicate row')} ({cells.name_rows(copies)})"
    if duplicates == "group":
        note = Note("grouped-copies", f"Grouped {which} with their originals.", Severity.ACTION)
        return rows, merged(groups, originals), [note]
    kept = np.flatnonzero(originals == rows)
    kept_groups = None if groups is None else renumbered(groups[kept])
    return kept, kept_groups, [Note("dropped-copies", f"Dropped {which}.", Severity.ACTION)]


def copies_beyond_chance(values: Floats, labels: Codes, groups: Codes | None = None) -> Indices | None:
    """For each row, the first with its inputs, if rows of different groups repeat beyond chance."""
    rows = np.arange(len(labels))
    originals = _originals(values)
    is_copy = originals != rows
    if groups is not None:  # a copy within a patient does no harm
        is_copy &= groups != groups[originals]
    copies_by_class = np.bincount(labels, is_copy)
    if is_copy.sum() < 2 or (copies_by_class < np.maximum(1, _SMALLEST_SHARE * np.bincount(labels))).all():
        return None

    distinct = np.flatnonzero(originals == rows)
    if len(distinct) < _FEWEST_DISTINCT:
        return None
    counts = class_counts(np.searchsorted(distinct, originals), labels)  # (distinct row, class)
    repeated = np.searchsorted(distinct, np.unique(originals[is_copy]))
    is_mixed = (counts > 0).sum(axis=1) > 1
    columns = _underived_columns(values[distinct, :MOST_COLUMNS])
    # Ties in a few columns say little, and less where the labels of equal rows differ.
    fewest_columns = 4 if is_mixed[repeated].mean() > 0.1 else 2
    are_too_many = len(columns) >= fewest_columns and _outnumber_chance(columns, repeated)
    if not are_too_many and not (groups is None and _come_in_equal_numbers(counts, columns)):
        return None
    is_common_profile = is_mixed & (counts.sum(axis=1) > max(MOST_REPLICATES, len(rows) / 8))  # such as no symptom
    return np.where(is_common_profile[np.searchsorted(distinct, originals)], rows, originals)


def partial_copies(values: Floats, labels: Codes) -> Indices | None:
    """For each row, the first that agrees with it in some columns, as a patient's visits do in the baseline values."""
    agreement = _agreement_with_twins(values)
    # The fewest columns that tell the patients apart join the most visits, so those are tried first.
    for shortfall in (0.02, 0.1, 0.25):
        columns = np.flatnonzero(agreement >= max(0.6, agreement.max(initial=0) - shortfall))
        originals = _copies_in(values[:, columns], labels) if 2 <= len(columns) < values.shape[1] else None
        if originals is not None:
            return originals
    return None


def _copies_in(shared: Floats, labels: Codes) -> Indices | None:
    subjects = renumbered(_originals(shared))
    if count_repeated(subjects) < FEWEST_SUBJECTS or typical_size(subjects) > MOST_REPLICATES:
        return None
    if not Likeness(shared, labels).share_labels(subjects, ratio=0.6):  # as those of a district's rows do not
        return None
    return copies_beyond_chance(shared, labels)


def _agreement_with_twins(values: Floats) -> Floats:
    """For each of the first columns, how often twins agree in it. Empty where few rows have a twin.

    Twins agree in values too unlikely for chance, as in record linkage (Fellegi and Sunter, 1969).
    """
    row_count = len(values)
    is_large = row_count > _LARGE_TABLE_ROWS
    probes = sample_of(row_count, 8 if is_large else 60)
    compared = np.asfortranarray(values[:, : 16 if is_large else 60])
    weights = np.zeros((len(probes), row_count), np.float32)
    for column in compared.T:
        agree = column[probes, None] == column
        counts = np.maximum(np.count_nonzero(agree, axis=1, keepdims=True), 1)
        np.add(weights, np.log(row_count / counts, dtype=np.float32), out=weights, where=agree)
    weights[np.arange(len(probes)), probes] = 0
    best = weights.max(axis=1, keepdims=True)
    is_twin = (weights > np.log(row_count) + 3) & (weights > best / 2)
    if is_twin.any(axis=1).mean() < 0.3:
        return np.empty(0)
    places, twins = np.nonzero(is_twin)
    pairs = sample_of(len(twins), 1000)
    own, theirs = compared[probes[places[pairs]]], compared[twins[pairs]]
    return ((own == theirs) | (np.isnan(own) & np.isnan(theirs))).mean(axis=0)


def _originals(values: Floats, labels: Codes | None = None) -> Indices:
    """For each row, the first with its values, and with its label if given. A row without a value is no copy."""
    originals = np.arange(len(values))
    # The suspects are parted into sets of rows that are equal so far, one column at a time. A row that is alone in
    # its set is cleared, so a table of measurements takes only a few columns.
    suspects = np.flatnonzero(~np.isnan(values).all(axis=1))
    sets = np.zeros(len(suspects), np.int64) if labels is None else labels[suspects].astype(np.int64)
    for column in values.T:
        sets = pd.factorize(sets * (len(suspects) + 1) + _value_codes(column[suspects]))[0]
        has_twin = np.bincount(sets)[sets] > 1
        suspects = suspects[has_twin]
        sets = sets[has_twin]
        if not len(suspects):
            return originals
    _, first_of_set, set_of_suspect = np.unique(sets, return_index=True, return_inverse=True)
    originals[suspects] = suspects[first_of_set][set_of_suspect]
    return originals


def _underived_columns(distinct: Floats) -> list[Indices]:
    """Each column's codes, for rows that all differ. A column that follows from the others agrees for free."""
    ranks = np.column_stack([renumbered(values) for values in distinct.T])
    by_order = {  # age in years and in months is one column
        min(codes.tobytes(), (codes.max() - codes).tobytes()): column for column, codes in enumerate(ranks.T)
    }
    columns = [column for column in by_order.values() if ranks[:, column].any()]
    sample = ranks[sample_of(len(ranks), 1000)]
    for column in sorted(columns, key=lambda each: -ranks[:, each].max())[:_MOST_DERIVED]:
        others = [other for other in columns if other != column]
        if len(others) < 2 or _share_explained(sample[:, column], sample[:, others]) < 0.6:
            continue
        if (_originals(distinct[:, others]) == np.arange(len(distinct))).all():
            columns = others
    return [ranks[:, column].astype(np.intp) for column in columns]


def _share_explained(response: np.ndarray, predictors: np.ndarray) -> float:
    """The R squared of a linear fit."""
    design = np.column_stack([np.ones(len(response)), predictors])
    residuals = response - design @ np.linalg.lstsq(design, response)[0]
    return float(1 - residuals.var() / max(response.var(), 1e-12))


def _outnumber_chance(columns: list[Indices], repeated: Indices) -> bool:
    """Whether most of the repeated rows could expect far fewer twins than the share of rows that do repeat."""
    distinct_count = len(columns[0])
    probes = repeated[sample_of(len(repeated), _PROBES)]
    expected = float(np.median(_expected_twins(columns, probes)))
    if expected > _CHANCE_SHARE * len(repeated) / distinct_count:
        return False
    return binomial_surprise(len(repeated), distinct_count, expected) >= _SURPRISE


def _come_in_equal_numbers(counts: Indices, columns: list[Indices]) -> bool:
    """Whether rows occur k times far more often than k - 1 and k + 1 times, as when a coarse table is there twice.

    In any sample of independent rows, counts are a mixture of Poisson variables. Then k! N(k) is log-convex, where
    N(k) rows occur k times. A factorial design is no such sample, so a table that fills its grid is let be.
    """
    grid = sum(np.log(codes.max() + 1) for codes in columns)
    if len(columns) > 1 and np.log(2 * len(counts)) >= grid:
        return False
    if ((counts > 0).sum(axis=1) > 1).mean() > 0.5:  # a design's cells hold several classes
        return False
    frequencies = np.bincount(counts.ravel(), minlength=MOST_REPLICATES + 2)
    times = np.arange(2, MOST_REPLICATES + 1)
    lower = (np.sqrt(frequencies) - 1.25).clip(0) ** 2  # Poisson limits, at 2.5 standard errors
    upper = (np.sqrt(frequencies + 1) + 1.25) ** 2
    return bool((times * lower[times] ** 2 > (times + 1) * upper[times - 1] * upper[times + 1]).any())


def _expected_twins(columns: list[Indices], probes: Indices) -> Floats:
    """For each probe, the sum over the other rows of the probability that they become equal to it.

    Each row is redrawn wherever it differs, by the columns' own frequencies. Near misses thus stand in for the
    columns' correlation.
    """
    probabilities = np.ones((len(probes), len(columns[0])))  # (probe, row)
    for codes in columns:
        probe_codes = codes[probes, None]
        frequencies = _good_turing_counts(np.bincount(codes)) / len(codes)
        np.multiply(probabilities, frequencies[probe_codes], out=probabilities, where=codes != probe_codes)
    probabilities[np.arange(len(probes)), probes] = 0
    return probabilities.sum(axis=1)


def _good_turing_counts(counts: Indices) -> Floats:
    """A value that was seen once counts as (2 N2 + 1) / N1, where Nk values were seen k times (after Good, 1953)."""
    seen_once = (counts == 1).sum()
    seen_twice = (counts == 2).sum()
    discounted = min(1, (2 * seen_twice + 1) / max(seen_once, 1))
    return np.where(counts == 1, discounted, counts)


def _value_codes(values: np.ndarray) -> Indices:
    """Equal for equal values, from 0. Missing values share one, and so do -0 and 0."""
    return pd.factorize(values + 0.0, use_na_sentinel=False)[0]
