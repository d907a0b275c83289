"""Logistic regression on all rows, without a penalty: when it has no fit, and when to distrust the one that it has."""

from collections import Counter

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note
from biomedpy._utils.text import counted
from biomedpy.data.dataset import Dataset
from biomedpy.engines.libraries import one_thread
from biomedpy.ensemble.equations.final_fit import Coefficients, FinalFit, StandardErrors, final_fit
from biomedpy.ensemble.equations.inputs import Inputs
from biomedpy.errors import InputError, argument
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
    regression = _regress(inputs, fitted)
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
    return final_fit(inputs, coefficients, references, notes, errors=errors)


def _regress(inputs: Inputs, fitted: Indices) -> Regression:
    table = inputs.table
    # Numbers are in units of their ranges, so that no square underflows, but from their own zeros, for the intercept.
    design = inputs.preparation.apply(table.values) + inputs.center / inputs.spread
    try:
        return regress(design[:, fitted], table.labels, table.groups)
    except CollinearError as error:
        collinear = inputs.listed(fitted[error.args[0]])
        raise UnfitError(
            f"{table.source}: {collinear}: each is constant or follows from the others, so logistic regression cannot "
            f"tell their effects apart. Ignore one of them, or use {_LASSO}."
        ) from None
    except SeparationError as error:
        separating = inputs.listed(fitted[error.args[0]], with_levels=True)
        raise UnfitError(
            f"{table.source}: the classes are separated by {separating}, so logistic regression has no finite "
            f"coefficients. Check that no column gives the outcome away, merge rare categories, or use {_LASSO}."
        ) from None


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
