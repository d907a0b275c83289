"""What `fit` and `ensemble` say about a model: the same sentences and figures for the terminal, JSON and the page."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from biomedpy._utils.text import counted
from biomedpy.data.table import DEPENDENT_ROWS
from biomedpy.ensemble.assembly import Ensemble
from biomedpy.evaluation.assessment import Assessment, Sites
from biomedpy.model.explanation import Equation, composition
from biomedpy.report.model import explanation as explanation_text
from biomedpy.report.model.explanation import Rows
from biomedpy.roc import Estimate
from biomedpy.stats.auc import FEWEST_GROUPS
from biomedpy.stats.calibration import FEW_EVENTS, Calibration
from biomedpy.stats.margin import USEFUL_LEAD, is_as_good
from biomedpy.stats.undefined import Undefined

_RATES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}
_CALIBRATION = {
    "intercept": "Calibration intercept",
    "slope": "Calibration slope",
    "observed_expected": "Observed / expected",
}
_TOLERATED = {"slope": (2 / 3, 3 / 2), "observed_expected": (4 / 5, 5 / 4)}
_FEW_CASES = 20
_SHOWN_TERMS = 40  # in `fit`'s text


def _area(estimate: Estimate | Undefined, sign: str = "z", digits: int = 3) -> str:
    if isinstance(estimate, Undefined):
        return "undefined"
    form = f"{sign}.{digits}f"
    interval = "no interval" if estimate.low is None else f"{estimate.low:{form}} to {estimate.high:{form}}"
    return f"{estimate.value:{form}} ({interval})"


def _rate(estimate: Estimate | None) -> str:
    if estimate is None:
        return "undefined"
    if estimate.low is None or estimate.high is None:
        return f"{estimate.value:.1%}"
    return f"{estimate.value:.1%} ({100 * estimate.low:.1f} to {100 * estimate.high:.1f})"


def equation_of(ensemble: Ensemble) -> Equation | None:
    return explained if isinstance(explained := ensemble.classifier.explanation, Equation) else None


def beats_chance(found: Assessment) -> bool:
    return found.auc.low is not None and found.auc.low > 0.5


def answer(ensemble: Ensemble) -> list[str]:
    found, classes = ensemble.assessment, ensemble.classifier.classes
    what = "AUC" if len(classes) == 2 else f"Mean AUC of the {len(classes)} classes"
    sentences = [f"{what} for new {'sites' if found.sites else 'cases'}: {_area(found.auc)}, from {ensemble.design}."]
    sentences += [note for note in ensemble.warnings if note.startswith(DEPENDENT_ROWS)]
    if found.sites and found.sites.pooled and not isinstance(reach := found.sites.pooled.prediction, Undefined):
        sentences.append(f"That is the sites' average. One new site may see {reach[0]:.3f} to {reach[1]:.3f}.")
    sentences += _few_groups(found, classes, "There is")
    if not beats_chance(found):
        sentences.append("These data do not show that the model is better than chance.")
    if found.baseline and found.lead and not found.is_baseline:
        sentences.append(
            f"Logistic regression on the same rows: {_area(found.baseline)}. {_verdict(ensemble, found.lead)}: "
            f"{'with each site counting alike, ' * bool(found.sites)}the difference is {_area(found.lead, '+z')}."
        )
    if ensemble.external:
        sentences.append(f"{what} on the test file: {_area(ensemble.external.auc)}.")
        sentences += [*_few_groups(ensemble.external, classes, "The test file has"), *miscalibration(ensemble)]
    return sentences


def _verdict(ensemble: Ensemble, lead: Estimate) -> str:
    ours = "lasso" if equation_of(ensemble) else "ensemble"
    if lead.high is not None and lead.high < 0:
        return "The simple model is better"
    if is_as_good(lead.high):
        return f"The simple model is as good, to within {USEFUL_LEAD:g}"
    if lead.low is not None and lead.low > 0:
        return f"The {ours} is better"
    return "These data cannot tell which is better"


def _few_groups(found: Assessment, classes: tuple[str, ...], opening: str) -> list[str]:
    if not (found.has_few_groups and found.groups):
        return []
    fewest = int(np.argmin(found.groups))
    return [
        f'{opening} no interval, because "{classes[fewest]}" occurs in only {counted(found.groups[fewest], "group")}, '
        f"and an interval needs {FEWEST_GROUPS}. Check that `group` names the patient."
    ]


def miscalibration(ensemble: Ensemble) -> list[str]:
    """A warning, if the test file's whole interval of a figure lies beyond what is tolerated."""
    classes = ensemble.classifier.classes[-len(ensemble.calibrations) :]
    for name, found in zip(classes, ensemble.calibrations, strict=False):
        for figure, (lowest, highest) in _TOLERATED.items():
            value = getattr(found, figure)
            if getattr(value, "low", None) is not None and (value.high < lowest or value.low > highest):
                return [
                    f'The probabilities of "{name}" are far off on the test file: {_CALIBRATION[figure].lower()} is '
                    f"{_area(value, digits=2)}, and should be 1. Check the units and the coding of its columns. If "
                    "they are right, its patients differ, and neither the probabilities nor the threshold suit them."
                ]
    return []


