"""Horizons that a table's follow-up cannot serve: beyond it, in another unit, or with too few events before them."""

import math
from collections.abc import Collection

import numpy as np

from biomedpy._utils.notes import Note, Remedy, Severity
from biomedpy._utils.text import counted
from biomedpy.data.checks.time_units import TrainingFollowUp, lost_competing_events, other_unit
from biomedpy.data.columns.times import rounded_time
from biomedpy.data.values.durations import DAYS_IN, unit_in_name
from biomedpy.errors import argument
from biomedpy.outcomes.survival import CENSORED, EVENT, Survival

FEWEST_EVENTS_TO_JUDGE = 5
FEWEST_EVENTS_TO_LEARN = 10

_LEAST_FOLLOWED = 0.1  # of those without an event, at the horizon
_WELL_FOLLOWED = 0.25  # at a horizon that is offered
_FEW_OF_THE_EVENTS = 0.1
_USUAL_IN_YEARS = (5, 10)  # horizons that are hardly ever meant as months
_COMMON_UNITS = ("days", "months", "years")
_OFFERS_TRIED = 40  # quantiles of the times


def notes_on_test_file(test: Survival, trained: TrainingFollowUp, trusted: Collection[str]) -> list[Note]:
    """It shares the horizon, so its times must be in the training table's unit."""
    time_name = trained.time
    on_unit = other_unit(test, time_name, "the training table's", trained, test.horizon)
    unlike = on_unit or lost_competing_events(test, time_name, trained)
    if unlike is not None and time_name not in trusted:
        return [unlike]
    if _share_followed(test, test.horizon) < _LEAST_FOLLOWED:
        return [_beyond_follow_up(test, time_name, FEWEST_EVENTS_TO_JUDGE)]
    return []


def horizon_notes(outcome: Survival, time_name: str, fewest_events: int) -> list[Note]:
    horizon = outcome.horizon
    if _share_followed(outcome, horizon) < _LEAST_FOLLOWED:
        return [_beyond_follow_up(outcome, time_name, fewest_events)]
    events = _events_by(outcome, horizon)
    if events < fewest_events:
        return [_too_few_events(outcome, time_name, fewest_events)]

    if _seems_to_be_in_years(outcome, unit_in_name(time_name), fewest_events):
        return [_meant_as_years(outcome, time_name, fewest_events)]
    all_events = _events_by(outcome, math.inf)
    if events < _FEW_OF_THE_EVENTS * all_events:
        text = (
            f"Only {events:,} of the {all_events:,} events come by the horizon of {horizon:g}. Check that `horizon` is "
            f'in the unit of column "{time_name}".'
        )
        return [Note("early-horizon", text, Severity.WARNING, time_name)]
    return []


def _seems_to_be_in_years(outcome: Survival, unit: str | None, fewest_events: int) -> bool:
    """Three days of a follow-up of three years or more are hardly ever meant, but three months may be."""
    horizon = outcome.horizon
    if unit == "months":
        return horizon in _USUAL_IN_YEARS and _works(outcome, 12 * horizon, fewest_events)
    in_days = rounded_time(horizon * DAYS_IN["years"])
    return bool(unit in (None, "days") and horizon >= 1 and in_days <= outcome.time.max())


def _events_by(outcome: Survival, horizon: float) -> int:
    return int(((outcome.labels == EVENT) & (outcome.time <= horizon)).sum())


def _share_followed(outcome: Survival, horizon: float) -> float:
    """Of the rows that have had no event of any kind by then. It is 0 if there are none."""
    is_event_free = (outcome.labels == CENSORED) | (outcome.time > horizon)
    return float((outcome.time[is_event_free] >= horizon).sum() / max(is_event_free.sum(), 1))


def _works(outcome: Survival, horizon: float, fewest_events: int, least_followed: float = _LEAST_FOLLOWED) -> bool:
    return _share_followed(outcome, horizon) >= least_followed and _events_by(outcome, horizon) >= fewest_events


