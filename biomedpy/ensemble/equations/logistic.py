"""Logistic regression on all rows, without a penalty: when it has no fit, and when to distrust the one that it has."""

from collections import Counter

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note
from biomedpy._utils.text import counted
from biomedpy.data.dataset import Dataset
from biomedpy.data.table import Table
from biomedpy.engines.libraries import one_thread
from biomedpy.ensemble.equations.clusters import Clusters, clusters_of
from biomedpy.ensemble.equations.final_fit import Coefficients, FinalFit, StandardErrors, final_fit
from biomedpy.ensemble.equations.incomplete import imputed_values, missing_values
from biomedpy.ensemble.equations.inputs import Inputs
from biomedpy.errors import InputError, argument
from biomedpy.stats.imputation import imputation_count
from biomedpy.stats.logistic import CollinearError, Regression, SeparationError, pooled, regress

_EVENTS_PER_TERM = 10  # rows of the rarest class (Peduzzi et al. 1996)
_MAX_VARIANCE_INFLATION = 100
_MAX_COEFFICIENTS = 3000
_FEWEST_KNOWN = 5  # of a class's values in a column, to impute most of them from
_MOSTLY_MISSING = 0.5
_LASSO = argument("model", "lasso")


class UnfitError(InputError):
    """Without a penalty, these rows have no fit."""


@one_thread()
def fit_logistic(dataset: Dataset, seed: int) -> FinalFit:
    """The seed is for imputing missing values."""
    table = dataset.table
    assert table
    inputs = Inputs(table, missing_as_level=False)
    references = [places[0] for places in inputs.categories]
    fitted = np.setdiff1d(np.arange(len(inputs)), references)  # the inputs that get a coefficient
    notes = [*_check_events(inputs, fitted), *_check_known_values(table)]

    clusters = clusters_of(table, coefficients=(1 + len(fitted)) * (len(table.classes) - 1))
    usable_clusters = None if clusters is None or clusters.are_too_few else clusters
    count = imputation_count(table.values)
    missing = missing_values(table, count)
    if missing is None:
        regression = _regress(inputs, fitted, table.values, usable_clusters)
    else:
        copies = imputed_values(table, count, seed)
        units = missing.rows if clusters is None else clusters.described.count
        regression = pooled((_regress(inputs, fitted, values, usable_clusters) for values in copies), units)
    notes += _collinearity_notes(inputs, fitted[regression.inflation > _MAX_VARIANCE_INFLATION])

    if clusters is not None and clusters.are_too_few:
        errors = None
        notes.append(clusters.too_few_note())
    else:
        errors = StandardErrors(
            errors=_in_table_units(inputs, fitted, regression.errors),
            degrees=_by_input(inputs, fitted, regression.degrees),
            clustering=None if clusters is None else clusters.described,
        )
        notes += _one_cluster_notes(inputs, errors)
    coefficients = _in_table_units(inputs, fitted, regression.coefficients)
    return final_fit(inputs, coefficients, references, notes, errors=errors, missing=missing)


def _regress(inputs: Inputs, fitted: Indices, values: Floats, clusters: Clusters | None) -> Regression:
    table = inputs.table
    # Numbers are in units of their ranges, so that no square underflows, but from their own zeros, for the intercept.
    design = (inputs.preparation.apply(values) + inputs.center / inputs.spread)[:, fitted]
    try:
        if clusters is None:
            return regress(design, table.labels)
        return regress(design, table.labels, clusters.codes, jackknife=clusters.described.correction == "CR3")
    except CollinearError as error:
        raise UnfitError(
            f"{table.source}: {inputs.listed(fitted[error.args[0]])}: each is constant or follows from the others, so "
            f"logistic regression cannot tell their effects apart. Ignore one of them, or use {_LASSO}."
        ) from None
    except SeparationError as error:
        separating = inputs.listed(fitted[error.args[0]], with_levels=True)
        raise UnfitError(
            f"{table.source}: the classes are separated by {separating}, so logistic regression has no finite "
            f"coefficients. Check that no column gives the outcome away, merge rare categories, or use {_LASSO}."
        ) from None


def _by_input(inputs: Inputs, fitted: Indices, estimates: Floats) -> Coefficients:
    """From a regression's (1 + fitted input, class). A reference level gets 0."""
    slopes = np.zeros((len(inputs), estimates.shape[1]))
    slopes[fitted] = estimates[1:]
    return Coefficients(estimates[0], slopes)


def _in_table_units(inputs: Inputs, fitted: Indices, estimates: Floats) -> Coefficients:
    """A regression's coefficients or standard errors."""
    intercepts, slopes = _by_input(inputs, fitted, estimates)
    return Coefficients(intercepts, slopes / inputs.spread[:, None])


def _check_known_values(table: Table) -> list[Note]:
    """Refuses a column that a class all but lacks, since its effect would be made up, and notes one that most lack."""
    notes = []
    for feature, is_missing in zip(table.features, np.isnan(table.values).T, strict=True):
        known = np.bincount(table.labels[~is_missing], minlength=len(table.classes))
        missing = np.bincount(table.labels[is_missing], minlength=len(table.classes))
        lacking = np.flatnonzero((known < _FEWEST_KNOWN) & (known < missing))
        if len(lacking):
            raise UnfitError(
                f'{table.source}: column "{feature.name}" is known for only {counted(known[lacking[0]], "row")} of '
                f'class "{table.classes[lacking[0]]}", too few to impute the others. Ignore it, or use {_LASSO}.'
            )
        if is_missing.mean() > _MOSTLY_MISSING:
            text = f'Column "{feature.name}" is missing in most rows, so its odds ratio rests largely on imputation.'
            notes.append(Note("mostly-imputed", text, column=feature.name))
    return notes


def _one_cluster_notes(inputs: Inputs, errors: StandardErrors) -> list[Note]:
    places = np.flatnonzero(np.isnan(errors.errors.slopes).any(axis=1))
    if errors.clustering is None or len(places) == 0:
        return []
    text = f"An odds ratio of {inputs.listed(places)} has no interval, as it rests on one {errors.clustering.by} alone."
    return [Note("one-cluster", text)]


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
