"""Tuned methods in words: how they stand, whether they differ, and how they rank over datasets."""

from typing import Any

import pandas as pd

from biomedpy._utils.text import counted
from biomedpy.comparison.choosing import INNER_FOLDS, NO_CHOICE, OTHER_FOLDS, OTHER_HALF, OTHER_REPEATS, Choices
from biomedpy.comparison.frames import summarise
from biomedpy.comparison.setting_text import describe
from biomedpy.report.numbers import p_statement
from biomedpy.report.run.sentences import LEVEL, MAX_SENTENCES, ONE_SPLIT, count_or_none, evidence, limits_of_lead
from biomedpy.stats.margin import USEFUL_LEAD, is_as_good
from biomedpy.stats.significance import ALPHA

_HOW_CHOSEN = {
    INNER_FOLDS: "Settings were chosen on inner folds of the training rows.",
    OTHER_FOLDS: "Each fold's settings were chosen on the other folds.",
    OTHER_HALF: "Settings were chosen on one half of the test rows, and judged on the other.",
    OTHER_REPEATS: "Each repeat's settings were chosen on the other repeats.",
}
_PLURALS = {"dataset": "datasets", "columns": "sets of columns"}
_TIED_RANKS = 1e-9


def _name(choices: Choices, method: str) -> str:
    """In quotation marks, since a set of columns may be called `all`, or `both`."""
    return method if choices.axis == "engine" else f'"{method}"'


def _methods(choices: Choices) -> list[dict[Any, Any]]:
    """Each one's `mean`, the best first. Every cell of the keys counts alike, and a split only if all have it."""
    splits = choices.by_split()
    methods_on_split = choices.methods_on_split(splits)
    shared = splits[methods_on_split == methods_on_split.max()]
    configurations = ("configurations", "max")
    cells = summarise(shared, [*choices.keys, "method"], mean=("value", "mean"), configurations=configurations)
    methods = summarise(cells, ["method"], mean=("mean", "mean"), cells=("mean", "size"), configurations=configurations)
    methods["name"] = [_name(choices, method) for method in methods["method"]]
    return methods.sort_values("mean", ascending=False, kind="stable").to_dict("records")


def standings(choices: Choices) -> str:
    methods = _methods(choices)[: MAX_SENTENCES + 1]
    where = _where(choices, methods[0]["cells"])
    means = []
    for method in methods:
        means.append(f"{method['mean']:.3f} for {method['name']}")
        if choices.has_searches:
            means[-1] += f" ({counted(method['configurations'], 'configuration')})"

    if len(methods) == 1:
        sentences = [f"At its best, {where}, the mean test AUC is {means[0]}."]
    else:
        sentences = [
            f"{_outcome(choices, methods[0], methods[1])} {where}.",
            f"The mean test AUC is {', '.join(means)}.",
        ]
    if choices.has_searches:
        sentences += [_HOW_CHOSEN[way] for way in choices.chosen["chosen_on"].unique() if way != NO_CHOICE]
    return " ".join(sentences)


def _where(choices: Choices, cells: int) -> str:
    varying = [key for key in choices.keys if choices.chosen[key].nunique() > 1]
    if not varying:
        return f"on {describe(choices.chosen.iloc[0], choices.keys)}"
    if len(varying) == 1 and varying[0] in _PLURALS:
        return f"on average over {cells:,} {_PLURALS[varying[0]]}"
    return f"on average over {cells:,} combinations of {', '.join(varying)}"


def _outcome(choices: Choices, first: dict[Any, Any], second: dict[Any, Any]) -> str:
    if choices.axis == "columns":
        opening = "With each at its best, the set of columns " if choices.has_searches else "The set of columns "
    else:
        opening = "With each at its best, " if choices.has_searches else ""
    if first["mean"] - second["mean"] < LEVEL:
        return f"{opening}{first['name']} and {second['name']} were level"
    return f"{opening}{first['name']} came out ahead"


