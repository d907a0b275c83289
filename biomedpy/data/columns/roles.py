"""The columns that are no inputs: the label, the patient and the site."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.text import counted
from biomedpy.data.cells.cells import Cells
from biomedpy.data.columns.outcome import outcome_columns
from biomedpy.data.options import TableOptions
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.categories import fold, in_order
from biomedpy.errors import InputError


@dataclass(frozen=True)
class Roles:
    """What each column of a table is for. Columns are given by their index."""

    label: int
    outcome: list[int]  # the outcome's columns beside the label, such as a follow-up time
    scores: list[int]  # ready-made scores or risks, which are to be judged
    group: int | None
    site: int | None
    by: list[int]  # those that divide the rows into subgroups. They may have another role too
    others: list[int]  # neither ignored nor any of the above but `by`: the inputs, or the patients' characteristics


def find_roles(
    cells: Cells,
    options: TableOptions,
    scores: Sequence[str] = (),
    by: Sequence[str] = (),
    score_option: str = "score",
) -> Roles:
    """Refuses roles that exclude each other. `score_option` is the caller's name for `scores`, such as "risk"."""
    if options.group_pattern is not None and options.group is None:
        raise InputError(f"{cells.source}: `group_pattern` needs `group`, the column to search.")
    label = cells.find(options.label, "label")
    outcome = outcome_columns(cells, options)
    score_columns = [cells.find(name, score_option) for name in scores]
    group = None if options.group is None else cells.find(options.group, "group")
    site = None if options.site is None else cells.find(options.site, "site")
    by_columns = list(dict.fromkeys(cells.find(name, "`by`") for name in by))

    given = [("label", label), *outcome.items(), *((score_option, column) for column in score_columns)]
    if group is not None:
        given.append(("group", group))
    if site is not None and site != group:  # each site may be one group
        given.append(("site", site))
    _refuse_two_roles(cells, given)
    taken = {column for _, column in given}
    ignored = left_out(cells, options, set(taken))
    if label in ignored:
        raise InputError(f'{cells.source}: column "{cells.names[label]}" is the label, so it cannot be ignored too.')
    if label in by_columns:
        raise InputError(f'{cells.source}: `by` column "{cells.names[label]}" is the label. Choose another.')

    others = sorted(set(range(len(cells.names))) - taken - ignored)
    return Roles(label, list(outcome.values()), score_columns, group, site, by_columns, others)


def _refuse_two_roles(cells: Cells, given: Sequence[tuple[str, int]]) -> None:
    """`given` pairs each option with its column."""
    option_of: dict[int, str] = {}
    for option, column in given:
        if column in option_of:
            earlier = option_of[column]
            how = f"twice as `{option}`" if earlier == option else f"as both `{earlier}` and `{option}`"
            raise InputError(f'{cells.source}: column "{cells.names[column]}" is given {how}. Give it once.')
        option_of[column] = option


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