def cautions(ensemble: Ensemble) -> list[str]:
    classes, found = ensemble.classifier.classes, ensemble.assessment
    notes = [*ensemble.notes, *_few_cases(found, classes, "held-out"), *_site_notes(found.sites)]
    rates = found.accuracies[0]
    if len(classes) == 2 and not (rates.true_positives + rates.false_positives) * (
        rates.true_negatives + rates.false_negatives
    ):
        notes.append("The threshold gave every held-out row the same class, so use the probabilities alone.")
    if ensemble.external:
        few = _few_cases(ensemble.external, classes, "test-file")
        if not few and min(ensemble.external.counts) < FEW_EVENTS:
            few = [f"A class has under {FEW_EVENTS} rows in the test file, so its calibration is imprecise."]
        lacks = {
            name: why.reason
            for each in ensemble.calibrations
            for name, why in vars(each).items()
            if isinstance(why, Undefined)
        }
        notes += few + [f"{_CALIBRATION[name]} is undefined, because {reason}." for name, reason in lacks.items()]
    return notes


def _few_cases(found: Assessment, classes: tuple[str, ...], which: str) -> list[str]:
    rows = [
        f'Only {count} {which} row{" is" if count == 1 else "s are"} "{name}", so the figures are rough.'
        for name, count in zip(classes, found.counts, strict=True)
        if count < _FEW_CASES
    ]
    groups = [
        f'The {which} rows of "{name}" come from only {counted(count, "group")}, so the figures are rough.'
        for name, count in zip(classes, found.groups or (), strict=False)
        if count < _FEW_CASES and not found.has_few_groups
    ]
    return (groups or rows)[:3]


def _site_notes(sites: Sites | None) -> Iterator[str]:
    if sites and len(sites.aucs) < FEWEST_GROUPS:
        yield f"Only {len(sites.aucs)} sites were held out, so the AUC's interval is rough, and the rates have none."
    if sites and sites.pooled is None:
        yield "The AUC is the sites' plain mean: too many have a perfect AUC, one event or equal scores to be pooled."
    for name, reason in list(sites.pooled.left_out.items())[:3] if sites and sites.pooled else ():
        yield f'The AUC leaves out site "{name}", because {reason}.'


def rule(ensemble: Ensemble) -> str:
    classifier = ensemble.classifier
    if classifier.threshold is None:
        return "The prediction is the likeliest class."
    aim = f"for a sensitivity of {100 * ensemble.sensitivity:g}%" if ensemble.sensitivity else "by Youden's index"
    positive = classifier.classes[1]
    return f'A probability of {classifier.threshold:.3g} or more is called "{positive}", a threshold chosen {aim}.'


def make_up(ensemble: Ensemble) -> str:
    if equation := equation_of(ensemble):
        return f"The model is one equation with {counted(len(equation.terms), 'term')}, fitted to all rows."
    members = ensemble.classifier.members
    mean = "" if len(members) == 1 else "a weighted average of " if _is_weighted(ensemble) else "the average of "
    source = f"{len(ensemble.chosen)} of {counted(ensemble.candidates, 'configuration')}"
    return f"The model is {mean}{composition(members)}, from {source}."


def _is_weighted(ensemble: Ensemble) -> bool:
    return any(member.weight != 1 for member in ensemble.classifier.members)


def assessments(ensemble: Ensemble) -> dict[str, Assessment]:
    return {"Held-out rows": ensemble.assessment} | ({"Test file": ensemble.external} if ensemble.external else {})


def tables(ensemble: Ensemble) -> list[Rows]:
    classes, judged, sites = ensemble.classifier.classes, assessments(ensemble), ensemble.assessment.sites
    calibrations = [
        [title, *(_area(getattr(each, name), digits=2) for each in ensemble.calibrations)]
        for name, title in _CALIBRATION.items()
        if ensemble.calibrations
    ]
    if len(classes) > 2:
        shown = [_by_class(title, found, classes) for title, found in judged.items()]
        if calibrations:
            shown.append(list(map(list, zip(["Test file", *classes], *calibrations, strict=True))))
    else:
        each = judged.values()
        rows = [["", *judged], ["Positive cases", *(f"{it.counts[1]:,} of {sum(it.counts):,}" for it in each)]]
        rows.append(["AUC", *(_area(found.auc) for found in each)])
        rows += [[title, *(_rate(getattr(it.accuracies[0], rate)) for it in each)] for rate, title in _RATES.items()]
        rows.append(["Brier score", *(f"{found.brier:.3f}" for found in each)])
        shown = [rows + [[title, "", figure] for title, figure in calibrations]]
    return shown + ([_by_site(sites)] if sites else [])


