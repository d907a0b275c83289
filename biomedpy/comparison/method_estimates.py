"""One tuned method's metrics, with the intervals of its AUC and its calibration."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from biomedpy._utils.arrays import Floats
from biomedpy.comparison.chosen_predictions import Method
from biomedpy.comparison.grid import Grid
from biomedpy.outcomes.metrics import definition_for, measure
from biomedpy.resampling.designs import BySite, Dependence
from biomedpy.roc import Estimate
from biomedpy.roc._variance import NO_ERROR, Auc, interval_of_auc, logit_interval
from biomedpy.stats.auc import auc_of, held_out_interval
from biomedpy.stats.calibration import calibration
from biomedpy.stats.overlap import site_inflation, variance_inflation
from biomedpy.stats.undefined import Undefined


def split_values(grid: Grid, method: Method, metric: str) -> Floats:
    """(set,) a metric. A trial's stored value is that of its predictions, and is quicker to have."""
    values = np.full(len(method.positions), np.nan)
    if metric in grid.trials:
        is_whole = np.isnan(method.halves)
        values[is_whole] = grid.trials[metric].to_numpy(float)[method.positions[is_whole]]
    if method.sets and definition_for(metric, method.sets[0].outcome):
        for lacking in np.flatnonzero(np.isnan(values)):
            values[lacking] = measure(metric, method.sets[lacking])
    return values


def mean_over_splits(method: Method, values: Floats) -> float:
    is_known = ~np.isnan(values)
    return float(np.average(values[is_known], weights=method.shares[is_known])) if is_known.any() else math.nan


def auc_estimate(grid: Grid, method: Method, aucs: Floats, dependence: Dependence) -> Estimate:
    """The mean of the splits' AUCs, with an interval on the logit scale that allows for what they have in common."""
    mean = mean_over_splits(method, aucs)
    between, count = _variance_between_splits(grid, method, aucs, dependence)
    if method.sets is None:  # of the simulated training sets alone
        if count < 2 or between < NO_ERROR**2:
            return Estimate(mean)
        return interval_of_auc(mean, between, "logit", degrees=count - 1)

    of_rows: Auc = replace(auc_of(method.sets), value=mean)
    if count < 2 or of_rows.standard_error < NO_ERROR or not 0 < mean < 1:
        return logit_interval(of_rows if 0 < mean < 1 else replace(of_rows, deviations=np.zeros(1)))
    if dependence == Dependence.OVERLAPPING:
        return held_out_interval(of_rows, crossed=True)
    if dependence == Dependence.SITES:  # a few sites may happen to agree, but are no surer than their patients
        variance = max(between, of_rows.variance)
        variance *= float(site_inflation(mean, variance, count, of_rows.fewest_units))
        return interval_of_auc(mean, variance, "logit", degrees=count - 1)
    return logit_interval(of_rows, inflation=1 + between / of_rows.variance)


def _variance_between_splits(grid: Grid, method: Method, aucs: Floats, dependence: Dependence) -> tuple[float, int]:
    """That of the mean, were they independent, and their number. A site's repeats count as one."""
    splits = grid.trials["fold" if dependence == Dependence.SITES else "repeat"].to_numpy()[method.positions]
    if dependence == Dependence.OVERLAPPING:
        folds = np.nan_to_num(grid.trials["fold"].to_numpy(float)[method.positions])
        splits = splits * (folds.max() + 1) + folds
    is_known = ~np.isnan(aucs)
    _, split_of_set = np.unique(splits[is_known], return_inverse=True)
    means = np.bincount(split_of_set, aucs[is_known]) / np.bincount(split_of_set)
    if len(means) < 2:
        return 0.0, len(means)
    return float(means.var(ddof=1)) / len(means), len(means)


def calibration_columns(grid: Grid, method: Method, auc: Estimate, dependence: Dependence) -> dict[str, float | None]:
    """Of all splits' rows together. A patient's rows and repeats are one unit."""
    if method.sets is None or has_selected_sites(grid, method):
        return {}
    pooled = method.pooled()
    are_independent = len(np.unique(pooled.units)) == len(pooled.units)
    found = calibration(pooled.truth, pooled.risks, None if are_independent else pooled.units, pooled.weights)
    ratio, slope = found.observed_expected, found.slope
    if dependence == Dependence.SITES:  # they may differ by more than their patients explain
        sites = np.repeat(grid.trials["fold"].to_numpy()[method.positions], [len(each.rows) for each in method.sets])
        by_site = calibration(pooled.truth, pooled.risks, sites, pooled.weights)
        ratio, slope = _wider(ratio, by_site.observed_expected), _wider(slope, by_site.slope)

    is_crossed = dependence in (Dependence.OVERLAPPING, Dependence.SITES) and len(np.unique(method.positions)) > 1
    if is_crossed and isinstance(slope, Estimate) and auc.variance is not None:
        inflation = variance_inflation(auc.value, auc.variance)
        if dependence == Dependence.SITES:
            inflation = site_inflation(auc.value, auc.variance, len(np.unique(sites)), method.dataset.rarer_rows)
        slope = _widened(slope, float(inflation))
    return {
        **columns_of("observed_expected", ratio),
        **columns_of("calibration_slope", slope),
        "mean_risk": pooled.mean_risk,
        "observed_risk": pooled.observed_risk,
    }


def has_selected_sites(grid: Grid, method: Method) -> bool:
    """Whether its test rows have another share of events than the table, so that its risks cannot be judged."""
    if not method.sets or "site" not in grid.trials or pd.isna(grid.trials["site"].iat[method.positions[0]]):
        return False
    tested_rows = len(np.unique(np.concatenate([each.rows for each in method.sets])))
    return BySite.are_selected(tested_rows, sum(method.dataset.counts))


def _wider(first: Estimate | Undefined, second: Estimate | Undefined) -> Estimate | Undefined:
    """Of two intervals of one estimate."""
    if isinstance(first, Undefined) or isinstance(second, Undefined) or second.low is None or second.high is None:
        return first
    if first.low is None or first.high is None:
        return first
    return Estimate(first.value, min(first.low, second.low), max(first.high, second.high))


def _widened(estimate: Estimate, inflation: float) -> Estimate:
    """Near chance, a pattern in the noise that both trains and tests moves the slope as it moves the AUC."""
    if estimate.low is None or estimate.high is None:
        return estimate
    half_width = (estimate.high - estimate.low) / 2 * math.sqrt(inflation)
    return Estimate(estimate.value, estimate.value - half_width, estimate.value + half_width)


def columns_of(name: str, estimate: Estimate | Undefined) -> dict[str, float | None]:
    if isinstance(estimate, Undefined):
        return {}
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
