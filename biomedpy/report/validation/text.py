"""A validation's answer and its tables, for reading. The terminal, the page and a notebook show the same."""

import math
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from biomedpy._utils.text import aligned, counted
from biomedpy.data.table import DEPENDENT_ROWS
from biomedpy.evaluation.validation.summary import POOLED, RATES, Summary, entries
from biomedpy.report.formats import one_line, p_text
from biomedpy.stats.calibration import FEW_EVENTS

TITLES = {
    "auc": "AUC",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
    "observed_expected": "Observed / expected",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
}
NONE = "-"
_WIDTH = 110
_SIDE_BY_SIDE = 3  # models or classes in one table


class Shown(NamedTuple):
    title: str
    rows: list[list[str]]  # the first holds the headings
    note: str = ""
    totals: int = 0  # how many rows at the end sum up the others


def number(name: str, value: float | None) -> str:
    if value is None:
        return NONE
    if abs(value) >= 1000 or (name == "observed_expected" and 0 < value < 0.1):
        return f"{value:.2g}"
    return f"{value:.3f}" if name == "auc" else f"{value:.2f}"  # -0.00 shows on which side of 0 a limit lies


def span(name: str, limits: list[float] | None) -> str:
    return NONE if limits is None else " to ".join(number(name, limit) for limit in limits)


def figure(fields: Summary, name: str) -> str:
    """With its interval, if it has one."""
    value, limits = fields[name], fields[f"{name}_ci95"]
    if name in RATES and value is not None:
        return f"{value:.1%}" + (f" ({100 * limits[0]:.1f} to {100 * limits[1]:.1f})" if limits else "")
    return number(name, value) + (f" ({span(name, limits)})" if limits else "")


def series_name(summary: Summary, model: str, of_class: str | None) -> str:
    return model if of_class is None else of_class if len(summary["models"]) == 1 else f"{model}: {of_class}"


def cohort_sentence(summary: Summary) -> str:
    *_, fields = next(entries(summary))
    who = counted(summary["n"], "row")
    who += f" of {counted(summary['n_groups'], 'patient')}" if summary["n_groups"] else ""
    who += f" from {counted(len(fields['by_site']), 'site')}" if summary["site"] else ""
    if summary["events"] is None:
        what = f"in {len(summary['classes'])} classes of {summary['label']}, each judged against the rest"
    else:
        share = f"{100 * summary['events'] / summary['n']:.3g}%"
        what = f"with {counted(summary['events'], 'event')} ({summary['label']} = {summary['positive']}: {share})"
    left_out = f" Left out for lack of an outcome or a risk: {summary['n_dropped']:,}." * bool(summary["n_dropped"])
    copies = summary["n_duplicates_dropped"]
    return f"{who}, {what}.{left_out}" + f" Left out as duplicates: {copies:,}." * bool(copies)


def answer(summary: Summary) -> list[str]:
    """About the first model, and what would void the figures."""
    return _findings(summary) + [
        f"Warning: {name} seems to have been trained on these rows, which hold the lowest and highest training value "
        "of each of its numeric inputs. If so, its figures are too good, and this is no validation."
        for name, fields in summary["models"].items()
        if fields["seems_trained_here"]
    ]


def _findings(summary: Summary) -> list[str]:
    (name, fields), *_ = summary["models"].items()
    if "by_class" in fields:
        return [f"{name}: the mean AUC of the classes is {figure(fields, 'auc')}.", cohort_sentence(summary)]
    sentences = [f"{name}: AUC {figure(fields, 'auc')}. {_calibration(fields)}", cohort_sentence(summary)]
    if (pooled := fields.get("pooled")) and pooled["auc"] is not None:
        reach = pooled["auc_prediction95"]
        sentences.append(
            f"Pooled over {pooled['auc_sites']:,} sites, the AUC is {figure(pooled, 'auc')}."
            + (f" At a new site, expect {span('auc', reach)}." if reach else "")
        )
    return sentences + [_verdict(pair) for pair in summary["comparisons"]]


def _calibration(fields: Summary) -> str:
    counts = f"{counted(fields['events'], 'event')} where {fields['expected']:,.1f} were expected"
    level, slope = fields["calibration_intercept_ci95"], fields["calibration_slope_ci95"]
    if fields["n_certain"] and (ratio := fields["observed_expected_ci95"]):  # the intercept leaves some rows out
        level = [limit - 1 for limit in ratio]
    faults = []
    if level and not level[0] <= 0 <= level[1]:
        faults.append(f"too {'high' if level[1] < 0 else 'low'} on average ({counts})")
    if slope and not slope[0] <= 1 <= slope[1]:
        kind = "too moderate" if slope[0] > 1 else "too extreme"
        if slope[0] <= 0:
            kind = "the wrong way round" if slope[1] < 0 else "not clearly related to the outcome"
        faults.append(f"{kind} (slope {number('slope', fields['calibration_slope'])})")
    if faults:
        return f"Its risks are {', and '.join(faults)}."
    if wrong := fields["n_certain_and_wrong"]:
        return f"A risk of exactly 0 or 1 proved wrong in {counted(wrong, 'row')}, with {counts}."
    if level and slope and min(fields["events"], fields["n"] - fields["events"]) < FEW_EVENTS:
        return f"Its calibration intercept and slope show no fault, but could miss one, with {counts}."
    if level and slope:
        return f"Its calibration intercept and slope show no fault, with {counts}."
    return f"Its calibration cannot be judged in full, with {counts}."


