"""The models that people can read: one linear fit to all rows, with its equation in the table's own units."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from biomedpy._utils.arrays import Floats
from biomedpy._utils.text import counted
from biomedpy.data.dataset import Dataset
from biomedpy.data.table import MISSING, Table
from biomedpy.engines.libraries import one_thread
from biomedpy.ensemble.default_plan import plan_of, sections_of
from biomedpy.errors import InputError, RunError, argument
from biomedpy.execution.prepared import PreparedSplit
from biomedpy.execution.trials import train_recipes
from biomedpy.model.explanation import MISSING_LEVEL, Equation, Term
from biomedpy.model.member import Member
from biomedpy.predictors.linear import Linear
from biomedpy.prepare.preparation import Preparation, fit_preparation
from biomedpy.recipe import Prepare
from biomedpy.stats.auc import FEWEST_GROUPS
from biomedpy.stats.logistic import CollinearError, SeparationError, regress

_ROWS_PER_TERM = 10  # of the rarest class (Peduzzi et al. 1996)
_MOST_INFLATION = 100
_MAX_COEFFICIENTS = 3000
_LASSO = argument("model", "lasso")


class FinalFit(NamedTuple):
    member: Member
    equation: Equation


class UnfitError(InputError):
    """Without a penalty, these rows have no fit."""


class _Inputs:
    """A table's inputs: its numbers from 0 to 1, which keeps their ranges for `predict`, and each category's levels."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.preparation = fitted = fit_preparation(table.features, table.values, table.labels, Prepare("minmax"))
        self.features = [table.features[column].name for column in fitted.source_features]
        self.levels: list[str | None] = [None] * len(fitted.numeric)
        self.of_category: dict[int, list[int]] = {}  # a gap last, as it would be a poor reference
        for at, (column, level) in enumerate(fitted.levels, len(fitted.numeric)):
            self.levels.append(MISSING_LEVEL if level == MISSING else (table.features[column].levels or ())[level])
            self.of_category.setdefault(column, []).append(at)
        for places in self.of_category.values():
            places.sort(key=lambda at: fitted.levels[at - len(fitted.numeric)][1] == MISSING)
        self.center, self.spread = _scaling(fitted)

    def listed(self, places: Iterable[int], with_levels: bool = False) -> str:
        names = [
            f'"{self.features[at]}"' + (f' = "{self.levels[at]}"' if with_levels and self.levels[at] else "")
            for at in places
        ]
        names = list(dict.fromkeys(names))
        return ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")

    def whole(
        self, raw: Floats, errors: Floats | None, references: list[int], notes: list[str], penalty: float | None
    ) -> FinalFit:
        """`raw` and its `errors` are (1 + input, class but the first), in the table's units."""
        table, is_binary = self.table, raw.shape[1] == 1
        terms = [
            _term(self.features[at], self.levels[at], None if is_binary else name, raw[at + 1, column], error)
            for column, name in enumerate(table.classes[1:])
            for at in np.argsort(self.preparation.source_features, kind="stable")
            if at not in references and (penalty is None or raw[at + 1, column])
            for error in [None if errors is None else errors[at + 1, column]]
        ]
        used, numbers = {term.feature for term in terms}, self.features[: len(self.preparation.numeric)]
        starts = dict(zip(table.classes[1:], raw[0].tolist(), strict=True))
        limits = {name: _limits(starts[name], errors[0, at]) for at, name in enumerate(starts) if errors is not None}
        equation = Equation(
            classes=table.classes,
            intercept=starts[table.classes[1]] if is_binary else starts,
            intercept_ci95=limits.get(table.classes[1]) if is_binary else limits or None,
            terms=terms,
            references={self.features[at]: str(self.levels[at]) for at in references if self.features[at] in used},
            fills={name: fill for name, fill in zip(numbers, self.preparation.fill, strict=True) if name in used},
            unused=[feature.name for feature in table.features if feature.name not in used],
            errors=None if errors is None else "wald" if table.groups is None else "cluster-robust",
            penalty=penalty,
            notes=notes,
        )
        logits = raw if is_binary else np.column_stack([np.zeros(len(raw)), raw])
        predictor = Linear(logits[1:] * self.spread[:, None], logits[0] + self.center @ logits[1:])
        return FinalFit(Member(self.preparation, predictor, np.tile([1.0, 0.0], (logits.shape[1], 1))), equation)


