"""The figures of an ROC analysis, as plain values."""

import math
import re
from dataclasses import asdict, dataclass
from decimal import ROUND_FLOOR, Context, Decimal
from itertools import combinations
from typing import Any

import numpy as np

from biomedpy import roc
from biomedpy.data.cases.scores import Cases, Score

Summary = dict[str, Any]

# Each partial area's key, and its range.
RANGES: dict[str, dict[str, Any]] = {"pauc_sens90": {"sensitivity": 0.9}, "pauc_spec90": {"specificity": 0.9}}
MEASURES = ("sensitivity", "specificity", "ppv", "npv")
FEWEST_GROUPS = 4  # with a row of each class. A spread between fewer is mostly luck
_UNCERTAINTY = re.compile(".*ci95|.*variance|z|p")
_SHORT_DIGITS = 3


@dataclass(frozen=True)
class Settings:
    sensitivity: float = 0.9
    specificity: float = 0.9
    resamples: int = 2000
    seed: int = 0


def summarise_cases(cases: Cases, settings: Settings) -> Summary:
    overall = summarise(cases.positive, cases.scores, cases.groups, settings)
    subgroups = {
        each.column: {name: _subgroup(cases, rows, settings, overall) for name, rows in each.rows.items()}
        for each in cases.subgroups
    }
    first = next(iter(subgroups), None)
    return {
        "positive": cases.classes[1],
        "negative": cases.classes[0],
        "n_dropped": cases.dropped,
        **overall,
        "by": first,
        "subgroups": {} if first is None else subgroups[first],
        "subgroups_by": subgroups,
        "settings": asdict(settings),
    }


def has_few_groups(summary: Summary) -> bool:
    if summary["n_groups"] is None:
        return False
    return min(summary["n_positive_groups"], summary["n_negative_groups"], summary["n_groups"] - 1) < FEWEST_GROUPS


def summarise(positive: np.ndarray, scores: dict[str, Score], groups: np.ndarray | None, settings: Settings) -> Summary:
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
            name: _areas(positive, each.values, bootstrap) | _points(positive, each, groups, settings) if both else None
            for name, each in scores.items()
        },
        "comparisons": [
            {"first": a, "second": b} | _compare(positive, scores[a].values, scores[b].values, bootstrap)
            for a, b in combinations(scores if both else [], 2)
        ],
    }
    if len(scores) == 2:
        test = summary["comparisons"][0]["auc"] if both else None
        summary["paired_delong"] = test and {"auc_difference": test["difference"]} | {
            key: test[key] for key in ("ci95", "covariance", "z", "p")
        }
    return _without_uncertainty(summary) if has_few_groups(summary) else summary


def _without_uncertainty(figures: Any) -> Any:
    if isinstance(figures, list):
        return list(map(_without_uncertainty, figures))
    if not isinstance(figures, dict):
        return figures
    return {
        key: None if _UNCERTAINTY.fullmatch(key) and not isinstance(value, dict) else _without_uncertainty(value)
        for key, value in figures.items()
    }


def _subgroup(cases: Cases, rows: np.ndarray, settings: Settings, overall: Summary) -> Summary:
    """The same for some of the rows, and how the thresholds chosen on all rows fare there."""
    positive, groups = cases.positive[rows], None if cases.groups is None else cases.groups[rows]
    scores = {name: each.of(rows) for name, each in cases.scores.items()}
    summary = summarise(positive, scores, groups, settings)
    applied = {
        name: {
            rule: _accuracy(roc.accuracy(positive, _calls(each, point["threshold"]), groups=groups))
            for rule, point in overall["scores"][name]["operating_points"].items()
        }
        for name, each in scores.items()
    }
    counts = [summary[f"n_{kind}_groups"] for kind in ("positive", "negative")]
    is_one_class = groups is not None and min(counts) == 0 and max(counts) > FEWEST_GROUPS
    is_rough = has_few_groups(summary) and not is_one_class
    return summary | {"at_overall_thresholds": _without_uncertainty(applied) if is_rough else applied}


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


def _points(positive: np.ndarray, score: Score, groups: np.ndarray | None, settings: Settings) -> Summary:
    curve = roc.curve(positive, scores := score.values)
    best = curve.youden_indices
    youden = list(zip(curve.sensitivity[best].tolist(), curve.specificity[best].tolist(), strict=True))
    points = {
        "youden": roc.operating_point(positive, scores, groups=groups),
        "sensitivity": roc.operating_point(positive, scores, sensitivity=settings.sensitivity, groups=groups),
        "specificity": roc.operating_point(positive, scores, specificity=settings.specificity, groups=groups),
    }
    return {
        "direction": "lower" if score.lower else "higher",
        "distinct_scores": len(curve.thresholds) - 1,
        "youden_j": sum(youden[0]) - 1,
        "youden_points": [{"sensitivity": pair[0], "specificity": pair[1]} for pair in youden],
        "operating_points": {
            rule: _accuracy(point) | _threshold(score, point.threshold) for rule, point in points.items()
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


def _threshold(score: Score, lowest: float) -> Summary:
    """From the lowest value that is called positive: the threshold in the column's own units, and the rule in words."""
    if not math.isfinite(lowest):
        return {"threshold": None, "rule": "never"}
    sign = -1 if score.lower else 1
    if lowest in score.limits:
        rule = f"{score.limits[lowest]} or {'less' if score.lower else 'more'}"
    else:
        shortest = _shortest(lowest, score.values[score.values < lowest].max(initial=-math.inf))
        rule = f"{'<=' if score.lower else '>='} {sign * shortest + 0.0!r}".removesuffix(".0")
    return {"threshold": sign * lowest + 0.0, "rule": rule}


def _shortest(lowest: float, next_below: float) -> float:
    """The number of fewest digits that calls the same cases. A value that is short already stays."""
    if float(f"{lowest:.{_SHORT_DIGITS}g}") == lowest:
        return lowest
    floors = (float(Context(digits, ROUND_FLOOR).create_decimal(Decimal(repr(lowest)))) for digits in range(1, 18))
    return 0.0 if lowest > 0 > next_below > -math.inf else next(each for each in floors if each > next_below)


def _calls(score: Score, threshold: float | None) -> np.ndarray:
    return score.values >= (math.inf if threshold is None else -threshold if score.lower else threshold)


def _interval(result: roc.Estimate | roc.Comparison) -> list[float | None] | None:
    return None if result.low is None else [result.low, result.high]


def _count(groups: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(groups)))
