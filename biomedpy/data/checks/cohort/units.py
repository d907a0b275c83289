"""A measurement in another unit than in training.

Another unit multiplies every value alike, so on a logarithmic scale the column moves and keeps its spread. Other
patients move a column too, but seldom as far, and then they move other columns as well.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from biomedpy._utils.disclosure import FEWEST_PATIENTS
from biomedpy._utils.notes import Note, Remedy
from biomedpy._utils.text import counted
from biomedpy.data.checks.cohort.chance import FEWEST_ROWS, chance_of_so_many
from biomedpy.data.checks.cohort.seen import SIZE_SHARES, Column
from biomedpy.data.columns.tally import Tally
from biomedpy.data.findings import column_refusal
from biomedpy.data.values.column_names import is_named

# Powers of ten, years to months and days, and mass to moles: bilirubin, glucose, cholesterol, urate, creatinine.
_FACTORS = (10, 12, 17.1, 18, 38.67, 59.48, 88.4, 100, 365.25, 1000, 1e6)
_POUNDS = 2.205  # in a kilogram
_WEIGHT = re.compile(r"(.* )?(weight|wt|mass|bodyweight)\d*( .*)?")
_AGE = re.compile(r"(.* )?age( .*)?")
_BODY_CELSIUS = 30, 43

_LARGE_FACTOR = 6  # by which other patients seldom multiply a whole column
_APART = 2.5  # standard deviations, from which two tables' values hardly overlap
_FAR_APART = 8  # standard deviations, for a few cases
_LOGISTIC_SCALE = math.pi / math.sqrt(3)  # of its units in a standard deviation
_DECILES_APART = 2.563  # standard deviations, from the first to the ninth
_LEAST_SPREAD = 0.01  # in log10, since a column may have nearly one value
_MEDIAN_ERROR = 1.253  # of a normal sample's median, in standard errors of its mean
_FEWEST_VALUES = 3  # different ones


class _Shift(NamedTuple):
    """From training to the cohort, in log10."""

    size: float  # of the median
    deviations: float  # its distance, in standard deviations
    error: float  # its standard error
    widening: float  # the ratio of the larger spread to the smaller
    is_even: bool  # whether low and high values moved with the median
    p_value: float

    @property
    def factor(self) -> float:
        """At least 1."""
        return 10 ** abs(self.size)

    def is_near(self, factor: float) -> bool:
        """Allowing for chance, and for slightly other patients."""
        return abs(abs(self.size) - math.log10(factor)) <= 0.05 + 2 * self.error


def other_units(columns: Sequence[Column], ranges: Sequence[tuple[float, float] | None]) -> list[Note]:
    shifts = [_shift(column, column.tally) for column in columns]
    # The median of a few codes moves in leaps.
    of_amounts = [shift for column, shift in zip(columns, shifts, strict=True) if shift and not column.profile.codes]
    is_other_mix = _has_other_patients(of_amounts)
    notes = []
    for column, shift, ends in zip(columns, shifts, ranges, strict=True):
        if shift is None:
            notes += [] if ends is None else _few_far_values(column, *ends)
            continue
        conversion = _conversion(column, column.tally, shift, is_other_mix)
        if conversion is not None:
            notes.append(_refusal(column, "its values seem", column.tally, conversion))
        elif ends is not None:
            notes += _partly_converted(column, *ends)
    return notes


def _shift(column: Column, tally: Tally) -> _Shift | None:
    trained = column.profile.sizes
    is_sized = tally.distinct != 0
    rows = int(tally.counts[is_sized].sum())
    if trained is None or rows < FEWEST_ROWS or is_sized.sum() < _FEWEST_VALUES:
        return None
    sizes = np.sort(np.repeat(np.log10(np.abs(tally.distinct[is_sized])), tally.counts[is_sized]))
    own = np.interp(np.multiply(SIZE_SHARES, rows + 1), np.arange(1, rows + 1), sizes).tolist()
    low, middle, high = (new - old for new, old in zip(own, trained, strict=True))
    spreads = [max((each[2] - each[0]) / _DECILES_APART, _LEAST_SPREAD) for each in (trained, own)]
    spread = math.hypot(*spreads) / math.sqrt(2)
    patients = column.profile.patients
    error = _MEDIAN_ERROR * spread * math.sqrt(1 / rows + 1 / patients)
    return _Shift(
        size=middle,
        deviations=abs(middle) / spread,
        error=error,
        widening=max(spreads) / min(spreads),
        is_even=min(low * middle, high * middle) > middle**2 / 2,
        p_value=2 * float(stdtr(rows + patients - 2, -abs(middle) / error)),
    )


def _has_other_patients(shifts: list[_Shift]) -> bool:
    """Whether columns have moved clearly, though not as another unit would move them."""
    moved = [shift for shift in shifts if shift.deviations > 0.5 and shift.p_value < 0.01 / len(shifts)]
    by_little = [shift for shift in moved if shift.factor < _LARGE_FACTOR]
    overlapping = [shift for shift in moved if shift.deviations < _APART]
    return len(by_little) >= max(1, len(shifts) / 10) or len(overlapping) >= max(3, len(shifts) / 4)


def _conversion(column: Column, tally: Tally, shift: _Shift, is_other_mix: bool) -> str | None:
    """What would bring the values back to the unit of training, if they are in another."""
    if not shift.is_even or shift.p_value > column.significance:
        return None
    temperature = _temperature_conversion(column, shift)
    if temperature is not None:
        return temperature
    usual = min(_FACTORS, key=lambda factor: abs(math.log(factor / shift.factor)))
    is_pounds = shift.is_near(_POUNDS) and is_named(_WEIGHT, column.name)
    if is_pounds:
        factor, needed = _POUNDS, _APART
    else:
        factor = usual if shift.is_near(usual) else float(f"{shift.factor:.2g}")
        needed = _deviations_needed(column, tally, shift, shift.is_near(usual), is_other_mix)
    has_kept_spread = shift.widening <= 2 or (shift.factor >= 50 and shift.deviations >= 4)
    if shift.deviations < needed or not has_kept_spread:
        return None
    return f"{'dividing' if shift.size > 0 else 'multiplying'} by about {factor:,.7g}"


def _deviations_needed(column: Column, tally: Tally, shift: _Shift, is_usual: bool, is_other_mix: bool) -> float:
    """The less that other patients could explain the factor, the more the two tables' values may overlap."""
    if shift.factor < 1.5 or (shift.factor < 10 and is_named(_AGE, column.name)):
        return math.inf
    if shift.factor < _LARGE_FACTOR:
        return 6
    is_well_measured = tally.rows >= 3 * FEWEST_ROWS and shift.widening <= 1.5
    if is_usual and is_well_measured and (shift.factor >= 500 or not is_other_mix):
        return 1.4
    if is_other_mix:
        return _APART + (0.25 if is_usual and is_well_measured else 1.5)
    return _APART


