"""What a validation left out and why, and what a reader could mistake."""

from collections.abc import Iterable, Iterator

from biomedpy._utils.text import counted
from biomedpy.data.quoting import excerpt
from biomedpy.evaluation.validation.cohort import Cohort
from biomedpy.evaluation.validation.summary import POOLED, RATES, Summary, entries
from biomedpy.report.validation.text import series_name
from biomedpy.stats.calibration import FEW_EVENTS

_NOUNS = {
    "auc": "AUC",
    "calibration_intercept": "calibration intercept",
    "calibration_slope": "calibration slope",
    "observed_expected": "observed / expected",
    "calibration_curve": "calibration curve",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "PPV",
    "npv": "NPV",
}
_FEW_FOR_AREAS = 20  # with fewer rows of a class, DeLong's interval covers noticeably less than 95%
_FAR_TOO_MANY = 30
_FEW_SITES = 10
_FEW_AT_A_SITE = 10


def joined(words: Iterable[str], last: str = "and", most: int = 10) -> str:
    *start, end = words = list(words)
    if len(words) > most:
        start, end = words[:most], f"{len(words) - most:,} more"
    return f"{', '.join(start)} {last} {end}" if start else end


def cautions(cohort: Cohort, summary: Summary) -> list[str]:
    """One that holds for every model and class is given once."""
    each = {series_name(summary, model, name): list(_series(fields)) for model, name, fields in entries(summary)}
    first = next(iter(each.values()))
    shared = [note for note in first if all(note in notes for notes in each.values())]
    own = [f"{name}: {note}" for name, notes in each.items() for note in notes if note not in shared]
    return [*_few(summary), *shared, *own, *_models(cohort), *_comparisons(summary)]


def _few(summary: Summary) -> Iterator[str]:
    counts = summary["classes"]
    if summary["events"] is None:
        if few := [f"{excerpt(name)} ({count})" for name, count in counts.items() if 0 < count < FEW_EVENTS]:
            yield f"Calibration is imprecise for a class with under {FEW_EVENTS} rows: {joined(few)}."
    elif (fewest := min(counts.values())) < FEW_EVENTS:
        what = (
            counted(fewest, "event") if fewest == summary["events"] else f"{counted(fewest, 'row')} without the event"
        )
        yield (
            f"With {what}, calibration is imprecise: it takes about {FEW_EVENTS}."
            + f" Under {_FEW_FOR_AREAS}, every interval is rough." * (fewest < _FEW_FOR_AREAS)
        )


def _series(fields: Summary) -> Iterator[str]:
    yield from _lacks({"": fields}, "", _NOUNS, {})
    if fields["distinct_risks"] == 1:
        yield "Every row has the same risk, which tells no patient from another: the AUC is 0.5 by definition."
    elif fields["auc"] == 1:
        yield "The risks separate the outcomes perfectly. An interval of 1 to 1 does not mean that they always will."
    elif fields["auc_ci95"] and fields["auc_ci95"][1] < 0.5:
        yield "The AUC is below chance. Are these the risks of another outcome, or is the label coded differently?"
    if fields["events"] and fields["expected"] > _FAR_TOO_MANY * fields["events"]:
        yield f"Over {_FAR_TOO_MANY} times as many events were expected as seen. Are the risks percentages below 1?"
    if fields["n_certain"] == fields["n"]:
        yield "Every risk is exactly 0 or 1. If these are predicted classes, give the probabilities behind them."
    elif certain := fields["n_certain"]:
        yield (
            f"A risk of exactly 0 or 1 has no logit, so the calibration intercept, slope and curve leave out "
            f"{counted(certain, 'row')}. The outcome proved {fields['n_certain_and_wrong']:,} of them wrong. Every "
            "other figure includes them. If the risks were rounded, give more decimals."
        )
    if "by_site" in fields:
        yield from _sites(fields["by_site"], fields["pooled"], fields["undefined"])
    for column, parts in fields.get("by_subgroup", {}).items():
        yield from _lacks(parts, column, _NOUNS, fields["undefined"])


