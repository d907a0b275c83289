"""Columns that give the label away: by their values, by where they are missing, or as its follow-up time."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note, Remedy, Severity
from biomedpy.data.cells.cells import Cells
from biomedpy.data.checks.follow_up import Times, follow_up_times
from biomedpy.data.checks.plain_labels import to_use_time
from biomedpy.data.checks.time_leaks import columns_that_give_time_away, stretches_of_follow_up
from biomedpy.data.findings import column_refusal, column_remark
from biomedpy.data.quoting import excerpt
from biomedpy.data.table import Feature, Table
from biomedpy.outcomes.classes import Classes
from biomedpy.outcomes.survival import CENSORED, COMPETING, EVENT, Survival

Labels = NDArray[np.int32]

_SAMPLE_SIZE = 2000  # rows, which clear most columns of a long table
_CELLS_AT_ONCE = 2**16
_FALSE_ALARMS = 0.001  # of tables of noise
# Errors, relative to those of always naming the largest class.
_HARMLESS_ERROR = 0.5  # in the sample
_SUSPECT_ERROR = 0.1
_ERROR_OF_A_GOOD_TEST = 0.2  # one that says yes or no, and is right for 90% of the ill and of the well
_ERROR_OF_A_STRONG_MARKER = 0.06  # below the 0.1 of an AUC of 0.99, as a cut-off fits the table's own rows
_COPYING_ERROR = 0.03  # the share of rows in which a copy of the label may differ from it
# Between two shares of missing values.
_LEAST_DIFFERENCE = 0.1
_LEAKING_DIFFERENCE = 0.75
_CRITICAL_Z = 3.29  # two-sided p < 0.001


class _Rule(NamedTuple):
    """How well one column names the class."""

    errors: int
    class_sizes: Indices
    log_choices: float  # the logarithm of the number of rules that it was the best of
    is_verdict: bool  # it goes by categories, or by a yes or no, and not by a marker's level

    @property
    def baseline_errors(self) -> int:
        return int(self.class_sizes.sum() - self.class_sizes.max())

    @property
    def relative_error(self) -> float:
        return self.errors / self.baseline_errors


def misleading_columns(table: Table, cells: Cells) -> list[Note]:
    if isinstance(table.outcome, Survival):
        return _beside_a_time(table, table.outcome, cells.trusted)
    return _beside_a_label(table, cells.trusted, may_hold_its_time=True)


def _beside_a_time(table: Table, outcome: Survival, trusted: Collection[str]) -> list[Note]:
    """At most one note for each column, and a refusal if there is one."""
    notes = stretches_of_follow_up(table, outcome)
    for name, reason in columns_that_give_time_away(table, outcome).items():
        remedies = [_leaving_out("If so", table, name), Remedy("If it is known at the start", {"trust": [name]})]
        notes.append(column_refusal("time-leak", name, reason, remedies))
    for as_classes in _as_classes(table, outcome):
        notes += _beside_a_label(as_classes, trusted, may_hold_its_time=False)
    by_column: dict[str | None, Note] = {}
    for note in sorted(notes, key=lambda note: note.severity != Severity.REFUSAL):
        by_column.setdefault(note.column, note)
    return list(by_column.values())


def _as_classes(table: Table, outcome: Survival) -> Iterator[Table]:
    """With each plain label that a column may be a copy of."""

    def labelled(rows: Table, is_positive: NDArray[np.bool_], positive: str) -> Table:
        return replace(rows, outcome=Classes(is_positive.astype(np.int32), (f"not {positive}", positive)))

    yield labelled(table, outcome.labels == EVENT, outcome.classes[EVENT])
    if outcome.has_competing:
        yield labelled(table, outcome.labels == CENSORED, outcome.classes[CENSORED])
        yield labelled(table, outcome.labels == COMPETING, outcome.classes[COMPETING])
    known = np.flatnonzero(~outcome.is_early)
    groups = None if table.groups is None else table.groups[known]
    if len(known):
        yield labelled(table.of_rows(known, groups), outcome.is_event[known], "the event by the horizon")


def _beside_a_label(table: Table, trusted: Collection[str], may_hold_its_time: bool) -> list[Note]:
    rows = _one_row_for_each_patient(table)
    labels = table.outcome.labels[rows]
    label_name = "" if table.options is None else table.options.label
    column_count = len(table.features)
    sample = None
    if len(labels) > 2 * _SAMPLE_SIZE:
        sample = np.random.default_rng(0).integers(len(labels), size=_SAMPLE_SIZE)

    columns = table.values[rows].T
    are_cleared = _mix_the_classes(columns, labels) if sample is None else np.zeros(column_count, bool)

    notes = []
    is_first_time = True
    for feature, values, is_cleared in zip(table.features, columns, are_cleared.tolist(), strict=True):
        if feature.name in trusted:
            continue
        times = None
        if feature.levels is None and may_hold_its_time:
            times = follow_up_times(feature.name, values, labels, label_name, column_count)
        if times is not None:
            notes.append(_follow_up_note(table, feature.name, times, is_first_time))
            is_first_time = False
            continue
        if not is_cleared:
            notes += _likeness_to_label(table, feature, values, labels, sample)
        notes += _missing_by_class(table, feature.name, np.isnan(values), labels)
    return notes


def _one_row_for_each_patient(table: Table) -> Indices | slice:
    """And for each of a patient's labels. Further rows would make chance look like evidence."""
    if table.groups is None:
        return slice(None)
    pairs = table.groups.astype(np.int64) * len(table.outcome.classes) + table.outcome.labels
    return np.unique(pairs, return_index=True)[1]


