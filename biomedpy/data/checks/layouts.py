"""Tables whose rows are no cases: a cross-tabulation with its counts, or a row for each test of a patient."""

import math

import numpy as np
import pandas as pd

from biomedpy._utils.arrays import Floats
from biomedpy._utils.notes import Note, Remedy, Severity
from biomedpy.data.cells.cells import Cells
from biomedpy.data.checks.points import count_values, sampled_values
from biomedpy.data.checks.subjects import Codes, count_subjects, crossed, renumbered
from biomedpy.data.table import Table
from biomedpy.data.values.column_names import FREQUENCY, RESULT, TEST, is_named

_MOST_FEATURES = 20  # both layouts have few columns
_MOST_LEVELS = 20  # of a tallied column, unless the counts' name gives them away
_FEW_VALUES = 10
_ROWS_SEARCHED = 5000


def rows_that_are_no_cases(table: Table, cells: Cells) -> list[Note]:
    if len(table.features) > _MOST_FEATURES:
        return []
    return _tallied(table) or _long_layout(table, cells) or _named_as_long(table)


def _tallied(table: Table) -> list[Note]:
    value_counts = count_values(sampled_values(table.values))
    for at, feature in enumerate(table.features):
        has_name = is_named(FREQUENCY, feature.name)
        others_are_categories = len(value_counts) > 2 and np.delete(value_counts, at).max() <= _MOST_LEVELS
        may_be_counts = has_name or (others_are_categories and value_counts[at] >= 5)
        if feature.levels is None and may_be_counts and _counts_combinations(table, at, has_name):
            return [_tallied_refusal(feature.name)]
    return []


def _counts_combinations(table: Table, feature: int, has_name: bool) -> bool:
    """It holds counts, and no combination of the other columns repeats, as many would among real cases."""
    values, labels = table.values[:_ROWS_SEARCHED], table.outcome.labels[:_ROWS_SEARCHED]
    counts = values[:, feature]
    if not ((counts >= 0) & (counts == np.round(counts))).all():
        return False
    columns = [renumbered(column) for column in np.delete(values, feature, axis=1).T]
    profiles = np.zeros(len(values), np.int32)
    for column in columns:
        profiles = crossed(profiles, column)
    if count_subjects(crossed(profiles, labels)) < len(values):
        return False

    columns.append(renumbered(labels))
    fills_grid = len(values) >= math.prod(map(count_subjects, columns)) / 2
    agreement = math.prod(float(((np.bincount(column) / len(values)) ** 2).sum()) for column in columns)
    expected_repeats = math.comb(len(values), 2) * agreement
    profiles_have_several_classes = len(values) >= 1.5 * count_subjects(profiles)
    if has_name:
        return (fills_grid and profiles_have_several_classes) or expected_repeats >= 7
    return profiles_have_several_classes and expected_repeats >= 7


def _long_layout(table: Table, cells: Cells) -> list[Note]:
    """One column holds the results, and another says of which test. Names or the results' scales must say so."""
    values = table.values[:_ROWS_SEARCHED]
    groups = None if table.groups is None else renumbered(table.groups[:_ROWS_SEARCHED])
    if groups is not None and len(groups) < 1.8 * count_subjects(groups):
        groups = None
    is_measured = count_values(values) > _FEW_VALUES
    results = [at for at, feature in enumerate(table.features) if feature.levels is None and is_measured[at]]
    if groups is not None:
        results = [at for at in results if _varies_within(values[:, at], groups)]

    for at in results:
        name = table.features[at].name
        has_name = is_named(RESULT, name)
        if not has_name and (groups is None or len(results) > 1):
            continue
        for column, test_name in enumerate(cells.names[: 2 * _MOST_FEATURES]):
            names = has_name + is_named(TEST, test_name)
            if test_name == name or (groups is None and names < 2):
                continue
            codes, spellings = cells.spellings(column)
            if not names and not _may_name_tests(list(spellings)):
                continue
            if _mixes_tests(values[:, at], renumbered(codes[:_ROWS_SEARCHED]), groups, names):
                return [_long_layout_refusal(name, test_name)]
    return []


def _named_as_long(table: Table) -> list[Note]:
    """The names alone are weak evidence: "test" may be the maker of each patient's one "result"."""
    tests = [feature.name for feature in table.features if feature.levels and is_named(TEST, feature.name)]
    results = [feature.name for feature in table.features if not feature.levels and is_named(RESULT, feature.name)]
    if not tests or not results:
        return []
    text = f'Column "{results[0]}" may mix the results of all that "{tests[0]}" names. If so, pivot the table.'
    return [Note("long-layout", text, Severity.REMARK, results[0])]


def _may_name_tests(spellings: list[str]) -> bool:
    """Unlike two arms, or visits such as "month 6", which the days since entry follow."""
    return len(spellings) >= 3 and 2 * sum(map(str.isalpha, spellings[:100])) > len(spellings[:100])


def _mixes_tests(results: Floats, tests: Codes, groups: Codes | None, names: int) -> bool:
    """`names` counts those of the two columns that are named as in such a table."""
    if not 2 <= count_subjects(tests) <= len(tests) / 5:
        return False
    if groups is None:
        return _share_explained(results, tests) > 0.6
    if not _varies_within(tests, groups):
        return False
    return names == 2 or _share_explained(results, tests) > (0.6 if names else 0.8)


def _varies_within(values: np.ndarray, groups: Codes) -> bool:
    return count_subjects(crossed(groups, renumbered(values))) >= 1.5 * count_subjects(groups)


def _share_explained(results: Floats, tests: Codes) -> float:
    """Of the variance of the results' ranks: Kruskal and Wallis's epsilon squared."""
    ranks = pd.Series(results).rank()
    return float(ranks.groupby(tests).transform("mean")[ranks.notna()].var() / ranks.var())


def _long_layout_refusal(name: str, test_column: str) -> Note:
    text = f'Column "{name}" mixes the results of all that "{test_column}" names, with a row for each.'
    remedies = [
        Remedy("Pivot the table to one row for each case, with a column for each test."),
        Remedy("If it holds one kind of measurement", {"trust": [name]}),
    ]
    return Note("long-layout", text, Severity.REFUSAL, name, remedies=remedies)


def _tallied_refusal(name: str) -> Note:
    text = f'Column "{name}" counts the cases with each combination of the other columns, but a row must be one case.'
    remedies = [
        Remedy("Repeat each row that many times, and remove the column."),
        Remedy("If it is a measurement", {"trust": [name]}),
    ]
    return Note("tallied-rows", text, Severity.REFUSAL, name, remedies=remedies)
