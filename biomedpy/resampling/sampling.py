"""One mechanism for plain and grouped tables: units (rows, or patients) are shuffled within strata and dealt."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Indices
from biomedpy.data.table import Table


def class_counts(table: Table, rows: Indices | slice) -> NDArray[np.intp]:
    return np.bincount(table.labels[rows], minlength=len(table.classes))


def own_counts(table: Table) -> NDArray[np.intp]:
    """Without a separate test file's rows."""
    return class_counts(table, slice(len(table.labels) - table.test_rows))


def unit_counts(table: Table) -> Indices:
    """Each class's rows or, with groups, its patients. A test file's are left out."""
    rows = table.rows[: len(table.labels) - table.test_rows]
    units = _units(table, rows)
    return np.array([len(np.unique(units[table.labels[rows] == label])) for label in range(len(table.classes))])


def share_out(size: int, shares: NDArray[Any]) -> NDArray[np.intp]:
    """Whole counts in proportion to the shares that add up to the size."""
    return np.diff(np.ceil(size * np.cumsum(shares) / shares.sum() - 0.5 - 1e-9).astype(np.intp), prepend=0)


def _units(table: Table, rows: Indices) -> Indices:
    return np.arange(len(rows)) if table.groups is None else np.unique(table.groups[rows], return_inverse=True)[1]


def deal(table: Table, rows: Indices, random: np.random.Generator) -> tuple[Indices, Indices, Indices]:
    """Lines up shuffled units, stratum after stratum. Returns each row's place and stratum, and the strata's sizes."""
    units, strata = _units(table, rows), table.labels[rows].astype(np.intp)
    if table.groups is not None:  # a patient goes with the rarest class among their rows
        rarity = np.argsort(np.argsort(-class_counts(table, rows), kind="stable"))
        strata = np.zeros(units.max(initial=-1) + 1, np.intp)
        np.maximum.at(strata, units, rarity[table.labels[rows]])
    shuffled = random.permutation(len(strata))
    places = np.empty_like(shuffled)
    places[shuffled[strata[shuffled].argsort(kind="stable")]] = np.arange(len(strata))
    return places[units], strata[units], np.bincount(strata)


@lru_cache(maxsize=64)
def _first_kept(strata: tuple[int, ...], fraction: float) -> NDArray[Any]:
    """In each stratum of these sizes, the first place that is not held out."""
    sizes = np.array(strata, np.intp)
    return sizes.cumsum() - sizes + np.minimum(np.maximum(np.floor(sizes * fraction + 0.5), 1), sizes - 1)


def hold_out(table: Table, rows: Indices, fraction: float, random: np.random.Generator) -> tuple[Indices, Indices]:
    places, strata, sizes = deal(table, rows, random)
    held = places < _first_kept(tuple(sizes.tolist()), fraction)[strata]
    return rows[held], rows[~held]


def sample(table: Table, rows: Indices, counts: Indices, random: np.random.Generator) -> tuple[Indices, Indices]:
    """Up to `counts` rows of each class, and the rows of all the units that gave none."""
    units = _units(table, rows)
    order = np.argsort(random.permutation(units.max(initial=-1) + 1)[units], kind="stable")
    labels = table.labels[rows[order]]
    chosen = np.sort(np.concatenate([order[labels == label][:count] for label, count in enumerate(counts)]))
    return rows[chosen], rows[~np.isin(units, units[chosen])]