def _by_class(title: str, found: Assessment, classes: tuple[str, ...]) -> Rows:
    return [[title, "Rows", "AUC", "Recall", "Precision"]] + [
        [name, f"{count:,}", _area(area), _rate(accuracy.sensitivity), _rate(accuracy.ppv)]
        for name, count, area, accuracy in zip(classes, found.counts, found.class_aucs, found.accuracies, strict=True)
    ]


def _by_site(sites: Sites) -> Rows:
    is_binary = len(next(iter(sites.counts.values()))) == 2
    return [["Site", "Positive cases" if is_binary else "Rows", "AUC"]] + [
        [name, f"{counts[1]:,} of " * is_binary + f"{sum(counts):,}", _area(sites.aucs[name])]
        for name, counts in sites.counts.items()
    ]


def reading_note(ensemble: Ensemble) -> str:
    has_threshold = ensemble.classifier.threshold is not None
    if equation_of(ensemble):
        chosen = ["coefficients"]
    else:
        chosen = ["members", *["weights"] * _is_weighted(ensemble), "a calibration"]
    *others, last = chosen + ["a threshold"] * has_threshold
    method = ensemble.method.format(f"{', '.join(others)} and {last}" if others else last)
    if ensemble.assessment.sites:
        method += " Patients are ranked within their own site, and the site is the unit of the intervals. The sites'"
        method += " models share training rows."
    return f"Intervals are 95%. {method} Predictive values hold at these rows' prevalence only."


def as_text(ensemble: Ensemble) -> str:
    parts: list[Any] = [*answer(ensemble), *tables(ensemble), rule(ensemble), make_up(ensemble), reading_note(ensemble)]
    text = explanation_text.as_text([*parts, *cautions(ensemble)])
    if (equation := equation_of(ensemble)) and len(equation.terms) <= _SHOWN_TERMS:
        return f"{text}\n\n{explanation_text.as_text(list(explanation_text.equation(equation.as_json())))}"
    return text


def _fields(name: str, estimate: Estimate | None) -> dict[str, Any]:
    limits = None if estimate is None or estimate.low is None else [estimate.low, estimate.high]
    return {name: estimate and estimate.value, f"{name}_ci95": limits}


def _figures(found: Assessment, classes: tuple[str, ...], calibrations: list[Calibration]) -> dict[str, Any]:
    rates = [
        {key: value for rate in _RATES for key, value in _fields(rate, getattr(accuracy, rate)).items()}
        for accuracy in found.accuracies
    ]
    for of_class, calibration in zip(rates, calibrations, strict=False):
        of_class |= calibration.fields
    figures = _fields("auc", found.auc) | {
        "brier": found.brier,
        "classes": dict(zip(classes, found.counts, strict=True)),
    }
    if len(classes) == 2:
        return figures | rates[0]
    each = zip(classes, found.class_aucs, rates, strict=True)
    return figures | {"by_class": {name: _fields("auc", area) | rate for name, area, rate in each}}


def _site_fields(sites: Sites | None, classes: tuple[str, ...]) -> dict[str, Any]:
    if sites is None:
        return {"sites": None, "auc_prediction95": None}
    reach = sites.pooled and sites.pooled.prediction
    each = {
        name: _fields("auc", sites.aucs[name]) | {"classes": dict(zip(classes, counts, strict=True))}
        for name, counts in sites.counts.items()
    }
    return {"sites": each, "auc_prediction95": list(reach) if isinstance(reach, tuple) else None}


def as_json(ensemble: Ensemble) -> dict[str, Any]:
    found, classifier, classes = ensemble.assessment, ensemble.classifier, ensemble.classifier.classes
    baseline = _fields("auc", found.baseline) | _fields("difference", found.lead)
    names, lost = [feature.name for feature in classifier.features], ensemble.importances
    return _figures(found, classes, []) | {
        "positive": classes[1] if len(classes) == 2 else None,
        "threshold": classifier.threshold,
        "logistic_regression": found.lead and baseline | {"as_good": is_as_good(found.lead.high)},
        "test_file": ensemble.external and _figures(ensemble.external, classes, list(ensemble.calibrations)),
        **_site_fields(found.sites, classes),
        "kind": "linear" if equation_of(ensemble) else "ensemble",
        "members": len(classifier.members),
        "networks": sum(member.predictor.kind == "network" for member in classifier.members),
        "importances": None if lost is None else dict(zip(names, lost.tolist(), strict=True)),
        "notes": [
            *_few_groups(found, classes, "There is"),
            *miscalibration(ensemble),
            *cautions(ensemble),
            *ensemble.warnings,
        ],
    }
