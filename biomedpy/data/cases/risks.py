"""The columns, risks, complete rows and patients that a validation takes from a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.text import counted
from biomedpy.data.cells.cells import Cells
from biomedpy.data.columns.roles import left_out, patient_names
from biomedpy.data.options import TableOptions
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.categories import fold
from biomedpy.errors import InputError


@dataclass(frozen=True)
class Roles:
    """Columns, by their index."""

    label: int
    risks: list[int]
    group: int | None
    site: int | None
    by: list[int]
    categorical: list[int]
    described: list[int]  # among the patients' characteristics

    @classmethod
    def of(cls, cells: Cells, options: TableOptions, risks: Sequence[str], by: Sequence[str]) -> "Roles":
        if options.group_pattern is not None and options.group is None:
            raise InputError("`group_pattern` needs `group`, the column to search.")
        label, scores = cells.find(options.label, "label"), [cells.find(name, "risk") for name in risks]
        group = None if options.group is None else cells.find(options.group, "group")
        site = None if options.site is None else cells.find(options.site, "site")
        parts = list(dict.fromkeys(cells.find(name, "`by`") for name in by))
        taken: dict[int | None, str] = {}
        for role, column in ("label", label), *(("risk", each) for each in scores), ("group", group), ("site", site):
            if column is not None and column in taken:
                both = f"twice as `{role}`" if taken[column] == role else f"as both `{taken[column]}` and `{role}`"
                raise InputError(f'{cells.source}: column "{cells.names[column]}" is given {both}. Give it once.')
            taken[column] = role
        if label in parts:
            raise InputError(f'{cells.source}: `by` column "{cells.names[label]}" is the label. Choose another.')
        ignored = left_out(cells, options, set(taken))
        described = [at for at in range(len(cells.names)) if at not in taken and at not in ignored]
        categorical = [cells.find(name, "categorical") for name in options.categorical]
        return cls(label, scores, group, site, parts, categorical, described)


def read_risks(cells: Cells, column: int, missing: Sequence[str], notes: list[str]) -> Floats:
    missing = [word for word in missing if fold(word) not in ("0", "1")]  # those are meant for measurements
    values, parsed = cells.numbers(column, missing), cells.parse(column, missing)
    if np.isnan(values).all():
        raise InputError(f'{cells.source}: risk column "{cells.names[column]}" is empty. Is it the right column?')
    if len(rows := np.flatnonzero((values < 0) | (values > 1))):
        more = f", like {counted(len(rows) - 1, 'other value')}" * (len(rows) > 1)
        raise InputError(
            f"{cells.place(rows[0], column)}: {excerpt(cells.cell(rows[0], column))} is outside 0 to 1{more}, so it is "
            "not a risk. Divide percentages by 100, or write them with a % sign. List a code for unknown under "
            "`missing`. For points, log-odds or any other plain score, use `biomedpy roc`."
        )
    name = cells.names[column]
    if parsed.remark:
        notes.append(f'In column "{name}", {parsed.remark}.')
    if len(rows := np.flatnonzero(parsed.bounded)):
        notes.append(
            f'In column "{name}", a limit such as {excerpt(cells.cell(rows[0], column))} is read as '
            f"{values[rows[0]]:g} ({cells.name_rows(rows)})."
        )
    return values


def complete_rows(
    cells: Cells, label: int, labels: NDArray[np.int32], classes: Sequence[str], columns: Mapping[str, Floats],
    notes: list[str],
) -> Indices:  # fmt: skip
    """A row without an outcome or any one risk is left out for all models, which keeps their comparison paired."""
    lacking = {"an outcome": labels < 0} | {f'a risk in "{name}"': np.isnan(each) for name, each in columns.items()}
    for what, absent in lacking.items():
        if len(rows := np.flatnonzero(absent)):
            notes.append(f"Left out {counted(len(rows), 'row')} without {what} ({cells.name_rows(rows)}).")
    complete = np.flatnonzero(~np.any(list(lacking.values()), axis=0))
    if len(present := np.unique(labels[complete])) < 2:
        row = "row with an outcome and a risk" if len(complete) < len(cells) else "row"
        found = f"every {row} is {excerpt(classes[present[0]])}" if len(present) else f"there is no {row}"
        raise InputError(
            f'{cells.source}: in label column "{cells.names[label]}", {found}. A validation needs rows with the event '
            "and rows without it. Empty cells, dashes and NA count as missing."
        )
    return complete


def read_groups(cells: Cells, column: int, options: TableOptions, notes: list[str]) -> NDArray[np.int32] | None:
    groups = pd.factorize(np.array(patient_names(cells, column, options), object))[0].astype(np.int32)
    if not groups.any():
        raise InputError(
            f'{cells.source}: all rows of "{cells.names[column]}" are one group. `group` is the patients\' column.'
        )
    if groups.max() + 1 < len(groups):
        return groups
    notes.append(
        f'Every row of "{cells.names[column]}" is a group of its own, so the rows count as independent. If part of '
        "the cell names the patient, pick it out with `group_pattern`."
    )
    return None
