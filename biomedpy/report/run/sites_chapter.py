"""How each method did at hospitals that it had not seen."""

from typing import Any

import pandas as pd

from biomedpy.comparison.setting_text import describe
from biomedpy.comparison.sites import POOLED, site_table
from biomedpy.outcomes.metrics import METRIC
from biomedpy.report.blocks import Chapter, Picture
from biomedpy.report.formats import table_block
from biomedpy.report.numbers import estimate_text, interval_text
from biomedpy.report.plots.style import GREY, PALETTE
from biomedpy.report.run.findings import Findings
from biomedpy.report.run.listing import MAX_LINES, listing_axes
from biomedpy.report.run.sentences import MAX_SENTENCES

_TITLE = "Each site held out"
_MAX_TEXT_ROWS = 60
_MAX_DRAWN_ROWS = 2 * MAX_LINES


def held_out_sites(found: Findings) -> Chapter | None:
    if "site" not in found.grid.trials or not found.grid.has_classes:
        return None
    choices = found.choices("engine")
    if choices is None or choices.column("site").isna().all():
        return None
    table = site_table(choices)
    keys = [*choices.keys, "engine"]
    is_pooled = ~table.duplicated(keys, keep="last")  # by its place, since a site too may be called "all"

    naming = ["engine", *(key for key in choices.keys if table[key].nunique() > 1)]
    leading = table[is_pooled].dropna(subset=METRIC).sort_values(METRIC, ascending=False).head(MAX_SENTENCES)
    sentences = [_sentence(row, naming) for row in leading.to_dict("records")]
    return Chapter(
        "sites",
        _TITLE,
        lambda: [_figure(table, keys, is_pooled), table_block("", table)],
        paragraphs=[" ".join(sentences)] if sentences else [],
        tables={_TITLE: table} if len(table) <= _MAX_TEXT_ROWS else {},
    )


def _sentence(pooled: dict[Any, Any], naming: list[str]) -> str:
    auc = estimate_text(pooled[METRIC], (pooled["ci_low"], pooled["ci_high"]), label="95% interval")
    text = f"Pooled over the held-out sites, the AUC of {describe(pooled, naming)} is {auc}"
    at_new_site = interval_text((pooled.get("new_site_low"), pooled.get("new_site_high")))
    if at_new_site:
        text += f", and a new site may see {at_new_site}"
    return f"{text}."


def _figure(table: pd.DataFrame, keys: list[str], is_pooled: pd.Series) -> Picture:
    shown = table if len(table) <= _MAX_DRAWN_ROWS else table[is_pooled].head(_MAX_DRAWN_ROWS)
    pooled = is_pooled[shown.index].to_numpy()
    shown = shown.assign(site=shown["site"].mask(pooled, f"{POOLED}, pooled"))

    figure, axes, places = listing_axes(shown, keys, "site")
    axes.axvline(0.5, color=GREY, linewidth=0.9, linestyle=":")
    caption = "Each site's AUC when it was held out, with its 95% interval. A diamond pools them"
    if "new_site_low" in shown:
        axes.hlines(places, shown["new_site_low"], shown["new_site_high"], color=PALETTE[1], linewidth=4, alpha=0.45)
        caption += ", and the broad band is what a new site may see"
    for rows, color, marker in [(~pooled, PALETTE[0], "s"), (pooled, "black", "D")]:
        axes.hlines(places[rows], shown["ci_low"][rows], shown["ci_high"][rows], color=color, linewidth=1.1)
        axes.plot(shown[METRIC][rows], places[rows], marker, color=color, markersize=4)
    axes.set_xlabel("Test AUC")
    return Picture("sites", figure, f"{caption}.")
