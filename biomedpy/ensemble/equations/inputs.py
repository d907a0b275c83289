"""The inputs of an equation: one for each number, an indicator for each level of a category, and the wanted terms."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.data.dataset import is_public
from biomedpy.data.table import MISSING, Table
from biomedpy.ensemble.equations.formula import PLAIN, Formula
from biomedpy.ensemble.equations.level_order import level_order
from biomedpy.ensemble.equations.missing_levels import commonest_levels
from biomedpy.model.explanation import MISSING_LEVEL, NamedFactor
from biomedpy.outcomes.base import Outcome
from biomedpy.prepare.preparation import Preparation, fit_preparation
from biomedpy.prepare.terms import Factor, Term
from biomedpy.recipe import Prepare

_MOST_LISTED = 8


class Inputs:
    """Numbers are scaled to about 0 to 1. An input goes by its place."""

    def __init__(self, table: Table, formula: Formula = PLAIN, missing_as_level: bool = True) -> None:
        self.table = table
        self.formula = formula
        self.terms = formula.terms(table)
        self.filled_levels = commonest_levels(table, missing_as_level)  # what a new case's missing category counts as
        prepare = Prepare(scale="minmax", terms=self.terms)
        strata = table.outcome.strata
        fitted = fit_preparation(table.features, table.values, strata, prepare, table.groups, is_public(table))
        self.preparation = _as_printed(fitted, self.filled_levels)
        self.center, self.spread = scaling_of(self.preparation)
        self.factors = factors_of(self.preparation)

        self.levels = self._levels_in_order()  # by column
        self.references = {column: levels[0] for column, levels in self.levels.items()}
        self.base_class = formula.base_class(table)
        self.outcome = _with_base_first(table.outcome, self.base_class)

    def __len__(self) -> int:
        return self.preparation.inputs

    def _levels_in_order(self) -> dict[int, list[int]]:
        """Of those that these rows have. The first is the reference, for which a missing value would be poor."""
        present: dict[int, set[int]] = {}
        for column, level in self.preparation.levels:
            present.setdefault(column, set()).add(level)
        named = self.formula.reference_levels(self.table)
        in_order = {}
        for column, levels in present.items():
            feature = self.table.features[column]
            order = level_order(feature.levels or (), self.table.declared_levels.get(feature.name, ()))
            order = [named.get(column, order[0]), *order, MISSING]
            in_order[column] = [level for level in dict.fromkeys(order) if level in levels]
        return in_order

    @property
    def has_curves(self) -> bool:
        """Whether it has a spline or an interaction."""
        return self.terms is not None and bool(self.terms.spline or self.terms.interaction)

    def is_reference(self, factor: Factor) -> bool:
        return factor.level is not None and factor.level == self.references[factor.column]

    @property
    def fitted(self) -> Indices:
        """Those that get a coefficient, which no reference level does."""
        return np.flatnonzero([not any(map(self.is_reference, factors)) for factors in self.factors])

    @property
    def shown(self) -> list[int]:
        """The fitted ones as the table has their columns, with each one's own terms, and then the products."""

        def position(factor: Factor) -> int:
            return factor.piece if factor.level is None else self.levels[factor.column].index(factor.level)

        def order(place: int) -> tuple[int, list[int], list[int]]:
            factors = self.factors[place]
            return len(factors), [factor.column for factor in factors], list(map(position, reversed(factors)))

        return sorted(self.fitted.tolist(), key=order)

    def design(self, values: Floats) -> Floats:
        """(row, input) in units of their ranges, so that no square underflows, but from their own zeros."""
        return self.preparation.apply(values) + self.center / self.spread

    def features_of(self, place: int) -> tuple[int, ...]:
        return tuple(factor.column for factor in self.factors[place])

    @property
    def fills(self) -> dict[int, float]:
        """What stands in for each numeric feature's missing values, by its column."""
        fills = {factors[0].column: factors[0].fill for factors in self.factors if factors[0].level is None}
        return dict(sorted(fills.items()))

    def level_name(self, column: int, level: int) -> str:
        levels = self.table.features[column].levels
        assert levels is not None
        return MISSING_LEVEL if level == MISSING else levels[level]

    def named(self, place: int) -> list[NamedFactor]:
        return [
            NamedFactor(
                feature=self.table.features[factor.column].name,
                level=None if factor.level is None else self.level_name(factor.column, factor.level),
                log=factor.log,
                piece=factor.piece,
            )
            for factor in self.factors[place]
        ]

    def name_of(self, columns: Sequence[int]) -> str:
        """Of a feature, or of an interaction."""
        return ":".join(self.table.features[column].name for column in columns)

    def listed(self, places: Iterable[int], with_levels: bool = False) -> str:
        """For a message: the inputs' features and interactions, each once."""
        quoted = []
        for place in places:
            levels = [factor.level for factor in self.named(place) if factor.level and with_levels]
            name = f'"{self.name_of(self.features_of(place))}"'
            quoted.append(f'{name} = "{":".join(levels)}"' if levels else name)
        distinct = list(dict.fromkeys(quoted))
        text = ", ".join(distinct[:_MOST_LISTED])
        if len(distinct) > _MOST_LISTED:
            text += f" and {len(distinct) - _MOST_LISTED:,} more"
        return text


def scaling_of(preparation: Preparation) -> tuple[Floats, Floats]:
    """Each input's centre and spread. Indicators are not scaled."""
    indicators = len(preparation.levels)
    terms = preparation.terms
    center = np.concatenate([preparation.center, np.zeros(indicators), [term.center for term in terms]])
    spread = np.concatenate([preparation.spread, np.ones(indicators), [term.spread for term in terms]])
    return center, spread


def factors_of(preparation: Preparation) -> list[tuple[Factor, ...]]:
    """What each input is the product of."""
    numbers = [Factor(column, fill) for column, fill in zip(preparation.numeric, preparation.fill, strict=True)]
    indicators = [Factor(column, MISSING, level) for column, level in preparation.levels]
    return [*((factor,) for factor in numbers + indicators), *(term.factors for term in preparation.terms)]


def _as_printed(preparation: Preparation, filled: dict[int, int]) -> Preparation:
    """Products are of the features themselves, and a `filled` category's missing values are no level of their own."""

    def is_kept(column: int, level: int | None) -> bool:
        return level != MISSING or column not in filled

    def as_printed(term: Term) -> Term:
        factors = [each._replace(center=0.0, fill=filled.get(each.column, each.fill)) for each in term.factors]
        return term._replace(factors=tuple(factors))

    terms = [term for term in preparation.terms if all(is_kept(each.column, each.level) for each in term.factors)]
    levels = [[column, level] for column, level in preparation.levels if is_kept(column, level)]
    return replace(preparation, levels=levels, terms=tuple(map(as_printed, terms)))


def _with_base_first(outcome: Outcome, base: int) -> Outcome:
    """The other classes keep their order."""
    if base == 0:
        return outcome
    order = [base, *(label for label in range(len(outcome.classes)) if label != base)]
    labels = np.argsort(order).astype(np.int32)[outcome.labels]
    return replace(outcome, labels=labels, classes=tuple(outcome.classes[label] for label in order))
