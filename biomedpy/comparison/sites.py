"""Each held-out site's AUC under each tuned method, and their pooling. Sites' patients are never ranked together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from biomedpy import roc
from biomedpy.comparison.bootstrap import Bootstrap
from biomedpy.comparison.choosing import Choices, choose
from biomedpy.comparison.grid import Grid, describe
from biomedpy.errors import InputError
from biomedpy.outcomes.metrics import METRIC
from biomedpy.outcomes.predictions import Predictions
from biomedpy.stats.pooling import pool_aucs

POOLED = "all"


def sites(grid: Grid, by: Sequence[str] | None) -> pd.DataFrame:
    if "site" not in grid.trials:
        raise InputError(
            f"{grid.run.folder}: this run holds out no sites. Give its dataset a `site:`, and split `folds: sites`."
        )
    return site_table(choose(grid, "engine", by, METRIC))


def site_table(choices: Choices) -> pd.DataFrame:
    grid, rows, notes = choices.grid, [], []
    chosen = choices.chosen.assign(
        site=choices.column("site"), trial=choices.column("trial"), engine=choices.chosen["method"]
    )
    for _, of_method in chosen.dropna(subset="site").groupby("group"):
        keys, estimates, lines = of_method.iloc[0][[*choices.keys, "engine"]].to_dict(), {}, []
        for site, repeats in of_method.groupby("site", sort=False):
            tested = grid.held_out(list(repeats["trial"])) or []
            estimates[site] = estimate = _estimate(tested, repeats["judged"].mean())
            events = np.count_nonzero(tested[0].labels) if tested[0].scores.shape[1] == 1 else np.nan
            lines.append(keys | {"site": site, "rows": len(tested[0].rows), "events": events} | _figures(estimate))
        pooled = pool_aucs(estimates)
        total = keys | {"site": POOLED} | {name: sum(line[name] for line in lines) for name in ("rows", "events")}
        if isinstance(pooled.mean, roc.Estimate):
            total |= _figures(pooled.mean)
        else:
            notes.append(f"{describe(keys, list(keys))} has no pooled AUC, because {pooled.mean.reason}.")
        if isinstance(pooled.prediction, tuple):
            total["new_site_low"], total["new_site_high"] = pooled.prediction
        elif isinstance(pooled.mean, roc.Estimate):
            notes.append(f"There is no interval for a new site, because {pooled.prediction.reason}.")
        notes += [f"{site} is not pooled for {keys['engine']}, because {why}." for site, why in pooled.left_out.items()]
        rows += [*lines, total]
    meaning = (
        "Each site is scored by models trained on the others. The last row, all, pools the sites' own AUCs by random "
        "effects, on the logit scale. 95 new sites in 100 should have a true AUC within the new-site interval."
    )
    split_notes = [note for record in grid.run.provenance.datasets for note in record.notes if "never held out" in note]
    table = pd.DataFrame(rows).astype({"test_auc": float, "ci_low": float, "ci_high": float})
    return grid.noted(table, [meaning, *notes[:10], *split_notes, *choices.notes])


def _figures(estimate: roc.Estimate) -> dict[str, Any]:
    return {"test_auc": estimate.value, "ci_low": estimate.low, "ci_high": estimate.high}


def _estimate(tested: list[Predictions], area: float) -> roc.Estimate:
    """Repeats score the same patients, so their mean has the variance of one."""
    if tested[0].scores.shape[1] == 1:
        each = [roc.auc_interval(held.truth[:, 0], held.scores[:, 0], groups=held.groups) for held in tested]
        if len(each) == 1 or each[0].variance is None:
            return roc.Estimate(area, each[0].low, each[0].high, each[0].variance)
        variance = float(np.mean([estimate.variance or 0 for estimate in each]))
    else:
        variance = float(np.nanvar(Bootstrap(tested).inside(tested, METRIC), ddof=1))
    margin = 1.959964 * variance**0.5
    return roc.Estimate(area, max(area - margin, 0), min(area + margin, 1), variance)
