"""How predictions for rows that had no say in them turned out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from biomedpy import roc
from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note
from biomedpy.data.censoring import is_foretold_in
from biomedpy.evaluation.held_out_sets import (
    accuracies_of,
    brier_of,
    c_of,
    calibrations_of,
    groups_by_stratum,
    outcome_of,
    present_columns,
    repeating_units,
    rows_by_stratum,
    score_columns,
)
from biomedpy.evaluation.left_out_sites import (
    Sites,
    inflation_of_mean,
    mean_auc,
    mean_over_sites,
    pool_or_average,
    sets_by_site,
    shareable_sites,
    site_aucs,
)
from biomedpy.evaluation.without_intervals import rates_alone, value_alone
from biomedpy.outcomes.predictions import Predictions
from biomedpy.outcomes.survival import Survival
from biomedpy.roc._variance import CHANCE
from biomedpy.stats.auc import FEWEST_GROUPS, auc_of, difference_interval, held_out_interval
from biomedpy.stats.calibration import Calibration
from biomedpy.stats.censoring import CensoringWeights
from biomedpy.stats.censoring_model import StratifiedWeights
from biomedpy.stats.concordance import weighted_auc
from biomedpy.stats.undefined import Undefined
from biomedpy.stats.weights import PrevalenceWeights, Truth, Weights, observed_risk

_ABSENT = Undefined("no row is of this class")


class AtHorizon(NamedTuple):
    """What only a time to an event has."""

    observed_risk: roc.Estimate
    harrell_c: roc.Estimate


@dataclass(frozen=True, eq=False)
class Assessment:
    """With a time, all of it is at the horizon, where a row that was censored earlier has no weight."""

    predictions: Sequence[Predictions]
    weights: Weights | None  # of all of their rows: for censoring, or for a prevalence
    counts: list[int]  # different rows of each stratum, which for classes is each class
    auc: roc.Estimate  # of several classes, the mean of those that occur
    brier: roc.Estimate | Undefined
    class_aucs: list[roc.Estimate | Undefined]  # for each column
    accuracies: list[roc.Accuracy]  # likewise
    calibrations: list[Calibration]  # likewise
    at_horizon: AtHorizon | None
    groups: list[int] | None  # that have each needed stratum, if rows are grouped
    crossed: bool = True  # as `assess` was given it, like the next
    site_of_set: Sequence[str] | None = None
    baseline: roc.Estimate | None = None  # the simple model's AUC on the same rows
    lead: roc.Estimate | None = None  # the model's AUC less the baseline's
    is_baseline: bool = False  # whether the model is the simple model itself
    sites: Sites | None = None
    is_at_saved_threshold: bool = False  # or else each set of rows was called by a threshold of its own
    unadjusted: "Assessment | None" = None  # with the plain censoring weights, where a model of censoring gave its own

    @property
    def stratum_names(self) -> tuple[str, ...]:
        return self.predictions[0].outcome.stratum_names

    @property
    def needed_counts(self) -> dict[str, int]:
        """The rows of each class or, with a time, of those with the event by the horizon and of those free of any."""
        needed = self.stratum_names[: self.predictions[0].outcome.needed_strata]
        return dict(zip(needed, self.counts, strict=False))

    @property
    def calibration_by_class(self) -> dict[str, Calibration]:
        """Of two classes, the positive one alone."""
        classes = self.predictions[0].outcome.classes
        scored_classes = classes[1:2] if len(self.calibrations) == 1 else classes
        return dict(zip(scored_classes, self.calibrations, strict=True))

    def pooled(self, column: int) -> tuple[Truth, Floats, Indices | None]:
        """The truth and the risks of all sets' rows, and their patients if any repeats."""
        truth = np.concatenate([each.truth[:, column] for each in self.predictions])
        risks = np.concatenate([each.probabilities[:, column] for each in self.predictions])
        return truth, risks, repeating_units(self.predictions)

    @property
    def beats_chance(self) -> bool:
        return self.auc.low is not None and self.auc.low > CHANCE

    @property
    def has_few_groups(self) -> bool:
        """Then nothing has an interval."""
        if self.groups is None or self.sites:
            return False
        return any(0 < count < FEWEST_GROUPS for count in self.groups)


