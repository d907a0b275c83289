"""How each method did at hospitals that it had not seen."""

import pandas as pd

from biomedpy.comparison.grid import describe
from biomedpy.comparison.sites import site_table
from biomedpy.report.blocks import Chapter
from biomedpy.report.formats import table_block
from biomedpy.report.run.findings import Findings
from biomedpy.report.run.tuning_figures import by_site

_MAX_SENTENCES = 6
_MAX_TEXT_ROWS = 60


def held_out_sites(found: Findings) -> Chapter | None:
    if "site" not in found.grid.trials or (choices := found.choices("engine")) is None:
        return None
    if choices.column("site").isna().all():
        return None
    table, title = site_table(choices), "Each site held out"
    keys = ["engine", *(key for key in choices.keys if table[key].nunique() > 1)]
    totals = table.drop_duplicates([*choices.keys, "engine"], keep="last").dropna(subset="test_auc")
    sentences = [
        f"Pooled over the held-out sites, the AUC of {describe(row, keys)} is {row['test_auc']:.3f} (95% interval "
        f"{row['ci_low']:.3f} to {row['ci_high']:.3f})"
        + (
            f", and a new site may see {row['new_site_low']:.3f} to {row['new_site_high']:.3f}."
            if pd.notna(row.get("new_site_low"))
            else "."
        )
        for row in totals.sort_values("test_auc", ascending=False).head(_MAX_SENTENCES).to_dict("records")
    ]
    tables = {title: table} if len(table) <= _MAX_TEXT_ROWS else {}
    return Chapter(
        "sites",
        title,
        lambda: [by_site(table), table_block("", table)],
        [" ".join(sentences)] * bool(sentences),
        tables,
    )
