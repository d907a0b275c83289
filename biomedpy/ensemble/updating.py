"""A saved model, recalibrated to another hospital's patients. Folds of those patients judge the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from biomedpy._utils.arrays import Floats
from biomedpy._utils.disclosure import FEWEST_PATIENTS
from biomedpy._utils.text import counted
from biomedpy.ensemble.prevalence import KNOWN_PREVALENCE
from biomedpy.ensemble.threshold import choose_threshold, rates_on_new_rows
from biomedpy.errors import InputError
from biomedpy.evaluation.assessment import Assessment, assess, weights_for, with_rates
from biomedpy.model.classifier import Classifier
from biomedpy.model.explanation import CoxEquation, EnsembleExplanation, Equation, Explanation
from biomedpy.outcomes.predictions import Predictions
from biomedpy.predictors.linear import Linear
from biomedpy.predictors.proportional_hazards import ProportionalHazards
from biomedpy.resampling.sampling import stratified_order
from biomedpy.roc._variance import CHANCE
from biomedpy.stats.recalibration import (
    AGAINST_THE_REST,
    LOG_HAZARD,
    LOG_ODDS,
    MULTINOMIAL,
    Recalibration,
    Scale,
    recalibrate,
)

Method = Literal["intercept", "slope"]

FOLDS = 5
_FEWEST_PATIENTS = {"intercept": FEWEST_PATIENTS, "slope": 2 * FEWEST_PATIENTS}  # of each outcome
_USABLE_SLOPES = (0.02, 20)  # beyond them the model ranks these patients no better than chance, or separates them


@dataclass(frozen=True, eq=False)
class Updated:
    classifier: Classifier
    recalibration: Recalibration
    before: Assessment  # of the model as it was, on all rows
    after: Assessment  # of each fold, as the others updated the model
    predictions: Predictions  # the updated model's, for all rows


def updated(
    source: str,
    model: Classifier,
    values: Floats,
    rows: Predictions,
    method: Method,
    sensitivity: float | None,
    prevalence: float | None,
    is_foretold: bool,
) -> Updated:
    """`rows` are the model's own predictions from these `values`, and `source` is their table's name.

    `is_foretold` says that their weights come from a model of their censoring.
    """
    _check_outcomes(source, rows, method)
    before = assess([rows], crossed=False, prevalence=prevalence, is_foretold=is_foretold)
    if before.auc.high is not None and before.auc.high < CHANCE:
        raise _unrelated_risks(source, "update")
    scale, scores = _scale_and_scores(model, values)
    row_weights = weights_for([rows], prevalence)
    weights = np.ones(len(scores)) if row_weights is None else row_weights.values
    # Youden's index could cost a screening model its sensitivity, so such a threshold goes on calling the same rows.
    is_carried = model.has_threshold_of_unknown_aim and sensitivity is None
    is_chosen = (model.has_chosen_threshold or sensitivity is not None) and not is_carried

    def fitted_to(kept: NDArray[np.bool_], with_slope: bool) -> Recalibration:
        return recalibrate(scale, scores[kept], rows.truth[kept], weights[kept], with_slope)

    def predictions_by(recalibration: Recalibration) -> Predictions:
        return replace(rows, scores=scale.probabilities(recalibration.applied(scores)))

    recalibration = fitted_to(np.ones(len(scores), bool), method == "slope")
    _check_slope(source, recalibration)
    predictions = predictions_by(recalibration)
    if is_chosen:
        predictions = replace(predictions, threshold=choose_threshold([predictions], sensitivity))
    if is_carried:
        assert model.threshold is not None
        moved = recalibration.applied(logit(np.array([model.threshold])))
        predictions = replace(predictions, threshold=float(expit(moved[0])))

    held_out = np.empty_like(scores)
    folds = stratified_order(rows.outcome.strata, rows.groups, np.random.default_rng(0)).places % FOLDS
    for fold in range(FOLDS):
        of_fold = fitted_to(folds != fold, method == "slope")
        held_out[folds == fold] = predictions_by(of_fold).scores[folds == fold]

    after = assess(
        [replace(predictions, scores=held_out)], crossed=False, prevalence=prevalence, is_foretold=is_foretold
    )
    if scores.shape[1] == 1:  # the ranking is the same, which risks from several folds' updates would only blur
        after = replace(after, auc=before.auc, class_aucs=before.class_aucs, at_horizon=before.at_horizon)
    if is_carried:
        after = replace(after, accuracies=before.accuracies)
    if is_chosen:
        assert predictions.threshold is not None
        rates = rates_on_new_rows([predictions], predictions.threshold, sensitivity, prevalence)
        after = after if rates is None else with_rates(after, rates)

    classifier = replace(_recalibrated(model, scale, recalibration), threshold=predictions.threshold)
    return Updated(replace(classifier, sensitivity=sensitivity), recalibration, before, after, predictions)


def _check_outcomes(source: str, rows: Predictions, method: Method) -> None:
    outcome = rows.outcome
    for stratum, name in enumerate(outcome.stratum_names[: outcome.needed_strata]):
        patients = len(np.unique(rows.units[outcome.strata == stratum]))
        if patients < _FEWEST_PATIENTS[method]:
            remedy = "Give more patients"
            if patients >= _FEWEST_PATIENTS["intercept"]:
                remedy += ", or leave out `method` to update the intercept alone"
            raise InputError(
                f'{source}: "{name}" has {counted(patients, "patient")}, and updating the {method} takes '
                f"{_FEWEST_PATIENTS[method]}. {remedy}."
            )


def _check_slope(source: str, recalibration: Recalibration) -> None:
    lowest, highest = _USABLE_SLOPES
    if recalibration.slope < lowest:
        raise _unrelated_risks(source, "slope")
    if recalibration.slope > highest:
        raise InputError(
            f"{source}: the model's risks all but separate the outcomes here, so the slope has no sound estimate. "
            "Leave out `method` to update the intercept alone."
        )


def _unrelated_risks(source: str, means: str) -> InputError:
    return InputError(
        f"{source}: higher risks do not go with more events here, so no {means} can mend the model. Check `positive` "
        "and the columns' coding with `biomedpy validate`. If they are right, build a model with `biomedpy fit`."
    )


def _scale_and_scores(model: Classifier, values: Floats) -> tuple[Scale, Floats]:
    """An equation is updated on the scale of its own sum, so that it stays an equation."""
    log_odds = model.log_odds(values)
    if isinstance(model.explanation, CoxEquation):
        return LOG_HAZARD, np.log(np.logaddexp(0, log_odds))
    if log_odds.shape[1] == 1:
        return LOG_ODDS, log_odds
    if isinstance(model.explanation, Equation):
        return MULTINOMIAL, -np.logaddexp(0, -log_odds)  # the logarithms of its probabilities
    return AGAINST_THE_REST, log_odds


def _recalibrated(model: Classifier, scale: Scale, recalibration: Recalibration) -> Classifier:
    intercepts, slope = recalibration
    model = replace(model, explanation=_explanation(model, recalibration))
    if scale in (LOG_ODDS, AGAINST_THE_REST):
        return model.recalibrated(np.column_stack([np.full(len(intercepts), slope), intercepts]))

    [member] = model.members
    old = member.predictor
    new: ProportionalHazards | Linear
    if isinstance(old, ProportionalHazards):  # with one period
        new = ProportionalHazards(slope * old.coefficients, recalibration.applied(old.log_baseline))
    else:
        assert isinstance(old, Linear)
        new = Linear(slope * old.coefficients, recalibration.applied(old.intercepts))
    return replace(model, members=[replace(member, predictor=new)])


def _explanation(model: Classifier, recalibration: Recalibration) -> Explanation:
    explanation = model.explanation or EnsembleExplanation.of(model.members)
    actions = [note for note in explanation.actions if note.code != KNOWN_PREVALENCE]  # the intercept has moved on
    explanation = explanation.model_copy(update={"actions": actions})
    if isinstance(explanation, EnsembleExplanation):  # its partial dependence is of the old risks
        return explanation.model_copy(update={"partial_dependence": None})
    intercepts = intercepts_by_class(model.classes, recalibration)
    of_reference = intercepts[explanation.classes[0]]
    return explanation.recalibrated(
        {name: each - of_reference for name, each in intercepts.items()}, recalibration.slope
    )


def intercepts_by_class(classes: Sequence[str], recalibration: Recalibration) -> dict[str, float]:
    """Of two classes, the first's is 0."""
    intercepts = recalibration.intercepts.tolist()
    return dict(zip(classes, [0.0, *intercepts] if len(classes) == 2 else intercepts, strict=True))
