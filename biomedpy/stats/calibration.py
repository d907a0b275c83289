"""Whether predicted risks match what happened: the measures of Van Calster et al. (2019), with 95% intervals.

`truth` says of each row whether it had the event, `risks` lie from 0 to 1, and `groups` are equal for one patient's
rows. With groups, the variance is that of leaving out each in turn, and Student's t replaces the normal.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from biomedpy._utils.arrays import Floats
from biomedpy.roc import Estimate
from biomedpy.roc._estimates import critical_value, group_counts, jackknife_deviations
from biomedpy.roc._inputs import as_groups
from biomedpy.roc._points import proportion
from biomedpy.stats.undefined import Undefined, as_fields

Truth = NDArray[np.bool_]
Groups = NDArray[Any] | None

FEW_EVENTS = 100  # of the rarer outcome. With fewer, calibration is imprecise (Collins et al. 2016)
_KNOTS = {5: (0.05, 0.275, 0.5, 0.725, 0.95), 4: (0.05, 0.35, 0.65, 0.95), 3: (0.1, 0.5, 0.9), 0: ()}  # Harrell's
_EVENTS_PER_KNOT = 20
_CURVE_POINTS = 101
_ROWS_PER_BIN = 20
_MAX_BINS = 10


@dataclass(frozen=True)
class Calibration:
    intercept: Estimate | Undefined  # with the slope held at 1. Below 0, the risks are too high
    slope: Estimate | Undefined  # below 1, they are too extreme
    observed_expected: Estimate | Undefined
    certain: int  # rows with a risk of exactly 0 or 1. They have no logit, so the intercept and slope leave them out
    certain_and_wrong: int

    @property
    def figures(self) -> dict[str, Estimate | Undefined]:
        return {
            "calibration_intercept": self.intercept,
            "calibration_slope": self.slope,
            "observed_expected": self.observed_expected,
        }

    @property
    def fields(self) -> dict[str, Any]:
        """As JSON has them."""
        return as_fields(self.figures)


@dataclass(frozen=True, eq=False)
class SmoothCurve:
    risks: Floats
    observed: Floats
    band: tuple[Floats, Floats] | None  # pointwise
    knots: int  # 0 for a straight line in the logits


class Bin(NamedTuple):
    mean_risk: float
    observed: Estimate  # the share of events


def calibration(truth: Truth, risks: Floats, groups: Groups = None) -> Calibration:
    rows, certain = _Rows.of(truth, risks, groups), (risks == 0) | (risks == 1)
    return Calibration(
        _intercept(rows),
        _slope(rows),
        _observed_expected(truth, risks, groups),
        int(certain.sum()),
        int((certain & (risks != truth)).sum()),
    )


def smooth_curve(truth: Truth, risks: Floats, groups: Groups = None) -> SmoothCurve | Undefined:
    """A logistic regression on a restricted cubic spline of the logit, drawn over the middle 99% of the risks.

    It takes as many knots as the events and the distinct risks can bear.
    """
    rows = _Rows.of(truth, risks, groups)
    if lack := rows.lacks_slope():
        return lack
    standard = (rows.logits - rows.logits.mean()) / rows.logits.std()
    low, high = np.quantile(rows.logits, [0.005, 0.995])
    half = _CURVE_POINTS // 2 + 1  # even steps in the logit follow the ends, and in the risk the middle
    at = np.sort(np.r_[np.linspace(low, high, half), logit(np.linspace(expit(low), expit(high), half + 1)[1:-1])])
    rarer = min(rows.truth.sum(), (~rows.truth).sum())
    for count, quantiles in _KNOTS.items():
        knots = np.unique(np.quantile(standard, quantiles, method="nearest"))
        if len(knots) < count or rarer < _EVENTS_PER_KNOT * max(count - 2, 0):
            continue
        design = _spline(standard, knots)
        if (weights := _logistic(rows.truth, design)) is None:
            continue
        points = _spline((at - rows.logits.mean()) / rows.logits.std(), knots)
        line, covariance = points @ weights, rows.covariance(design, design @ weights)
        if covariance is None:
            return SmoothCurve(expit(at), expit(line), None, count)
        margin = rows.critical * np.sqrt(np.maximum((points @ covariance * points).sum(axis=1), 0))
        return SmoothCurve(expit(at), expit(line), (expit(line - margin), expit(line + margin)), count)
    return Undefined("the fit did not converge")


def binned(truth: Truth, risks: Floats, groups: Groups = None, distinct_rows: int | None = None) -> list[Bin]:
    """Up to ten bins of about equal size, which keep ties together.

    Where several splits hold the same row, `distinct_rows` says how many there are: repeats earn no further bins.
    """
    count = int(np.clip((distinct_rows or len(risks)) // _ROWS_PER_BIN, 1, _MAX_BINS))
    levels, level_of_row, level_sizes = np.unique(risks, return_inverse=True, return_counts=True)
    if len(levels) <= count and level_sizes.min() >= _ROWS_PER_BIN / 2:
        bin_of_row = level_of_row  # a score with a few common values gets a bin for each
    else:
        middle_ranks = level_sizes.cumsum() - level_sizes / 2
        bin_of_row = (middle_ranks * count // len(risks))[level_of_row]

    bins = []
    for number in np.unique(bin_of_row):
        rows = np.flatnonzero(bin_of_row == number)
        observed = proportion(truth[rows], None if groups is None else as_groups(groups[rows], len(rows)))
        bins.append(Bin(float(risks[rows].mean()), observed))
    return bins


@dataclass(frozen=True, eq=False)
class _Rows:
    """Those whose risk has a logit."""

    truth: Truth
    logits: Floats
    groups: Groups  # numbered from 0

    @classmethod
    def of(cls, truth: Truth, risks: Floats, groups: Groups) -> "_Rows":
        kept = (risks > 0) & (risks < 1)
        return cls(truth[kept], logit(risks[kept].astype(float)), None if groups is None else _numbered(groups[kept]))

    @property
    def critical(self) -> float:
        return critical_value(_degrees(self.truth, self.groups))

    def lacks_intercept(self) -> Undefined | None:
        if not len(self.truth):
            return Undefined("every risk is exactly 0 or 1")
        if self.truth.all() or not self.truth.any():
            return Undefined(f"{'every' if self.truth.any() else 'no'} row with a risk between 0 and 1 had the event")
        return None

    def lacks_slope(self) -> Undefined | None:
        if lack := self.lacks_intercept():
            return lack
        if np.ptp(self.logits) < 1e-9:
            return Undefined("every row has the same risk")
        events, others = self.logits[self.truth], self.logits[~self.truth]
        if events.min() >= others.max() or events.max() <= others.min():
            return Undefined("the risks separate the outcomes perfectly, which makes the slope infinite")
        return None

    def covariance(self, design: Floats, line: Floats) -> Floats | None:
        """Wald's, or with groups the one-step jackknife of Mancl and DeRouen (2001), which suits few groups too."""
        weighted = design * (expit(line) * expit(-line))[:, None]
        information = weighted.T @ design
        if self.groups is None:
            return np.linalg.inv(information) if _is_invertible(information) else None
        if _degrees(self.truth, self.groups) < 1:
            return None
        groups = self.groups

        def by_group(terms: Floats) -> Floats:
            return np.column_stack([np.bincount(groups, column) for column in terms.T])

        without = information - np.stack([by_group(weighted * column[:, None]) for column in design.T], axis=1)
        if not _is_invertible(without):  # one group holds all that is known of a coefficient
            return None
        shifts = np.linalg.solve(without, by_group(design * (self.truth - expit(line))[:, None])[..., None])[..., 0]
        return shifts.T @ shifts * (1 - 1 / len(shifts))

    def estimate(self, value: float, variance: float | None) -> Estimate:
        if variance is None:
            return Estimate(value)
        margin = self.critical * math.sqrt(variance)
        return Estimate(value, value - margin, value + margin, variance)