def _beyond_follow_up(outcome: Survival, time_name: str, fewest_events: int) -> Note:
    horizon = outcome.horizon
    followed = _share_followed(outcome, horizon)
    if followed > 0:
        finding = f"only {math.floor(1000 * followed) / 10:g}% of those without an event are still followed then"
    else:
        finding = "nobody is still followed and free of the event then"
    text = f'The horizon of {horizon:g} is beyond the follow-up in column "{time_name}": {finding}.'
    remedies = _in_other_units(outcome, time_name, fewest_events, is_shorter=True)
    remedies += _offer("For a time that the follow-up reaches", outcome, fewest_events)
    return Note("horizon-beyond-follow-up", text, Severity.REFUSAL, evidence=_span(outcome), remedies=remedies)


def _too_few_events(outcome: Survival, time_name: str, fewest_events: int) -> Note:
    events = _events_by(outcome, outcome.horizon)
    text = (
        f'There are too few events by the horizon of {outcome.horizon:g} in column "{time_name}": {events:,} of '
        f"{counted(_events_by(outcome, math.inf), 'event')} in all, and at least {fewest_events} are needed."
    )
    remedies = _in_other_units(outcome, time_name, fewest_events, is_shorter=False)
    remedies += _offer("For a later time with enough events", outcome, fewest_events)
    return Note("too-few-events", text, Severity.REFUSAL, evidence=_span(outcome), remedies=remedies)


def _meant_as_years(outcome: Survival, time_name: str, fewest_events: int) -> Note:
    text = (
        f'The horizon of {outcome.horizon:g} seems to be in another unit than column "{time_name}", whose follow-up '
        "is many times as long."
    )
    remedies = _in_other_units(outcome, time_name, fewest_events, is_shorter=False)
    remedies = remedies or _offer("For a time that suits the follow-up", outcome, fewest_events)
    remedies.append(Remedy("If so short a time is meant", {"trust": [time_name]}))
    return Note("horizon-unit", text, Severity.REFUSAL, time_name, _span(outcome), remedies)


def _span(outcome: Survival) -> str:
    return f"Its times run from {outcome.time.min():g} to {outcome.time.max():g}."


def _in_other_units(outcome: Survival, time_name: str, fewest_events: int, is_shorter: bool) -> list[Remedy]:
    """The reading of the horizon in another unit that comes nearest to the typical time, if one works."""
    named_unit = unit_in_name(time_name)
    readings = {
        rounded_time(outcome.horizon * DAYS_IN[meant] / DAYS_IN[unit]): (meant, unit)
        for unit in (_COMMON_UNITS if named_unit is None else [named_unit])
        for meant in _COMMON_UNITS
        if meant != unit and (DAYS_IN[meant] < DAYS_IN[unit]) == is_shorter
    }
    working = [horizon for horizon in readings if _works(outcome, horizon, fewest_events)]
    if not working:
        return []
    typical = outcome.time.mean()
    horizon = min(working, key=lambda each: abs(math.log(each / typical)))
    meant, unit = readings[horizon]
    return [Remedy(f"If it is in {meant} and the times are in {unit}, set {argument('horizon', horizon)}.")]


def _offer(purpose: str, outcome: Survival, fewest_events: int) -> list[Remedy]:
    horizon = workable_horizon(outcome, fewest_events)
    if horizon is None:
        return [Remedy("No horizon has enough events and follow-up. Check that `positive` is the event, or add rows.")]
    return [Remedy(f"{purpose}, set {argument('horizon', horizon)}.")]


def workable_horizon(outcome: Survival, fewest_events: int) -> float | None:
    """The latest round time at which many are still followed, or else the latest that is allowed."""
    quantiles = np.quantile(outcome.time, np.linspace(1, 0, _OFFERS_TRIED, endpoint=False))
    candidates = [_rounded_down(time) for time in quantiles[quantiles > 0]]
    for least_followed in (_WELL_FOLLOWED, _LEAST_FOLLOWED):
        for horizon in candidates:
            has_others = (outcome.time >= horizon).sum() >= fewest_events
            if has_others and _works(outcome, horizon, fewest_events, least_followed):
                return horizon
    return None


def _rounded_down(time: float) -> float:
    """To two digits."""
    step = 10.0 ** (math.floor(math.log10(time)) - 1)
    return rounded_time(math.floor(time / step + 1e-9) * step)