def assess(
    predictions: Sequence[Predictions],
    crossed: bool,
    baseline: Sequence[Predictions] = (),
    sites: Sequence[str] | None = None,
    prevalence: float | None = None,
    is_foretold: bool = False,
) -> Assessment:
    """`crossed` says whether each set's rows trained the other sets' models, and `baseline` has the same sets of rows.

    Given the site of each set, the site is the unit, and the AUC is that to be expected at a new one. Given the
    `prevalence` in the population, the two classes are weighted to it. `is_foretold` is for one set, whose weights
    come from a model of its own censoring.
    """
    weights = weights_for(predictions, prevalence)
    if is_foretold:
        outcome = outcome_of(predictions)
        assert isinstance(outcome, Survival)
        weights = StratifiedWeights(outcome.weights, outcome.follow_up.weights.values)
    if sites and len(sets_by_site(predictions, sites)) > 1:
        return _across_sites(predictions, weights, baseline, sites)
    assessment = _across_patients(predictions, weights, baseline, crossed)
    return _without_intervals(assessment) if assessment.has_few_groups else assessment


def with_rates(assessment: Assessment, rates: roc.Accuracy) -> Assessment:
    """Of two classes: those at the saved model's threshold."""
    if assessment.has_few_groups:
        rates = rates_alone(rates)
    return replace(assessment, accuracies=[rates], is_at_saved_threshold=True)


def with_unadjusted(assessment: Assessment, table_notes: Sequence[Note]) -> Assessment:
    """If the table's weights come from a model of its censoring, Kaplan and Meier's give a second assessment."""
    if not is_foretold_in(table_notes):
        return assessment
    sets = assessment.predictions
    rows, first_copies = np.unique(np.concatenate([each.rows for each in sets]), return_index=True)
    outcome = outcome_of(sets).take(first_copies)
    assert isinstance(outcome, Survival)
    plain = replace(outcome, table_weights=outcome.with_own_weights().weights)
    reweighted = [replace(each, outcome=plain.take(rows.searchsorted(each.rows))) for each in sets]
    return replace(assessment, unadjusted=assess(reweighted, assessment.crossed, sites=assessment.site_of_set))


def without_level(assessment: Assessment, reason: str) -> Assessment:
    """Without what depends on the share of events, for rows in which that is biased."""
    undefined = Undefined(reason)
    slopes = [replace(each, intercept=undefined, observed_expected=undefined) for each in assessment.calibrations]
    return replace(
        assessment,
        brier=undefined,
        accuracies=[replace(rates, ppv=None, npv=None) for rates in assessment.accuracies],
        calibrations=slopes,
        unadjusted=None if assessment.unadjusted is None else without_level(assessment.unadjusted, reason),
    )


def weights_for(sets: Sequence[Predictions], prevalence: float | None = None) -> Weights | None:
    """Of all of their rows. None where each counts once."""
    outcome = outcome_of(sets)
    if prevalence is not None:
        return PrevalenceWeights.of(outcome.truth[:, 0], prevalence)
    if not isinstance(outcome, Survival):
        return None
    own = outcome.follow_up.weights  # their variance allows for their having been estimated
    return own if len(sets) == 1 and np.array_equal(own.values, outcome.weights) else Weights(outcome.weights)


def _across_patients(
    predictions: Sequence[Predictions], weights: Weights | None, baseline: Sequence[Predictions], crossed: bool
) -> Assessment:
    present = present_columns(predictions)
    auc = auc_of(predictions, present)
    if isinstance(weights, CensoringWeights | StratifiedWeights):  # of one set, as `validate` has it
        [rows] = predictions
        auc = weighted_auc(rows.truth[:, 0], rows.scores[:, 0], weights, rows.groups)
    class_aucs: list[roc.Estimate | Undefined] = [
        held_out_interval(auc_of(predictions, [column]), crossed) if column in present else _ABSENT
        for column in score_columns(predictions)
    ]
    patients = repeating_units(predictions)
    assessment = Assessment(
        predictions=predictions,
        weights=weights,
        counts=rows_by_stratum(predictions),
        auc=held_out_interval(auc, crossed),
        brier=brier_of(predictions, patients, weights),
        class_aucs=class_aucs,
        accuracies=accuracies_of(predictions, patients, weights),
        calibrations=calibrations_of(predictions, patients, weights, crossed),
        at_horizon=_at_horizon(predictions, patients, weights, lambda: held_out_interval(c_of(predictions), crossed)),
        groups=groups_by_stratum(predictions),
        crossed=crossed,
    )
    if not baseline:
        return assessment
    baseline_auc = auc_of(baseline, present)
    return replace(
        assessment,
        baseline=held_out_interval(baseline_auc, crossed),
        lead=difference_interval(auc_of(predictions, present) - baseline_auc, crossed),
    )


