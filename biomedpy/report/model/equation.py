"""An equation in words and tables: all that a reader needs to compute a risk by hand."""

import math
from collections.abc import Iterator

import numpy as np

from biomedpy._utils.text import counted, listed
from biomedpy.model.explanation import (
    ALL_TERMS,
    MISSING_LEVEL,
    Clustering,
    CoxEquation,
    Curve,
    Effect,
    Equation,
    Interval,
    JointTest,
    MissingValues,
    NamedFactor,
    Term,
    non_proportional,
)
from biomedpy.report.blocks import DisplayTable
from biomedpy.report.numbers import estimate_text, p_text
from biomedpy.stats.significance import ALPHA
from biomedpy.stats.splines import CubicTerm

Part = str | DisplayTable

_SHOWN_UNUSED = 10
_SHOWN_POINTS = 6  # of a curve. An odd number would spend one on about the median, whose ratio is 1
_SHOWN_CURVES = 3  # side by side
_FEWEST_DIGITS = 3  # of a ratio
_MOST_DIGITS = 9
_TINY_EFFECT = 1e-3  # a log ratio that is hard to read
_NEARLY_CERTAIN = 0.9999
_LARGEST_PLAIN_RATIO = 1e6  # without an exponent
_LARGEST_EXPONENT = 709  # whose exp is a float


def equation_parts(equation: Equation) -> Iterator[Part]:
    yield _title(equation)
    yield from _sum_parts(equation)
    yield from _spline_definitions(equation)
    yield from _reading_parts(equation)
    if equation.references:
        yield _references_text(equation)
    yield from _effect_parts(equation)
    if isinstance(equation, CoxEquation) and equation.proportional_hazards:
        yield "Whether each hazard ratio changes over time, by Schoenfeld's residuals (Grambsch and Therneau's test):"
        yield _tests_table(equation.proportional_hazards)
        yield _proportionality(equation.proportional_hazards)
    if equation.missing:
        yield from _missing_parts(equation, equation.missing)
    yield from _new_case_parts(equation)
    yield from _inference_parts(equation)


def equation_summary(equation: Equation) -> Iterator[Part]:
    """Its ratios and its joint tests, without what is needed only to compute a risk."""
    base, *others = equation.classes
    for name in others:
        terms = [term for term in equation.terms_of(name) if has_own_ratio(equation, term)]
        heading = f'"{name}" against "{base}"' if len(others) > 1 else "Term"
        rows = [[term_name(term), *_ratio_cells(equation, term)] for term in terms]
        if rows:
            yield DisplayTable([heading, *_ratio_headings(equation)], rows)
    if equation.references:
        yield _references_text(equation)
    tests = _joint_tests(equation)
    if tests:
        yield _tests_table(tests)
    yield from _untested(equation)
    if equation.effects and not tests:
        yield f"`biomedpy explain` has the ratios for {', '.join(effect.name for effect in equation.effects)}."
    missing = equation.missing
    if missing:
        yield _missing_summary(missing)


def _missing_summary(missing: MissingValues) -> str:
    columns = ", ".join(f"{name} {count:,} ({count / missing.rows:.1%})" for name, count in missing.columns.items())
    done = f"They were imputed {missing.imputations} times, and the fits pooled by Rubin's rules."
    if missing.method == "drop":
        done = "Those rows were left out."
    return f"Values were missing in {missing.incomplete_rows:,} of {missing.rows:,} rows: {columns}. {done}"


def _proportionality(tests: dict[str, JointTest]) -> str:
    failing = non_proportional(tests)
    opening = "These p-values are unadjusted. After Holm's correction,"
    if failing:
        return f"{opening} hazards are not proportional in {listed(failing)}, so read such a ratio as an average."
    if ALL_TERMS in tests and tests[ALL_TERMS].p_value < ALPHA:
        return f"{opening} no one feature fails, though all together do. So read the ratios as averages over time."
    return f"{opening} no feature fails the test."


def _references_text(equation: Equation) -> str:
    references = "; ".join(f"{name} is {level}" for name, level in equation.references.items())
    return f"Reference levels, which add nothing: {references}."


