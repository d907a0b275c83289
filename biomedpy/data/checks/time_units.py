"""Whether other patients were followed as the training table's were: in its unit, and for its competing events."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.coarse import safe_quantiles
from biomedpy._utils.disclosure import FEWEST_PATIENTS, patients_by_code
from biomedpy._utils.notes import Note, Remedy
from biomedpy.data.findings import column_refusal
from biomedpy.data.values.durations import unit_in_name
from biomedpy.outcomes.survival import COMPETING, Survival

_SPANNED = 0.9  # of the times
# By how much the follow-up is longer, and the risk by the horizon lower. Years and months are 12 apart.
_TELLING_FACTORS = ((8, 1.5), (4, 3))
_MISSED_EVENTS = 21  # a hospital that expects a third as many has none once in a thousand times


@dataclass(frozen=True)
class TrainingFollowUp:
    """What a model remembers of it. No number here is a patient's own."""

    label: str  # the columns' names
    time: str
    span: float  # within which nine in ten times lie. It is 0 if too few patients have one
    risk: float  # by the horizon
    competing: float  # about the share of rows that end in a competing event. It is 0 if too few patients do

    @classmethod
    def of(cls, outcome: Survival, groups: NDArray[Any] | None, label: str, time: str) -> Self:
        [span] = np.nan_to_num(safe_quantiles(outcome.time, groups, [_SPANNED]))
        is_competing = outcome.labels == COMPETING
        _, patients = patients_by_code(is_competing.astype(np.intp), groups, 2)
        competing = float(f"{is_competing.mean():.2g}") if patients >= FEWEST_PATIENTS else 0.0
        return cls(label, time, float(span), _risk_by(outcome, outcome.horizon), competing)


def lost_competing_events(outcome: Survival, time_name: str, trained: TrainingFollowUp) -> Note | None:
    """A status of 0 and 1 may count deaths as censored, which makes the observed risk too high."""
    if (outcome.labels == COMPETING).any() or trained.competing * len(outcome) < _MISSED_EVENTS:
        return None
    finding = f"no row's follow-up ends in a competing event, and in training {trained.competing:.0%} did."
    remedies = [
        Remedy("If they are among the censored rows, give them a label of their own, and name it with `competing`."),
        Remedy("If these patients had none", {"trust": [time_name]}),
    ]
    return column_refusal("no-competing-events", time_name, finding, remedies)


def other_unit_than_a_models(
    outcome: Survival, time_name: str, model: str, trained: TrainingFollowUp, horizon: float
) -> Note | None:
    """`horizon` is the model's own. The columns' names decide, if both have a unit."""
    unit, trained_unit = unit_in_name(time_name), unit_in_name(trained.time)
    if unit is None or trained_unit is None:
        return other_unit(outcome, time_name, f'those of "{trained.time}", which trained {model}', trained, horizon)
    if unit == trained_unit:
        return None
    finding = f'its times are in {unit}, and {model} was trained on {trained_unit}, in "{trained.time}".'
    remedies = [
        Remedy(f"Convert them to {trained_unit}, and leave the horizon at {horizon:g}."),
        Remedy(f"If they are in {trained_unit} already", {"trust": [time_name]}),
    ]
    return column_refusal("other-time-unit", time_name, finding, remedies)


def other_unit(
    outcome: Survival, time_name: str, others: str, trained: TrainingFollowUp, horizon: float
) -> Note | None:
    """A cohort may well have been followed for far longer. But in a smaller unit its events also seem to come late."""
    span = float(np.quantile(outcome.time, _SPANNED))
    if not trained.span or not span:
        return None
    risk = _risk_by(outcome, horizon)
    is_smaller = any(span > longer * trained.span and risk * lower < trained.risk for longer, lower in _TELLING_FACTORS)
    shorter, higher = _TELLING_FACTORS[0]
    ends_too_soon = outcome.time.max() < outcome.horizon
    is_larger = span * shorter < trained.span and (risk > higher * trained.risk or ends_too_soon)
    if not is_smaller and not is_larger:
        return None
    finding = f"its times seem to be in another unit than {others}."
    evidence = f"Nine in ten are within {span:.4g} here, and within {trained.span:.4g} there."
    if outcome.time.max() >= horizon:
        evidence += f" The risk by {horizon:g} is {risk:.1%} here, and {trained.risk:.1%} there."
    remedies = [
        Remedy(f"If so, convert them in the file, and leave the horizon at {horizon:g}."),
        Remedy("If the unit is one", {"trust": [time_name]}),
    ]
    return column_refusal("other-time-unit", time_name, finding, remedies, evidence)


def _risk_by(outcome: Survival, horizon: float) -> float:
    follow_up = Survival(outcome.labels, outcome.classes, outcome.time, horizon).follow_up
    return min(float(follow_up.incidence(np.array([horizon]))[0]), 1.0)
