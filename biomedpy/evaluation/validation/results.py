"""Every statistic of a validation. The text, the page, the figures, the tables and the JSON are all made from these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy import roc
from biomedpy._utils.arrays import Floats
from biomedpy.data.cases.partitions import WITHHELD_SITES, Sites
from biomedpy.evaluation.validation.cohort import Cohort, JudgedModel
from biomedpy.evaluation.validation.comparisons import ModelComparison, compare_models
from biomedpy.evaluation.validation.performance import Part, Performance, lacks_an_outcome, performance, withheld
from biomedpy.evaluation.validation.subgroups import judge_subgroups
from biomedpy.outcomes.metrics import measure
from biomedpy.outcomes.predictions import Predictions
from biomedpy.stats import net_benefit
from biomedpy.stats.auc import FEWEST_GROUPS, auc_of, held_out_interval
from biomedpy.stats.calibration import SmoothCurve, smooth_curve
from biomedpy.stats.pooling import Pooled, pool_intercepts, pool_ratios, pool_site_aucs, pool_slopes
from biomedpy.stats.site_likelihoods import SiteRows
from biomedpy.stats.undefined import Undefined


class NetBenefit(NamedTuple):
    threshold: float
    model: float
    treat_all: float


@dataclass(frozen=True)
class SiteResults:
    column: str
    by_site: dict[str, Part]  # every site
    judged: dict[str, Performance]  # what is pooled: the other sites, and then the withheld ones as one
    pooled: dict[str, Pooled]  # by the names in MAIN_METRICS

    @property
    def withheld_together(self) -> Performance | None:
        return self.judged.get(WITHHELD_SITES)

    @property
    def lines(self) -> dict[str, Part]:
        """Of a table for reading: every site, and then the withheld ones as one."""
        return {**self.by_site, **self.judged}

    @property
    def has_pooled_means(self) -> bool:
        return any(isinstance(pooled.mean, roc.Estimate) for pooled in self.pooled.values())

    @property
    def prediction_intervals(self) -> dict[str, tuple[float, float]]:
        """For a new site, of the metrics that have one."""
        intervals = {metric: pooled.prediction for metric, pooled in self.pooled.items()}
        return {metric: limits for metric, limits in intervals.items() if not isinstance(limits, Undefined)}


@dataclass(frozen=True, eq=False)
class RiskResults:
    """How one model's risks of one outcome fared: of the event, or of one of several classes against the rest."""

    model: JudgedModel
    column: int  # of the model's predictions
    class_name: str | None  # None where there are two classes
    overall: Performance
    calibration_curve: SmoothCurve | Undefined
    net_benefit: list[NetBenefit]  # at the usual thresholds
    net_benefit_at_threshold: NetBenefit | None
    decision_curve: list[NetBenefit]
    sites: SiteResults | None
    subgroups: dict[str, dict[str, Part]]  # by column, and then by its value

    @property
    def truth(self) -> NDArray[np.bool_]:
        return self.model.predictions.truth[:, self.column]

    @property
    def risks(self) -> Floats:
        return self.model.predictions.probabilities[:, self.column]

    @property
    def threshold(self) -> float | None:
        return self.model.predictions.threshold

    @property
    def distinct_risks(self) -> int:
        return len(np.unique(self.risks))

    @property
    def has_both_outcomes(self) -> bool:
        return self.overall.rarer_outcome_rows > 0

    @property
    def has_rates(self) -> bool:
        return self.overall.accuracy is not None

    @property
    def undefined(self) -> dict[str, Undefined]:
        """What all rows together cannot give, by its name."""
        statistics = {**self.overall.estimates, "calibration_curve": self.calibration_curve}
        return {name: each for name, each in statistics.items() if isinstance(each, Undefined)}


@dataclass(frozen=True)
class OverClasses:
    auc: roc.Estimate  # the mean over the classes that some row has
    brier: float  # the sum over all classes


@dataclass(frozen=True, eq=False)
class ModelResults:
    model: JudgedModel
    by_class: list[RiskResults]  # of two classes, the event's alone
    over_classes: OverClasses | None  # None where there are two


