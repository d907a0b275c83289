"""Methods, or sets of columns, each at its best: the answer that a researcher came for."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pandas as pd

from biomedpy._utils.text import counted
from biomedpy.comparison.choosing import FOLDS, HALF, INNER, NOTHING, REPEATS, Choices
from biomedpy.comparison.grid import cells, describe, summarise
from biomedpy.comparison.pairs import axis_values
from biomedpy.comparison.ranks import ranks
from biomedpy.comparison.tuning import by_split, choices_table, edges, tuned
from biomedpy.errors import InputError
from biomedpy.report.blocks import Block, Chapter
from biomedpy.report.formats import p_text, table_block
from biomedpy.report.run import tuning_figures
from biomedpy.report.run.findings import Findings
from biomedpy.report.run.pairs_chapter import ONE_SPLIT
from biomedpy.stats.margin import USEFUL_LEAD, is_as_good
from biomedpy.stats.significance import ALPHA

_MAX_SENTENCES = 6
_MAX_EDGES = 4
_MAX_TEXT_ROWS = 40
_HOW = {
    INNER: "Settings were chosen on inner folds of the training rows.",
    FOLDS: "Each fold's settings were chosen on the other folds.",
    HALF: "Settings were chosen on one half of the test rows, and judged on the other.",
    REPEATS: "Each repeat's settings were chosen on the other repeats.",
}


def tuned_engines(found: Findings) -> Chapter | None:
    """None unless there is something to tune, or inner folds were asked for."""
    choices = found.choices("engine")
    if choices is None or (choices.chosen["configurations"].max() == 1 and "inner_folds" not in found.grid.trials):
        return None
    if found.grid.trials["engine"].nunique() > 1:
        return _chapter(choices, found.grid.baseline, "tuned", "Each method at its best")
    # Of one engine, the best configuration's corrected figure says the same unless the choice was nested.
    is_nested = (choices.chosen["chosen_on"] == INNER).any() and "columns" not in found.grid.study
    paragraphs = [_standings(choices)] * bool(is_nested) + [*edges(choices)][:_MAX_EDGES]
    return Chapter("tuned", "The settings", lambda: _settings(choices), paragraphs)


def column_sets(found: Findings) -> Chapter | None:
    if "columns" not in found.grid.study or (choices := found.choices("columns")) is None:
        return None
    return _chapter(choices, axis_values(found.grid, "columns").iloc[0], "columns", "Sets of columns compared")


def _chapter(choices: Choices, baseline: str, anchor: str, title: str) -> Chapter | None:
    try:
        table, ranked = tuned(choices, baseline), None
    except InputError:
        return None
    if cells(table, choices.grid.data_axes).max() > 0:
        with suppress(InputError):
            ranked = ranks(choices)
    warnings = [*edges(choices)]
    table.attrs["notes"] = [note for note in table.attrs["notes"] if note not in warnings]

    def blocks() -> Iterator[Block]:
        yield tuning_figures.differences(anchor, table, choices.keys, baseline)
        yield table_block("", brief, sortable=len(table) > 12)
        yield table_block("Over all datasets", ranked)
        yield tuning_figures.critical_difference(ranked) if ranked is not None and choices.axis == "engine" else None
        yield from _settings(choices) if choices.axis == "engine" else ()

    brief = table.drop(columns=["p_unadjusted", "test", "chosen_on", "baseline_configurations", "splits"])
    standings = _standings(choices)
    named = table.assign(candidate=[_name(choices, name) for name in table["candidate"]])
    order = [_name(choices, name) for name in _means(choices)["method"] if name != baseline]
    paragraphs = [standings, _verdicts(named, order, _name(choices, baseline))]
    paragraphs += [_ranking(ranked)] if ranked is not None and len(ranked) > 2 else []
    paragraphs += [" ".join(warnings[:_MAX_EDGES])] * bool(warnings and choices.axis == "engine")
    return Chapter(anchor, title, blocks, paragraphs, {title: brief} if len(table) <= _MAX_TEXT_ROWS else {})


def _name(choices: Choices, method: str) -> str:
    """A set of columns may be called `all`, or `both`."""
    return method if choices.axis == "engine" else f'"{method}"'


def _settings(choices: Choices) -> Iterator[Block]:
    yield tuning_figures.settings(choices)
    if (choices.chosen["chosen_on"] == INNER).any():
        yield table_block("What each split chose", choices_table(choices).drop(columns="configuration"), True, 100)


def _means(choices: Choices) -> pd.DataFrame:
    """The best first. Every combination of the keys counts alike, and a split only if all methods have it."""
    splits = by_split(choices)
    present = splits.groupby(cells(splits, [*choices.keys, "repeat", "fold"]))["method"].transform("size")
    most = {"configurations": ("configurations", "max")}
    rows = summarise(splits[present == present.max()], [*choices.keys, "method"], judged=("judged", "mean"), **most)
    means = summarise(rows, ["method"], judged=("judged", "mean"), cells=("judged", "size"), **most)
    return means.sort_values("judged", ascending=False, kind="stable")


def _standings(choices: Choices) -> str:
    means, chosen = _means(choices), choices.chosen
    means["method"] = [_name(choices, name) for name in means["method"]]
    first, *others = means.head(_MAX_SENTENCES + 1).to_dict("records")
    varied = [key for key in choices.keys if chosen[key].nunique() > 1]
    where = f"on {describe(chosen.iloc[0], choices.keys)}"
    if varied:
        kinds = {"dataset": "datasets", "columns": "sets of columns"}
        kind = kinds.get(varied[0]) if len(varied) == 1 else None
        where = f"on average over {first['cells']:,} {kind or 'combinations of ' + ', '.join(varied)}"
    is_tuned = int(chosen["configurations"].max()) > 1
    how = " ".join(_HOW[way] for way in chosen["chosen_on"].unique() if way != NOTHING and is_tuned)

    def figure(row: Any) -> str:
        return (
            f"{row['judged']:.3f} for {row['method']}"
            + f" ({counted(row['configurations'], 'configuration')})" * is_tuned
        )

    if not others:
        return f"At its best, {where}, the mean test AUC is {figure(first)}. {how}".strip()
    subject = "With each at its best, " * is_tuned + ("the set of columns " if choices.axis == "columns" else "")
    is_level = first["judged"] - others[0]["judged"] < 0.0005
    outcome = (
        f"{first['method']} and {others[0]['method']} were level" if is_level else f"{first['method']} came out ahead"
    )
    text = f"{subject}{outcome} {where}. The mean test AUC is {', '.join(map(figure, [first, *others]))}. {how}"
    return (text[0].upper() + text[1:] if subject else text).strip()


def _verdicts(table: pd.DataFrame, candidates: list[str], baseline: str) -> str:
    if (tested := table[table["p_value"].notna()]).empty:
        return _untested(table)
    each = {name: rows for name in candidates if len(rows := tested[tested["candidate"] == name])}
    if not table["candidate"].duplicated().any():
        return " ".join(_verdict(each[name].iloc[0], name, baseline) for name in [*each][:_MAX_SENTENCES])
    found = {name: gaps for name, rows in each.items() if len(gaps := rows["difference"][rows["p_value"] < ALPHA])}
    sentences = [
        f"Against {baseline}, {name} is significantly better in {(gaps > 0).sum() or 'none'} and worse in "
        f"{(gaps < 0).sum() or 'none'} of {counted(len(each[name]), 'comparison')}."
        for name, gaps in [*found.items()][:_MAX_SENTENCES]
    ]
    if others := [name for name in each if name not in found]:
        named = ", ".join(others) if len(others) <= _MAX_SENTENCES else f"{len(others)} others"
        sentences.append(f"No difference from {baseline} is significant for {named}, which does not make them equal.")
    return " ".join([*sentences, f"The {len(tested):,} tests have Holm's correction."])


def _verdict(row: pd.Series, candidate: str, baseline: str) -> str:
    if row["ci_low"] == row["ci_high"]:
        return f"On every split, {candidate} and {baseline} scored the same."
    leader, other = (candidate, baseline) if row["difference"] >= 0 else (baseline, candidate)
    low, high = sorted(float(row[end]) * (1 if leader == candidate else -1) for end in ("ci_low", "ci_high"))
    p_value = f"{'p' if row['p_value'] == row['p_unadjusted'] else 'Holm-adjusted p'} = {p_text(row['p_value'])}"
    evidence = f"95% interval {low:z.3f} to {high:z.3f}, {p_value.replace('= <', '< ')}"
    lead = f"The lead of {leader} over {other} is {abs(row['difference']):.3f} ({evidence})"
    if row["p_value"] < ALPHA:
        return f"{lead}: significant" + f", but surely below {USEFUL_LEAD}" * is_as_good(high) + "."
    if is_as_good(high):
        return f"{lead}: {other} is as good, since that rules out a lead of {USEFUL_LEAD}."
    if is_as_good(-low):
        return f"{lead}: not significant, though the interval rules out a lead of {USEFUL_LEAD} for {other}."
    return f"{lead}: these data cannot tell which is better."


def _untested(table: pd.DataFrame) -> str:
    if table["splits"].max() > 1:
        return "The difference is the same on every split, which leaves nothing to test it by."
    return ONE_SPLIT


def _ranking(ranked: pd.DataFrame) -> str:
    best, name = ranked.iloc[0], ranked.columns[0]
    leaders = list(ranked[name][ranked["mean_rank"] < best["mean_rank"] + 1e-9])
    subject = f"{best[name]} has" if len(leaders) == 1 else f"{' and '.join(leaders)} share"
    text = f"Over {best['datasets']} datasets, {subject} the best mean rank, {best['mean_rank']:.2f}."
    if best["critical_difference"] >= len(ranked) - 1:
        return f"{text} They are too few for ranks to show any difference."
    p_value = f"p = {p_text(best['friedman_p'])}".replace("= <", "< ")
    if best["friedman_p"] >= ALPHA:
        return f"{text} The ranks differ no more than chance could give (Friedman's {p_value})."
    behind = ranked[name][ranked["mean_rank"] - best["mean_rank"] > best["critical_difference"]]
    beaten = (
        f"{', '.join(behind)} {'is' if len(behind) == 1 else 'are'} significantly behind"
        if len(behind)
        else "no two methods can be told apart"
    )
    return f"{text} The methods differ (Friedman's {p_value}), and by Nemenyi's test {beaten}."
