"""Rows that are exact copies of others. Split apart, they flatter every estimate."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import counted
from biomedpy.data.cells.cells import Cells
from biomedpy.data.checks.likeness import MOST_COLUMNS, PROBES
from biomedpy.data.findings import dependent_rows
from biomedpy.data.table import Table
from biomedpy.errors import argument

Codes = NDArray[np.int32]

NO_COPIES = "no-copies"  # the code of the note that `duplicates` had nothing to act on


def without_copies(
    cells: Cells, values: Floats, labels: Codes, groups: Codes | None, duplicates: str | None
) -> tuple[Indices, Codes | None, list[Note]]:
    """Acts on `duplicates`, and gives the rows to keep and their groups.

    A copy has the inputs and the label of an earlier row, whatever its ID.
    """
    rows = np.arange(len(labels))
    if duplicates == "keep":
        return rows, groups, []
    originals = _originals(values, labels)
    copies = np.flatnonzero(originals != rows)
    if duplicates is None:
        if groups is not None:  # a copy within a patient does no harm
            copies = copies[groups[copies] != groups[originals[copies]]]
        are_few = len(copies) < max(2, len(rows) / 100)
        if are_few or _are_equal_by_chance(values, labels, originals, copies):
            return rows, groups, []
        return rows, groups, [_copies_note(cells, originals, copies)]

    if not len(copies):
        return rows, groups, [Note(NO_COPIES, "`duplicates` changes nothing: no row repeats another.")]
    which = f"{counted(len(copies), 'duplicate row')} ({cells.name_rows(copies)})"
    if duplicates == "group":
        note = Note("grouped-copies", f"Grouped {which} with their originals.", Severity.ACTION)
        return rows, _merged_groups(originals, groups), [note]
    kept = np.flatnonzero(originals == rows)
    kept_groups = None if groups is None else _renumbered(groups[kept])
    return kept, kept_groups, [Note("dropped-copies", f"Dropped {which}.", Severity.ACTION)]


def training_rows_in_test(training: Table, test: Table) -> list[Note]:
    training_rows = {row.tobytes() for row in training.values}
    shared = sum(row.tobytes() in training_rows for row in test.values)
    is_coarse = len(training_rows) <= 0.95 * len(training.values)  # then rows are equal by chance
    if is_coarse or shared <= 0.1 * len(test.values):
        return []
    finding = f"{shared:,} of its rows are also in {training.source}, which flatters the test."
    return [dependent_rows("training-rows-in-test", finding)]


def _copies_note(cells: Cells, originals: Indices, copies: Indices) -> Note:
    example = copies[:1]
    finding = (
        f"{len(copies):,} of the {len(originals):,} rows are duplicates of other rows, as "
        f"{cells.name_rows(example)} is of {cells.name_rows(originals[example])}. Copies make estimates "
        f"look better and surer than they are. Add {argument('duplicates', 'drop')}, or "
        f"{argument('duplicates', 'group')} to keep them in one fold. If they are different patients, add "
        f"{argument('duplicates', 'keep')}."
    )
    return dependent_rows("copied-rows", finding)


def _originals(values: Floats, labels: Codes) -> Indices:
    """For each row, the first with its values and its label. A row without a value is no copy."""
    originals = np.arange(len(labels))
    # The suspects are parted into sets of rows that are equal so far, one column at a time. A row that is alone in
    # its set is cleared, so a table of measurements takes only a few columns.
    suspects = np.flatnonzero(~np.isnan(values).all(axis=1))
    sets = labels[suspects].astype(np.int64)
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


def _are_equal_by_chance(values: Floats, labels: Codes, originals: Indices, copies: Indices) -> bool:
    """Whether equal rows are what a table of few categories gives anyway.

    Copies are sure if most of the repeated rows could expect far fewer twins than the share of rows that do repeat.
    """
    distinct = np.flatnonzero(originals == np.arange(len(originals)))
    if len(distinct) < 10:
        return True
    repeated = np.unique(originals[copies])
    probes = np.random.default_rng(0).permutation(repeated)[:PROBES]
    columns = [column[distinct] for column in [labels, *values.T[:MOST_COLUMNS]]]
    expected_twins = _expected_twins(columns, np.searchsorted(distinct, probes))
    return bool(np.median(expected_twins) > 0.15 * len(repeated) / len(distinct))


def _expected_twins(columns: list[np.ndarray], probes: Indices) -> Floats:
    """For each probe, the sum over the other rows of the probability that they become equal to it.

    Each row is redrawn wherever it differs, by the columns' own frequencies. Near misses thus stand in for the
    columns' correlation.
    """
    probabilities = np.ones((len(probes), len(columns[0])))  # (probe, row)
    partitions = {codes.tobytes(): codes for codes in map(_value_codes, columns)}  # age in years and months is one
    for codes in partitions.values():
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


def _merged_groups(originals: Indices, groups: Codes | None) -> Codes:
    """Groups that share a copied row become one."""
    if groups is None:
        return _renumbered(originals)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    group_count = groups.max() + 1
    links = coo_array((np.ones(len(groups)), (groups, groups[originals])), shape=(group_count, group_count))
    _, component_of_group = connected_components(links, directed=False)
    return _renumbered(component_of_group[groups])


def _renumbered(codes: np.ndarray) -> Codes:
    """From 0, with none unused."""
    return np.unique(codes, return_inverse=True)[1].astype(np.int32)
