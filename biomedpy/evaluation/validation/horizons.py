"""Which time a validation judges at, and whether each saved model gives the risk by it."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from biomedpy._utils.notes import Note, Remedy, Severity
from biomedpy.data.checks.time_units import lost_competing_events, other_unit_than_a_models
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.durations import DAYS_IN
from biomedpy.errors import InputError, argument
from biomedpy.model.classifier import Classifier
from biomedpy.outcomes.survival import EVENT, Survival

_SAME_TIME = 1e-6  # relative
_SAME_FACTOR = 0.02  # likewise: a month may have been taken as 30 days


def with_models_horizon(given: Mapping[str, Any], models: Mapping[str, Classifier]) -> dict[str, Any]:
    """The caller's options, with the saved models' horizon unless they name one."""
    horizons = {name: model.horizon for name, model in models.items() if model.horizon is not None}
    if horizons and given.get("time") is None:
        name, horizon = next(iter(horizons.items()))
        raise InputError(
            f"{name} gives the risk of an event by the time {horizon:g}, and the label alone does not say who had it "
            "by then. Name the column of follow-up times with `time`, and keep the rows that were censored."
        )
    if not horizons or given.get("horizon") is not None:
        return dict(given)
    earliest = min(horizons.values())
    if max(horizons.values()) > earliest:
        listed = ", ".join(f"{horizon:g} for {name}" for name, horizon in horizons.items())
        raise InputError(
            f"The models have different horizons: {listed}. To compare them at the earliest, add "
            f"{argument('horizon', earliest)}."
        )
    return {**given, "horizon": earliest}


def earlier_time(model: Classifier, horizon: float) -> float | None:
    """The horizon, if it lies before the model's own."""
    if model.horizon is None or horizon > model.horizon * (1 - _SAME_TIME):
        return None
    return horizon


def unlike_training(models: Mapping[str, Classifier], outcome: Survival, time_name: str) -> Iterator[Note]:
    for name, model in models.items():
        if model.follow_up is not None and model.horizon is not None:
            on_unit = other_unit_than_a_models(outcome, time_name, name, model.follow_up, model.horizon)
            yield from filter(None, [on_unit, lost_competing_events(outcome, time_name, model.follow_up)])


def horizon_findings(models: Mapping[str, Classifier], outcome: Survival, time_name: str) -> Iterator[Note]:
    for name, model in models.items():
        if len(model.classes) > 2:
            raise InputError(
                f"{name} predicts {len(model.classes)} classes, and `time` is for the risk of one event. Leave out "
                "`time` and `horizon`, or that model."
            )
        on_horizon = _about_horizon(name, model, outcome, time_name)
        if on_horizon is not None:
            yield on_horizon
        if outcome.classes[EVENT] != model.classes[EVENT]:
            text = (
                f"{name} gives the risk of {excerpt(model.classes[EVENT])}, which is taken as that of the event here."
            )
            yield Note("other-outcome", text, Severity.ACTION, evidence=f"That is {excerpt(outcome.classes[EVENT])}.")


def _about_horizon(name: str, model: Classifier, outcome: Survival, time_name: str) -> Note | None:
    horizon = outcome.horizon
    if model.horizon is None:
        text = f"{name} was trained without a time. Its risk is taken as that of the event by {horizon:g}."
        return Note("model-without-horizon", text, Severity.ACTION)

    convert = Remedy(
        f'If column "{time_name}" is in another unit than in training, convert it, and leave out `horizon`.'
    )
    if horizon > model.horizon * (1 + _SAME_TIME):
        text = f"{name} gives risks up to the time {model.horizon:g}, and `horizon` is {horizon:g}."
        remedies = [Remedy("Leave out `horizon`, or give an earlier one."), convert]
        return Note("horizon-beyond-model", text, Severity.REFUSAL, remedies=remedies)
    if earlier_time(model, horizon) is None:
        return None
    if model.horizon > outcome.time.max() and _is_factor_between_units(model.horizon / horizon):
        text = f"`horizon` is {horizon:g}, which looks like {name}'s own of {model.horizon:g} in another unit."
        remedies = [convert, Remedy("If so early a time is meant", {"trust": [time_name]})]
        return Note("horizon-unit", text, Severity.REFUSAL, time_name, remedies=remedies)
    text = (
        f"{name} is judged by the time {horizon:g}, before its own of {model.horizon:g}, so its threshold is not used."
    )
    return Note("earlier-horizon", text, Severity.ACTION)


def _is_factor_between_units(ratio: float) -> bool:
    factors = (long / short for long in DAYS_IN.values() for short in DAYS_IN.values() if long > short)
    return any(math.isclose(ratio, factor, rel_tol=_SAME_FACTOR) for factor in factors)
