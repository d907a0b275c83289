"""A model's explanation in words and tables, for `explain`, `fit` and the page. It works from the JSON form."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from biomedpy._utils.text import aligned, counted
from biomedpy.model.explanation import MISSING_LEVEL, NOUNS

Rows = list[list[str]]  # the first holds the headings
Part = str | Rows
Explained = dict[str, Any]

_SHOWN_FEATURES, _SHOWN_DEPENDENCES, _SHOWN_NAMES = 20, 6, 10
NO_TABLE = (
    "It holds no importances or partial dependence, which need its table. `biomedpy fit` finds them, and so does "
    "`biomedpy ensemble` when it is given the table."
)


def as_text(parts: Sequence[Part]) -> str:
    """Sentences that follow each other make one paragraph."""
    text = ""
    for before, part in zip([None, *parts], parts, strict=False):
        text += "" if before is None else "\n" if isinstance(before, str) and isinstance(part, str) else "\n\n"
        text += _wrapped(part) if isinstance(part, str) else aligned(part, gap="   ", indent="  ")
    return text


def _wrapped(sentence: str) -> str:
    """An argument in backticks stays whole, as the command line spells it."""
    return textwrap.fill(sentence, 110, break_on_hyphens=False, break_long_words=False)


def explanation_parts(explained: Explained) -> list[Part]:
    return [*equation(explained), *explained["notes"]] if explained["kind"] == "linear" else list(_blend(explained))


def equation(explained: Explained) -> Iterator[Part]:
    first, *others = explained["classes"]
    penalty, errors = explained["penalty"], explained["errors"]
    yield "Logistic regression " + (
        "without a penalty." if penalty is None else f"with a lasso penalty of {penalty:g}."
    )
    for name in others:
        yield f'The log-odds of "{name}"' + f' against "{first}"' * (len(others) > 1) + " are the sum of these terms:"
        intercept = explained["intercept"][name] if len(others) > 1 else explained["intercept"]
        rows = [
            ["Coefficient", "Term", "Odds ratio" + " (95%)" * bool(errors), "p"],
            [f"{intercept:+.8g}", "(intercept)", "", ""],
        ]
        rows += [_term(term) for term in explained["terms"] if term["class"] in (None, name)]
        yield [row[: 4 if errors else 3] for row in rows]
    if len(others) == 1:
        yield "The probability is 1 / (1 + exp(-sum)). A number's odds ratio is for one unit more."
    else:
        yield f'Each probability is in proportion to exp(sum), where the sum of "{first}" is 0.'
    if references := explained["references"]:
        listed = "; ".join(f"{name} is {level}" for name, level in references.items())
        yield f"Reference levels, which add nothing: {listed}."
    if fills := explained["fills"]:
        yield f"A gap counts as the median: {'; '.join(f'{name} {value:.10g}' for name, value in fills.items())}."
    if unused := explained["unused"]:
        more = f" and {len(unused) - _SHOWN_NAMES:,} more" * (len(unused) > _SHOWN_NAMES)
        yield f"Not in the equation: {', '.join(unused[:_SHOWN_NAMES])}{more}."
    if errors:
        yield "Intervals and p-values are Wald's" + (", with errors clustered by group." if errors != "wald" else ".")
    elif penalty is not None:
        yield "The penalty shrinks the odds ratios towards 1, and they have no intervals, since those would be wrong."


def term_name(term: Explained) -> str:
    level = "missing" if term["level"] == MISSING_LEVEL else term["level"]
    return term["feature"] if level is None else f"{term['feature']} is {level}"


def _term(term: Explained) -> list[str]:
    ratio, limits, p_value = term["odds_ratio"], term["odds_ratio_ci95"], term["p_value"]
    # Near 1, as for one unit of a large number, two digits of the difference must show.
    digits = min(max(3, 2 - math.floor(math.log10(abs(term["coefficient"]) or 1))), 9)
    shown = "too large to show" if ratio is None else _ratio(ratio, digits)
    shown += f" ({_ratio(limits[0], digits)} to {_ratio(limits[1], digits)})" if limits else ""
    chance = "" if p_value is None else "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"
    return [f"{term['coefficient']:+.8g}", f"{'x' if term['level'] is None else 'if'} {term_name(term)}", shown, chance]


def _ratio(value: float, digits: int) -> str:
    return f"{value:#.{digits}g}".removesuffix(".")


def members(explained: Explained) -> Rows:
    def spelled(value: object) -> str:
        return f"{value:g}" if isinstance(value, float) else str(value)

    rows = [["Weight", "Members", "Engine", "Settings"]]
    for each in explained["members"]:
        settings = ", ".join(f"{name} {spelled(value)}" for name, value in each["settings"].items())
        noun = NOUNS.get(each["kind"], "model")
        rows.append([f"{each['weight']:.1%}", counted(each["count"], noun), each["engine"] or "", settings])
    used = [at for at in range(len(rows[0])) if any(row[at] for row in rows[1:])]
    return [[row[at] for at in used] for row in rows]


def _blend(explained: Explained) -> Iterator[Part]:
    yield "An ensemble: a weighted mean of its members' log-odds, calibrated on held-out rows."
    yield members(explained)
    if (lost := explained["importances"]) is None:
        yield NO_TABLE
        return
    ranked = sorted(lost, key=lambda name: -lost[name])[:_SHOWN_FEATURES]
    yield "The held-out AUC that is lost when a feature is shuffled" + (
        f", for the first {len(ranked)} of {len(lost):,}:" if len(ranked) < len(lost) else ":"
    )
    yield [["Feature", "Importance"], *([name, f"{lost[name]:z.4f}"] for name in ranked)]
    yield "Partial dependence: the mean probability if everybody had that value."
    for name, curve in list((explained["partial_dependence"] or {}).items())[:_SHOWN_DEPENDENCES]:
        values = [value if isinstance(value, str) else f"{value:.4g}" for value in curve["values"]]
        lines = ([f'"{of}"', *(f"{each:.3f}" for each in chances)] for of, chances in curve["probabilities"].items())
        rows = [[name, *values], *lines]
        yield rows if sum(len(cell) + 3 for cell in rows[0]) < 100 else list(map(list, zip(*rows, strict=True)))
    yield "Both show what the model relies on, not what causes the condition. Correlated features share their part."
