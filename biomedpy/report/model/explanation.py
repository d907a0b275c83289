"""A model's explanation in words and tables, for `explain`, `fit` and the page."""

import math
from collections.abc import Iterator

from biomedpy._utils.text import counted
from biomedpy.model.explanation import (
    MISSING_LEVEL,
    NOUNS,
    Clustering,
    EnsembleExplanation,
    Equation,
    Explanation,
    MemberGroup,
    MissingValues,
    PartialDependence,
    Term,
)
from biomedpy.report.blocks import DisplayTable
from biomedpy.report.numbers import estimate_text, p_text

Part = str | DisplayTable

_SHOWN_IMPORTANCES = 20
_SHOWN_DEPENDENCES = 6
_SHOWN_UNUSED = 10
_WIDEST_TABLE = 100  # characters
_FEWEST_DIGITS = 3  # of an odds ratio
_MOST_DIGITS = 9


def explanation_parts(explanation: Explanation) -> list[Part]:
    """What `biomedpy explain` prints."""
    if isinstance(explanation, Equation):
        parts = [*equation_parts(explanation), *explanation.notes]
    else:
        parts = list(_ensemble_parts(explanation))
    if explanation.actions:
        parts += ["What was done to the training table:", *explanation.actions]
    return parts


def equation_parts(equation: Equation) -> Iterator[Part]:
    """All that a reader needs to compute a probability by hand."""
    first, *others = equation.classes
    is_binary = len(others) == 1
    if equation.penalty is None:
        yield "Logistic regression without a penalty."
    else:
        yield f"Logistic regression with a lasso penalty of {equation.penalty:g}."

    for name in others:
        against = "" if is_binary else f' against "{first}"'
        yield f'The log-odds of "{name}"{against} are the sum of these terms:'
        yield _terms_table(equation, name)
    if is_binary:
        yield "The probability is 1 / (1 + exp(-sum)). A number's odds ratio is for one unit more."
    else:
        yield f'Each probability is in proportion to exp(sum), where the sum of "{first}" is 0.'

    if equation.references:
        references = "; ".join(f"{name} is {level}" for name, level in equation.references.items())
        yield f"Reference levels, which add nothing: {references}."
    if equation.missing:
        yield from _missing_parts(equation.missing)
    if equation.fills:
        fills = "; ".join(f"{name} {value:.10g}" for name, value in equation.fills.items())
        whose = "A new case's" if equation.missing else "A"
        yield f"{whose} missing value counts as about the median: {fills}."
    if equation.blanks:
        blanks = "; ".join(f"{name} is {level}" for name, level in equation.blanks.items())
        yield f"An empty cell counts as a level: {blanks}."
    if equation.undetected:
        undetected = "; ".join(f"{name} {value:.10g}" for name, value in equation.undetected.items())
        yield f"A result that was not detected counts as a number: {undetected}."
    if equation.unused:
        unused = ", ".join(equation.unused[:_SHOWN_UNUSED])
        if len(equation.unused) > _SHOWN_UNUSED:
            unused += f" and {len(equation.unused) - _SHOWN_UNUSED:,} more"
        yield f"Not in the equation: {unused}."

    if equation.errors == "wald":
        yield "Intervals and p-values are Wald's."
    elif equation.errors == "cluster-robust":
        yield _clustering_text(equation.clustering)
    elif equation.penalty is not None:
        yield "The penalty shrinks the odds ratios towards 1, and they have no intervals, since those would be wrong."


def _missing_parts(missing: MissingValues) -> Iterator[Part]:
    yield f"Values were missing in {missing.incomplete_rows:,} of the table's {missing.rows:,} rows:"
    rows = [[name, f"{count:,}", f"{count / missing.rows:.1%}"] for name, count in missing.columns.items()]
    yield DisplayTable(["Column", "Missing", "Share"], rows)
    if missing.method == "drop":
        yield "Those rows were left out, so the equation and its estimate describe complete rows alone."
    else:
        yield (
            f"They were imputed {missing.imputations} times by chained equations, from the other columns and the "
            "outcome, and the fits were pooled by Rubin's rules. That assumes that they are missing at random, given "
            "those. Held-out rows were filled as new cases are, without their outcome."
        )


