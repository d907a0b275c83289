"""Logistic regression on all rows, without a penalty: when it has no fit, and when to distrust the one that it has."""

from collections import Counter

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import counted
from biomedpy.data.dataset import Dataset
from biomedpy.engines.libraries import one_thread
from biomedpy.ensemble.equations.final_fit import Coefficients, FinalFit, StandardErrors, final_fit
from biomedpy.ensemble.equations.inputs import Inputs
from biomedpy.errors import InputError, argument
from biomedpy.model.explanation import MISSING_LEVEL
from biomedpy.stats.auc import FEWEST_GROUPS
from biomedpy.stats.logistic import CollinearError, Regression, SeparationError, regress

_EVENTS_PER_TERM = 10  # rows of the rarest class (Peduzzi et al. 1996)
_MAX_VARIANCE_INFLATION = 100
_MAX_COEFFICIENTS = 3000
_FEWEST_CLUSTERS = 2 * FEWEST_GROUPS  # for cluster-robust errors
_LASSO = argument("model", "lasso")


class UnfitError(InputError):
    """Without a penalty, these rows have no fit."""


@one_thread()
def fit_logistic(dataset: Dataset, seed: int) -> FinalFit:
    """Nothing in it is random, so the seed that every equation takes goes unused."""
    table = dataset.table
    assert table
    inputs = Inputs(table)
    references = [places[0] for places in inputs.categories]
    fitted = np.setdiff1d(np.arange(len(inputs)), references)  # the inputs that get a coefficient

    notes = _check_events(inputs, fitted)
    regression, aliased = _regress(inputs, fitted)
    fitted = np.setdiff1d(fitted, aliased)
    notes += [_aliased_note(inputs.names[place].feature) for place in aliased]
    notes += _collinearity_notes(inputs, fitted[regression.inflation > _MAX_VARIANCE_INFLATION])

    coefficients = Coefficients(*_in_table_units(inputs, fitted, regression.coefficients))
    intercept_errors, slope_errors = _in_table_units(inputs, fitted, regression.errors)
    clusters = None if table.groups is None else len(np.unique(table.groups))
    if clusters is None:
        errors = StandardErrors("wald", intercept_errors, slope_errors)
    elif clusters >= _FEWEST_CLUSTERS:
        errors = StandardErrors("cluster-robust", intercept_errors, slope_errors)
    else:
        errors = None
        text = f"The odds ratios have no intervals, as {clusters} groups are too few for cluster-robust errors."
        notes.append(Note("few-clusters", text))
    return final_fit(inputs, coefficients, references, notes, errors=errors, aliased=aliased)


def _regress(inputs: Inputs, fitted: Indices) -> tuple[Regression, list[int]]:
    """And the missing levels that it left out, because other inputs mark the same rows.

    That is so where some patients lack several columns, or where a question was put to one sex alone.
    """
    table = inputs.table
    # Numbers are in units of their ranges, so that no square underflows, but from their own zeros, for the intercept.
    design = inputs.preparation.apply(table.values) + inputs.center / inputs.spread
    aliased: list[int] = []
    while True:
        kept = np.setdiff1d(fitted, aliased)
        try:
            return regress(design[:, kept], table.labels, table.groups), aliased
        except CollinearError as error:
            aliased.append(_missing_level_among(inputs, kept[error.args[0]]))
        except SeparationError as error:
            separating = inputs.listed(kept[error.args[0]], with_levels=True)
            raise UnfitError(
                f"{table.source}: the classes are separated by {separating}, so logistic regression has no finite "
                f"coefficients. Check that no column gives the outcome away, merge rare categories, or use {_LASSO}."
            ) from None


def _missing_level_among(inputs: Inputs, collinear: Indices) -> int:
    """The last one. Without any, the columns themselves repeat each other."""
    missing_levels = [int(place) for place in collinear if inputs.names[place].level == MISSING_LEVEL]
    if not missing_levels:
        raise UnfitError(
            f"{inputs.table.source}: {inputs.listed(collinear)}: each is constant or follows from the others, so "
            f"logistic regression cannot tell their effects apart. Ignore one of them, or use {_LASSO}."
        ) from None
    return missing_levels[-1]


def _aliased_note(name: str) -> Note:
    text = f'Column "{name}": its missing values have no term, as other terms mark the same rows and hold their effect.'
    return Note("aliased-missing-level", text, Severity.ACTION, name)


def _in_table_units(inputs: Inputs, fitted: Indices, estimates: Floats) -> tuple[Floats, Floats]:
    """A regression's coefficients or standard errors: those of the intercepts, and those of every input's slopes."""
    slopes = np.zeros((len(inputs), estimates.shape[1]))
    slopes[fitted] = estimates[1:] / inputs.spread[fitted, None]
    return estimates[0], slopes


def _check_events(inputs: Inputs, fitted: Indices) -> list[Note]:
    """Refuses more terms than the rarest class can bear at all, and notes more than it can bear well."""
    table = inputs.table
    counts = np.bincount(table.labels)
    events = int(counts.min())
    terms = len(fitted)

    terms_by_feature = Counter(inputs.names[place].feature for place in fitted)
    costliest_first = sorted(fitted, key=lambda place: -terms_by_feature[inputs.names[place].feature])
    remedy = f"Ignore some of {inputs.listed(costliest_first)}, or use {_LASSO}."
    shortage = f'"{table.classes[counts.argmin()]}" has {counted(events, "row")} for {counted(terms, "term")}'

    if events <= terms:
        raise UnfitError(f"{table.source}: class {shortage}, too few events for logistic regression. {remedy}")
    if terms * (len(counts) - 1) > _MAX_COEFFICIENTS:
        raise UnfitError(f"{table.source}: logistic regression takes up to {_MAX_COEFFICIENTS:,} terms. {remedy}")
    if events < _EVENTS_PER_TERM * terms:
        risk = f"With too few events, under {_EVENTS_PER_TERM} a term, odds ratios tend to be too extreme."
        return [Note("few-events-per-term", f"Class {shortage}. {risk} {remedy}")]
    return []


def _collinearity_notes(inputs: Inputs, inflated: Indices) -> list[Note]:
    """The levels of one category inflate each other's variance when its reference is rare, which is no fault."""
    if len({inputs.names[place].feature for place in inflated}) < 2:
        return []
    text = (
        f"{inputs.listed(inflated)} are nearly collinear, so their own coefficients are unstable. "
        f"Ignore one of them, or use {_LASSO}."
    )
    return [Note("nearly-collinear", text)]
