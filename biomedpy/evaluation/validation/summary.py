"""The figures of a validation, as plain values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from biomedpy import roc
from biomedpy._utils.arrays import Floats, Indices
from biomedpy.evaluation.validation.cohort import Cohort, Predicted
from biomedpy.roc._estimates import compare, jackknife_deviations
from biomedpy.stats import net_benefit
from biomedpy.stats.auc import AucMeasure, Cases
from biomedpy.stats.calibration import Groups, SmoothCurve, Truth, calibration, smooth_curve
from biomedpy.stats.pooling import Pooled, Sites, pool, pool_aucs, pool_ratios
from biomedpy.stats.undefined import Undefined, as_fields, reasons

Summary = dict[str, Any]
Figures = dict[str, roc.Estimate | Undefined]

POOLED: dict[str, Callable[[Sites], Pooled]] = {
    "auc": pool_aucs,
    "calibration_intercept": pool,
    "calibration_slope": pool,
    "observed_expected": pool_ratios,
}
RATES = {  # and why each may be undefined
    "sensitivity": "no row had the event",
    "specificity": "every row had the event",
    "ppv": "no row was called positive",
    "npv": "every row was called positive",
}
COUNTS = ("true_positives", "false_positives", "true_negatives", "false_negatives")


@dataclass(frozen=True, eq=False)
class Series:
    """One model's risks of one outcome."""

    model: str
    of_class: str | None  # None where there are two
    truth: Truth
    risks: Floats
    called: Truth | None
    groups: Groups

    def among(self, rows: Indices) -> "Series":
        called, groups = (None if each is None else each[rows] for each in (self.called, self.groups))
        return Series(self.model, self.of_class, self.truth[rows], self.risks[rows], called, groups)

    @property
    def has_both(self) -> bool:
        return bool(self.truth.any() and not self.truth.all())


def series_of(cohort: Cohort, model: Predicted) -> list[Series]:
    if len(cohort.classes) == 2:
        risks = model.risks[:, 0]
        called = None if model.threshold is None else risks >= model.threshold
        return [Series(model.name, None, cohort.labels == 1, risks, called, cohort.groups)]
    likeliest = model.risks.argmax(axis=1)
    return [
        Series(model.name, name, cohort.labels == code, model.risks[:, code], likeliest == code, cohort.groups)
        for code, name in enumerate(cohort.classes)
    ]


def entries(summary: Summary) -> Iterator[tuple[str, str | None, Summary]]:
    """The model, the class and the fields of each Series."""
    for model, fields in summary["models"].items():
        for name, of_class in fields.get("by_class", {None: fields}).items():
            yield model, name, of_class


def summarise(cohort: Cohort) -> Summary:
    counts, is_binary = np.bincount(cohort.labels, minlength=len(cohort.classes)).tolist(), len(cohort.classes) == 2
    subject, *others = (series_of(cohort, model) for model in cohort.models)
    return {
        "n": len(cohort.labels),
        "events": counts[1] if is_binary else None,
        "n_groups": _count(cohort.groups),
        "n_dropped": cohort.dropped,
        "n_duplicates_dropped": cohort.copies,
        "label": cohort.label,
        "positive": cohort.classes[1] if is_binary else None,
        "classes": dict(zip(cohort.classes, counts, strict=True)),
        "site": cohort.sites and cohort.sites.column,
        "models": {model.name: _model(cohort, model) for model in cohort.models},
        "comparisons": [_compared(cohort, *pair) for other in others for pair in zip(subject, other, strict=True)],
    }


def _model(cohort: Cohort, model: Predicted) -> Summary:
    each = [_series(cohort, series, model.threshold) for series in series_of(cohort, model)]
    about = {"outside_training": model.outside, "seems_trained_here": model.saw_rows}
    if len(each) == 1:
        return each[0] | about
    present = np.unique(cohort.labels)
    cases = Cases(
        cohort.labels[:, None] == present, np.arange(len(cohort.labels)) if cohort.groups is None else cohort.groups
    )
    return {
        "n": len(cohort.labels),
        **as_fields({"auc": AucMeasure([cases]).of([model.risks[:, present]]).interval(crossed=False)}),
        "brier": sum(fields["brier"] for fields in each),
        "by_class": dict(zip(cohort.classes, each, strict=True)),
    } | about


def _series(cohort: Cohort, series: Series, threshold: float | None) -> Summary:
    truth, risks = series.truth, series.risks
    fields: Summary = _judged(series)[0] | {"threshold": threshold, "distinct_risks": len(np.unique(risks))}
    usable = threshold is not None and threshold < 1
    fields["net_benefit_at_threshold"] = net_benefit.net_benefit(truth, risks, [threshold or 0])[0] if usable else None
    fields["net_benefit"] = net_benefit.net_benefit(truth, risks, net_benefit.USUAL)
    if cohort.sites:
        sites = {name: _judged(series.among(rows)) for name, rows in cohort.sites.rows.items()}
        fields["by_site"] = {name: of_site for name, (of_site, _) in sites.items()}
        fields["pooled"] = _pooled({name: figures for name, (_, figures) in sites.items()})
    if cohort.subgroups:
        fields["by_subgroup"] = {
            parts.column: {name: _judged(series.among(rows))[0] for name, rows in parts.rows.items()}
            for parts in cohort.subgroups
        }
    curve = smooth_curve(truth, risks, series.groups)
    fields["calibration_curve"] = _curve(curve) if isinstance(curve, SmoothCurve) else None
    fields["undefined"] |= reasons({"calibration_curve": curve if series.has_both else _one_class(series)})
    return fields | {"decision_curve": net_benefit.net_benefit(truth, risks, net_benefit.CURVE)}


