"""The figures of `biomedpy roc`, laid out for reading."""

import re
import textwrap
from collections.abc import Iterator

from biomedpy._utils.text import aligned, counted
from biomedpy.data.table import DEPENDENT_ROWS
from biomedpy.errors import argument
from biomedpy.evaluation.roc_summary import MEASURES, Summary, has_few_groups

_AREAS = {
    "auc": "AUC",
    "pauc_sens90_index": "Partial area index, sensitivity 90-100%",
    "pauc_spec90_index": "Partial area index, specificity 90-100%",
}
_FEW = 20  # With fewer cases of a class, DeLong's interval covers noticeably less than 95%.
_VERY_FEW = 5


def describe(summary: Summary) -> str:
    sections = [_cases(summary), *dependence(summary), *(_score(name, summary) for name in summary["scores"])]
    sections += [_comparison(pair, summary) for pair in summary["comparisons"]]
    for by in summary["subgroups_by"]:
        sections += [_subgroups(name, by, summary) for name in summary["scores"]]
        sections += [_subgroup_comparison(at, by, summary) for at in range(len(summary["comparisons"]))]
    return "\n\n".join([*sections, _methods(summary)])


def dependence(summary: Summary) -> list[str]:
    """The finding of each note on dependent rows, which belongs beside the figures. The note has the remedy."""
    findings = [re.split(r"\. (?=[A-Z])", note)[0] for note in summary["notes"] if note.startswith(DEPENDENT_ROWS)]
    return [
        f"{finding}.\nThe figures below take them as independent, and so look surer than they are."
        for finding in findings
    ]


def cautions(summary: Summary) -> Iterator[str]:
    """What a reader could mistake, overall and in each subgroup."""
    overall = list(_cautions(summary, True))
    yield from overall
    for by, subgroups in summary["subgroups_by"].items():
        for name, subgroup in subgroups.items():
            yield from (f'{by} "{name}": {note}' for note in _cautions(subgroup, False) if note not in overall)


def area_text(score: Summary | None) -> str:
    """An interval of no width is no interval."""
    if score is None:
        return "-"
    return _figure(score["auc"], score["delong_ci95"] if score["delong_variance"] else None)


def _cautions(summary: Summary, is_overall: bool) -> Iterator[str]:
    suffix = "" if summary["n_groups"] is None else "_groups"
    fewest, kind = min((summary[f"n_{kind}{suffix}"], kind) for kind in ("positive", "negative"))
    if fewest == 0:
        yield f"There is no {kind} case, so there is no ROC curve."
        return
    verb = "has" if fewest == 1 else "have"
    only = f"Only {counted(fewest, 'group')} {verb} a {kind} case" if suffix else f"Only {fewest} cases are {kind}"
    if has_few_groups(summary):
        yield f"{only}, which is too few to tell how groups vary. So there is no interval or test."
    elif fewest == 1:
        yield f"Only one case is {kind}, so the areas have no interval or test."
    elif fewest < _VERY_FEW and not suffix:
        yield f"{only}, so the AUC's interval can be far too narrow, and a test would mislead. Rely on neither."
    elif fewest < _FEW:
        yield f"{only}, so the intervals and tests are rough."
    for name, score in summary["scores"].items():
        if remark := _about_score(score, is_overall, fewest):
            yield f'"{name}" {remark.replace("NAME", argument("lower", name))}'
    for pair in summary["comparisons"]:
        if pair["auc"]["ci95"] is not None and pair["auc"]["p"] is None:
            yield f'The AUCs of "{pair["first"]}" and "{pair["second"]}" have no test: the standard error is 0.'


def _about_score(score: Summary, is_overall: bool, fewest: int) -> str:
    auc, interval = score["auc"], score["delong_ci95"]
    if score["distinct_scores"] == 1:
        return "is the same for every case, so it tells nothing: its AUC is 0.5."
    if auc == 1:
        return "separates these cases perfectly, which leaves the AUC no interval. It will not always do so."
    other, change = ("higher", "leave out") if score["direction"] == "lower" else ("lower", "add")
    turned = f"{change} NAME, which gives an AUC of {1 - auc:.3f}."
    if interval is not None and interval[1] < 0.5 and fewest >= _VERY_FEW:
        remedy = f" If that is expected, {turned} Otherwise check `positive`."
        return f"tends to be {other} in positive cases.{remedy * is_overall}"
    if auc < 0.5 and is_overall:
        return (
            f"has an AUC below 0.5, which may be chance. Only if you knew beforehand that {other} values mean "
            f"positive, {turned}"
        )
    if interval is not None and not score["delong_variance"]:
        return "has a standard error of 0 in these cases, which leaves the AUC no interval."
    if interval is not None and interval[0] <= 0.5 and is_overall:
        return "may be no better than chance: its AUC's interval includes 0.5. Its thresholds may then mean nothing."
    return ""


def _cases(summary: Summary) -> str:
    positives, negatives = summary["n_positive"], summary["n_negative"]
    rows = positives + negatives
    groups = "" if summary["n_groups"] is None else f" in {counted(summary['n_groups'], 'group')}"
    dropped = f" Incomplete rows left out: {summary['n_dropped']:,}." if summary["n_dropped"] else ""
    return (
        f"{rows:,} cases{groups}: {positives:,} positive ({summary['positive']}) and {negatives:,} negative "
        f"({summary['negative']}). Prevalence {100 * positives / rows:.3g}%.{dropped}"
    )


