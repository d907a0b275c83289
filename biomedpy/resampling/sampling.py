"""Stratified sampling of units. A unit is a patient where rows are grouped, and otherwise a row."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from biomedpy._utils.arrays import Indices
from biomedpy.data.table import Table


class StratifiedOrder(NamedTuple):
    """Units lined up stratum after stratum, and shuffled within each. `places % k` makes k stratified folds."""

    places: Indices  # (row,) its unit's place in the line
    strata: Indices  # (row,) its unit's stratum
    sizes: Indices  # (stratum,) in units


def stratified_order(strata: NDArray[Any], groups: NDArray[Any] | None, random: Generator) -> StratifiedOrder:
    units = _units(len(strata), groups)
    unit_strata = strata.astype(np.intp) if groups is None else _rarest_strata(strata, units)
    shuffled = random.permutation(len(unit_strata))
    line = shuffled[unit_strata[shuffled].argsort(kind="stable")]
    places = np.empty_like(line)
    places[line] = np.arange(len(line))
    return StratifiedOrder(places[units], unit_strata[units], np.bincount(unit_strata))


def order_of_rows(table: Table, rows: Indices, random: Generator) -> StratifiedOrder:
    return stratified_order(table.outcome.strata[rows], _groups(table, rows), random)


def _groups(table: Table, rows: Indices) -> NDArray[Any] | None:
    return None if table.groups is None else table.groups[rows]


def _units(rows: int, groups: NDArray[Any] | None) -> Indices:
    """Each row's unit, numbered from 0."""
    return np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]


def _rarest_strata(strata: NDArray[Any], units: Indices) -> Indices:
    """A patient goes with the rarest stratum among their rows. Strata are renumbered from the commonest."""
    rarity = np.argsort(np.argsort(-np.bincount(strata), kind="stable"))
    unit_strata = np.zeros(units.max(initial=-1) + 1, np.intp)
    np.maximum.at(unit_strata, units, rarity[strata])
    return unit_strata


def stratum_counts(table: Table, rows: Indices | slice) -> Indices:
    return np.bincount(table.outcome.strata[rows], minlength=len(table.outcome.stratum_names))


def own_counts(table: Table) -> Indices:
    """Each stratum's rows, without those of a separate test file."""
    return stratum_counts(table, slice(len(table.outcome) - table.test_rows))


def unit_counts(table: Table) -> Indices:
    """Each stratum's units, without those of a separate test file."""
    rows = table.rows[: len(table.outcome) - table.test_rows]
    units, strata = _units(len(rows), _groups(table, rows)), table.outcome.strata[rows]
    return np.array([len(np.unique(units[strata == stratum])) for stratum in range(len(table.outcome.stratum_names))])


def apportion(size: int, shares: NDArray[Any]) -> Indices:
    """Whole counts in proportion to the shares, which add up to the size."""
    cumulative = size * np.cumsum(shares) / shares.sum()
    rounded = np.ceil(cumulative - 0.5 - 1e-9).astype(np.intp)  # a half rounds down, on every processor
    return np.diff(rounded, prepend=0)


@lru_cache(maxsize=64)
def _first_kept(stratum_sizes: tuple[int, ...], fraction: float) -> NDArray[Any]:
    """In each stratum, the first place that is not held out. Both sides get a unit where there are two."""
    sizes = np.array(stratum_sizes, np.intp)
    held_out = np.minimum(np.maximum(np.floor(sizes * fraction + 0.5), 1), sizes - 1)
    return sizes.cumsum() - sizes + held_out


def hold_out(table: Table, rows: Indices, fraction: float, random: Generator) -> tuple[Indices, Indices]:
    """The rows that are held out, and the rest."""
    order = order_of_rows(table, rows, random)
    is_held_out = order.places < _first_kept(tuple(order.sizes.tolist()), fraction)[order.strata]
    return rows[is_held_out], rows[~is_held_out]


def sample(table: Table, rows: Indices, counts: Indices, random: Generator) -> tuple[Indices, Indices]:
    """Up to `counts` rows of each stratum, and the rows of all the units that gave none."""
    units = _units(len(rows), _groups(table, rows))
    unit_places = random.permutation(units.max(initial=-1) + 1)
    order = np.argsort(unit_places[units], kind="stable")
    strata = table.outcome.strata[rows[order]]
    firsts = [order[strata == stratum][:count] for stratum, count in enumerate(counts)]
    chosen = np.sort(np.concatenate(firsts))
    return rows[chosen], rows[~np.isin(units, units[chosen])]
