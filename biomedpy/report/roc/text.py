"""An ROC analysis, laid out for the terminal."""

from collections.abc import Mapping

from biomedpy import roc
from biomedpy._utils.text import counted
from biomedpy.evaluation.roc_results import (
    VERY_FEW_CASES,
    Counts,
    MarkerComparison,
    MarkerResults,
    RocResults,
    SubgroupResults,
)
from biomedpy.report.blocks import DisplayTable, wrapped
from biomedpy.report.numbers import estimate_text, p_statement, percent_text

_AT_HIGH_SENSITIVITY = "Partial area index, sensitivity 90-100%"
_AT_HIGH_SPECIFICITY = "Partial area index, specificity 90-100%"
_DASH = "-"  # in place of what is undefined
_WITHHELD = "withheld"
_WIDTH = 100


def as_text(results: RocResults) -> str:
    overall = results.overall
    tables = []
    for name, marker in overall.markers.items():
        tables += [_areas(name, marker), _cutoffs(marker, results)]
    tables += [_comparison(comparison, overall.counts) for comparison in overall.comparisons]
    for column, subgroups in results.subgroups.items():
        tables += [_by_subgroup(name, marker, column, subgroups) for name, marker in overall.markers.items()]
        for number, comparison in enumerate(overall.comparisons):
            tables.append(_comparison_by_subgroup(comparison, number, column, subgroups))

    return "\n\n".join([_cases(results), *(table.as_text() for table in tables), _methods(results)])


def auc_text(marker: MarkerResults) -> str:
    auc = marker.auc
    return estimate_text(auc.value, (auc.low, auc.high))


def _cases(results: RocResults) -> str:
    counts = results.overall.counts
    rows = counts.positive + counts.negative
    cases = f"{rows:,} cases"
    if counts.groups is not None:
        cases += f" in {counted(counts.groups.total, 'group')}"
    sentence = (
        f"{cases}: {counts.positive:,} positive ({results.positive_class}) and {counts.negative:,} negative "
        f"({results.negative_class}). Prevalence {100 * counts.positive / rows:.3g}%."
    )
    if results.incomplete_rows:
        sentence += f" Incomplete rows left out: {results.incomplete_rows:,}."
    if results.grouping is not None:
        sentence += f"\n{results.grouping}"
    return sentence


def _areas(name: str, marker: MarkerResults) -> DisplayTable:
    fit = marker.binormal
    binormal = "none: the fit is degenerate" if fit is None else f"{fit.az:.3f}, a = {fit.a:.2f}, b = {fit.b:.2f}"
    rows = [
        ["AUC", auc_text(marker)],
        [_AT_HIGH_SENSITIVITY, _index_text(marker.at_high_sensitivity.index)],
        [_AT_HIGH_SPECIFICITY, _index_text(marker.at_high_specificity.index)],
        ["Binormal area", binormal],
    ]
    title = f"{name}, where lower means positive" if marker.lower_is_positive else name
    return DisplayTable([], rows, title)


def _cutoffs(marker: MarkerResults, results: RocResults) -> DisplayTable:
    settings = results.settings
    counts = results.overall.counts
    titles = {
        "youden": "Best balance (Youden)",
        "sensitivity": f"Sensitivity {100 * settings.sensitivity:g}% or more here",
        "specificity": f"Specificity {100 * settings.specificity:g}% or more here",
    }
    on_new_cases = [f"Expected {rate}" for rate in ("sensitivity", "specificity", "PPV", "NPV")]
    counts_here = ["Positives found here", "False alarms here"]
    headings = ["", "Positive if score", *on_new_cases, *counts_here]
    rows = []
    for criterion, cutoff in marker.cutoffs.items():
        accuracy = cutoff.expected
        rates = [accuracy.sensitivity, accuracy.specificity, accuracy.ppv, accuracy.npv]
        found = f"{accuracy.true_positives:,} of {counts.positive:,}"
        false_alarms = f"{accuracy.false_positives:,} of {counts.negative:,}"
        rows.append([titles[criterion], cutoff.rule, *map(_rate_text, rates), found, false_alarms])
    return DisplayTable(headings, rows).transposed()