def _verdict(pair: Summary) -> str:
    limits, found = pair["auc_difference_ci95"], f"the difference is {_difference(pair, 'auc')}"
    if pair["auc_p_value"] is None:
        return f"Its AUC cannot be tested against that of {pair['second']}: {found}."
    if limits[0] <= 0 <= limits[1]:
        return f"These data do not show that its AUC differs from that of {pair['second']}: {found}."
    return f"Its AUC is {'higher' if limits[0] > 0 else 'lower'} than that of {pair['second']}: {found}."


def _difference(test: Summary, name: str) -> str:
    value, limits, digits = test[f"{name}_difference"], test[f"{name}_difference_ci95"], 3 + (name == "brier")
    if value is None:
        return NONE
    return f"{value:+z.{digits}f}" + (f" ({limits[0]:+z.{digits}f} to {limits[1]:+z.{digits}f})" if limits else "")


def performance(summary: Summary) -> Iterator[Shown]:
    found = list(entries(summary))
    for first in range(0, len(found), _SIDE_BY_SIDE):
        part = found[first : first + _SIDE_BY_SIDE]
        each = [fields for *_, fields in part]
        rows = [["", *(series_name(summary, model, of_class) for model, of_class, _ in part)]]
        rows.append(["Events, and expected", *(f"{one['events']:,} and {one['expected']:,.1f}" for one in each)])
        rows += [[TITLES[name], *(figure(one, name) for one in each)] for name in POOLED]
        rows.append(["Brier score", *(f"{one['brier']:#.3g}" for one in each)])
        if any(one["true_positives"] is not None for one in each):
            likeliest = "likeliest class" if summary["events"] is None else NONE
            rows.append(
                ["Threshold", *(likeliest if one["threshold"] is None else f"{one['threshold']:.3g}" for one in each)]
            )
            rows += [[TITLES[name], *(figure(one, name) for one in each)] for name in RATES]
        yield Shown("", rows)


def benefits(summary: Summary) -> Iterator[Shown]:
    """A table for each class."""
    found = list(entries(summary))
    for of_class in dict.fromkeys(of_class for _, of_class, _ in found):
        curves = {model: fields["net_benefit"] for model, other, fields in found if other == of_class}
        points = next(iter(curves.values()))
        rows = [["Threshold", *(f"{point['threshold']:g}" for point in points)]]
        rows += [[model, *(f"{point['model']:z.3f}" for point in curve)] for model, curve in curves.items()]
        rows.append(["Treat all", *(f"{point['treat_all']:z.3f}" for point in points)])
        yield Shown("Net benefit" + (f" for {of_class}" if of_class else ""), rows)


def comparisons(summary: Summary) -> Iterator[Shown]:
    def test(fields: Summary, name: str) -> list[str]:
        p_value = fields[f"{name}_p_value"]
        return [_difference(fields, name), NONE if p_value is None else p_text(p_value)]

    rows = [["Against", "Figure", "Difference", "p-value"]]
    for pair in summary["comparisons"]:
        rows.append([series_name(summary, pair["second"], pair["class"]), "AUC", *test(pair, "auc")])
        if across := pair.get("across_sites"):
            rows.append(["", f"Mean AUC of {counted(across['sites'], 'site')}", *test(across, "auc")])
        rows.append(["", "Brier score", *test(pair, "brier")])
    if summary["comparisons"]:
        note = (
            "A difference is its figure less the other's, and a lower Brier score is better. The tests are paired, "
            "and not adjusted for their number."
        )
        yield Shown(f"{summary['comparisons'][0]['first']} against the others", rows, note)


def sites(summary: Summary, measures: tuple[str, ...] = tuple(POOLED)) -> Iterator[Shown]:
    for title, fields in _having(summary, "by_site", measures):
        rows, pooled = _parts(summary["site"], fields["by_site"], measures), fields["pooled"]
        totals = [
            ["Pooled", "", "", *(figure(pooled, name) for name in POOLED)],
            ["A new site", "", "", *(span(name, pooled[f"{name}_prediction95"]) for name in POOLED)],
        ]
        totals = [row for row in totals if "auc" in measures and set(row[3:]) != {NONE}]
        yield Shown(f"{title}, by {summary['site']}", rows + totals, totals=len(totals))


