"""A validation's figures as tables: unrounded, with an interval as NAME_low and NAME_high."""

from collections.abc import Callable, Iterator

import pandas as pd

from biomedpy.evaluation.validation.summary import COUNTS, POOLED, RATES, Summary, entries

Rows = Iterator[Summary]


def _flat(fields: Summary, *names: str) -> Summary:
    row = {}
    for name in names:
        row[name] = fields[name]
        if f"{name}_ci95" in fields:
            row[f"{name}_low"], row[f"{name}_high"] = fields[f"{name}_ci95"] or (None, None)
    return row


def _figures(fields: Summary, threshold: float | None, has_calls: bool) -> Summary:
    row = _flat(fields, "n", "events", "expected", *POOLED, "brier")
    return row | ({"threshold": threshold} | _flat(fields, *RATES, *COUNTS) if has_calls else {})


def _each(summary: Summary, rows: Callable[[Summary], Rows]) -> Rows:
    for model, of_class, fields in entries(summary):
        yield from ({"model": model} | ({} if of_class is None else {"class": of_class}) | row for row in rows(fields))


def _has_calls(fields: Summary) -> bool:
    return fields["true_positives"] is not None


def _performance(fields: Summary) -> Rows:
    yield _figures(fields, fields["threshold"], _has_calls(fields))


def _sites(fields: Summary) -> Rows:
    for site, each in fields.get("by_site", {}).items():
        yield {"site": site} | _figures(each, fields["threshold"], _has_calls(fields))


def _subgroups(fields: Summary) -> Rows:
    for column, parts in fields.get("by_subgroup", {}).items():
        for value, each in parts.items():
            yield {"column": column, "subgroup": value} | _figures(each, fields["threshold"], _has_calls(fields))


def _pooled(fields: Summary) -> Rows:
    for name in POOLED if (pooled := fields.get("pooled", {})) else ():
        limits = *(pooled[f"{name}_ci95"] or (None, None)), *(pooled[f"{name}_prediction95"] or (None, None))
        yield {
            "figure": name,
            "sites": pooled[f"{name}_sites"],
            "pooled": pooled[name],
            **dict(zip(("low", "high", "prediction_low", "prediction_high"), limits, strict=True)),
            "tau2": pooled[f"{name}_tau2"],
        }


def _net_benefit(fields: Summary) -> Rows:
    for point in fields["decision_curve"]:
        yield {"threshold": point["threshold"], "net_benefit": point["model"], "treat_all": point["treat_all"]}


def _calibration(fields: Summary) -> Rows:
    if curve := fields["calibration_curve"]:
        band = curve["observed_ci95"] or [(None, None)] * len(curve["risk"])
        for risk, observed, (low, high) in zip(curve["risk"], curve["observed"], band, strict=True):
            yield {"risk": risk, "observed": observed, "observed_low": low, "observed_high": high}


def _comparisons(summary: Summary) -> Rows:
    for pair in summary["comparisons"]:
        tests = [("auc", "auc", pair), ("brier", "brier", pair)]
        tests += [("auc_across_sites", "auc", pair["across_sites"])] if "across_sites" in pair else []
        for figure, key, test in tests:
            low, high = test[f"{key}_difference_ci95"] or (None, None)
            yield {name: pair[name] for name in ("first", "second", "class") if pair[name] is not None} | {
                "figure": figure,
                "difference": test[f"{key}_difference"],
                "low": low,
                "high": high,
                "p_value": test[f"{key}_p_value"],
            }


def _outside(summary: Summary) -> Rows:
    for model, fields in summary["models"].items():
        yield from ({"model": model} | each for each in fields["outside_training"] or ())


def tables_of(summary: Summary) -> dict[str, pd.DataFrame]:
    """Those that have a row."""
    rows = {
        "performance": _each(summary, _performance),
        "comparisons": _comparisons(summary),
        "sites": _each(summary, _sites),
        "pooled": _each(summary, _pooled),
        "subgroups": _each(summary, _subgroups),
        "calibration": _each(summary, _calibration),
        "net_benefit": _each(summary, _net_benefit),
        "outside_training": _outside(summary),
    }
    frames = {name: pd.DataFrame(list(each)) for name, each in rows.items()}
    return {name: _numeric(frame) for name, frame in frames.items() if len(frame)}


def _numeric(frame: pd.DataFrame) -> pd.DataFrame:
    """A column of None alone is one of numbers too."""
    return frame.astype({name: float for name in frame if frame[name].isna().all()})
