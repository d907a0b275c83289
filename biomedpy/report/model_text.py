"""What `fit` and `ensemble` say about a model: the same sentences and figures for the terminal, JSON and the page."""

import textwrap
from typing import Any

from biomedpy.analysis.assessment import Assessment
from biomedpy.ensemble.assembly import Ensemble
from biomedpy.roc import Estimate
from biomedpy.text import aligned

Rows = list[list[str]]  # the first holds the headings

_RATES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}
_FEW_CASES = 20


def _area(estimate: Estimate, sign: str = "") -> str:
    interval = "no interval" if estimate.low is None else f"{estimate.low:{sign}.3f} to {estimate.high:{sign}.3f}"
    return f"{estimate.value:{sign}.3f} ({interval})"


def _rate(estimate: Estimate | None) -> str:
    if estimate is None:
        return "undefined"
    if estimate.low is None or estimate.high is None:
        return f"{estimate.value:.1%}"
    return f"{estimate.value:.1%} ({100 * estimate.low:.1f} to {100 * estimate.high:.1f})"


def _is_ahead(assessment: Assessment) -> bool:
    return bool(assessment.lead and assessment.lead.low is not None and assessment.lead.low > 0)


def answer(ensemble: Ensemble) -> list[str]:
    found, classes = ensemble.assessment, ensemble.classifier.classes
    what = "AUC" if len(classes) == 2 else f"Mean AUC of the {len(classes)} classes"
    sentences = [f"{what} for new cases: {_area(found.auc)}, from {ensemble.design}."]
    if found.auc.low is None or found.auc.low <= 0.5:
        sentences.append("These data do not show that the model is better than chance.")
    if found.baseline and found.lead:
        if _is_ahead(found):
            verdict = "The networks are better"
        elif found.lead.high is not None and found.lead.high < 0:
            verdict = "The simple model is better"
        else:
            verdict = "The simple model is as good, as far as these data can tell"
        sentences.append(
            f"Logistic regression on the same rows: {_area(found.baseline)}. {verdict}: "
            f"the difference is {_area(found.lead, '+')}."
        )
    if ensemble.external:
        sentences.append(f"{what} on the test file: {_area(ensemble.external.auc)}.")
    return sentences


def cautions(ensemble: Ensemble) -> list[str]:
    few = [
        f'Only {count} held-out row{" is" if count == 1 else "s are"} "{name}", so the figures are rough.'
        for name, count in zip(ensemble.classifier.classes, ensemble.assessment.counts, strict=True)
        if count < _FEW_CASES
    ]
    return [*ensemble.notes, *few[:3]]


def rule(ensemble: Ensemble) -> str:
    classifier = ensemble.classifier
    if classifier.threshold is None:
        return "The prediction is the likeliest class."
    aim = f"for a sensitivity of {100 * ensemble.sensitivity:g}%" if ensemble.sensitivity else "by Youden's index"
    positive = classifier.classes[1]
    return f'A probability of {classifier.threshold:.3g} or more is called "{positive}", a threshold chosen {aim}.'


def make_up(ensemble: Ensemble) -> str:
    networks = len(ensemble.classifier.members)
    kind = "a single network" if networks == 1 else f"the average of {networks:,} networks"
    return f"The model is {kind}, from {len(ensemble.chosen)} of {ensemble.entrants:,} configurations."


def assessments(ensemble: Ensemble) -> dict[str, Assessment]:
    return {"Held-out rows": ensemble.assessment} | ({"Test file": ensemble.external} if ensemble.external else {})


def tables(ensemble: Ensemble) -> list[Rows]:
    classes, judged = ensemble.classifier.classes, assessments(ensemble)
    if len(classes) > 2:
        return [
            [[title, "Rows", "AUC", "Recall", "Precision"]]
            + [
                [name, f"{count:,}", _area(area), _rate(accuracy.sensitivity), _rate(accuracy.ppv)]
                for name, count, area, accuracy in zip(
                    classes, found.counts, found.class_aucs, found.accuracies, strict=True
                )
            ]
            for title, found in judged.items()
        ]
    each = judged.values()
    rows = [["", *judged], ["Positive cases", *(f"{found.counts[1]:,} of {sum(found.counts):,}" for found in each)]]
    rows.append(["AUC", *(_area(found.auc) for found in each)])
    rows += [[title, *(_rate(getattr(found.accuracies[0], rate)) for found in each)] for rate, title in _RATES.items()]
    return [[*rows, ["Brier score", *(f"{found.brier:.3f}" for found in each)]]]


def reading_note(ensemble: Ensemble) -> str:
    return f"Intervals are 95%. {ensemble.method} Predictive values hold at these rows' prevalence only."


def as_text(ensemble: Ensemble) -> str:
    def wrapped(*paragraphs: str) -> str:
        return "\n".join(textwrap.fill(paragraph, 110) for paragraph in paragraphs)

    figures = [aligned(rows, gap="   ", indent="  ") for rows in tables(ensemble)]
    closing = wrapped(rule(ensemble), make_up(ensemble), reading_note(ensemble), *cautions(ensemble))
    return "\n\n".join([wrapped(*answer(ensemble)), *figures, closing])


def _fields(name: str, estimate: Estimate | None) -> dict[str, Any]:
    limits = None if estimate is None or estimate.low is None else [estimate.low, estimate.high]
    return {name: estimate and estimate.value, f"{name}_ci95": limits}


def _figures(found: Assessment, classes: tuple[str, ...]) -> dict[str, Any]:
    rates = [
        {key: value for rate in _RATES for key, value in _fields(rate, getattr(accuracy, rate)).items()}
        for accuracy in found.accuracies
    ]
    figures = _fields("auc", found.auc) | {
        "brier": found.brier,
        "classes": dict(zip(classes, found.counts, strict=True)),
    }
    if len(classes) == 2:
        return figures | rates[0]
    each = zip(classes, found.class_aucs, rates, strict=True)
    return figures | {"by_class": {name: _fields("auc", area) | rate for name, area, rate in each}}


def as_json(ensemble: Ensemble) -> dict[str, Any]:
    found, classifier = ensemble.assessment, ensemble.classifier
    baseline = _fields("auc", found.baseline) | _fields("difference", found.lead) | {"as_good": not _is_ahead(found)}
    names, lost = [feature.name for feature in classifier.features], ensemble.importances
    return _figures(found, classifier.classes) | {
        "positive": classifier.classes[1] if len(classifier.classes) == 2 else None,
        "threshold": classifier.threshold,
        "logistic_regression": found.baseline and baseline,
        "test_file": ensemble.external and _figures(ensemble.external, classifier.classes),
        "networks": len(classifier.members),
        "importances": None if lost is None else dict(zip(names, lost.tolist(), strict=True)),
        "notes": cautions(ensemble) + ensemble.warnings,
    }
