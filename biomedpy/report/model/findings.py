"""What `fit`, `ensemble` and `update` say about a model, alike for the terminal, the page and a notebook."""

from biomedpy._utils.text import counted
from biomedpy.ensemble.assessed import AssessedModel
from biomedpy.evaluation.assessment import Assessment
from biomedpy.model.explanation import composition
from biomedpy.report.model.cautions import few_groups, grave_notes, miscalibration
from biomedpy.report.model.estimates import horizon_text, with_interval
from biomedpy.report.model.explanation import update_text
from biomedpy.report.numbers import interval_text
from biomedpy.resampling.designs import KFold
from biomedpy.roc import Estimate
from biomedpy.stats.margin import USEFUL_LEAD, is_as_good
from biomedpy.stats.undefined import Undefined


def answer(model: AssessedModel) -> list[str]:
    """How it will do on new patients, with all that must stand beside that."""
    assessment = model.assessment
    if model.before_update:
        return [*_update(model, model.before_update), *few_groups(assessment)]
    metric = _metric(model, assessment)
    new = "sites" if assessment.sites else "cases"
    sentences = [f"{metric} for new {new}: {with_interval(assessment.auc)}, from {design_text(model)}."]
    sentences += grave_notes(model)
    sentences += _adjustment(assessment)

    pooled = assessment.sites.pooled if assessment.sites else None
    if pooled and not isinstance(pooled.prediction, Undefined):
        sentences.append(f"That is the sites' average. One new site may see {interval_text(pooled.prediction)}.")
    sentences += few_groups(assessment)
    if not assessment.beats_chance:
        where = " at new sites" if assessment.sites else ""
        sentences.append(f"These data do not show that the model is better than chance{where}.")
    if assessment.baseline and assessment.lead and not assessment.is_baseline:
        sentences.append(_comparison(model, assessment.baseline, assessment.lead))

    if model.external:
        metric = _metric(model, model.external.assessment)
        sentences.append(f"{metric} on the test file: {with_interval(model.external.assessment.auc)}.")
        sentences += _adjustment(model.external.assessment)
        sentences += few_groups(model.external.assessment, opening="The test file has")
        sentences += miscalibration(model.external)
    return sentences


def _update(model: AssessedModel, before: Assessment) -> list[str]:
    assert model.parent
    sentences = [update_text(model.parent, model.classifier.explanation)]
    if model.is_binary:
        old, new = (each.calibrations[0].observed_expected for each in (before, model.assessment))
        sentences.append(
            f"Observed / expected was {with_interval(old, '.2f')}, and is now {with_interval(new, '.2f')} on held-out "
            "rows. The ranking of patients, and so the AUC, stays the same."
        )
        if _may_be(before.calibrations[0].intercept, 0) and _may_be(before.calibrations[0].slope, 1):
            sentences.append("These data do not show that the old model needed an update.")
    return sentences


def _may_be(estimate: Estimate | Undefined, value: float) -> bool:
    if isinstance(estimate, Undefined) or estimate.low is None or estimate.high is None:
        return False
    return estimate.low <= value <= estimate.high


def _adjustment(assessment: Assessment) -> list[str]:
    if assessment.unadjusted is None:
        return []
    plain = f"{assessment.unadjusted.auc.value:.3f}"
    return [f"That allows for the columns that foretell censoring. With plain censoring weights it would be {plain}."]


def _metric(model: AssessedModel, assessment: Assessment) -> str:
    if model.classifier.horizon is not None:
        return f"AUC at time {horizon_text(model)}"
    if model.is_binary:
        return "AUC"
    present_classes = sum(count > 0 for count in assessment.counts)
    return f"Mean AUC of the {present_classes} classes"


def design_text(model: AssessedModel) -> str:
    test = model.design.test
    if model.assessment.sites:
        sites = len(set(model.assessment.site_of_set or ()))
        if model.site_folds == sites:
            return f"leaving out each of {sites} sites in turn"
        return f"leaving out {sites:,} sites, in {model.site_folds} groups"
    if isinstance(test, KFold):
        repeated = f" with {model.repeats} repeats" if model.repeats > 1 else ""
        return f"{test.folds}-fold cross-validation{repeated}"
    return "one hold-out" if model.repeats == 1 else f"{model.repeats} hold-outs"


def _comparison(model: AssessedModel, baseline: Estimate, lead: Estimate) -> str:
    difference = f"the difference is {with_interval(lead, '+z.3f')}"
    if model.assessment.sites:
        difference = f"with each site counting alike, {difference}"
    verdict = _verdict("lasso" if model.equation else "ensemble", lead)
    simple = model.simple_model
    assert simple
    sentences = f"{simple.name} on the same rows: {with_interval(baseline)}. {verdict}: {difference}."
    if is_as_good(lead.high):
        but = ", but without `unpenalised`" if model.equation and model.equation.unpenalised else ""
        sentences += f" To save it, run `{simple.command}` {simple.how}{but}."
    return sentences


def _verdict(ours: str, lead: Estimate) -> str:
    if lead.high is not None and lead.high < 0:
        return "The simple model is better"
    if is_as_good(lead.high):
        return f"The simple model is as good, to within {USEFUL_LEAD:g}"
    if lead.low is not None and lead.low > 0:
        return f"The {ours} is better"
    return "These data cannot tell which is better"


def decision_rule(model: AssessedModel) -> str:
    threshold = model.classifier.threshold
    if threshold is None:
        return "The prediction is the likeliest class."
    positive = model.classifier.classes[1]
    chosen = f", a threshold chosen {threshold_aim(model)}" if model.classifier.has_chosen_threshold else ""
    rule = f'A probability of {threshold:.3g} or more is called "{positive}"{chosen}.'
    if model.classifier.horizon is None:
        return rule
    meaning = f'The probability is the risk of "{positive}" by time {horizon_text(model)}'
    if model.time_column:
        meaning += f', in the unit of "{model.time_column}"'
    if model.classifier.competing:
        meaning += f', where "{model.classifier.competing}" rules it out'
    return f"{meaning}. {rule}"


def threshold_aim(model: AssessedModel) -> str:
    if model.parent and model.classifier.has_threshold_of_unknown_aim:
        return "for the old model, and moved with the risks so that it calls the same patients positive"
    sensitivity = model.classifier.sensitivity
    return "by Youden's index" if sensitivity is None else f"for a sensitivity of {100 * sensitivity:g}% on average"


def make_up(model: AssessedModel) -> str:
    if model.equation:
        return f"The model is one equation with {counted(len(model.equation.terms), 'term')}."
    members = model.classifier.members
    what = composition(members)
    if len(members) > 1:
        what = f"a weighted average of {what}" if is_weighted(model) else f"the average of {what}"
    if model.parent:
        return f"The model is {what}."
    return f"The model is {what}, from {len(model.chosen)} of {counted(model.candidates, 'configuration')}."


def is_weighted(model: AssessedModel) -> bool:
    return any(member.weight != 1 for member in model.classifier.members)