def verdicts(choices: Choices, table: pd.DataFrame, baseline: str) -> str:
    """From the table `tuned`, with the best candidate first."""
    tested = table.dropna(subset="p_value")
    if tested.empty and table["splits"].max() > 1:
        return "The difference is the same on every split, which leaves nothing to test it by."
    if tested.empty:
        return ONE_SPLIT

    tests_of = {}
    for method in _methods(choices):
        its_tests = tested[tested["candidate"] == method["method"]]
        if not its_tests.empty:
            tests_of[method["name"]] = its_tests
    baseline = _name(choices, baseline)
    if table["candidate"].is_unique:
        sentences = [_verdict(tests.iloc[0], name, baseline) for name, tests in tests_of.items()]
        return " ".join(sentences[:MAX_SENTENCES])
    return " ".join([*_tallies(tests_of, baseline), f"The {len(tested):,} tests have Holm's correction."])


def _verdict(test: pd.Series, candidate: str, baseline: str) -> str:
    if test["ci_low"] == test["ci_high"]:
        return f"On every split, {candidate} and {baseline} scored the same."
    leader, other = (candidate, baseline) if test["difference"] >= 0 else (baseline, candidate)
    lowest_lead, highest_lead = limits_of_lead(test)
    is_significant = test["p_value"] < ALPHA

    if is_significant and is_as_good(highest_lead):
        verdict = f"significant, but surely below {USEFUL_LEAD}"
    elif is_significant:
        verdict = "significant"
    elif is_as_good(highest_lead):
        verdict = f"{other} is as good, being at most {USEFUL_LEAD} worse"
    elif is_as_good(-lowest_lead):
        verdict = f"not significant, and {other} is at most {USEFUL_LEAD} better"
    else:
        verdict = "these data cannot tell which is better"
    return f"The lead of {leader} over {other} is {abs(test['difference']):.3f} ({evidence(test)}): {verdict}."


def _tallies(tests_of: dict[str, pd.DataFrame], baseline: str) -> list[str]:
    """For candidates that were each tested several times, as on several datasets."""
    sentences: list[str] = []
    never_significant = []
    for name, tests in tests_of.items():
        significant = tests["difference"][tests["p_value"] < ALPHA]
        if significant.empty:
            never_significant.append(name)
        elif len(sentences) < MAX_SENTENCES:
            sentences.append(
                f"Against {baseline}, {name} is significantly better in {count_or_none((significant > 0).sum())} and "
                f"worse in {count_or_none((significant < 0).sum())} of {counted(len(tests), 'comparison')}."
            )
    if never_significant:
        are_many = len(never_significant) > MAX_SENTENCES
        named = f"{len(never_significant)} others" if are_many else ", ".join(never_significant)
        sentences.append(f"No difference from {baseline} is significant for {named}, which does not make them equal.")
    return sentences


def ranking(ranked: pd.DataFrame, axis: str) -> str:
    """From the table `ranks`."""
    best = ranked.iloc[0]
    behind_by = ranked["mean_rank"] - best["mean_rank"]
    leaders = list(ranked[axis][behind_by < _TIED_RANKS])
    subject = f"{leaders[0]} has" if len(leaders) == 1 else f"{' and '.join(leaders)} share"
    text = f"Over {best['datasets']} datasets, {subject} the best mean rank, {best['mean_rank']:.2f}."

    if best["critical_difference"] >= len(ranked) - 1:
        return f"{text} They are too few for ranks to show any difference."
    friedman = f"Friedman's {p_statement(best['friedman_p'])}"
    if best["friedman_p"] >= ALPHA:
        return f"{text} The ranks differ no more than chance could give ({friedman})."
    beaten = list(ranked[axis][behind_by > best["critical_difference"]])
    if beaten:
        nemenyi = f"{', '.join(beaten)} {'is' if len(beaten) == 1 else 'are'} significantly behind"
    else:
        nemenyi = "no two methods can be told apart"
    return f"{text} The methods differ ({friedman}), and by Nemenyi's test {nemenyi}."