def _intercept(rows: _Rows) -> Estimate | Undefined:
    """The shift that makes the risks add up to the events. Bracketing finds it where Newton's steps overshoot."""
    from scipy.optimize import brentq

    if lack := rows.lacks_intercept():
        return lack
    share = rows.truth.mean()
    low, high = logit(share) - rows.logits.max() - 1, logit(share) - rows.logits.min() + 1
    value = float(brentq(lambda shift: expit(rows.logits + shift).mean() - share, low, high, xtol=1e-13, maxiter=500))
    covariance = rows.covariance(np.ones((len(rows.truth), 1)), rows.logits + value)
    return rows.estimate(value, None if covariance is None else float(covariance[0, 0]))


def _slope(rows: _Rows) -> Estimate | Undefined:
    if lack := rows.lacks_slope():
        return lack
    spread = float(rows.logits.std())
    design = np.column_stack([np.ones(len(rows.truth)), (rows.logits - rows.logits.mean()) / spread])
    if (weights := _logistic(rows.truth, design)) is None:
        return Undefined("the fit did not converge")
    covariance = rows.covariance(design, design @ weights)
    variance = None if covariance is None else float(covariance[1, 1]) / spread**2
    return rows.estimate(float(weights[1]) / spread, variance)


def _observed_expected(truth: Truth, risks: Floats, groups: Groups) -> Estimate | Undefined:
    """The interval is on the log scale, and takes the expected count as fixed (Debray et al. 2017)."""
    events, expected = int(truth.sum()), float(risks.sum())
    if expected < 1e-100:
        return Undefined("every risk is 0")
    ratio, groups = events / expected, None if groups is None else _numbered(groups)
    if events in (0, len(truth)) or (degrees := _degrees(truth, groups)) < 1:
        return Estimate(ratio)
    variance = (1 - events / len(truth)) / events
    if groups is not None:
        shares = (events - np.bincount(groups, truth)) / (len(truth) - np.bincount(groups))
        deviations = jackknife_deviations(np.log(shares))
        # Where every patient has the same share of events, as in matched pairs, the jackknife sees no variance.
        variance = float(deviations @ deviations) or variance
    factor = math.exp(critical_value(degrees) * math.sqrt(variance))
    return Estimate(ratio, ratio / factor, ratio * factor, variance * ratio**2)


