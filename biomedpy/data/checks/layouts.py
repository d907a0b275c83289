"""Tables whose rows are no cases: a cross-tabulation with its counts, or a row for each test of a patient."""

import math

import numpy as np

from biomedpy._utils.notes import Note
from biomedpy.data.table import Table
from biomedpy.data.values.column_names import FREQUENCY, RESULT, TEST, is_named

_MOST_FEATURES = 10  # both layouts have few columns


def rows_that_are_no_cases(table: Table) -> list[Note]:
    if len(table.features) > _MOST_FEATURES:
        return []
    test_columns = [feature.name for feature in table.features if feature.levels and is_named(TEST, feature.name)]
    notes = []
    for at, feature in enumerate(table.features):
        if feature.levels is not None:
            continue
        if test_columns and is_named(RESULT, feature.name):
            notes.append(_long_layout_note(feature.name, test_columns[0]))
        if is_named(FREQUENCY, feature.name) and _counts_combinations(table, at):
            notes.append(_tallied_note(feature.name))
    return notes


def _counts_combinations(table: Table, feature: int) -> bool:
    """It holds counts, no combination of the other columns repeats, and at least half of those possible occur."""
    counts = table.values[:, feature]
    if not ((counts >= 0) & (counts == np.round(counts))).all():
        return False
    others = np.column_stack([np.delete(table.values, feature, axis=1), table.outcome.labels])
    possible = math.prod(len(np.unique(column)) for column in others.T)
    occurring = len(np.unique(others, axis=0))
    return occurring == len(others) and occurring >= possible / 2


def _long_layout_note(name: str, test_column: str) -> Note:
    text = (
        f'Column "{name}" seems to mix the results of all that "{test_column}" names, a row for each. If so, pivot '
        "the table to one row for each case, with a column for each test."
    )
    return Note("long-layout", text, column=name)


def _tallied_note(name: str) -> Note:
    text = (
        f'Column "{name}" seems to count the cases with each combination of the other columns. If so, repeat each '
        "row that many times, and remove the column: a row is taken for one case."
    )
    return Note("tallied-rows", text, column=name)
