"""A validation's results as JSON, whose keys docs/reference/validation.md lists."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from biomedpy import roc
from biomedpy._utils.notes import Note
from biomedpy.evaluation.validation.comparisons import ModelComparison
from biomedpy.evaluation.validation.performance import Part
from biomedpy.evaluation.validation.results import ModelResults, Results, RiskResults
from biomedpy.stats.calibration import SmoothCurve
from biomedpy.stats.pooling import Pooled
from biomedpy.stats.undefined import Undefined, as_fields, reasons

Json = dict[str, Any]


def as_json(results: Results, notes: Sequence[Note]) -> Json:
    cohort = results.cohort
    return {
        "n": len(cohort),
        "events": cohort.events,
        "n_groups": cohort.patients,
        "n_dropped": cohort.incomplete_rows,
        "n_duplicates_dropped": cohort.duplicate_rows,
        "label": cohort.label,
        "positive": cohort.outcome.classes[1] if cohort.is_binary else None,
        "classes": cohort.class_counts,
        "site": None if cohort.sites is None else cohort.sites.column,
        "apparent": cohort.is_apparent,
        "models": {each.model.name: _model(each) for each in results.models},
        "comparisons": [_comparison(each) for each in results.comparisons],
        "notes": list(notes),
    }


def _model(results: ModelResults) -> Json:
    model = results.model
    if results.over_classes is None:
        fields = _risk(results.by_class[0])
    else:
        fields = {
            "n": len(model.predictions.rows),
            **as_fields({"auc": results.over_classes.auc}),
            "brier": results.over_classes.brier,
            "by_class": {risk.class_name: _risk(risk) for risk in results.by_class},
        }
    fields["outside_training"] = None if model.is_column else [asdict(each) for each in model.outside_training]
    fields["seems_trained_here"] = model.seems_trained_here
    return fields


def _risk(risk: RiskResults) -> Json:
    at_threshold = risk.net_benefit_at_threshold
    fields = _performance(risk.overall)
    fields["undefined"] = reasons(risk.undefined)
    fields["threshold"] = risk.threshold
    fields["distinct_risks"] = risk.distinct_risks
    fields["net_benefit_at_threshold"] = None if at_threshold is None else at_threshold._asdict()
    fields["net_benefit"] = [point._asdict() for point in risk.net_benefit]
    if risk.sites is not None:
        fields["by_site"] = _parts(risk.sites.by_site)
        together = risk.sites.withheld_together
        fields["withheld_sites"] = None if together is None else _performance(together)
        fields["pooled"] = _pooled(risk.sites.pooled)
    if risk.subgroups:
        fields["by_subgroup"] = {column: _parts(parts) for column, parts in risk.subgroups.items()}
    fields["calibration_curve"] = _calibration_curve(risk.calibration_curve)
    fields["decision_curve"] = [point._asdict() for point in risk.decision_curve]
    return fields


def _parts(parts: Mapping[str, Part]) -> Json:
    return {name: _performance(part) for name, part in parts.items()}


def _performance(performance: Part) -> Json:
    return {
        "n": performance.rows,
        "events": performance.events,
        "n_groups": performance.patients,
        "expected": performance.expected_events,
        **as_fields(performance.main_metrics),
        "brier": performance.brier,
        **as_fields(performance.rates),
        **performance.confusion_counts,
        "n_certain": performance.certain,
        "n_certain_and_wrong": performance.certain_and_wrong,
        "undefined": reasons(performance.estimates),
    }


def _pooled(metrics: Mapping[str, Pooled]) -> Json:
    fields: Json = {}
    for name, pooled in metrics.items():
        fields |= as_fields({name: pooled.mean})
        fields[f"{name}_prediction95"] = None if isinstance(pooled.prediction, Undefined) else list(pooled.prediction)
        fields[f"{name}_tau2"] = pooled.tau2
        fields[f"{name}_sites"] = pooled.sites
    means = {name: pooled.mean for name, pooled in metrics.items()}
    predictions = {f"{name}_prediction95": pooled.prediction for name, pooled in metrics.items()}
    fields["left_out"] = {name: pooled.left_out for name, pooled in metrics.items() if pooled.left_out}
    fields["undefined"] = reasons(means) | reasons(predictions)
    return fields


def _calibration_curve(curve: SmoothCurve | Undefined) -> Json | None:
    if isinstance(curve, Undefined):
        return None
    return {
        "knots": curve.knots,
        "risk": curve.risks.tolist(),
        "observed": curve.observed.tolist(),
        "observed_ci95": None if curve.band is None else np.column_stack(curve.band).tolist(),
    }


def _comparison(comparison: ModelComparison) -> Json:
    fields: Json = {
        "first": comparison.first,
        "second": comparison.second,
        "class": comparison.class_name,
        **_test("auc", comparison.auc),
        **_test("brier", comparison.brier),
    }
    if comparison.across_sites is not None:
        fields["across_sites"] = {"sites": comparison.across_sites.sites, **_test("auc", comparison.across_sites.auc)}
    return fields


def _test(name: str, test: roc.Comparison | None) -> Json:
    return {
        f"{name}_difference": None if test is None else test.difference,
        f"{name}_difference_ci95": None if test is None or test.low is None else [test.low, test.high],
        f"{name}_p_value": None if test is None else test.p,
    }
