"""The figures of an ROC analysis, as plain values."""

import math
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np

from biomedpy import roc
from biomedpy.data.scored_cases import Cases

Summary = dict[str, Any]

# Each partial area's key, and its range.
RANGES: dict[str, dict[str, Any]] = {"pauc_sens90": {"sensitivity": 0.9}, "pauc_spec90": {"specificity": 0.9}}
MEASURES = ("sensitivity", "specificity", "ppv", "npv")


@dataclass(frozen=True)
class Settings:
    sensitivity: float = 0.9
    specificity: float = 0.9
    resamples: int = 2000
    seed: int = 0


def summarise_cases(cases: Cases, settings: Settings) -> Summary:
    overall = summarise(cases.positive, cases.scores, cases.groups, settings)
    return {
        "positive": cases.classes[1],
        "negative": cases.classes[0],
        "n_dropped": cases.dropped,
        **overall,
        "by": cases.by,
        "subgroups": {name: _subgroup(cases, rows, settings, overall) for name, rows in cases.subgroups.items()},
        "settings": asdict(settings),
    }


def summarise(
    positive: np.ndarray, scores: dict[str, np.ndarray], groups: np.ndarray | None, settings: Settings
) -> Summary:
    """Every figure for one set of cases. With one class only, each score's entry is None."""
    both = 0 < positive.sum() < len(positive)
    bootstrap: dict[str, Any] = {"groups": groups, "resamples": settings.resamples, "seed": settings.seed}
    summary: Summary = {
        "n_positive": int(positive.sum()),
        "n_negative": int((~positive).sum()),
        "n_groups": None if groups is None else _count(groups),
        "n_positive_groups": None if groups is None else _count(groups[positive]),
        "n_negative_groups": None if groups is None else _count(groups[~positive]),
        "scores": {
            name: _areas(positive, values, bootstrap) | _points(positive, values, groups, settings) if both else None
            for name, values in scores.items()
        },
        "comparisons": [
            {"first": a, "second": b} | _compare(positive, scores[a], scores[b], bootstrap)
            for a, b in combinations(scores if both else [], 2)
        ],
    }
    if len(scores) == 2:
        test = summary["comparisons"][0]["auc"] if both else None
        summary["paired_delong"] = test and {"auc_difference": test["difference"]} | {
            key: test[key] for key in ("ci95", "covariance", "z", "p")
        }
    return summary


def _subgroup(cases: Cases, rows: np.ndarray, settings: Settings, overall: Summary) -> Summary:
    """The same for some of the rows, and how the thresholds chosen on all rows fare there."""
    positive, groups = cases.positive[rows], None if cases.groups is None else cases.groups[rows]
    scores = {name: values[rows] for name, values in cases.scores.items()}
    return summarise(positive, scores, groups, settings) | {
        "at_overall_thresholds": {
            name: {
                rule: _accuracy(roc.accuracy(positive, values >= _threshold(point), groups=groups))
                for rule, point in overall["scores"][name]["operating_points"].items()
            }
            for name, values in scores.items()
        }
    }


def _areas(positive: np.ndarray, scores: np.ndarray, bootstrap: dict[str, Any]) -> Summary:
    area = roc.auc_interval(positive, scores, groups=bootstrap["groups"])
    fields: Summary = {"auc": area.value, "delong_variance": area.variance, "delong_ci95": _interval(area)}
    for key, limit in RANGES.items():
        partial = roc.partial_auc(positive, scores, **limit)
        fields[f"{key}_raw"], fields[f"{key}_index"] = partial.raw, partial.index
        fields[f"{key}_index_ci95"] = _interval(roc.partial_auc_interval(positive, scores, **limit, **bootstrap))
        if "specificity" in limit:
            # As in pROC, the correction is undefined below chance. Rounding must not put chance itself there.
            fields[f"{key}_mcclish"] = partial.mcclish if partial.mcclish > 0.5 - 1e-12 else None
            fields[f"{key}_mcclish_unrestricted"] = partial.mcclish
    fit = roc.binormal(positive, scores)
    return fields | {"binormal": fit and asdict(fit)}


def _points(positive: np.ndarray, scores: np.ndarray, groups: np.ndarray | None, settings: Settings) -> Summary:
    curve = roc.curve(positive, scores)
    best = curve.youden_indices
    youden = list(zip(curve.sensitivity[best].tolist(), curve.specificity[best].tolist(), strict=True))
    points = {
        "youden": roc.operating_point(positive, scores, groups=groups),
        "sensitivity": roc.operating_point(positive, scores, sensitivity=settings.sensitivity, groups=groups),
        "specificity": roc.operating_point(positive, scores, specificity=settings.specificity, groups=groups),
    }
    return {
        "distinct_scores": len(curve.thresholds) - 1,
        "youden_j": sum(youden[0]) - 1,
        "youden_points": [{"sensitivity": pair[0], "specificity": pair[1]} for pair in youden],
        "operating_points": {
            rule: _accuracy(point) | {"threshold": point.threshold if math.isfinite(point.threshold) else None}
            for rule, point in points.items()
        },
    }


def _compare(positive: np.ndarray, a: np.ndarray, b: np.ndarray, bootstrap: dict[str, Any]) -> Summary:
    tests = {"auc": roc.compare_auc(positive, a, b, groups=bootstrap["groups"])}
    for key, limit in RANGES.items():
        tests[f"{key}_index"] = roc.compare_partial_auc(positive, a, b, **limit, **bootstrap)
    return {
        key: {"difference": t.difference, "ci95": _interval(t), "covariance": t.covariance, "z": t.z, "p": t.p}
        for key, t in tests.items()
    }


def _accuracy(accuracy: roc.Accuracy) -> Summary:
    fields = vars(accuracy).copy()
    for measure in MEASURES:
        estimate = fields[measure]
        fields[measure], fields[f"{measure}_ci95"] = estimate and estimate.value, estimate and _interval(estimate)
    return fields


def _threshold(point: Summary) -> float:
    return math.inf if point["threshold"] is None else point["threshold"]


def _interval(result: roc.Estimate | roc.Comparison) -> list[float | None] | None:
    return None if result.low is None else [result.low, result.high]


def _count(groups: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(groups)))