def _across_sites(
    predictions: Sequence[Predictions], weights: Weights | None, baseline: Sequence[Predictions], sites: Sequence[str]
) -> Assessment:
    by_site = sets_by_site(predictions, sites)
    aucs = site_aucs(by_site)
    site_of_row = np.repeat(np.unique(sites, return_inverse=True)[1], [len(each.rows) for each in predictions])
    auc, pooled = pool_or_average(aucs)

    def pooled_c() -> roc.Estimate:
        return pool_or_average({site: c_of(sets) for site, sets in by_site.items()})[0]

    assessment = Assessment(
        predictions=predictions,
        weights=weights,
        counts=rows_by_stratum(predictions),
        auc=auc,
        brier=brier_of(predictions, site_of_row, weights),
        class_aucs=[pool_or_average(site_aucs(by_site, [column]))[0] for column in score_columns(predictions)],
        accuracies=accuracies_of(predictions, site_of_row, weights),
        calibrations=calibrations_of(predictions, site_of_row, weights, crossed=False),
        at_horizon=_at_horizon(predictions, site_of_row, weights, pooled_c),
        groups=groups_by_stratum(predictions),
        site_of_set=sites,
        sites=Sites(shareable_sites(predictions, by_site, aucs), pooled),
    )
    if len(by_site) < FEWEST_GROUPS:
        assessment = _with_intervals_of_ranking_alone(assessment)
    if not baseline:
        return assessment

    baseline_aucs = site_aucs(sets_by_site(baseline, sites))
    if pooled:
        baseline_auc, _ = pool_or_average(baseline_aucs)
    else:  # the two must be averaged alike
        baseline_auc = mean_auc(baseline_aucs)
    leads = [aucs[site].value - baseline_aucs[site].value for site in aucs]
    inflation = min(inflation_of_mean(aucs), inflation_of_mean(baseline_aucs))
    return replace(assessment, baseline=baseline_auc, lead=mean_over_sites(leads, inflation, lowest=-1))


def _at_horizon(
    sets: Sequence[Predictions],
    groups: Indices | None,
    weights: Weights | None,
    concordance: Callable[[], roc.Estimate],
) -> AtHorizon | None:
    outcome = outcome_of(sets)
    if not isinstance(outcome, Survival):
        return None
    assert weights
    return AtHorizon(observed_risk(outcome.is_event, weights, groups), concordance())


def _without_intervals(assessment: Assessment) -> Assessment:
    assessment = _with_intervals_of_ranking_alone(assessment)
    at_horizon = assessment.at_horizon
    if at_horizon:
        at_horizon = at_horizon._replace(harrell_c=roc.Estimate(at_horizon.harrell_c.value))
    return replace(
        assessment,
        auc=roc.Estimate(assessment.auc.value),
        class_aucs=[_alone(auc) for auc in assessment.class_aucs],
        at_horizon=at_horizon,
        baseline=value_alone(assessment.baseline),
        lead=value_alone(assessment.lead),
    )


def _with_intervals_of_ranking_alone(assessment: Assessment) -> Assessment:
    at_horizon = assessment.at_horizon
    if at_horizon:
        at_horizon = at_horizon._replace(observed_risk=roc.Estimate(at_horizon.observed_risk.value))
    return replace(
        assessment,
        brier=_alone(assessment.brier),
        accuracies=[rates_alone(rates) for rates in assessment.accuracies],
        calibrations=[_calibration_alone(each) for each in assessment.calibrations],
        at_horizon=at_horizon,
    )


def _calibration_alone(found: Calibration) -> Calibration:
    return replace(
        found,
        intercept=_alone(found.intercept),
        slope=_alone(found.slope),
        observed_expected=_alone(found.observed_expected),
    )


def _alone(estimate: roc.Estimate | Undefined) -> roc.Estimate | Undefined:
    return estimate if isinstance(estimate, Undefined) else roc.Estimate(estimate.value)
