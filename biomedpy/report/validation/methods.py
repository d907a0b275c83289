"""The methods paragraph of a validation. It states what this one did, and nothing that it did not."""

import platform
from collections.abc import Iterator

import numpy as np
import scipy

from biomedpy._utils.text import counted
from biomedpy.data.table import DEPENDENT_ROWS
from biomedpy.evaluation.validation.cohort import Cohort, Predicted
from biomedpy.evaluation.validation.summary import POOLED, Summary, entries
from biomedpy.report.formats import one_line
from biomedpy.report.validation.cautions import joined
from biomedpy.report.validation.text import cohort_sentence
from biomedpy.version import __version__


def methods(cohort: Cohort, summary: Summary) -> str:
    each = [fields for *_, fields in entries(summary)]
    parts = _design(cohort, summary), _measures(cohort, each), _decisions(cohort, summary), _parts(cohort, each)
    versions = f"Python {platform.python_version()}, NumPy {np.__version__} and SciPy {scipy.__version__}"
    closing = f"The analysis used biomedpy {__version__}, with {versions}."
    return one_line(" ".join([*(sentence for part in parts for sentence in part), closing]))


def _design(cohort: Cohort, summary: Summary) -> Iterator[str]:
    def called(model: Predicted) -> str:
        return f'the risks in column "{model.name}"' if model.outside is None else f'the model "{model.name}"'

    yield f"We evaluated {joined(map(called, cohort.models), most=99)} on {cohort_sentence(summary)}"
    if any(model.outside is not None for model in cohort.models):
        yield "No model was refitted or recalibrated, and missing inputs were handled as in its training."
    else:
        yield "The risks were used as given."


def _measures(cohort: Cohort, each: list[Summary]) -> Iterator[str]:
    grouped = cohort.groups is not None
    yield (
        "Discrimination is the area under the ROC curve (AUC)"
        + ("" if grouped else ", with DeLong's interval")
        + ", and overall error the Brier score."
    )
    if len(cohort.classes) > 2:
        yield "The classes' mean AUC has an interval on the logit scale."
    yield (
        "Calibration is the ratio of observed to expected events, with an interval on the log scale; the intercept of "
        "a logistic regression with the risk's logit as an offset; and the slope of one on that logit"
        + ("." if grouped else ", both with Wald intervals.")
    )
    knots = sorted({fields["calibration_curve"]["knots"] for fields in each if fields["calibration_curve"]})
    if knots:
        splines = [str(count) for count in knots if count]
        forms = [f"a restricted cubic spline of the logit, with {joined(splines, 'or')} knots"] if splines else []
        forms += ["the logit alone" + ", where the data could not bear a spline" * bool(splines)] * (0 in knots)
        yield f"The calibration curve is a logistic regression on {', or on '.join(forms)}."
    if certain := max(fields["n_certain"] for fields in each):
        rows = "up to " * (len(each) > 1) + counted(certain, "row")
        yield f"The intercept, slope and curve leave out {rows} with a risk of exactly 0 or 1."
    if grouped:
        yield (
            "As patients have several rows, variances come from a jackknife that leaves out one patient at a time, "
            "intervals use Student's t, and that of the AUC is on the logit scale."
        )
    elif any(note.startswith(DEPENDENT_ROWS) for note in cohort.notes):
        yield "The rows were treated as independent, though the table suggests that they are not."
    yield "All intervals are 95%."


def _decisions(cohort: Cohort, summary: Summary) -> Iterator[str]:
    yield "Net benefit is that of treating every row whose risk is at least the threshold."
    rules = [
        f'{model.threshold:.4g} for "{model.name}" '
        + ("(saved with the model)" if model.threshold == model.frozen else "(given for this analysis)")
        for model in cohort.models
        if model.threshold is not None
    ]
    rates = "Sensitivity, specificity and predictive values, with Wilson's intervals,"
    if rules:
        yield f"{rates} are at a threshold of {joined(rules, most=99)}."
    elif len(cohort.classes) > 2:
        yield f"{rates} are those of predicting the likeliest class."
    if len(cohort.models) > 1:
        tests = "by DeLong's test, and Brier scores by the paired t-test"
        tests = tests if cohort.groups is None else "and Brier scores by paired jackknife tests"
        sites = " The sites' own AUCs were also compared by the paired t-test."
        yield (
            f'AUCs were compared with that of "{cohort.models[0].name}" {tests}, without adjustment for their number.'
            + sites
            * any((pair.get("across_sites") or {}).get("auc_p_value") is not None for pair in summary["comparisons"])
        )


def _parts(cohort: Cohort, each: list[Summary]) -> Iterator[str]:
    if cohort.sites:
        pooled = [fields["pooled"] for fields in each]
        yield f'The figures were computed over all rows, and again for each value of "{cohort.sites.column}".'
        if any(one[name] is not None for one in pooled for name in POOLED):
            yield (
                "The sites' AUCs (logit scale), intercepts, slopes and ratios (log scale) were pooled by "
                "random-effects meta-analysis, with REML and Knapp-Hartung intervals."
            )
            if any(one[f"{name}_prediction95"] for one in pooled for name in POOLED):
                yield "With k sites, the prediction interval for a new one uses t with k - 2 degrees of freedom."
            if left_out := {site for one in pooled for sites in one["left_out"].values() for site in sites}:
                yield f"A pooled figure leaves out any site that lacks it or its variance: {len(left_out):,} in all."
    if cohort.subgroups:
        columns = joined((f'"{parts.column}"' for parts in cohort.subgroups), most=99)
        yield f"Subgroups by {columns} were described, and not tested against each other."
