"""An equation as a model's member, which scores new cases."""

from dataclasses import replace

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy.data.table import MISSING
from biomedpy.ensemble.equations.inputs import Inputs
from biomedpy.ensemble.equations.methods import Coefficients, event_times
from biomedpy.model.member import Member, cox_member
from biomedpy.outcomes.base import Outcome
from biomedpy.outcomes.survival import Survival
from biomedpy.predictors.linear import Linear


def member_of(inputs: Inputs, coefficients: Coefficients) -> Member:
    """`coefficients` are in the table's units, with a row for every input."""
    intercepts, slopes, baseline = coefficients
    if inputs.outcome.score_columns > 1:  # the predictor wants a column for the base class too
        intercepts = np.insert(intercepts, inputs.base_class, 0)
        slopes = np.insert(slopes, inputs.base_class, 0, axis=1)
    scaled_slopes = slopes * inputs.spread[:, None]
    scaled_intercepts = intercepts + inputs.center @ slopes

    # A new case's missing category gets an input with the slopes of the level that it counts as.
    preparation = inputs.preparation
    first_level = len(preparation.numeric)
    place_of = {(column, level): first_level + at for at, (column, level) in enumerate(preparation.levels)}
    of_levels = scaled_slopes[[place_of[each] for each in inputs.filled_levels.items()]]
    before, after = np.split(scaled_slopes, [first_level + len(preparation.levels)])
    scaled_slopes = np.concatenate([before, of_levels, after])
    missing_levels = [[column, MISSING] for column in inputs.filled_levels]
    preparation = replace(preparation, levels=[*preparation.levels, *missing_levels])

    outcome = inputs.outcome
    if isinstance(outcome, Survival):
        assert baseline is not None

        def cumulative_hazard(times: Floats) -> Floats:
            return np.exp(baseline_at(outcome, baseline, times) + scaled_intercepts[0])

        return cox_member(preparation, scaled_slopes[:, 0], outcome, inputs.table.groups, cumulative_hazard)
    identity_link = np.tile([1.0, 0.0], (len(intercepts), 1))
    return Member(preparation, Linear(scaled_slopes, scaled_intercepts), identity_link)


def baseline_at(outcome: Outcome, baseline: Floats, times: Floats) -> Floats:
    """The log cumulative hazard at any times, from that at each event's. It is -inf before the first."""
    return np.append(-np.inf, baseline)[event_times(outcome).searchsorted(times, "right")]