def _lacks(parts: dict[str, Summary], kind: str, names: Iterable[str], said: dict[str, str]) -> Iterator[str]:
    """Which figures and intervals are missing and why, unless that was `said` of all rows. Like parts go together."""
    alike: dict[tuple[str, str], list[str]] = {}
    for part, fields in parts.items():
        lacking: dict[str, list[str]] = {}
        for name in names:
            if (name in RATES and fields["true_positives"] is None) or _was_said(name, fields, said):
                continue
            if name in fields["undefined"]:
                lacking.setdefault(fields["undefined"][name], []).append(name)
            elif fields.get(f"{name}_ci95", True) is None:
                lacking.setdefault("", []).append(name)
        for reason, figures in lacking.items():
            alike.setdefault((reason, joined(map(_NOUNS.__getitem__, figures), "or")), []).append(part)
    for (reason, nouns), named in alike.items():
        opening = f"For {kind} {joined(map(excerpt, named))} there" if kind else "There"
        if reason:
            yield f"{opening} is no {nouns}, because {reason}."
        else:
            yield f"{opening} is no interval for the {nouns}, because too few patients had one of the outcomes."


def _was_said(name: str, fields: Summary, said: dict[str, str]) -> bool:
    return name in said and fields["undefined"].get(name) == said[name]


def _sites(sites: dict[str, Summary], pooled: Summary, said: dict[str, str]) -> Iterator[str]:
    yield from _lacks(sites, "site", RATES if len(sites) > 1 else [*POOLED, *RATES], said)
    if len(sites) == 1:
        yield "There is only one site, so nothing is pooled, and there is no prediction interval."
        return
    causes: dict[tuple[str, str], list[str]] = {}
    for name, left_out in pooled["left_out"].items():
        for site, reason in left_out.items():
            if not _was_said(name, sites[site], said):
                causes.setdefault((site, reason), []).append(_NOUNS[name])
    alike: dict[tuple[str, str], list[str]] = {}
    for (site, reason), nouns in causes.items():
        alike.setdefault((reason, joined(nouns)), []).append(excerpt(site))
    for (reason, figures), named in alike.items():
        subject = f"Site {named[0]} is" if len(named) == 1 else f"Sites {joined(named)} are"
        yield f"{subject} left out of the pooled {figures}, because {reason}."
    if len(sites) == 2 and any(pooled[name] is not None for name in POOLED):
        yield "There is no prediction interval, which needs three sites. With two, the pooled intervals are unreliable."
    for count, lack in (0, "no pooled"), (1, "no pooled"), (2, "no prediction interval for the"):
        if count < len(sites) and (nouns := [_NOUNS[name] for name in POOLED if pooled[f"{name}_sites"] == count]):
            usable = ("no site is", "only one site is", "only two sites are")[count]
            yield f"There is {lack} {joined(nouns, 'or')}, because {usable} left for it."
    if len(sites) < _FEW_SITES and any(pooled[f"{name}_prediction95"] for name in POOLED):
        yield f"With under {_FEW_SITES} sites, their spread is uncertain, and so is the prediction interval."
    small = sum(min(site["events"], site["n"] - site["events"]) < _FEW_AT_A_SITE for site in sites.values())
    if 4 * small > len(sites) and any(pooled[name] is not None for name in POOLED):
        yield (
            f"{small:,} of the {len(sites):,} sites {'has' if small == 1 else 'have'} under {_FEW_AT_A_SITE} rows of "
            "one outcome, which biases the pooled figures: leaving out a site without events raises observed / "
            "expected. Join small sites into regions, or go by the figures for all rows."
        )
    if even := [_NOUNS[name] for name in POOLED if pooled[f"{name}_prediction95"] and not pooled[f"{name}_tau2"]]:
        yield (
            f"The sites differ no more than chance explains in their {joined(even)}. The pooled interval and the "
            "prediction interval then allow for no difference at all, and may be too narrow."
        )


def _models(cohort: Cohort) -> Iterator[str]:
    for model in cohort.models:
        if model.frozen is not None and model.threshold != model.frozen:
            yield f"{model.name} is judged at the given `threshold`, in place of its own of {model.frozen:.3g}."
        if model.outside:
            inputs = joined(f"{excerpt(each['feature'])} ({counted(each['rows'], 'row')})" for each in model.outside)
            yield f"{model.name}: these inputs lie outside what it was trained on: {inputs}."
    if len(cohort.classes) == 2 and (bare := [model.name for model in cohort.models if model.threshold is None]):
        yield (
            f"There is no sensitivity, specificity or predictive value for {joined(bare, 'or')}. For those, give the "
            "`threshold` that was fixed before these outcomes were seen."
        )


def _comparisons(summary: Summary) -> Iterator[str]:
    for pair in summary["comparisons"]:
        if pair["auc_difference_ci95"] and pair["auc_p_value"] is None:
            of_class = f" for {excerpt(pair['class'])}" if pair["class"] else ""
            yield f"The AUCs of {pair['first']} and {pair['second']}{of_class} have no test: the standard error is 0."
