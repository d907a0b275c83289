"""The table `sites`: each held-out site's AUC under each tuned method, and their pooling.

Patients of different sites are never ranked against each other.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from biomedpy import roc
from biomedpy._utils.disclosure import FEWEST_PATIENTS
from biomedpy._utils.notes import Note
from biomedpy.comparison.choosing import Choices, choose
from biomedpy.comparison.grid import Grid, remark
from biomedpy.comparison.setting_text import describe
from biomedpy.errors import InputError
from biomedpy.outcomes.metrics import METRIC
from biomedpy.outcomes.predictions import Predictions
from biomedpy.roc._variance import interval_of_auc
from biomedpy.stats.auc import auc_of
from biomedpy.stats.pooling import Pooled, pool_aucs
from biomedpy.stats.undefined import Undefined

POOLED = "all"
SMALL_SITES = remark("small-sites", f"A site of under {FEWEST_PATIENTS} patients is shown without its outcomes.")

_SMALL_SITES_UNPOOLED = SMALL_SITES.reworded(
    f"{SMALL_SITES} It is not pooled, and another site's counts are left out if the totals would give its own away."
)
_MAX_POOLING_NOTES = 10
_MEANING = remark(
    "sites",
    "Each site is scored by models trained on the others. The last row, all, pools the sites' own AUCs by random "
    "effects, on the logit scale. 95 new sites in 100 should have a true AUC within the new-site interval.",
)


def sites(grid: Grid, by: Sequence[str] | None) -> pd.DataFrame:
    if "site" not in grid.trials:
        raise InputError(
            f"{grid.run.folder}: this run holds out no sites. Give its dataset a `site:`, and split `folds: sites`."
        )
    return site_table(choose(grid, "engine", by, METRIC))


def site_table(choices: Choices) -> pd.DataFrame:
    grid = choices.grid
    chosen = choices.chosen.assign(site=choices.column("site"), engine=choices.chosen["method"])
    rows = []
    pooling_notes = []
    masking_notes = []
    for _, of_method in chosen.dropna(subset="site").groupby("search"):
        keys = of_method.iloc[0][[*choices.keys, "engine"]].to_dict()
        estimates = {}
        of_sites = []
        small_sites = {}  # their patients, by their names
        for site, repeats in of_method.groupby("site", sort=False):
            trials = grid.trials.iloc[repeats["position"]]
            sets = grid.held_out(trials)
            assert sets is not None, "a real table's predictions are stored"
            of_site = keys | {"site": site} | _counts(sets[0])
            if trials["split"].iloc[0] in grid.run.small_sites:
                small_sites[site] = grid.run.small_sites[trials["split"].iloc[0]]
            else:
                estimates[site] = _site_auc(sets, repeats["value"].mean())
                of_site |= _auc_columns(estimates[site])
            of_sites.append(of_site)
        pooled = pool_aucs(estimates)
        rows += [*_masked(of_sites, small_sites), keys | _pooled_row(of_sites, pooled)]
        pooling_notes += _pooling_notes(keys, pooled)
        if small_sites:
            masking_notes.append(_SMALL_SITES_UNPOOLED)

    table = pd.DataFrame(rows)
    for column in (METRIC, "ci_low", "ci_high"):
        table[column] = table[column].astype(float) if column in table else np.nan
    datasets = grid.run.provenance.datasets
    untested = [note for dataset in datasets for note in dataset.notes if note.code == "untested-sites"]
    notes = [_MEANING, *masking_notes, *pooling_notes[:_MAX_POOLING_NOTES], *untested, *choices.notes]
    return grid.noted(table, notes)


def _masked(of_sites: list[dict[str, Any]], small_sites: dict[Any, int]) -> list[dict[str, Any]]:
    """Where the small sites are too few patients even together, the totals would give their outcomes away.

    The smallest of the other sites then loses its counts too, which is called secondary suppression.
    """
    hidden = set(small_sites)
    others = [of_site for of_site in of_sites if of_site["site"] not in hidden]
    if others and 0 < sum(small_sites.values()) < FEWEST_PATIENTS:
        hidden.add(min(others, key=lambda of_site: of_site["rows"])["site"])
    no_counts = {"rows": np.nan, "events": np.nan}
    return [of_site | no_counts if of_site["site"] in hidden else of_site for of_site in of_sites]


def _site_auc(repeats: list[Predictions], mean_auc: float) -> roc.Estimate:
    """Repeats score the same patients, so their mean has the variance of one."""
    first = repeats[0]
    if len(repeats) == 1 and _is_binary(first):
        estimate = roc.auc_interval(first.truth[:, 0], first.scores[:, 0], groups=first.groups)
        return roc.Estimate(mean_auc, estimate.low, estimate.high, estimate.variance)
    aucs = [auc_of([predictions]) for predictions in repeats]
    if aucs[0].fewest_units < 2:
        return roc.Estimate(mean_auc)
    return interval_of_auc(mean_auc, float(np.mean([auc.variance for auc in aucs])), "plain")


def _is_binary(predictions: Predictions) -> bool:
    return predictions.truth.shape[1] == 1


def _counts(predictions: Predictions) -> dict[str, float]:
    events = int(predictions.truth.sum()) if _is_binary(predictions) else np.nan
    return {"rows": len(predictions.rows), "events": events}


def _auc_columns(estimate: roc.Estimate) -> dict[str, float | None]:
    return {METRIC: estimate.value, "ci_low": estimate.low, "ci_high": estimate.high}


def _pooled_row(of_sites: list[dict[str, Any]], pooled: Pooled) -> dict[str, Any]:
    row: dict[str, Any] = {"site": POOLED}
    for count in ("rows", "events"):
        row[count] = sum(site[count] for site in of_sites)
    if not isinstance(pooled.mean, Undefined):
        row |= _auc_columns(pooled.mean)
    if not isinstance(pooled.prediction, Undefined):
        row["new_site_low"], row["new_site_high"] = pooled.prediction
    return row


def _pooling_notes(keys: dict[str, Any], pooled: Pooled) -> list[Note]:
    notes = []
    if isinstance(pooled.mean, Undefined):
        text = f"{describe(keys, list(keys))} has no pooled AUC, because {pooled.mean.reason}."
        notes.append(Note("no-pooled-auc", text))
    elif isinstance(pooled.prediction, Undefined):
        text = f"There is no interval for a new site, because {pooled.prediction.reason}."
        notes.append(Note("no-prediction-interval", text))
    for site, reason in pooled.left_out.items():
        notes.append(Note("site-not-pooled", f"{site} is not pooled for {keys['engine']}, because {reason}."))
    return notes