@one_thread()
def unpenalised(dataset: Dataset, seed: int) -> FinalFit:
    assert dataset.table
    inputs = _Inputs(table := dataset.table)
    references = [places[0] for places in inputs.of_category.values()]
    kept = np.setdiff1d(np.arange(inputs.preparation.inputs), references)
    notes = _check_events(inputs, kept)
    try:
        fit = regress(_shifted(inputs, kept), table.labels, table.groups)
    except CollinearError as error:
        raise UnfitError(
            f"{table.source}: {inputs.listed(kept[error.args[0]])}: each is constant or follows from the others, so "
            f"logistic regression cannot tell their effects apart. Ignore one of them, or use {_LASSO}."
        ) from None
    except SeparationError as error:
        raise UnfitError(
            f"{table.source}: the classes are separated by {inputs.listed(kept[error.args[0]], True)}, so logistic "
            "regression has no finite coefficients. Check that no column gives the outcome away, merge rare "
            f"categories, or use {_LASSO}."
        ) from None
    entangled = kept[fit.inflation > _MOST_INFLATION]
    if len({inputs.features[at] for at in entangled}) > 1:
        notes.append(
            f"{inputs.listed(entangled)} are nearly collinear, so their own coefficients are unstable. "
            f"Ignore one of them, or use {_LASSO}."
        )
    raw, errors = np.zeros((2, 1 + inputs.preparation.inputs, len(table.classes) - 1))
    rows, units = np.append(0, kept + 1), np.append(1, inputs.spread[kept])[:, None]
    raw[rows], errors[rows] = fit.coefficients / units, fit.errors / units
    if table.groups is not None and (groups := len(np.unique(table.groups))) < 2 * FEWEST_GROUPS:
        notes.append(f"The odds ratios have no intervals, as {groups} groups are too few for cluster-robust errors.")
        return inputs.whole(raw, None, references, notes, penalty=None)
    return inputs.whole(raw, errors, references, notes, penalty=None)


def _shifted(inputs: _Inputs, kept: np.ndarray) -> Floats:
    """In units of their ranges, so that no square underflows, but from their own zeros, as the intercept needs."""
    return (inputs.preparation.apply(inputs.table.values) + inputs.center / inputs.spread)[:, kept]


def _check_events(inputs: _Inputs, kept: np.ndarray) -> list[str]:
    table, counts = inputs.table, np.bincount(inputs.table.labels)
    terms = Counter(inputs.features[at] for at in kept)
    dearest = inputs.listed(sorted(kept, key=lambda at: -terms[inputs.features[at]]))
    short = f'"{table.classes[counts.argmin()]}" has {counted(counts.min(), "row")} for {counted(len(kept), "term")}'
    remedy = f"Ignore some of {dearest}, or use {_LASSO}."
    if counts.min() <= len(kept):
        raise UnfitError(f"{table.source}: class {short}, too few events for logistic regression. {remedy}")
    if len(kept) * (len(counts) - 1) > _MAX_COEFFICIENTS:
        raise UnfitError(f"{table.source}: logistic regression takes up to {_MAX_COEFFICIENTS:,} terms. {remedy}")
    few = f"Class {short}. With too few events, under {_ROWS_PER_TERM} a term, odds ratios tend to be too extreme."
    return [f"{few} {remedy}"] * int(counts.min() < _ROWS_PER_TERM * len(kept))


def lasso(dataset: Dataset, seed: int) -> FinalFit:
    assert dataset.table
    plan = plan_of(dataset, seed, sections_of("lasso", dataset) | {"split": {}})
    [(_, split)], [recipe] = plan.splits(), plan.recipes()
    prepared = PreparedSplit(dataset, split, recipe.prepare)
    [result] = train_recipes(prepared, [recipe], np.zeros(1, np.int32))
    if not isinstance(fit := result.predictor, Linear) or not result.resolved:
        raise RunError(f"{dataset.table.source}: the lasso could not be fitted: {result.message}")
    center, spread = _scaling(prepared.preparation)
    slopes = fit.coefficients / spread[:, None]
    raw, inputs = np.vstack([fit.intercepts - center @ slopes, slopes]), _Inputs(dataset.table)
    raw = raw if raw.shape[1] == 1 else raw[:, 1:] - raw[:, :1]
    # Every level had an input. One that the penalty emptied makes the reference, so that the others stay as they are.
    references = [min(places, key=lambda at: raw[at + 1].any()) for places in inputs.of_category.values()]
    for reference, places in zip(references, inputs.of_category.values(), strict=True):
        raw[0] += (shift := raw[reference + 1].copy())
        raw[np.add(places, 1)] -= shift
    notes = [f"The lasso: {result.warning}"] * bool(result.warning)
    if not raw[1:].any():
        notes.append("The lasso kept no feature, so the model gives everybody the same probability.")
    return inputs.whole(raw, None, references, notes, penalty=result.resolved["penalty"])


EQUATIONS = {"logreg": unpenalised, "lasso": lasso}


def _scaling(fitted: Preparation) -> tuple[Floats, Floats]:
    """Each input's centre and spread."""
    return np.append(fitted.center, np.zeros(len(fitted.levels))), np.append(fitted.spread, np.ones(len(fitted.levels)))


def _limits(value: float, error: float) -> tuple[float, float]:
    reach = float(ndtri(0.975) * error)
    return value - reach, value + reach


def _term(feature: str, level: str | None, of_class: str | None, value: float, error: float | None) -> Term:
    term = Term(feature=feature, level=level, coefficient=value, odds_ratio=math.exp(value) if value < 709 else None)
    term.of_class = of_class
    if error is not None:
        term.coefficient_ci95 = low, high = _limits(float(value), error)
        term.odds_ratio_ci95 = (math.exp(low), math.exp(high)) if high < 709 else None
        term.p_value = float(2 * ndtr(-abs(value) / max(error, 1e-300)))
    return term