def subgroups(summary: Summary, measures: tuple[str, ...] = tuple(POOLED)) -> Iterator[Shown]:
    for title, fields in _having(summary, "by_subgroup", measures):
        for column, parts in fields["by_subgroup"].items():
            yield Shown(f"{title}, by {column}", _parts(column, parts, measures))


def _having(summary: Summary, key: str, measures: tuple[str, ...]) -> Iterator[tuple[str, Summary]]:
    for model, of_class, fields in entries(summary):
        if key in fields and ("auc" in measures or fields["true_positives"] is not None):
            rule = " at its threshold" if of_class is None else " as the likeliest class"
            yield series_name(summary, model, of_class) + rule * ("auc" not in measures), fields


def _parts(column: str, parts: Summary, measures: tuple[str, ...]) -> list[list[str]]:
    return [[column, "Rows", "Events", *(TITLES[name] for name in measures)]] + [
        [name, f"{fields['n']:,}", f"{fields['events']:,}", *(figure(fields, measure) for measure in measures)]
        for name, fields in parts.items()
    ]


def outside(summary: Summary) -> Iterator[Shown]:
    for model, fields in summary["models"].items():
        rows = [["Input", "In training", "Rows below", "Rows above", "Rows of a new category"]]
        for each in fields["outside_training"] or ():
            seen = "" if each["below"] is None else f"{each['training_min']:.4g} to {each['training_max']:.4g}"
            counts = (each[kind] for kind in ("below", "above", "new_category"))
            rows.append([each["feature"], seen, *("" if count is None else f"{count:,}" for count in counts)])
        if len(rows) > 1:
            yield Shown(model, rows)


def characteristics(frame: pd.DataFrame) -> Shown:
    """From the table of that name, as a paper prints it."""
    sets = list(frame.columns[3:])
    rows = [["", "", "All", *sets[1:]], ["Rows", "", *(f"{count:,.0f}" for count in frame.iloc[0, 3:])]]
    figures: dict[str, dict[tuple[str, str], list[float]]] = {}
    for name, level, statistic, *values in frame.iloc[1:].itertuples(index=False, name=None):
        figures.setdefault(name, {})[level, statistic] = values
    for name, found in figures.items():
        lines = []
        for (level, statistic), values in found.items():
            if statistic == "median":
                lines.append(["median (quartiles)", *_quartiles(values, found["", "q1"], found["", "q3"])])
            elif statistic == "count":
                lines.append([level, *map("{:,.0f} ({:.1f}%)".format, values, found[level, "percent"])])
            elif statistic == "missing" and values[0]:
                lines.append(["(missing)", *map("{:,.0f}".format, values)])
        for at, (level, *cells) in enumerate(lines):
            rows.append([name * (at == 0), level, *(NONE if "nan" in cell else cell for cell in cells)])
    note = " ".join(["Percentages are of the rows that have a value.", *frame.attrs["notes"]])
    return Shown("", rows, note)


def _quartiles(medians: list[float], lows: list[float], highs: list[float]) -> list[str]:
    """To the second digit of the spread."""
    spread = highs[0] - lows[0] or abs(medians[0])
    digits = max(0, 1 - math.floor(math.log10(spread))) if spread > 0 else 0
    cells = zip(medians, lows, highs, strict=True)
    return ["{} ({} to {})".format(*(f"{value:z,.{digits}f}" for value in cell)) for cell in cells]


def as_text(summary: Summary) -> str:
    tables = [each for kind in (performance, benefits, comparisons, sites, subgroups) for each in kind(summary)]
    warnings = [note for note in summary["notes"] if note.startswith(DEPENDENT_ROWS)]
    return "\n\n".join([_wrapped(*answer(summary), *warnings), *map(_table, tables), _wrapped(reading_note(summary))])


def brief(summary: Summary) -> str:
    return _wrapped(*answer(summary), *(f"Note: {note}" for note in summary["notes"]))


def _wrapped(*paragraphs: str) -> str:
    return "\n".join(textwrap.fill(one_line(each), _WIDTH, break_on_hyphens=False) for each in paragraphs if each)


def _cut(cell: str) -> str:
    cell = one_line(cell)
    return cell if len(cell) <= 40 else f"{cell[:19]}...{cell[-18:]}"


def _table(shown: Shown) -> str:
    lines = aligned([list(map(_cut, row)) for row in shown.rows], indent="  ")
    return "\n".join(filter(None, [one_line(shown.title), lines, _wrapped(shown.note)]))


def reading_note(summary: Summary) -> str:
    sentences = [
        "Intervals are 95%" + (", with the patient as the unit." if summary["n_groups"] else "."),
        "Ideally the intercept is 0, and the slope and observed / expected are 1.",
    ]
    if summary["site"]:
        sentences.append("The first figures ignore the site. The pooled ones weigh each site's own, by random effects.")
    if any(fields["true_positives"] is not None for *_, fields in entries(summary)):
        sentences.append("Predictive values hold at these rows' prevalence only.")
    return " ".join(sentences)