def _title(equation: Equation) -> str:
    if equation.model == "cox":
        return "Cox's proportional hazards model, with Efron's handling of ties."
    if equation.model == "firth":
        return "Firth's logistic regression, with its intercept refitted so that the mean risk is right."
    if equation.penalty is None:
        return "Logistic regression without a penalty."
    spared = f", which spares {', '.join(equation.unpenalised)}" if equation.unpenalised else ""
    return f"Logistic regression with a lasso penalty of {equation.penalty:g}{spared}."


def _sum_parts(equation: Equation) -> Iterator[Part]:
    base, *others = equation.classes
    if isinstance(equation, CoxEquation):
        yield f'The log cumulative hazard of "{others[0]}" at time {equation.horizon:g} is the sum of these terms:'
        yield _terms_table(equation, others[0])
        baseline_risk = f"{equation.baseline_risk:.8g}"
        if equation.baseline_risk > _NEARLY_CERTAIN:
            baseline_risk = "all but 1, and too coarse to compute with"
        yield f"The risk by then is 1 - exp(-exp(sum)). The baseline risk, when every term is 0, is {baseline_risk}."
        return
    for name in others:
        against = f' against "{base}"' if len(others) > 1 else ""
        yield f'The log-odds of "{name}"{against} are the sum of these terms:'
        yield _terms_table(equation, name)
    if len(others) > 1:
        yield f'Each probability is in proportion to exp(sum), where the sum of "{base}" is 0.'
    else:
        yield "The probability is 1 / (1 + exp(-sum))."


def _terms_table(equation: Equation, of_class: str) -> DisplayTable:
    # The terms of a spline or a product are large and nearly cancel, so they need more digits.
    digits = 10 if equation.effects else 8
    constant = "(baseline)" if isinstance(equation, CoxEquation) else "(intercept)"
    headings = _ratio_headings(equation)
    blanks = ["" for _ in headings]
    rows = [[f"{equation.intercepts[of_class]:+.{digits}g}", constant, *blanks]]
    for term in equation.terms_of(of_class):
        operator = "if" if all(factor.level is not None for factor in term.all_factors) else "x"
        cells = _ratio_cells(equation, term) if has_own_ratio(equation, term) else blanks
        rows.append([f"{term.coefficient:+.{digits}g}", f"{operator} {term_name(term)}", *cells])
    return DisplayTable(["Coefficient", "Term", *headings], rows)


def _ratio_headings(equation: Equation) -> list[str]:
    heading = equation.ratio_name.capitalize()
    return [heading] if equation.errors is None else [f"{heading} (95%)", "p"]


def _ratio_cells(equation: Equation, term: Term) -> list[str]:
    ratio = f"{ratio_text(*term.log_ratios())} {step_text(equation, term)}".rstrip()
    if equation.errors is None:
        return [ratio]
    return [ratio, "" if term.p_value is None else p_text(term.p_value, decimals=3)]


def has_own_ratio(equation: Equation, term: Term) -> bool:
    """A spline's terms cannot change one at a time. The ratio of what interacts with one holds only where that is 0."""
    features = {factor.feature for factor in term.all_factors}
    if len(features) == 1:
        features.update(*(effect.against for effect in equation.effects if features <= effect.against.keys()))
    return features.isdisjoint(equation.knots)


def term_name(term: Term) -> str:
    """Such as "age x log(crp)", "sex is male" or "age if sex is male"."""
    numbers = " x ".join(factor.symbol for factor in term.all_factors if factor.level is None)
    levels = " and ".join(condition(each.feature, each.level) for each in term.all_factors if each.level is not None)
    return " if ".join(filter(None, [numbers, levels]))


def condition(feature: str, value: float | str) -> str:
    return f"{feature} is {value_text(value)}"


def value_text(value: float | str) -> str:
    if isinstance(value, str):
        return "missing" if value == MISSING_LEVEL else value
    return np.format_float_positional(value, precision=4, fractional=False, trim="-")


def step_text(equation: Equation, term: Term) -> str:
    """Such as "per 10", or "per 2-fold" of a logarithm. Nothing for one unit."""
    steps = []
    for factor in term.all_factors:
        if factor.feature in equation.per:
            step = np.format_float_positional(equation.per[factor.feature], trim="-")
            steps.append(f"{step}-fold" if factor.log else step)
    return f"per {' x '.join(steps)}" if steps else ""