def _judged(series: Series) -> tuple[Summary, Figures]:
    """What is given for all rows, for a site and for a subgroup alike."""
    truth, risks, groups = series.truth, series.risks, series.groups
    fit = calibration(truth, risks, groups)
    figures: Figures
    if series.has_both:
        figures = {"auc": roc.auc_interval(truth, risks, groups=groups), **fit.figures}
    else:
        figures = {**dict.fromkeys(POOLED, _one_class(series)), "observed_expected": fit.observed_expected}
    counts: Summary = dict.fromkeys(COUNTS)
    rates: Figures = dict.fromkeys(RATES, Undefined("there is no threshold"))
    if series.called is not None:
        accuracy = roc.accuracy(truth, series.called, groups=groups)
        rates = {rate: getattr(accuracy, rate) or Undefined(reason) for rate, reason in RATES.items()}
        counts = {name: getattr(accuracy, name) for name in COUNTS}
    fields = {
        "n": len(truth),
        "events": int(truth.sum()),
        "n_groups": _count(groups),
        "expected": float(risks.sum()),
        **as_fields(figures),
        "brier": float(np.mean((risks - truth) ** 2)),
        **as_fields(rates),
        **counts,
        "n_certain": fit.certain,
        "n_certain_and_wrong": fit.certain_and_wrong,
        "undefined": reasons(figures | rates),
    }
    return fields, figures


def _one_class(series: Series) -> Undefined:
    return Undefined(RATES["specificity" if series.truth.any() else "sensitivity"])


def _pooled(sites: dict[str, Figures]) -> Summary:
    fields: Summary = {}
    found = {name: pooling({site: each[name] for site, each in sites.items()}) for name, pooling in POOLED.items()}
    for name, pooled in found.items():
        fields |= as_fields({name: pooled.mean}) | {
            f"{name}_prediction95": None if isinstance(pooled.prediction, Undefined) else list(pooled.prediction),
            f"{name}_tau2": pooled.tau2,
            f"{name}_sites": pooled.sites,
        }
    lacking = {name: pooled.mean for name, pooled in found.items()}
    lacking_predictions = {f"{name}_prediction95": pooled.prediction for name, pooled in found.items()}
    return fields | {
        "left_out": {name: pooled.left_out for name, pooled in found.items() if pooled.left_out},
        "undefined": reasons(lacking) | reasons(lacking_predictions),
    }


def _curve(curve: SmoothCurve) -> Summary:
    return {
        "knots": curve.knots,
        "risk": curve.risks.tolist(),
        "observed": curve.observed.tolist(),
        "observed_ci95": curve.band and np.column_stack(curve.band).tolist(),
    }


def _compared(cohort: Cohort, first: Series, second: Series) -> Summary:
    truth, groups = first.truth, first.groups
    areas = roc.compare_auc(truth, first.risks, second.risks, groups=groups) if first.has_both else None
    errors = _mean_difference((first.risks - truth) ** 2 - (second.risks - truth) ** 2, groups)
    fields: Summary = {"first": first.model, "second": second.model, "class": first.of_class}
    fields |= _test("auc", areas) | _test("brier", errors)
    if cohort.sites:
        sites = [(first.among(rows), second.among(rows)) for rows in cohort.sites.rows.values()]
        leads = [roc.auc(a.truth, a.risks) - roc.auc(b.truth, b.risks) for a, b in sites if a.has_both]
        test = _mean_difference(np.array(leads), None) if leads else None
        fields["across_sites"] = {"sites": len(leads)} | _test("auc", test)
    return fields


def _mean_difference(differences: Floats, groups: Groups) -> roc.Comparison:
    """The paired t-test, which is what leaving out each unit in turn amounts to when no unit has two rows."""
    mean = float(differences.mean())
    units = np.arange(len(differences)) if groups is None else np.unique(groups, return_inverse=True)[1]
    if not units.any():
        return roc.Comparison(mean)
    left_out = (differences.sum() - np.bincount(units, differences)) / (len(units) - np.bincount(units))
    deviations = jackknife_deviations(left_out)
    return compare(mean, deviations, np.zeros_like(deviations), len(deviations) - 1)


def _test(name: str, test: roc.Comparison | None) -> Summary:
    return {
        f"{name}_difference": test and test.difference,
        f"{name}_difference_ci95": None if test is None or test.low is None else [test.low, test.high],
        f"{name}_p_value": test and test.p,
    }


def _count(groups: Groups) -> int | None:
    return None if groups is None else len(np.unique(groups))
