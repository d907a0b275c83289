"""A table's rows by site or by subgroup."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Indices
from biomedpy._utils.text import counted
from biomedpy.data.cells.cells import Cells
from biomedpy.data.columns.roles import site_names
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.categories import fold, in_order, tidy
from biomedpy.errors import InputError

MAX_SITES = 2000
MAX_SUBGROUPS = 30
NO_VALUE = "(missing)"


@dataclass(frozen=True, eq=False)
class Partition:
    column: str
    rows: dict[str, Indices]  # of each value, in its commonest spelling


def read_sites(cells: Cells, column: int, missing: Sequence[str], notes: list[str]) -> Partition:
    """A row without a site is in none."""
    sites, gaps = _partition(cells, column, missing, notes)
    where = f'{cells.source}: site column "{sites.column}"'
    if not sites.rows:
        raise InputError(f"{where} is empty. Is it the right column?")
    if len(sites.rows) > min(MAX_SITES, max((len(cells) - len(gaps)) / 2, 1)):
        raise InputError(
            f"{where} has {len(sites.rows):,} different values in {len(cells):,} rows. The limit is {MAX_SITES:,} "
            "sites, with two rows each on average. `site` is the hospital. For a patient's id, use `group`."
        )
    if len(gaps):
        notes.append(
            f'Column "{sites.column}" gives no site for {counted(len(gaps), "row")} ({cells.name_rows(gaps)}). '
            "Those count in the overall figures, but in no site's, and so not in the pooled ones."
        )
    return sites


def check_patients(cells: Cells, column: int, missing: Sequence[str], groups: NDArray[np.int32]) -> None:
    """Refuses one who is at two sites."""
    known = np.flatnonzero([value is not None for value in cells.categories(column, missing)])
    site_names(cells.select(known), column, groups[known])


def read_subgroups(cells: Cells, column: int, missing: Sequence[str], notes: list[str]) -> Partition:
    """The rows without a value are a subgroup too."""
    parts, gaps = _partition(cells, column, missing, notes)
    if len(parts.rows) > MAX_SUBGROUPS:
        raise InputError(
            f'{cells.source}: `by` column "{parts.column}" has {len(parts.rows):,} different values, and the limit is '
            f"{MAX_SUBGROUPS}. Band a measurement such as age first. For hospitals, use `site`."
        )
    if len(gaps):
        parts.rows[NO_VALUE] = np.union1d(gaps, parts.rows.get(NO_VALUE, gaps))
    return parts


def _partition(cells: Cells, column: int, missing: Sequence[str], notes: list[str]) -> tuple[Partition, Indices]:
    values = cells.categories(column, missing)
    codes = {value: code for code, value in enumerate(_as_counted({value for value in values if value is not None}))}
    coded = np.array([-1 if value is None else codes[value] for value in values])
    order = np.argsort(coded, kind="stable")
    gaps, *rows = np.split(order, coded[order].searchsorted(np.arange(len(codes))))
    respelled = {
        cell: value for cell, value in zip(cells.text(column), values, strict=True) if value and tidy(cell) != value
    }
    if respelled:
        cell, value = next(iter(respelled.items()))
        more = f", and {counted(len(respelled) - 1, 'other spelling')} likewise" * (len(respelled) > 1)
        notes.append(f'In column "{cells.names[column]}", {excerpt(cell)} is read as {excerpt(value)}{more}.')
    return Partition(cells.names[column], dict(zip(codes, rows, strict=True))), gaps


def _as_counted(values: set[str]) -> list[str]:
    """Numbers by size and words by the alphabet, with Site 2 before Site 10."""

    def padded(value: str) -> str:
        is_number = re.fullmatch(r"[+-]?[\d.,]+", value)
        return "" if is_number else re.sub(r"\d+", lambda digits: digits[0].zfill(12), fold(value))

    return sorted(in_order(values), key=padded)
