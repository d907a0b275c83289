"""Engines against the baseline, averaged over the grid."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from biomedpy._utils.text import counted
from biomedpy.comparison.frames import summarise
from biomedpy.comparison.improvement import improvement
from biomedpy.comparison.paired import paired
from biomedpy.comparison.pairs import Pairs
from biomedpy.outcomes.metrics import METRIC
from biomedpy.report.blocks import Block, Chapter, one_line
from biomedpy.report.formats import table_block
from biomedpy.report.run.figures import scatter
from biomedpy.report.run.findings import Findings
from biomedpy.report.run.sentences import LEVEL, MAX_SENTENCES, ONE_SPLIT, count_or_none, evidence
from biomedpy.stats.significance import ALPHA

ANCHOR = "engines"


def engines_compared(found: Findings, pairs: Pairs, warn_of_one_split: bool = True) -> Chapter:
    grid = found.grid
    tests = paired(pairs, grid.data_axes, METRIC)
    has_tests = tests["splits"].max() > 1

    def blocks() -> Iterator[Block]:
        yield table_block(f"Improvement over {one_line(pairs.baseline)}", improvement_table(pairs))
        yield scatter(pairs)
        if not has_tests:
            return
        title = "Averages, with poor settings included" if found.has_searches else "Is the difference real?"
        yield table_block(title, tests)
        if grid.study != grid.data_axes:
            yield table_block("The same test, cell by cell", paired(pairs, None, METRIC), sortable=True)

    paragraphs = _paragraphs(pairs, tests)
    if warn_of_one_split and not has_tests:
        paragraphs[-1] += f" {ONE_SPLIT}"
    if not found.has_searches:
        return Chapter(ANCHOR, "Engines compared", blocks, paragraphs)
    if not found.is_tuned:
        remedy = 'The table "tuned" compares' if found.is_too_large_to_tune else "Set split.folds to compare"
        paragraphs.append(f"Poor settings drag an average down. {remedy} the engines at their best.")
    return Chapter(ANCHOR, "Averages over the grid", blocks, paragraphs)


def improvement_table(pairs: Pairs) -> pd.DataFrame:
    """Without the totals where each is of a single row."""
    table = improvement(pairs, None, METRIC)
    candidates = table["candidate"].nunique()
    return table.head(candidates) if len(table) == 2 * candidates else table


def _paragraphs(pairs: Pairs, tests: pd.DataFrame) -> list[str]:
    """One for each candidate, the best first."""
    baseline = pairs.baseline
    candidates = _candidates(pairs).head(MAX_SENTENCES).to_dict("records")
    top = candidates[0]
    if abs(top["gain"]) < LEVEL:
        outcome = f"{top['candidate']} and {baseline} were level"
    else:
        outcome = f"{top['candidate'] if top['gain'] > 0 else baseline} came out ahead"

    paragraphs = []
    for candidate in candidates:
        opening = f"Averaged over the grid, {outcome}: the" if candidate is top else "The"
        its_tests = tests[tests["candidate"] == candidate["candidate"]]
        certainty = _certainty(its_tests, baseline, candidate_leads=candidate["gain"] >= 0)
        paragraphs.append(f"{opening} {_margin(candidate, baseline)} {certainty}".rstrip())
    return paragraphs


def _candidates(pairs: Pairs) -> pd.DataFrame:
    """Each one's means over its pairs, and its wins and losses, by its `gain` over the baseline."""
    frame = pairs.measured([], METRIC)
    frame["won"] = frame["candidate_value"] > frame["baseline_value"]
    frame["lost"] = frame["candidate_value"] < frame["baseline_value"]
    means = summarise(
        frame,
        ["candidate"],
        candidate_mean=("candidate_value", "mean"),
        baseline_mean=("baseline_value", "mean"),
        wins=("won", "sum"),
        losses=("lost", "sum"),
        pairs=("won", "size"),
    )
    means["gain"] = means["candidate_mean"] - means["baseline_mean"]
    means = means.sort_values("gain", ascending=False)

    # An engine that was trained both for the partial and for the full AUC is judged by the second.
    names = means["candidate"]
    for_full_auc = names.str.replace("(objective=pauc)", "(objective=auc)")
    is_superseded = (for_full_auc != names) & for_full_auc.isin(names)
    return means[~is_superseded]


def _margin(candidate: dict[Any, Any], baseline: str) -> str:
    """Told from the side of the engine that is ahead."""
    if candidate["gain"] >= 0:
        leader, other = candidate["candidate"], baseline
        wins = candidate["wins"]
    else:
        leader, other = baseline, candidate["candidate"]
        wins = candidate["losses"]
    lower, higher = sorted([candidate["candidate_mean"], candidate["baseline_mean"]])
    return (
        f"mean test AUC was {higher:.3f} for {leader} and {lower:.3f} for {other}, "
        f"and {leader} won {wins:,} of {counted(candidate['pairs'], 'pair')}."
    )


def _certainty(tests: pd.DataFrame, baseline: str, candidate_leads: bool) -> str:
    """From one candidate's rows of the table `paired`, which are one for each dataset."""
    tested = tests.dropna(subset="p_value")
    if tested.empty:
        return ""
    if len(tests) == 1:
        test = tests.iloc[0]
        verdict = "statistically significant" if test["p_value"] < ALPHA else "within what chance could give"
        return f"The difference of {abs(test['difference']):.3f} is {verdict} ({evidence(test)})."

    datasets = f"the {counted(len(tested), 'dataset')} tested"
    significant = tested["difference"][tested["p_value"] < ALPHA]
    if significant.empty:
        return f"On each of {datasets}, the difference is within what chance could give."
    leader = tests["candidate"].iloc[0] if candidate_leads else baseline
    leads = significant if candidate_leads else -significant
    return (
        f"After Holm's correction, {leader} is significantly better on {count_or_none((leads > 0).sum())} of "
        f"{datasets}, and worse on {count_or_none((leads < 0).sum())}."
    )
