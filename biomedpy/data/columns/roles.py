"""The columns that are no inputs: the label, the patient and the site."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.text import counted
from biomedpy.data.cells.cells import Cells
from biomedpy.data.options import TableOptions
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.categories import fold, in_order
from biomedpy.errors import InputError


def numbered(names: Sequence[str]) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    """Each row's code, and the different names in order."""
    codes = {name: code for code, name in enumerate(in_order(set(names)))}
    return np.array([codes[name] for name in names], np.int32), tuple(codes)


def missing_labels(options: TableOptions) -> list[str]:
    """`missing: [0]` is meant for measurements, and must not erase a class."""
    return [word for word in options.missing if fold(word) not in {"0", "1", "-1", *map(fold, options.positive)}]


def labelled(cells: Cells, label: int, options: TableOptions, notes: list[str]) -> tuple[Cells, NDArray[np.int32]]:
    """The rows that have a label, and their numbers from 1."""
    rows, spellings, known = cells.levels(label, missing_labels(options))
    has_label = np.array([spelling in known for spelling in spellings])[rows]
    if not has_label.any():
        raise InputError(f'{cells.source}: label column "{cells.names[label]}" is empty. Is it the right column?')
    if len(dropped := np.flatnonzero(~has_label)):
        notes.append(f"Dropped {counted(len(dropped), 'row')} without a label ({cells.name_rows(dropped)}).")
        cells = cells.select(np.flatnonzero(has_label))
    return cells, np.flatnonzero(has_label).astype(np.int32) + 1


def label_notes(cells: Cells, label: int, labels: NDArray[np.int32], classes: tuple[str, ...]) -> list[str]:
    """A misspelt positive label would otherwise join the negatives unseen."""
    if len(classes) > 2:
        return []
    rest = Counter(compress(cells.categories(label), (labels == 0).tolist()))
    if len(rest) == 1:
        return []
    listed = ", ".join(f"{excerpt(str(value))} ({count:,})" for value, count in rest.most_common(10))
    return [f"These labels count as negative: {listed}{' and more' if len(rest) > 10 else ''}."]


def patient_names(cells: Cells, group: int, options: TableOptions) -> list[str]:
    """Each row's patient, folded. A pattern's first brackets, if it has any, hold the part that counts."""
    try:
        pattern = re.compile("(?s).+" if options.group_pattern is None else options.group_pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"{cells.source}: `group_pattern` is not a regular expression: {error}.") from None
    patients = []
    for row, (cell, value) in enumerate(zip(cells.text(group), cells.categories(group), strict=True)):
        if value is None:
            raise InputError(f"{cells.place(row, group)}: the group is missing. Fill in whose row this is.")
        match = pattern.search(cell)
        if not match or not (part := match[min(pattern.groups, 1)] or match[0]):
            raise InputError(
                f"{cells.place(row, group)}: `group_pattern` {pattern.pattern} finds nothing in {excerpt(cell)}. "
                "Correct the pattern or the cell."
            )
        key = fold(part)
        patients.append(key.lstrip("0") if key.isdecimal() else key)  # a spreadsheet turns 007 into 7
    return patients


def site_names(cells: Cells, column: int, groups: NDArray[np.int32] | None) -> list[str]:
    """Each row's site, in its commonest spelling. Every row needs one, and a patient stays at one."""
    found = cells.categories(column)
    if None in found:
        raise InputError(f"{cells.place(found.index(None), column)}: the site is missing. Fill it in for every row.")
    sites = list(map(str, found))
    first: dict[int, int] = {}
    for row, patient in enumerate([] if groups is None else groups.tolist()):
        if sites[earlier := first.setdefault(patient, row)] != sites[row]:
            raise InputError(
                f"{cells.place(row, column)}: this patient is at {excerpt(sites[row])} here, and at "
                f"{excerpt(sites[earlier])} on {cells.name_rows([earlier])}. Keep each patient at one site. If "
                "each site numbers its own patients, add the site's name to their IDs."
            )
    return sites


def left_out(cells: Cells, options: TableOptions, taken: set[int | None]) -> set[int]:
    """The columns that `ignore` names or `only` does not. Those that are `taken` have a part other than an input's."""
    if not options.only:
        return {cells.find(name, "ignored") for name in options.ignore}
    if options.ignore:
        raise InputError(f"{cells.source}: `only` and `ignore` each choose the columns. Keep one.")
    kept = {cells.find(name, "`only`") for name in options.only}
    if both := sorted(kept & taken):
        raise InputError(
            f'{cells.source}: column "{cells.names[both[0]]}" has another part already. Leave it out of `only`.'
        )
    return set(range(len(cells.names))) - kept - taken
