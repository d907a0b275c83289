"""The figures of `biomedpy roc`, laid out for reading."""

import textwrap
from collections.abc import Iterator

from biomedpy.analysis.roc_summary import MEASURES, Summary
from biomedpy.text import aligned

_AREAS = {
    "auc": "AUC",
    "pauc_sens90_index": "Partial area index, sensitivity 90-100%",
    "pauc_spec90_index": "Partial area index, specificity 90-100%",
}
_FEW = 20  # With fewer cases of a class, DeLong's interval covers noticeably less than 95%.


def describe(summary: Summary) -> str:
    sections = [_cases(summary), *(_score(name, summary) for name in summary["scores"])]
    sections += [_comparison(pair) for pair in summary["comparisons"]]
    if summary["subgroups"]:
        sections += [_subgroups(name, summary) for name in summary["scores"]]
        sections += [_subgroup_comparison(at, summary) for at in range(len(summary["comparisons"]))]
    return "\n\n".join([*sections, _methods(summary)])


def cautions(summary: Summary) -> Iterator[str]:
    """What a reader could mistake, overall and in each subgroup."""
    overall = list(_cautions(summary))
    yield from overall
    for name, subgroup in summary["subgroups"].items():
        yield from (f'{summary["by"]} "{name}": {note}' for note in _cautions(subgroup) if note not in overall)


def area_text(score: Summary | None) -> str:
    return "-" if score is None else _figure(score["auc"], score["delong_ci95"])


def _cautions(summary: Summary) -> Iterator[str]:
    unit, suffix = ("case", "") if summary["n_groups"] is None else ("group", "_groups")
    fewest, kind = min((summary[f"n_{kind}{suffix}"], kind) for kind in ("positive", "negative"))
    if fewest == 0:
        yield f"There is no {kind} case, so there is no ROC curve."
        return
    if fewest == 1:
        yield f"Only one {unit} is {kind}, so the areas have no interval or test."
    elif fewest < _FEW:
        yield f"Only {fewest} {unit}s are {kind}, so the intervals and tests are rough."
    for name, score in summary["scores"].items():
        if score["distinct_scores"] == 1:
            yield f'"{name}" is the same for every case, so it tells nothing: its AUC is 0.5.'
        elif score["auc"] == 1:
            yield f'"{name}" separates the classes perfectly. An interval of 1 to 1 does not mean that it always will.'
        elif score["auc"] < 0.5:
            yield (
                f'"{name}" tends to be lower in positive cases. If that is expected, negate the column, which gives '
                f"an AUC of {1 - score['auc']:.3f}. Otherwise check `positive`."
            )
    for pair in summary["comparisons"]:
        if fewest > 1 and pair["auc"]["p"] is None:
            yield f'The AUCs of "{pair["first"]}" and "{pair["second"]}" have no test: the standard error is 0.'


def _cases(summary: Summary) -> str:
    positives, negatives = summary["n_positive"], summary["n_negative"]
    rows = positives + negatives
    groups = "" if summary["n_groups"] is None else f" in {summary['n_groups']:,} groups"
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
        ["Positive if score", *map(_threshold, points)],
        *(
            [title, *(_percent(point, measure) for point in points)]
            for measure, title in zip(MEASURES, ("Sensitivity", "Specificity", "PPV", "NPV"), strict=True)
        ),
        ["Positives found", *(f"{point['true_positives']:,} of {summary['n_positive']:,}" for point in points)],
        ["False alarms", *(f"{point['false_positives']:,} of {summary['n_negative']:,}" for point in points)],
    ]
    return f"{name}\n{_table(areas)}\n\n{_table(table)}"


def _comparison(pair: Summary) -> str:
    rows = [[title, *_difference(pair[key])] for key, title in _AREAS.items()]
    return f"{pair['first']} minus {pair['second']}\n{_table(rows)}"


def _subgroups(name: str, summary: Summary) -> str:
    rows = [["", "Positive", "Negative", "AUC", "Sensitivity", "Specificity"]]
    for value, subgroup in summary["subgroups"].items():
        point = subgroup["at_overall_thresholds"][name]["youden"]
        counts = f"{subgroup['n_positive']:,}", f"{subgroup['n_negative']:,}"
        rows.append([value, *counts, area_text(subgroup["scores"][name]), *(_percent(point, m) for m in MEASURES[:2])])
    threshold = _threshold(summary["scores"][name]["operating_points"]["youden"])
    return f"{name} by {summary['by']}, at the overall Youden threshold ({threshold})\n{_table(rows)}"


def _subgroup_comparison(at: int, summary: Summary) -> str:
    pair = summary["comparisons"][at]
    rows = [
        [value, *(_difference(subgroup["comparisons"][at]["auc"]) if subgroup["comparisons"] else ["-", ""])]
        for value, subgroup in summary["subgroups"].items()
    ]
    return f"AUC of {pair['first']} minus {pair['second']}, by {summary['by']}\n{_table(rows)}"


def _methods(summary: Summary) -> str:
    resamples = f"{summary['settings']['resamples']:,} stratified bootstrap resamples"
    methods = (
        f"DeLong's for the AUC, {resamples} for partial areas, and Wilson's for percentages"
        if summary["n_groups"] is None
        else f"the jackknife over groups for the AUC and percentages, and {resamples} of groups for partial areas"
    )
    sentences = [
        f"Brackets hold 95% intervals: {methods}.",
        "A partial area index is the mean specificity over that range of sensitivity, or the reverse; chance is 0.05.",
        "The thresholds were chosen on these cases, so expect a little less of them on new ones.",
        "Predictive values (PPV, NPV) hold at this prevalence only.",
    ]
    if summary["comparisons"]:
        sentences.append("Tests are paired and two-sided, and p is not adjusted for their number.")
    return textwrap.fill(" ".join(sentences), 100)


def _difference(test: Summary) -> list[str]:
    p = test["p"]
    verdict = "no test" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    return [_figure(test["difference"], None if p is None else test["ci95"], "+.3f"), verdict]


def _threshold(point: Summary) -> str:
    """In full, since a rounded threshold would call other cases positive."""
    return "never" if point["threshold"] is None else f">= {point['threshold']!r}".removesuffix(".0")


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