def _temperature_conversion(column: Column, shift: _Shift) -> str | None:
    """Fahrenheit has another zero, so it does not keep the spread."""
    assert column.profile.sizes
    trained = 10 ** column.profile.sizes[1]
    own = trained * 10**shift.size
    coldest, warmest = _BODY_CELSIUS
    if shift.deviations < 10:
        return None
    if coldest < trained < warmest and coldest < (own - 32) / 1.8 < warmest:
        return "converting from Fahrenheit to Celsius"
    if coldest < own < warmest and coldest < (trained - 32) / 1.8 < warmest:
        return "converting from Celsius to Fahrenheit"
    return None


def _few_far_values(column: Column, low: float, high: float) -> list[Note]:
    """Too few cases to have a spread, but all of a size that no patient has."""
    profile, tally = column.profile, column.tally
    if profile.sizes is None or profile.codes or profile.least_sign not in (0, 1) or tally.distinct[0] <= 0:
        return []
    first_decile, median, ninth_decile = profile.sizes
    # A column that comes near zero may have any small value.
    is_below = tally.distinct[-1] < low / _LARGE_FACTOR and low > 10**median / _LARGE_FACTOR
    is_above = tally.distinct[0] > high * _LARGE_FACTOR
    distances = np.abs(np.log10(tally.distinct) - median)
    deviations = distances.min() / max((ninth_decile - first_decile) / _DECILES_APART, _LEAST_SPREAD)
    log_chance = -_LOGISTIC_SCALE * deviations * tally.rows  # by a heavier tail than the log-normal's
    if not (is_below or is_above) or deviations < _FAR_APART or log_chance > math.log(column.significance):
        return []
    factor = 10 ** float(np.median(distances))
    usual = min(_FACTORS, key=lambda each: abs(math.log(each / factor)))
    conversion = f"{'dividing' if is_above else 'multiplying'} by a factor such as {usual:,.7g}"
    return [_refusal(column, "its values seem", tally, conversion)]


def _partly_converted(column: Column, low: float, high: float) -> list[Note]:
    """One site or one year may have the other unit. Its values lie beyond the widest step between any two."""
    tally = column.tally
    start = int(np.searchsorted(tally.distinct, 0, side="right"))
    positive = tally.part(start, None)
    if low < 0 or len(positive.distinct) < 2 * _FEWEST_VALUES:
        return []
    steps = np.diff(np.log10(positive.distinct))
    split = int(steps.argmax()) + 1
    if steps.max() < math.log10(1.5):
        return []
    if positive.distinct[split] > 1.5 * high:
        outside = positive.part(split, None)
    elif positive.distinct[split - 1] < low / 1.5:
        outside = positive.part(0, split)
    else:
        return []
    patients = column.profile.patients
    outside_share = min(1, (FEWEST_PATIENTS - 1) / max(patients, 1))  # of the training rows, at most
    if chance_of_so_many(outside.rows, tally.rows, outside_share, patients) > column.significance:
        return []
    shift = _shift(column, outside)
    if shift is None or shift.deviations < 6 or outside.rows == positive.rows:
        return []
    conversion = _conversion(column, outside, shift, is_other_mix=True)
    if conversion is None:
        return []
    return [_refusal(column, f"{counted(outside.rows, 'row')} seem", outside, conversion)]


def _refusal(column: Column, subject: str, tally: Tally, conversion: str) -> Note:
    assert column.profile.sizes
    typical = np.median(np.repeat(np.abs(tally.distinct), tally.counts * (tally.distinct != 0)))
    finding = f"{subject} to be in another unit than in training."
    evidence = f"A typical one is {typical:.3g}, against {10 ** column.profile.sizes[1]:.3g} in training."
    remedies = [
        Remedy(f"If so, correct them in the table, probably by {conversion}."),
        Remedy("If these patients really differ so much", {"trust": [column.name]}),
    ]
    return column_refusal("other-unit", column.name, finding, remedies, evidence)
