"""The lasso on all rows: the engine's own fit, turned into an equation with reference levels."""

import numpy as np

from biomedpy._utils.notes import Note
from biomedpy.data.dataset import Dataset
from biomedpy.ensemble.default_plan import plan_on_all_rows
from biomedpy.ensemble.equations.final_fit import Coefficients, FinalFit, final_fit
from biomedpy.ensemble.equations.inputs import Inputs, scaling_of
from biomedpy.errors import RunError
from biomedpy.execution.prepared import PreparedSplit
from biomedpy.execution.trials import train_recipes
from biomedpy.predictors.linear import Linear
from biomedpy.prepare.preparation import Preparation


def fit_lasso(dataset: Dataset, seed: int) -> FinalFit:
    table = dataset.table
    assert table
    plan = plan_on_all_rows(dataset, seed, "lasso")
    [(_, split)] = plan.splits()
    [recipe] = plan.recipes()
    prepared = PreparedSplit(dataset, split, recipe.prepare)
    never_halt = np.zeros(1, np.int32)
    [result] = train_recipes(prepared, [recipe], never_halt)
    if not isinstance(result.predictor, Linear) or not result.resolved:
        raise RunError(f"{table.source}: the lasso could not be fitted: {result.reason}")

    inputs = Inputs(table)
    coefficients = _in_table_units(result.predictor, prepared.preparation)
    references = [_reference(places, coefficients) for places in inputs.categories]
    coefficients = _against_references(coefficients, inputs, references)

    notes = []
    if result.warning:
        notes.append(Note("solver-warning", "The lasso had not fully converged, so its coefficients are approximate."))
    if not coefficients.slopes.any():
        text = "The lasso kept no feature, so the model gives everybody the same probability."
        notes.append(Note("no-feature-kept", text))
    return final_fit(inputs, coefficients, references, notes, penalty=result.resolved["penalty"])


def _in_table_units(fit: Linear, preparation: Preparation) -> Coefficients:
    center, spread = scaling_of(preparation)
    slopes = fit.coefficients / spread[:, None]
    intercepts = fit.intercepts - center @ slopes
    if len(intercepts) == 1:
        return Coefficients(intercepts, slopes)
    return Coefficients(intercepts[1:] - intercepts[0], slopes[:, 1:] - slopes[:, :1])  # against the first class


def _reference(places: list[int], coefficients: Coefficients) -> int:
    """The engine fits every level. One that the penalty set to zero leaves the others' coefficients as they are."""
    for place in places:
        if not coefficients.slopes[place].any():
            return place
    return places[0]


def _against_references(coefficients: Coefficients, inputs: Inputs, references: list[int]) -> Coefficients:
    """Moves each reference level's coefficient into the intercept. No row's log-odds change."""
    intercepts = coefficients.intercepts.copy()
    slopes = coefficients.slopes.copy()
    for places, reference in zip(inputs.categories, references, strict=True):
        of_reference = coefficients.slopes[reference]
        intercepts += of_reference
        slopes[places] -= of_reference
    return Coefficients(intercepts, slopes)
