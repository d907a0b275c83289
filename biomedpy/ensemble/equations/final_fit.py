"""From fitted coefficients to a model's one member and its equation, with Wald's intervals and p-values."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from biomedpy._utils.arrays import Floats
from biomedpy._utils.notes import Note
from biomedpy.data.table import MISSING
from biomedpy.ensemble.equations.inputs import InputName, Inputs
from biomedpy.model.classifier import Classifier
from biomedpy.model.explanation import Clustering, Equation, Interval, MissingValues, Term
from biomedpy.model.member import Member
from biomedpy.predictors.linear import Linear

_Z_95 = float(ndtri(0.975))
_LARGEST_EXPONENT = 709  # whose exp is a float
_SMALLEST_ERROR = 1e-300  # so that z is never a division by zero


class Coefficients(NamedTuple):
    """In the table's units. Each class but the first has a column, for its log-odds against the first."""

    intercepts: Floats  # (class,)
    slopes: Floats  # (input, class); 0 for a reference level


class StandardErrors(NamedTuple):
    """Both are shaped as the coefficients, and NaN for one that has no interval."""

    errors: Coefficients
    degrees: Coefficients  # of freedom, for Student's t; infinite for the normal distribution
    clustering: Clustering | None

    @property
    def kind(self) -> Literal["wald", "cluster-robust"]:
        return "wald" if self.clustering is None else "cluster-robust"


class FinalFit(NamedTuple):
    inputs: Inputs
    member: Member
    equation: Equation

    def classifier(self, link: Floats, threshold: float | None) -> Classifier:
        table = self.inputs.table
        return Classifier(table.features, table.classes, [self.member], link, threshold, explanation=self.equation)


def final_fit(
    inputs: Inputs,
    coefficients: Coefficients,
    references: Sequence[int],
    notes: Sequence[Note],
    errors: StandardErrors | None = None,
    penalty: float | None = None,
    missing: MissingValues | None = None,
) -> FinalFit:
    """`references` has the input of each category's reference level, which gets no term."""
    classes = inputs.table.classes
    terms = _terms(inputs, coefficients, errors, references, drop_zeros=penalty is not None)
    used = {term.feature for term in terms}
    intercepts = dict(zip(classes[1:], coefficients.intercepts.tolist(), strict=True))
    intervals = {}
    if errors is not None:
        for name, error, degrees in zip(classes[1:], errors.errors.intercepts, errors.degrees.intercepts, strict=True):
            if not np.isnan(error):
                intervals[name] = _wald_interval(intercepts[name], float(error), degrees)
    reference_names = [inputs.names[place] for place in references]
    used_features = [feature for feature in inputs.table.features if feature.name in used]
    is_binary = len(classes) == 2
    equation = Equation(
        classes=classes,
        intercept=intercepts[classes[1]] if is_binary else intercepts,
        intercept_ci95=intervals.get(classes[1]) if is_binary else intervals or None,
        terms=terms,
        references={feature: str(level) for feature, level in reference_names if feature in used},
        fills={feature: fill for feature, fill in inputs.fills.items() if feature in used},
        blanks={feature: level for feature, level in _blanks(inputs).items() if feature in used},
        undetected={feature.name: feature.undetected for feature in used_features if feature.undetected is not None},
        unused=[feature.name for feature in inputs.table.features if feature.name not in used],
        errors=None if errors is None else errors.kind,
        clustering=None if errors is None else errors.clustering,
        missing=missing,
        penalty=penalty,
        notes=list(notes),
    )
    return FinalFit(inputs, member_of(inputs, coefficients), equation)


def _blanks(inputs: Inputs) -> dict[str, str]:
    """The level that an empty cell counts as: in a box that is ticked or blank, or where missing is no level."""
    blanks = {}
    for column, feature in enumerate(inputs.table.features):
        level = inputs.filled_levels.get(column, feature.blank_level)
        if feature.levels and level is not None:
            blanks[feature.name] = feature.levels[level]
    return blanks


def _terms(
    inputs: Inputs,
    coefficients: Coefficients,
    errors: StandardErrors | None,
    references: Sequence[int],
    drop_zeros: bool,
) -> list[Term]:
    """Class by class, and within a class in the order of the table's columns."""
    classes = inputs.table.classes
    in_table_order = np.argsort(inputs.preparation.source_features, kind="stable")
    terms = []
    for column, name in enumerate(classes[1:]):
        of_class = name if len(classes) > 2 else None
        for place in in_table_order:
            slope = float(coefficients.slopes[place, column])
            if place in references or (drop_zeros and slope == 0):
                continue
            term = _term(inputs.names[place], of_class, slope)
            if errors is not None:
                _add_interval(term, float(errors.errors.slopes[place, column]), errors.degrees.slopes[place, column])
            terms.append(term)
    return terms


def _term(name: InputName, of_class: str | None, coefficient: float) -> Term:
    odds_ratio = math.exp(coefficient) if coefficient < _LARGEST_EXPONENT else None
    term = Term(feature=name.feature, level=name.level, coefficient=coefficient, odds_ratio=odds_ratio)
    term.of_class = of_class
    return term


def _add_interval(term: Term, standard_error: float, degrees: float) -> None:
    """And the p-value."""
    if math.isnan(standard_error):
        return
    low, high = _wald_interval(term.coefficient, standard_error, degrees)
    term.coefficient_ci95 = low, high
    if high < _LARGEST_EXPONENT:
        term.odds_ratio_ci95 = math.exp(low), math.exp(high)
    statistic = abs(term.coefficient) / max(standard_error, _SMALLEST_ERROR)
    tail = ndtr(-statistic) if math.isinf(degrees) else stdtr(degrees, -statistic)
    term.p_value = float(2 * tail)


def _wald_interval(coefficient: float, standard_error: float, degrees: float) -> Interval:
    quantile = _Z_95 if math.isinf(degrees) else float(stdtrit(degrees, 0.975))
    half_width = quantile * standard_error
    return coefficient - half_width, coefficient + half_width


def member_of(inputs: Inputs, coefficients: Coefficients) -> Member:
    """The same equation, on the scaled inputs."""
    intercepts, slopes = coefficients
    if len(inputs.table.classes) > 2:  # the predictor wants a column for the first class too
        intercepts = np.append(0.0, intercepts)
        slopes = np.column_stack([np.zeros(len(slopes)), slopes])
    scaled_slopes = slopes * inputs.spread[:, None]

    # A new case's missing category gets an input with the slopes of the level that it counts as.
    preparation = inputs.preparation
    for column, level in inputs.filled_levels.items():
        place = len(preparation.numeric) + preparation.levels.index([column, level])
        scaled_slopes = np.vstack([scaled_slopes, scaled_slopes[place]])
        preparation = replace(preparation, levels=[*preparation.levels, [column, MISSING]])

    predictor = Linear(scaled_slopes, intercepts + inputs.center @ slopes)
    identity_link = np.tile([1.0, 0.0], (len(intercepts), 1))
    return Member(preparation, predictor, identity_link)