@dataclass(frozen=True, eq=False)
class Results:
    cohort: Cohort
    models: list[ModelResults]  # the first is the subject
    comparisons: list[ModelComparison]  # of the subject with each of the others

    @property
    def each_risk(self) -> list[RiskResults]:
        """Model by model, and class by class."""
        return [risk for model in self.models for risk in model.by_class]

    @property
    def risks_by_class(self) -> list[tuple[RiskResults, ...]]:
        """For each class, every model's."""
        return list(zip(*(model.by_class for model in self.models), strict=True))


def evaluate(cohort: Cohort) -> Results:
    class_names: Sequence[str | None] = [None] if cohort.is_binary else cohort.outcome.classes
    models = []
    for model in cohort.models:
        by_class = [_judge_risk(cohort, model, column, name) for column, name in enumerate(class_names)]
        over_classes = None if cohort.is_binary else _over_classes(model.predictions)
        models.append(ModelResults(model, by_class, over_classes))

    subject, *others = cohort.models
    comparisons = [
        compare_models(subject, other, column, name, cohort.sites)
        for other in others
        for column, name in enumerate(class_names)
    ]
    return Results(cohort, models, comparisons)


def _judge_risk(cohort: Cohort, model: JudgedModel, column: int, class_name: str | None) -> RiskResults:
    predictions = model.predictions
    truth = predictions.truth[:, column]
    risks = predictions.probabilities[:, column]
    at_threshold = None
    if predictions.threshold is not None and predictions.threshold < 1:  # at 1, the odds are infinite
        (at_threshold,) = _net_benefit(truth, risks, [predictions.threshold])
    return RiskResults(
        model=model,
        column=column,
        class_name=class_name,
        overall=performance(predictions, column),
        calibration_curve=lacks_an_outcome(truth) or smooth_curve(truth, risks, predictions.groups),
        net_benefit=_net_benefit(truth, risks, net_benefit.USUAL),
        net_benefit_at_threshold=at_threshold,
        decision_curve=_net_benefit(truth, risks, net_benefit.CURVE),
        sites=None if cohort.sites is None else _judge_sites(predictions, column, cohort.sites),
        subgroups={parts.column: judge_subgroups(predictions, column, parts) for parts in cohort.subgroups},
    )


def _net_benefit(truth: NDArray[np.bool_], risks: Floats, thresholds: Sequence[float]) -> list[NetBenefit]:
    return [NetBenefit(**point) for point in net_benefit.net_benefit(truth, risks, thresholds)]


def _judge_sites(predictions: Predictions, column: int, sites: Sites) -> SiteResults:
    of_sites = {name: predictions.take(rows) for name, rows in sites.judged.items()}
    judged = {name: performance(site, column) for name, site in of_sites.items()}
    by_site: dict[str, Part] = {}
    for name, rows in sites.rows.items():
        by_site[name] = judged[name] if name in judged else withheld(predictions.take(rows))
    return SiteResults(sites.column, by_site, judged, _pool(of_sites, column))


def _pool(sites: Mapping[str, Predictions], column: int) -> dict[str, Pooled]:
    aucs = {name: lacks_an_outcome(site.truth[:, column]) or auc_of([site], [column]) for name, site in sites.items()}
    rows = {
        name: SiteRows(site.truth[:, column], site.probabilities[:, column], site.groups)
        for name, site in sites.items()
    }
    return {
        "auc": pool_site_aucs(aucs),
        "calibration_intercept": pool_intercepts(rows),
        "calibration_slope": pool_slopes({name: lacks_an_outcome(site.truth) or site for name, site in rows.items()}),
        "observed_expected": pool_ratios(rows),
    }


def _over_classes(predictions: Predictions) -> OverClasses:
    present_classes = np.unique(predictions.labels).tolist()
    mean_auc = auc_of([predictions], present_classes)
    has_few_groups = predictions.groups is not None and mean_auc.fewest_units < FEWEST_GROUPS
    auc = roc.Estimate(mean_auc.value) if has_few_groups else held_out_interval(mean_auc, crossed=False)
    return OverClasses(auc, measure("test_brier", predictions))