def _comparison(comparison: MarkerComparison, counts: Counts) -> DisplayTable:
    rows = [
        ["AUC", *_test_cells(comparison.auc, counts)],
        [_AT_HIGH_SENSITIVITY, *_test_cells(comparison.at_high_sensitivity, counts)],
        [_AT_HIGH_SPECIFICITY, *_test_cells(comparison.at_high_specificity, counts)],
    ]
    return DisplayTable([], rows, f"{comparison.first} minus {comparison.second}")


def _by_subgroup(
    name: str, overall: MarkerResults, column: str, subgroups: Mapping[str, SubgroupResults]
) -> DisplayTable:
    rows = []
    for value, subgroup in subgroups.items():
        if subgroup.own is None:
            rows.append([value, _WITHHELD, _WITHHELD, _DASH, _DASH, _DASH])
            continue
        counts = subgroup.own.counts
        auc = auc_text(subgroup.own.markers[name]) if counts.has_both_classes else _DASH
        accuracy = subgroup.at_overall_cutoffs[name].get("youden")
        if accuracy is None:
            rates = [_WITHHELD, _WITHHELD]
        else:
            rates = [_rate_text(accuracy.sensitivity), _rate_text(accuracy.specificity)]
        rows.append([value, f"{counts.positive:,}", f"{counts.negative:,}", auc, *rates])
    title = f"{name} by {column}, at the overall Youden threshold ({overall.cutoffs['youden'].rule})"
    return DisplayTable(["", "Positive", "Negative", "AUC", "Sensitivity", "Specificity"], rows, title)


def _comparison_by_subgroup(
    overall: MarkerComparison, number: int, column: str, subgroups: Mapping[str, SubgroupResults]
) -> DisplayTable:
    """`number` is the comparison's place among them all."""
    rows = []
    for value, subgroup in subgroups.items():
        own = subgroup.own
        if own is not None and own.counts.has_both_classes:
            rows.append([value, *_test_cells(own.comparisons[number].auc, own.counts)])
        else:
            rows.append([value, _DASH, ""])
    return DisplayTable([], rows, f"AUC of {overall.first} minus {overall.second}, by {column}")


def _methods(results: RocResults) -> str:
    counts = results.overall.counts
    resamples = f"{results.settings.resamples:,} stratified bootstrap resamples"
    if counts.groups is None:
        intervals = (
            f"DeLong's on the logit scale for the AUC, {resamples} for partial areas, and Clopper and Pearson's for "
            "percentages"
        )
    else:
        intervals = (
            f"the jackknife over groups for the AUC and percentages, and {resamples} of groups for partial areas"
        )

    sentences = []
    if not counts.has_few_groups:
        sentences.append(f"Brackets hold 95% intervals: {intervals}.")
    sentences += [
        "A partial area index is the mean specificity over that range of sensitivity, or the reverse; chance is 0.05.",
        "The thresholds were chosen on these cases, which flatters them. The expected rates, for new cases, allow for "
        "that, by choosing on half of the cases and counting on the others.",
        "Predictive values (PPV, NPV) hold at this prevalence only.",
    ]
    if results.overall.comparisons and not counts.has_few_groups:
        sentences.append(
            "Tests are paired and two-sided, and p is not adjusted for their number. A large p does not show that two "
            "scores are equally good: the interval says how far apart they may be."
        )
    if results.subgroups:
        sentences.append(
            "A subgroup's rates are as counted, and only their intervals allow for the choice of the threshold. "
            "Subgroups are not tested against each other, and differ by chance too."
        )
    return wrapped(" ".join(sentences), _WIDTH)


def _test_cells(test: roc.Comparison, counts: Counts) -> list[str]:
    """The difference, and its p-value."""
    if test.p is None or min(counts.positive, counts.negative) < VERY_FEW_CASES:
        return [f"{test.difference:+.3f}", "no test"]
    return [estimate_text(test.difference, (test.low, test.high), "+.3f"), p_statement(test.p, decimals=3)]


def _index_text(index: roc.Estimate) -> str:
    return estimate_text(index.value, (index.low, index.high))


def _rate_text(rate: roc.Estimate | None) -> str:
    return _DASH if rate is None else percent_text(rate.value, (rate.low, rate.high))