def _logistic(truth: Truth, design: Floats) -> Floats | None:
    """The unpenalised coefficients, or None if they do not settle. statsmodels takes longer to import than all this."""
    signs, weights = np.where(truth, -1.0, 1.0), np.zeros(design.shape[1])
    loss = len(truth) * math.log(2)
    for _ in range(100):
        line = design @ weights
        information = (design * (expit(line) * expit(-line))[:, None]).T @ design
        if not _is_invertible(information):
            return None
        step = np.linalg.solve(information, design.T @ (truth - expit(line)))
        if np.abs(step).max() < 1e-9 * (1 + np.abs(weights).max()):
            return weights + step
        while (lower := float(np.logaddexp(0, signs * (design @ (weights + step))).sum())) > loss * (1 + 1e-12):
            step /= 2  # Newton's step overshoots beside an outlying risk
        weights, loss = weights + step, lower
    return None


def _spline(values: Floats, knots: Floats) -> Floats:
    """(row, term) the restricted cubic spline's basis, with a constant (Harrell 2015, section 2.4.5)."""
    line = np.column_stack([np.ones(len(values)), values])
    if not len(knots):
        return line
    cubes = np.maximum(values[:, None] - knots, 0) ** 3
    steps = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.hstack([line, (steps[:, :-1] - steps[:, -1:]) / (knots[-1] - knots[0])])


def _numbered(groups: NDArray[Any]) -> NDArray[np.intp]:
    return np.unique(groups, return_inverse=True)[1]


def _degrees(truth: Truth, groups: Groups) -> float:
    """Set by the outcome that fewer groups have, as for the AUC."""
    return math.inf if groups is None else min(group_counts(truth, groups)) - 1


def _is_invertible(information: Floats) -> bool:
    sizes = np.linalg.eigvalsh(information)  # rising
    return bool((sizes[..., 0] > 1e-12 * np.maximum(sizes[..., -1], 1)).all())
