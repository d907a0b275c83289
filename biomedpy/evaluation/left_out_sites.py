"""A model's AUC at the sites that were left out: each one's, as far as it may be shared, and their pool."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from biomedpy import roc
from biomedpy._utils.disclosure import FEWEST_PATIENTS
from biomedpy.evaluation.held_out_sets import rows_by_stratum
from biomedpy.outcomes.predictions import Predictions
from biomedpy.roc._estimates import critical_value
from biomedpy.roc._variance import Auc
from biomedpy.stats.auc import auc_of, held_out_interval
from biomedpy.stats.overlap import site_inflation
from biomedpy.stats.pooling import Pooled, pool_held_out_aucs
from biomedpy.stats.undefined import Undefined

_NO_SPREAD = 1e-12


class Site(NamedTuple):
    """What may be shared of one."""

    rows: int
    counts: list[int] | None  # rows of each stratum. None where they would tell the outcomes of under five patients
    auc: roc.Estimate | None  # None for a site of under five patients


class Sites(NamedTuple):
    by_name: dict[str, Site]
    pooled: Pooled | None  # None where they could not be, and the AUC is their plain mean


def sets_by_site(predictions: Sequence[Predictions], sites: Sequence[str]) -> dict[str, list[Predictions]]:
    """Those that have an AUC: every class, or with a time, events and rows that were followed to the horizon."""
    by_site: dict[str, list[Predictions]] = {}
    for site, each in zip(sites, predictions, strict=True):
        truth = each.truth[each.outcome.weights > 0]
        if truth.any(axis=0).all() and (~truth).any(axis=0).all():
            by_site.setdefault(site, []).append(each)
    return by_site


def shareable_sites(
    predictions: Sequence[Predictions], by_site: dict[str, list[Predictions]], aucs: dict[str, Auc]
) -> dict[str, Site]:
    """A site of under five patients has no outcomes. `predictions` have the sites without an AUC too.

    The total less the other sites' counts would give them away. So the smallest sites go without counts until five
    patients are hidden.
    """
    patients = {name: _count_patients(sets) for name, sets in by_site.items()}
    unlisted = _count_patients(predictions) - _count_patients([each for sets in by_site.values() for each in sets])
    without_counts = {name for name, count in patients.items() if count < FEWEST_PATIENTS}
    for name in sorted(patients, key=patients.__getitem__):
        if 0 < unlisted + sum(patients[hidden] for hidden in without_counts) < FEWEST_PATIENTS:
            without_counts.add(name)

    sites = {}
    for name, sets in by_site.items():
        counts = rows_by_stratum(sets)
        sites[name] = Site(
            rows=sum(counts),
            counts=None if name in without_counts else counts,
            auc=held_out_interval(aucs[name], crossed=False) if patients[name] >= FEWEST_PATIENTS else None,
        )
    return sites


def _count_patients(sets: Sequence[Predictions]) -> int:
    return len(np.unique(np.concatenate([each.units for each in sets])))


def site_aucs(by_site: dict[str, list[Predictions]], columns: list[int] | None = None) -> dict[str, Auc]:
    return {site: auc_of(sets, columns) for site, sets in by_site.items()}


def pool_or_average(aucs: dict[str, Auc]) -> tuple[roc.Estimate, Pooled | None]:
    """Sites that are all perfect, or all without any ranking, cannot be pooled and get their plain mean."""
    pooled = pool_held_out_aucs(aucs)
    mean = pooled.mean
    if isinstance(mean, Undefined) or mean.low is None or mean.high is None:
        return mean_auc(aucs), None
    return mean, pooled


def inflation_of_mean(aucs: dict[str, Auc]) -> float:
    """Of the variance of their plain mean."""
    values = [auc.value for auc in aucs.values()]
    variance = np.var(values, ddof=1) / len(values)
    rarer_patients = sum(auc.fewest_units for auc in aucs.values())
    return float(site_inflation(np.mean(values), variance, len(values), rarer_patients))


def mean_auc(aucs: dict[str, Auc]) -> roc.Estimate:
    return mean_over_sites([auc.value for auc in aucs.values()], inflation_of_mean(aucs), lowest=0)


def mean_over_sites(values: Sequence[float], inflation: float, lowest: float) -> roc.Estimate:
    """With Student's interval, cut off at `lowest` and at 1, unless the values do not vary."""
    mean = float(np.mean(values))
    if np.ptp(values) < _NO_SPREAD:
        return roc.Estimate(mean)
    standard_error = math.sqrt(inflation * float(np.var(values, ddof=1)) / len(values))
    half_width = critical_value(len(values) - 1) * standard_error
    return roc.Estimate(mean, max(mean - half_width, lowest), min(mean + half_width, 1))