def _score(name: str, summary: Summary) -> str:
    score, required = summary["scores"][name], summary["settings"]
    fit = score["binormal"]
    fitted = (
        "none: the fit is degenerate" if fit is None else f"{fit['az']:.3f}, a = {fit['a']:.2f}, b = {fit['b']:.2f}"
    )
    areas = [
        ["AUC", area_text(score)],
        *([title, _figure(score[key], score[f"{key}_ci95"])] for key, title in _AREAS.items() if key != "auc"),
        ["Binormal area", fitted],
    ]
    points = score["operating_points"].values()
    table = [
        ["", "Best balance (Youden)", *(f"{rule.title()} {100 * required[rule]:g}% or more" for rule in MEASURES[:2])],
        ["Positive if score", *(point["rule"] for point in points)],
        *(
            [title, *(_percent(point, measure) for point in points)]
            for measure, title in zip(MEASURES, ("Sensitivity", "Specificity", "PPV", "NPV"), strict=True)
        ),
        ["Positives found", *(f"{point['true_positives']:,} of {summary['n_positive']:,}" for point in points)],
        ["False alarms", *(f"{point['false_positives']:,} of {summary['n_negative']:,}" for point in points)],
    ]
    direction = ", where lower means positive" * (score["direction"] == "lower")
    return f"{name}{direction}\n{_table(areas)}\n\n{_table(table)}"


def _comparison(pair: Summary, summary: Summary) -> str:
    rows = [[title, *_difference(pair[key], summary)] for key, title in _AREAS.items()]
    return f"{pair['first']} minus {pair['second']}\n{_table(rows)}"


def _subgroups(name: str, by: str, summary: Summary) -> str:
    rows = [["", "Positive", "Negative", "AUC", "Sensitivity", "Specificity"]]
    for value, subgroup in summary["subgroups_by"][by].items():
        point = subgroup["at_overall_thresholds"][name]["youden"]
        counts = f"{subgroup['n_positive']:,}", f"{subgroup['n_negative']:,}"
        rows.append([value, *counts, area_text(subgroup["scores"][name]), *(_percent(point, m) for m in MEASURES[:2])])
    threshold = summary["scores"][name]["operating_points"]["youden"]["rule"]
    return f"{name} by {by}, at the overall Youden threshold ({threshold})\n{_table(rows)}"


def _subgroup_comparison(at: int, by: str, summary: Summary) -> str:
    pair = summary["comparisons"][at]
    rows = [
        [value, *(_difference(subgroup["comparisons"][at]["auc"], subgroup) if subgroup["comparisons"] else ["-", ""])]
        for value, subgroup in summary["subgroups_by"][by].items()
    ]
    return f"AUC of {pair['first']} minus {pair['second']}, by {by}\n{_table(rows)}"


def _methods(summary: Summary) -> str:
    resamples = f"{summary['settings']['resamples']:,} stratified bootstrap resamples"
    methods = (
        f"DeLong's for the AUC, {resamples} for partial areas, and Wilson's for percentages"
        if summary["n_groups"] is None
        else f"the jackknife over groups for the AUC and percentages, and {resamples} of groups for partial areas"
    )
    sentences = [
        *[f"Brackets hold 95% intervals: {methods}."] * (not has_few_groups(summary)),
        "A partial area index is the mean specificity over that range of sensitivity, or the reverse; chance is 0.05.",
        "The thresholds were chosen on these cases, so expect less of them on new ones, and much less if the cases are "
        "few or the score is weak.",
        "Predictive values (PPV, NPV) hold at this prevalence only.",
    ]
    if summary["comparisons"] and not has_few_groups(summary):
        sentences.append(
            "Tests are paired and two-sided, and p is not adjusted for their number. A large p does not show that two "
            "scores are equally good: the interval says how far apart they may be."
        )
    if summary["subgroups_by"]:
        sentences.append("Subgroups are not tested against each other, and differ by chance too.")
    return textwrap.fill(" ".join(sentences), 100)


def _difference(test: Summary, cases: Summary) -> list[str]:
    """Two cases against two can give DeLong's p = 0.03, though a sixth of all orders separate them."""
    p = test["p"] if min(cases["n_positive"], cases["n_negative"]) >= _VERY_FEW else None
    verdict = "no test" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    return [_figure(test["difference"], None if p is None else test["ci95"], "+.3f"), verdict]


def _percent(point: Summary, measure: str) -> str:
    if point[measure] is None:
        return "-"
    interval = point[f"{measure}_ci95"]
    return f"{point[measure]:.1%}" + (
        "" if interval is None else f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"
    )


def _figure(value: float, interval: list[float] | None, form: str = ".3f") -> str:
    return f"{value:{form}}" + ("" if interval is None else f" ({interval[0]:{form}} to {interval[1]:{form}})")


def _table(rows: list[list[str]]) -> str:
    return aligned(rows, gap="   ", indent="  ")