# By its values


def _mix_the_classes(columns: Floats, labels: Labels) -> NDArray[np.bool_]:
    """A shortcut for all (column, row) at once: whether none of a column's `_rules` can have suspiciously few errors.

    A rule names one class for each stretch of the sorted values. From one sorted row to the next, the label can then
    change only between two stretches or beside an error.
    """
    class_sizes = np.bincount(labels)
    most_errors = _SUSPECT_ERROR * (len(labels) - class_sizes.max())
    shuffled = np.random.default_rng(0).permutation(len(labels))  # or tied rows would keep a file's order by class
    are_mixed = []
    for block in np.array_split(columns, 1 + columns.size // _CELLS_AT_ONCE):
        values = block[:, shuffled]
        order = values.argsort(axis=1)  # with the missing values last
        ordered = np.take_along_axis(values, order, axis=1)
        ordered_labels = labels[shuffled][order]
        is_present = ~np.isnan(ordered[:, 1:])
        changes = np.count_nonzero(is_present & (ordered_labels[:, 1:] != ordered_labels[:, :-1]), axis=1)
        value_counts = 1 + np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1)
        by_value = np.where(value_counts <= _most_values(len(labels), len(class_sizes)), value_counts, 0)
        stretches = np.maximum(by_value, max(len(class_sizes), 3))  # the commonest value cuts the rest in two
        are_mixed.append(changes > 2 * most_errors + stretches)
    return np.concatenate(are_mixed)


def _likeness_to_label(
    table: Table, feature: Feature, values: Floats, labels: Labels, sample: Indices | None
) -> list[Note]:
    is_ordered = feature.levels is None
    if sample is not None:
        rules = _rules(values[sample], labels[sample], is_ordered, fewest_errors=50)
        if rules and all(rule.relative_error > _HARMLESS_ERROR for rule in rules):
            return []
    rules = _rules(values, labels, is_ordered, fewest_errors=5)
    rules = [rule for rule in rules if rule.relative_error <= _SUSPECT_ERROR]
    rules = [rule for rule in rules if _log_chance_on_noise(rule) < math.log(_FALSE_ALARMS / len(table.features))]
    if not rules:
        return []

    best = min(rules, key=lambda rule: rule.errors)
    patients = int(best.class_sizes.sum())
    agreement = f"It names the class of {patients - best.errors:,} of {patients:,} patients."
    if any(map(_beats_any_marker, rules)) or (is_ordered and _classes_lie_apart(values, labels)):
        finding = f"it all but equals the label. {agreement}"
        remedies = _leak_remedies(table, feature.name)
        if is_ordered and not best.is_verdict and _may_be_its_time(table, values, labels):
            remedies.append(Remedy("If it is the follow-up time, give it as `time`, and keep the censored rows."))
        return [column_refusal("label-leak", feature.name, finding, remedies)]
    finding = f"it is a very strong marker, unless it was recorded after the diagnosis. {agreement}"
    return [column_remark("strong-marker", feature.name, finding)]