def ratio_text(log_ratio: float, limits: Interval | None, most_digits: int = _MOST_DIGITS) -> str:
    """Three digits. Near 1, as for one unit of a large number, enough to show two of the interval's reach from 1."""
    if log_ratio >= _LARGEST_EXPONENT:
        return "too large to show"
    reach = max(map(abs, limits or [log_ratio]))
    digits = min(max(_FEWEST_DIGITS, 2 - math.floor(math.log10(reach))), most_digits) if reach else _FEWEST_DIGITS

    def written(logarithm: float) -> str:
        ratio = math.exp(min(logarithm, _LARGEST_EXPONENT))
        if not 1 / _LARGEST_PLAIN_RATIO < ratio < _LARGEST_PLAIN_RATIO:
            return f"{ratio:.2g}"
        magnitude = math.floor(math.log10(float(f"{ratio:.2g}")))
        # Just below 1 a ratio has the decimals of one just above, and a small one has two digits.
        decimals = digits - 1 - magnitude if magnitude >= 0 else max(digits - 1, 1 - magnitude)
        return f"{ratio:.{max(decimals, 0)}f}"

    return estimate_text(log_ratio, limits if limits and limits[1] < _LARGEST_EXPONENT else None, written)


def _spline_definitions(equation: Equation) -> Iterator[Part]:
    cubic = {factor.symbol: factor for term in equation.terms for factor in term.all_factors if factor.piece}
    if cubic:
        yield "Each primed term is part of a restricted cubic spline, where c(u) is u^3 if u is above 0, and else 0:"
        rows = [[symbol, _cubic_formula(factor, equation.knots[factor.feature])] for symbol, factor in cubic.items()]
        yield DisplayTable([], rows)


def _cubic_formula(factor: NamedFactor, knots: list[float]) -> str:
    term = CubicTerm.of(np.array(knots), factor.piece)
    symbol = factor.model_copy(update={"piece": 0}).symbol
    first, second, third = (f"c({symbol} {'-' if knot >= 0 else '+'} {abs(knot):.10g})" for knot in term.knots)
    return f"= ({first} - {-term.weights[1]:.10g} {second} + {term.weights[2]:.10g} {third}) / {term.span:.10g}^2"


def _reading_parts(equation: Equation) -> Iterator[str]:
    with_ratios = [term for term in equation.terms if has_own_ratio(equation, term)]
    per_unit = [term for term in with_ratios if term.level is None and term.step is None]
    if per_unit:
        other = ", unless it says otherwise" if equation.per else ""
        yield f"A number's {equation.ratio_name} is for one unit more{other}."
    if any(factor.log for term in equation.terms for factor in term.all_factors):
        yield "log is the natural logarithm, so one unit of it is 2.72-fold."
    tiny = [term.feature for term in per_unit if not term.factors and _reach(term) < _TINY_EFFECT]
    if tiny:
        yield f"One unit of {tiny[0]} changes little. The option per shows a ratio for a larger step."
    if any(len(term.all_factors) > 1 for term in with_ratios):
        yield "In an interaction, a feature's own ratio holds where the other is 0 or at its reference level."


def _reach(term: Term) -> float:
    return max(map(abs, term.coefficient_ci95 or [term.coefficient]))


def _joint_tests(equation: Equation) -> dict[str, JointTest]:
    tests = {}
    for effect in equation.effects:
        if effect.test:
            tests[f"{effect.name}, all terms" if effect.kind == "spline" else effect.name] = effect.test
        if effect.nonlinear:
            tests[f"{effect.name}, nonlinear terms"] = effect.nonlinear
    return tests


def _untested(equation: Equation) -> Iterator[str]:
    names = [effect.name for effect in equation.effects if effect.test is None]
    if names and equation.clustering:
        yield f"The {equation.clustering.by}s are too few or too unequal for a joint test of {', '.join(names)}."


def _effect_parts(equation: Equation) -> Iterator[Part]:
    tests = _joint_tests(equation)
    if tests:
        yield "Each spline and interaction is tested as a whole:"
        yield _tests_table(tests)
    yield from _untested(equation)
    tabled = [effect for effect in equation.effects if len(effect.curves) <= _SHOWN_CURVES]
    interacting = {feature for effect in tabled if effect.kind == "interaction" for feature in effect.against}
    for effect in tabled:
        if effect.kind == "interaction" or effect.name not in interacting:
            yield f"{equation.ratio_name.capitalize()}s against a patient whose {against_text(effect)}:"
            yield _effect_table(equation, effect)


