"""A table's rows by site or by subgroup, as they may be shared."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Indices
from biomedpy._utils.disclosure import FEWEST_PATIENTS
from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import counted
from biomedpy.data.cases.withholding import NO_VALUE, POOL, WHY_WITHHELD, Division, Patients, divided, withheld_sites
from biomedpy.data.cells.cells import Cells
from biomedpy.data.columns.roles import site_names
from biomedpy.data.findings import column_action
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.categories import fold, in_order, tidy
from biomedpy.errors import InputError

MAX_SITES = 2000
MAX_SUBGROUPS = 30
WITHHELD_SITES = "(withheld sites together)"

_PADDED_DIGITS = 12


@dataclass(frozen=True, eq=False)
class Sites:
    column: str
    rows: dict[str, Indices]  # of each, in its commonest spelling
    withheld: list[str]  # those that are shown without their outcomes

    @property
    def judged(self) -> dict[str, Indices]:
        """The rows of each site that has estimates. The withheld ones count as one: the totals show their sum."""
        withheld = set(self.withheld)
        judged = {name: rows for name, rows in self.rows.items() if name not in withheld}
        if withheld:
            rows = np.sort(np.concatenate([self.rows[name] for name in self.withheld]))
            judged[WITHHELD_SITES] = rows
        return judged


@dataclass(frozen=True, eq=False)
class Subgroups:
    column: str
    division: Division

    @property
    def rows(self) -> dict[str, Indices]:
        return {name: np.flatnonzero(self.division.parts == part) for part, name in enumerate(self.division.names)}


def read_sites(cells: Cells, column: int, missing: Sequence[str], patients: Patients, notes: list[Note]) -> Sites:
    """A row without a site is in none."""
    name = cells.names[column]
    sites, without_site = _rows_by_value(cells, column, missing, notes)
    if not sites:
        raise InputError(f'{cells.source}: site column "{name}" is empty. Is it the right column?')
    rows_per_site = (len(cells) - len(without_site)) / len(sites)
    if len(sites) > MAX_SITES or (len(sites) > 1 and rows_per_site < 2):
        raise InputError(
            f'{cells.source}: site column "{name}" has {len(sites):,} different values in {len(cells):,} rows. '
            f"The limit is {MAX_SITES:,} sites, with two rows each on average. `site` is the hospital. For a "
            "patient's id, use `group`."
        )
    if len(without_site):
        text = (
            f'Column "{name}" gives no site for {counted(len(without_site), "row")} ({cells.name_rows(without_site)}). '
            "Those count in the overall metrics, but in no site's, and so not in the pooled ones."
        )
        notes.append(Note("rows-without-site", text, Severity.ACTION, name))
    names = list(sites)
    withheld = [names[place] for place in withheld_sites(list(sites.values()), patients)]
    if withheld:
        action = (
            f"no outcome is shown for {counted(len(withheld), 'site')}, because {WHY_WITHHELD}. They are judged "
            "together, as one site."
        )
        notes.append(column_action("sites-withheld", name, action))
    return Sites(name, sites, withheld)


def at_sites(patients: Patients, sites: Sites) -> Patients:
    """With each row's site, so that no other table gives a withheld site away."""
    codes = np.zeros(len(patients.labels), np.intp)
    for code, rows in enumerate(sites.rows.values(), 1):
        codes[rows] = code
    is_withheld = np.zeros(len(codes), bool)
    for name in sites.withheld:
        is_withheld[sites.rows[name]] = True
    return replace(patients, sites=codes, at_withheld_site=is_withheld)


def check_one_site_each(cells: Cells, column: int, missing: Sequence[str], groups: NDArray[np.int32]) -> None:
    """Refuses a patient who is at two sites."""
    with_site = np.flatnonzero([value is not None for value in cells.categories(column, missing)])
    site_names(cells.select(with_site), column, groups[with_site])


def read_subgroups(
    cells: Cells, column: int, missing: Sequence[str], patients: Patients, notes: list[Note]
) -> Subgroups:
    """The rows without a value are a subgroup too."""
    name = cells.names[column]
    subgroups, _ = _rows_by_value(cells, column, missing, notes)
    if len(subgroups) > MAX_SUBGROUPS:
        raise InputError(
            f'{cells.source}: `by` column "{name}" has {len(subgroups):,} different values, and the limit is '
            f"{MAX_SUBGROUPS}. Band a measurement such as age first. For hospitals, use `site`."
        )
    subgroups.pop(NO_VALUE, None)  # the table has that very word
    codes = np.full(len(cells), -1)
    for code, rows in enumerate(subgroups.values()):
        codes[rows] = code
    division = divided(list(subgroups), codes, patients)
    notes += _disclosure_notes(name, division)
    return Subgroups(name, division)


def _disclosure_notes(name: str, division: Division) -> list[Note]:
    notes = []
    if division.pools_values or division.pools_missing:
        where = f"pooled as {POOL}" if division.joined is None else "counted with the commonest"
        action = f"the subgroups under {FEWEST_PATIENTS} patients are {where}."
        notes.append(column_action("subgroups-pooled", name, action))
    if division.withheld.any():
        subgroups = counted(int(division.withheld.sum()), "subgroup")
        action = f"no outcome or estimate is shown for {subgroups}, because {WHY_WITHHELD}."
        notes.append(column_action("subgroups-withheld", name, action))
    return notes


def _rows_by_value(
    cells: Cells, column: int, missing: Sequence[str], notes: list[Note]
) -> tuple[dict[str, Indices], Indices]:
    """The rows of each value, and the rows that have none."""
    values = cells.categories(column, missing)
    notes += _spelling_notes(cells, column, values)
    levels = sorted(in_order({value for value in values if value is not None}), key=_natural_order)
    rows_of: dict[str, list[int]] = {level: [] for level in levels}
    without_value = []
    for row, value in enumerate(values):
        if value is None:
            without_value.append(row)
        else:
            rows_of[value].append(row)
    return {level: np.array(rows, np.intp) for level, rows in rows_of.items()}, np.array(without_value, np.intp)


def _spelling_notes(cells: Cells, column: int, values: Sequence[str | None]) -> list[Note]:
    read_as = {}
    for cell, value in zip(cells.text(column), values, strict=True):
        if value and tidy(cell) != value:
            read_as[cell] = value
    if not read_as:
        return []
    cell, value = next(iter(read_as.items()))
    finding = f"a value is read in its commonest spelling, in place of {counted(len(read_as), 'other')}."
    evidence = f"For example, {excerpt(cell)} is read as {excerpt(value)}."
    return [column_action("merged-spellings", cells.names[column], finding, evidence)]


def _natural_order(value: str) -> str:
    """A key that puts Site 2 before Site 10. Plain numbers come first, and keep the order that they had."""
    if re.fullmatch(r"[+-]?[\d.,]+", value):
        return ""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(_PADDED_DIGITS), fold(value))