def _may_be_its_time(table: Table, values: Floats, labels: Labels) -> bool:
    """As where the label is the event by some time, and the rows that were censored before it were removed."""
    has_time = table.options is not None and bool(table.options.outcome)
    return not has_time and bool(0 <= np.nanmin(values) == np.nanmin(np.where(labels > 0, values, np.inf)))


def _rules(values: Floats, labels: Labels, is_ordered: bool, fewest_errors: int) -> list[_Rule]:
    """There is none where always naming the largest class makes too few errors to tell."""
    is_present = ~np.isnan(values)
    values, labels = values[is_present], labels[is_present]
    class_sizes = np.bincount(labels, minlength=1)
    if len(labels) - class_sizes.max() < fewest_errors:
        return []
    _, ranks, tie_sizes = np.unique(values, return_inverse=True, return_counts=True)
    value_count, class_count = len(tie_sizes), len(class_sizes)

    rules = []
    if value_count <= _most_values(len(labels), class_count):
        is_verdict = not is_ordered or value_count <= class_count
        errors = _errors_by_value(ranks, labels, value_count, class_count)
        rules.append(_Rule(errors, class_sizes, value_count * math.log(class_count), is_verdict))
    elif is_ordered:
        errors = _errors_by_cut_offs(ranks, labels, class_sizes)
        rules.append(_Rule(errors, class_sizes, math.lgamma(class_count + 1), is_verdict=False))
    if value_count > 2 and tie_sizes.max() >= class_sizes.min() / 2:
        # Such as a tumour's size, which is 0 in all who have none.
        is_commonest = (ranks == tie_sizes.argmax()).astype(np.intp)
        errors = _errors_by_value(is_commonest, labels, 2, class_count)
        rules.append(_Rule(errors, class_sizes, 2 * math.log(class_count), is_verdict=True))
    return rules


def _most_values(rows: int, class_count: int) -> float:
    """That may each name a class. With more, a table of them would overfit."""
    return min(100, max(class_count, rows / 10))


def _errors_by_value(ranks: Indices, labels: Labels, value_count: int, class_count: int) -> int:
    """When each value names its commonest class."""
    counts = np.bincount(ranks * class_count + labels, minlength=value_count * class_count)
    return int(len(labels) - counts.reshape(value_count, class_count).max(axis=1).sum())


def _errors_by_cut_offs(ranks: Indices, labels: Labels, class_sizes: Indices) -> int:
    """When each class takes a stretch of the sorted values, as long as the class is large. Ties go together."""
    mean_ranks = np.bincount(labels, weights=ranks) / np.maximum(class_sizes, 1)
    class_order = np.argsort(mean_ranks)
    stretch_ends = class_sizes[class_order].cumsum()
    tie_sizes = np.bincount(ranks)
    tie_middles = tie_sizes.cumsum() - tie_sizes / 2
    class_of_rank = class_order[np.searchsorted(stretch_ends, tie_middles)]
    return int((class_of_rank[ranks] != labels).sum())


def _log_chance_on_noise(rule: _Rule) -> float:
    """A bound: the orders of the labels that some rule gets so nearly right, over all their orders."""
    rows = int(rule.class_sizes.sum())
    log_orders = _log_multinomial(rule.class_sizes.tolist())
    log_places_of_errors = _log_multinomial([rule.errors, rows - rule.errors])
    log_wrong_classes = rule.errors * math.log(len(rule.class_sizes) - 1)
    return rule.log_choices + log_places_of_errors + log_wrong_classes - log_orders


def _log_multinomial(counts: list[int]) -> float:
    return math.lgamma(sum(counts) + 1) - sum(math.lgamma(count + 1) for count in counts)


def _beats_any_marker(rule: _Rule) -> bool:
    """Whether its errors are significantly fewer than a real test or marker makes."""
    if rule.errors > _COPYING_ERROR * rule.class_sizes.sum():
        return False
    if rule.is_verdict:
        return rule.errors == 0 or _poisson_cdf(rule.errors, _ERROR_OF_A_GOOD_TEST * rule.baseline_errors) < 0.02
    return _poisson_cdf(rule.errors, _ERROR_OF_A_STRONG_MARKER * rule.baseline_errors) < 0.002