def _clustering_text(clustering: Clustering | None) -> str:
    """An earlier release's model has no `clustering`, and used the plain sandwich."""
    if clustering is None or clustering.correction == "CR1":
        return "Intervals and p-values are Wald's, with errors clustered by group."
    return (
        f"Intervals and p-values allow for the {counted(clustering.count, clustering.by)}: errors are clustered by "
        f"{clustering.by}, by the jackknife (CR3), with Student's t on Satterthwaite's degrees of freedom."
    )


def _terms_table(equation: Equation, of_class: str) -> DisplayTable:
    rows = [[_coefficient(equation.intercepts[of_class]), "(intercept)", "", ""]]
    for term in equation.terms_of(of_class):
        operator = "x" if term.level is None else "if"
        p_value = "" if term.p_value is None else p_text(term.p_value, decimals=3)
        rows.append([_coefficient(term.coefficient), f"{operator} {term_name(term)}", _odds_ratio(term), p_value])
    if equation.errors is None:
        return DisplayTable(["Coefficient", "Term", "Odds ratio"], [row[:-1] for row in rows])
    return DisplayTable(["Coefficient", "Term", "Odds ratio (95%)", "p"], rows)


def term_name(term: Term) -> str:
    if term.level is None:
        return term.feature
    level = "missing" if term.level == MISSING_LEVEL else term.level
    return f"{term.feature} is {level}"


def _coefficient(value: float) -> str:
    return f"{value:+.8g}"


def _odds_ratio(term: Term) -> str:
    if term.odds_ratio is None:
        return "too large to show"
    # Near 1, as for one unit of a large number, two digits of the difference must show.
    magnitude = math.floor(math.log10(abs(term.coefficient))) if term.coefficient else 0
    digits = min(max(_FEWEST_DIGITS, 2 - magnitude), _MOST_DIGITS)
    return estimate_text(term.odds_ratio, term.odds_ratio_ci95, lambda ratio: f"{ratio:#.{digits}g}".removesuffix("."))


def _ensemble_parts(explanation: EnsembleExplanation) -> Iterator[Part]:
    yield "An ensemble: a weighted mean of its members' log-odds, calibrated on held-out rows."
    yield _members_table(explanation.members)

    importances = explanation.importances
    if importances is None:
        yield (
            "It holds no importances or partial dependence, which need its table. `biomedpy fit` finds them, and so "
            "does `biomedpy ensemble` when it is given the table."
        )
        return
    highest = sorted(importances, key=lambda name: -importances[name])[:_SHOWN_IMPORTANCES]
    of_how_many = f", for the first {len(highest)} of {len(importances):,}" if len(highest) < len(importances) else ""
    yield f"The held-out AUC that is lost when a feature is shuffled{of_how_many}:"
    yield DisplayTable(["Feature", "Importance"], [[name, f"{importances[name]:z.4f}"] for name in highest])

    yield "Partial dependence: the mean probability if everybody had that value."
    dependences = explanation.partial_dependence or {}
    for feature in list(dependences)[:_SHOWN_DEPENDENCES]:
        yield _dependence_table(feature, dependences[feature])
    yield "Both show what the model relies on, not what causes the condition. Correlated features share their part."


def setting_text(value: str | float | None) -> str:
    if value is None:
        return ""
    return f"{value:g}" if isinstance(value, float) else str(value)


def _members_table(groups: list[MemberGroup]) -> DisplayTable:
    """Without the columns that a model with no stored explanation cannot fill."""
    columns = {
        "Weight": [f"{group.weight:.1%}" for group in groups],
        "Members": [counted(group.count, NOUNS.get(group.kind, "model")) for group in groups],
        "Engine": [group.engine or "" for group in groups],
        "Settings": [
            ", ".join(f"{name} {setting_text(value)}" for name, value in group.settings.items()) for group in groups
        ],
    }
    filled = {heading: cells for heading, cells in columns.items() if any(cells)}
    return DisplayTable(list(filled), list(zip(*filled.values(), strict=True)))


def _dependence_table(feature: str, dependence: PartialDependence) -> DisplayTable:
    """A row for each class, or a column if the rows would be too wide."""
    values = [value if isinstance(value, str) else f"{value:.4g}" for value in dependence.values]
    rows = [
        [f'"{name}"', *(f"{probability:.3f}" for probability in probabilities)]
        for name, probabilities in dependence.probabilities.items()
    ]
    table = DisplayTable([feature, *values], rows)
    width = sum(len(heading) + 3 for heading in table.headings)
    return table if width < _WIDEST_TABLE else table.transposed()