def against_text(effect: Effect) -> str:
    return " and ".join(condition(feature, value) for feature, value in effect.against.items())


def curve_name(effect: Effect, curve: Curve) -> str:
    """Nothing for a spline's only curve."""
    *_, second = effect.against
    return "" if curve.at is None else condition(second, curve.at)


def _effect_table(equation: Equation, effect: Effect) -> DisplayTable:
    along, *_ = effect.against
    count = len(effect.values)
    are_levels = isinstance(effect.values[0], str)
    points = range(count) if are_levels else np.unique(np.linspace(0, count - 1, _SHOWN_POINTS).astype(int)).tolist()

    def heading(curve: Curve) -> str:
        names = [curve.of_class, curve_name(effect, curve)]
        return ", ".join(filter(None, names)) or equation.ratio_name.capitalize()

    def cell(curve: Curve, point: int) -> str:
        if curve.low and curve.high and curve.low[point] < curve.high[point]:
            return ratio_text(curve.log_ratios[point], (curve.low[point], curve.high[point]), _FEWEST_DIGITS)
        return ratio_text(curve.log_ratios[point], None, _FEWEST_DIGITS)

    rows = [[value_text(effect.values[point]), *(cell(curve, point) for curve in effect.curves)] for point in points]
    return DisplayTable([along, *map(heading, effect.curves)], rows)


def _tests_table(tests: dict[str, JointTest]) -> DisplayTable:
    rows = [
        [name, f"{test.chi_square:.2f}", str(test.degrees), p_text(test.p_value, decimals=3)]
        for name, test in tests.items()
    ]
    return DisplayTable(["Terms", "Chi-square", "df", "p"], rows, numeric=[False, True, True, False])


def was_imputed_compatibly(equation: Equation) -> bool:
    return bool(equation.effects) or isinstance(equation, CoxEquation)


def _missing_parts(equation: Equation, missing: MissingValues) -> Iterator[Part]:
    yield f"Values were missing in {missing.incomplete_rows:,} of the {missing.rows:,} rows that it was developed on:"
    rows = [[name, f"{count:,}", f"{count / missing.rows:.1%}"] for name, count in missing.columns.items()]
    yield DisplayTable(["Column", "Missing", "Share"], rows)
    if missing.method == "drop":
        yield "Those rows were left out, so the equation and its estimate describe complete rows alone."
        return
    compatible = " compatibly with the equation," if was_imputed_compatibly(equation) else ""
    yield (
        f"They were imputed {missing.imputations} times by chained equations, from the other columns and the "
        f"outcome,{compatible} and the fits were pooled by Rubin's rules. That assumes that they are missing at "
        "random, given those. Held-out rows were filled as new cases are, without their outcome."
    )


def _new_case_parts(equation: Equation) -> Iterator[str]:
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


def _inference_parts(equation: Equation) -> Iterator[str]:
    if equation.recalibration_slope is not None:
        yield f"An update multiplied every coefficient by {equation.recalibration_slope:.4g}, so none has an interval."
    elif equation.errors == "wald":
        yield "Intervals and p-values are Wald's."
    elif equation.errors == "profile":
        bands = " Those of a spline's or an interaction's ratios are Wald's." if equation.effects else ""
        yield f"Intervals and p-values are those of the profile of the penalised likelihood.{bands}"
    elif equation.errors == "cluster-robust":
        yield _clustering_text(equation.clustering)
    elif equation.penalty is not None:
        yield "The penalty shrinks the odds ratios towards 1, and they have no intervals, since those would be wrong."


def _clustering_text(clustering: Clustering | None) -> str:
    """An earlier release's model has no `clustering`, and used the plain sandwich."""
    if clustering is None or clustering.correction == "CR1":
        return "Intervals and p-values are Wald's, with errors clustered by group."
    return (
        f"Intervals and p-values allow for the {counted(clustering.count, clustering.by)}: errors are clustered by "
        f"{clustering.by}, by the jackknife (CR3), with Student's t on Satterthwaite's degrees of freedom."
    )