def _poisson_cdf(count: int, mean: float) -> float:
    return sum(math.exp(each * math.log(mean) - mean - math.lgamma(each + 1)) for each in range(count + 1))


def _classes_lie_apart(values: Floats, labels: Labels) -> bool:
    """With an empty stretch between each and the next, which a marker's tails would fill."""
    is_present = ~np.isnan(values)
    classes = [values[is_present & (labels == label)] for label in np.unique(labels[is_present])]
    classes.sort(key=np.min)
    widest = max(each.std() for each in classes)
    return all(upper.min() - lower.max() > 1.5 * widest for lower, upper in pairwise(classes))


# By where it is missing


def _missing_by_class(table: Table, name: str, is_missing: NDArray[np.bool_], labels: Labels) -> list[Note]:
    """By the pooled z test of two proportions, of each class against the rest."""
    rows, missing = len(labels), int(np.count_nonzero(is_missing))
    if missing < 5 or missing == rows:
        return []
    classes = table.outcome.classes
    class_sizes = np.bincount(labels, minlength=len(classes))
    if class_sizes.min() == 0:
        return []
    missing_counts = np.bincount(labels[is_missing], minlength=len(classes))
    other_rows = rows - class_sizes
    own_shares = missing_counts / class_sizes
    other_shares = (missing - missing_counts) / other_rows
    differences = np.abs(own_shares - other_shares)
    pooled = missing / rows
    z = differences / np.sqrt(pooled * (1 - pooled) * (1 / class_sizes + 1 / other_rows))
    is_odd = (differences >= _LEAST_DIFFERENCE) & (z > _CRITICAL_Z)
    if not is_odd.any():
        return []

    odd = int(own_shares.argmax() if len(classes) == 2 else np.where(is_odd, differences, 0).argmax())
    finding = (
        f"it is missing in {own_shares[odd]:.0%} of one class and {other_shares[odd]:.0%} of the other rows. A model "
        "can learn who was measured instead of who is ill."
    )
    evidence = f"That class is {excerpt(classes[odd])}."
    log_chance = _log_hypergeometric(int(missing_counts[odd]), int(class_sizes[odd]), missing, rows)
    is_beyond_chance = log_chance < math.log(_FALSE_ALARMS / (len(table.features) * len(classes)))
    if differences[odd] >= _LEAKING_DIFFERENCE and is_beyond_chance:
        return [column_refusal("missing-leak", name, finding, _leak_remedies(table, name), evidence)]
    return [column_remark("missing-by-class", name, finding, evidence)]


def _log_hypergeometric(hits: int, drawn: int, marked: int, rows: int) -> float:
    """The chance of just these counts. So far out in the tail, that is nearly all of Fisher's p-value."""
    among_drawn = _log_multinomial([hits, drawn - hits])
    among_others = _log_multinomial([marked - hits, rows - drawn - marked + hits])
    return among_drawn + among_others - _log_multinomial([marked, rows - marked])


# Notes


def _follow_up_note(table: Table, name: str, times: Times, is_first: bool) -> Note:
    """Only the first such column is offered as the time, so that the likeliest remedies can be pasted together."""
    finding = "it seems to be the outcome's own follow-up time, which ends at the event and so gives it away."
    evidence = (
        f"Its median is {np.median(times.late):g} in class {excerpt(table.outcome.classes[times.late_class])}, "
        f"and {np.median(times.early):g} in the other rows."
    )
    remedies = [
        _leaving_out("If nobody was censored early", table, name),
        Remedy("If it is known at the start", {"trust": [name]}),
    ]
    if is_first:
        remedies.insert(0, to_use_time(name, times, len(table.outcome.classes)))
    return column_refusal("follow-up-time", name, finding, remedies, evidence)


def _leak_remedies(table: Table, name: str) -> list[Remedy]:
    return [
        _leaving_out("If it was recorded after the diagnosis, or follows from it", table, name),
        Remedy("If it is known beforehand", {"trust": [name]}),
    ]


def _leaving_out(reading: str, table: Table, name: str) -> Remedy:
    if table.options is not None and table.options.only:  # which excludes `ignore`
        return Remedy(f"{reading}, leave it out of `only`.")
    return Remedy(reading, {"ignore": [name]})
