"""Engines against the baseline, averaged over the grid."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from biomedpy._utils.text import counted
from biomedpy.comparison.grid import summarise
from biomedpy.comparison.improvement import improvement
from biomedpy.comparison.paired import paired
from biomedpy.comparison.pairs import Pairs
from biomedpy.outcomes.metrics import METRIC
from biomedpy.report.blocks import Block, Chapter
from biomedpy.report.formats import one_line, p_text, table_block
from biomedpy.report.run.figures import scatter
from biomedpy.report.run.findings import Findings
from biomedpy.stats.significance import ALPHA

_MAX_SENTENCES = 6
ONE_SPLIT = (
    "Each comparison rests on a single split, which cannot tell a real difference from luck: "
    "set split.repeats or split.folds for a test."
)


def comparison(found: Findings) -> Chapter:
    grid, pairs = found.grid, found.pairs
    if pairs is None:
        return Chapter("engines", "", list)
    tests = paired(pairs, grid.data_axes, METRIC)

    def blocks() -> Iterator[Block]:
        yield table_block(f"Improvement over {one_line(pairs.baseline)}", improvement_table(pairs))
        yield scatter(pairs)
        if tests["splits"].max() > 1:
            yield table_block(
                "Averages, with poor settings included" if found.has_searches else "Is the difference real?", tests
            )
            if grid.study != grid.data_axes:
                yield table_block("The same test, cell by cell", paired(pairs, None, METRIC), sortable=True)

    paragraphs = _paragraphs(pairs, tests)
    if not found.has_searches:
        return Chapter("engines", "Engines compared", blocks, paragraphs)
    if not found.is_tuned:
        remedy = 'The table "tuned" compares' if found.is_too_large_to_tune else "Set split.folds to compare"
        paragraphs.append(f"Poor settings drag an average down. {remedy} the engines at their best.")
    return Chapter("engines", "Averages over the grid", blocks, paragraphs)


def improvement_table(pairs: Pairs) -> pd.DataFrame:
    table = improvement(pairs, None, METRIC)
    # The total of a single row says nothing new.
    return table.head(len(table) // 2) if len(table) == 2 * table["candidate"].nunique() else table


def _paragraphs(pairs: Pairs, tests: pd.DataFrame) -> list[str]:
    baseline = pairs.baseline
    frame = pairs.links.assign(ours=pairs.ours(METRIC), theirs=pairs.theirs(METRIC))
    frame["ahead"], frame["behind"] = frame["ours"] > frame["theirs"], frame["ours"] < frame["theirs"]
    means = summarise(
        frame,
        ["candidate"],
        ours=("ours", "mean"),
        theirs=("theirs", "mean"),
        ahead=("ahead", "sum"),
        behind=("behind", "sum"),
        pairs=("ahead", "size"),
    )
    means = means.assign(gain=means["ours"] - means["theirs"]).sort_values("gain", ascending=False)
    # An engine that also sought the full AUC is judged by that.
    twins = means["candidate"].str.replace("(objective=pauc)", "(objective=auc)")
    means = means[(twins == means["candidate"]) | ~twins.isin(means["candidate"])]
    top = means.iloc[0]
    if abs(top["gain"]) < 0.0005:
        opening = f"Averaged over the grid, {top['candidate']} and {baseline} were level:"
    else:
        winner = top["candidate"] if top["gain"] > 0 else baseline
        opening = f"Averaged over the grid, {winner} came out ahead:"
    sentences = [
        f"{'The' if index else 'the'} {_margin(row, baseline)} "
        + _certainty(tests[tests["candidate"] == row["candidate"]], row["gain"] >= 0, baseline)
        for index, row in enumerate(means.head(_MAX_SENTENCES).to_dict("records"))
    ]
    if tests["splits"].max() == 1:
        sentences[-1] += ONE_SPLIT
    return [sentence.strip() for sentence in [f"{opening} {sentences[0]}", *sentences[1:]]]


def _margin(row: dict, baseline: str) -> str:
    """Told from the side of the engine that is ahead."""
    sides = [(row["candidate"], row["ours"], row["ahead"]), (baseline, row["theirs"], row["behind"])]
    (leader, high, wins), (other, low, _) = sides if row["gain"] >= 0 else sides[::-1]
    return (
        f"mean test AUC was {high:.3f} for {leader} and {low:.3f} for {other}, "
        f"and {leader} won {wins:,} of {counted(row['pairs'], 'pair')}."
    )


def _certainty(rows: pd.DataFrame, candidate_leads: bool, baseline: str) -> str:
    tested = rows[rows["p_value"].notna()]
    if tested.empty:
        return ""
    if len(rows) == 1:
        row = tested.iloc[0]
        verdict = "statistically significant" if row["p_value"] < ALPHA else "within what chance could give"
        name = "p" if row["p_value"] == row["p_unadjusted"] else "Holm-adjusted p"
        p_value = f"{name} = {p_text(row['p_value'])}".replace("= <", "< ")
        low, high = sorted(np.copysign(1, row["difference"]) * row[["ci_low", "ci_high"]])
        gap = abs(row["difference"])
        return f"The difference of {gap:.3f} is {verdict} (95% interval {low:z.3f} to {high:z.3f}, {p_value})."
    significant = tested["difference"][tested["p_value"] < ALPHA]
    if significant.empty:
        return (
            f"On each of the {counted(len(tested), 'dataset')} tested, the difference is within what chance could give."
        )
    leader, leads = (rows["candidate"].iloc[0], significant) if candidate_leads else (baseline, -significant)
    better, worse = (side.sum() or "none" for side in (leads > 0, leads < 0))
    return (
        f"After Holm's correction, {leader} is significantly better on {better} of the "
        f"{counted(len(tested), 'dataset')} tested, and worse on {worse}."
    )
