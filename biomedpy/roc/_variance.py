"""An AUC's variance, from placement values, and its interval. Every command's come from here.

A pair is a positive row and a negative one. It is concordant if the positive row scores higher, and half so if they
tie. The AUC is the share of concordant pairs, and a row's placement value is that share among its own pairs.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from biomedpy.roc._curve import ranked
from biomedpy.roc._estimates import Estimate, critical_value, group_counts, jackknife_deviations, wilson_limits

CHANCE = 0.5
NO_ERROR = 1e-12  # a smaller standard error is rounding alone
_UNLIKELY = 0.05


@dataclass(frozen=True, eq=False)
class Auc:
    """An AUC, or a mean or difference of AUCs of the same units. A unit is a group, or else a row."""

    value: float
    deviations: np.ndarray  # (unit,) their squares add up to the variance, and two AUCs' products to the covariance
    fewest_units: int  # of a class

    @property
    def variance(self) -> float:
        return float(self.deviations @ self.deviations)

    @property
    def standard_error(self) -> float:
        return math.sqrt(self.variance)

    def __sub__(self, other: "Auc") -> "Auc":
        return Auc(self.value - other.value, self.deviations - other.deviations, self.fewest_units)


def auc_with_variance(
    positive: np.ndarray,
    scores: np.ndarray,
    *,
    groups: np.ndarray | None = None,
    sets: np.ndarray | None = None,
    rows: np.ndarray | None = None,
) -> Auc:
    """The variance is that of DeLong et al. (1988) or, with groups, that of leaving out each group in turn.

    Each array is (row,), and the last three are numbered from 0. Rows are paired within their `sets` alone. Where
    several sets hold the same row, its copies have the same number in `rows`. Without any pair, the AUC is chance.
    """
    if sets is None:
        sets = np.zeros(len(positive), np.intp)
    if rows is None:
        rows = np.arange(len(positive))
    units = rows if groups is None else groups
    positive_units, negative_units = group_counts(positive, units)
    fewest_units = min(positive_units, negative_units)

    concordant, pairs = _count_pairs_within(sets, positive, scores)
    all_concordant = concordant[positive].sum()
    all_pairs = pairs[positive].sum()
    if all_pairs == 0:
        return Auc(CHANCE, np.zeros(units.max(initial=0) + 1), fewest_units)
    auc = float(all_concordant / all_pairs)

    if groups is None:
        # A class of m rows adds sum((placement - auc)^2) / (m (m - 1)). In a single set, `shares` is 1 / m.
        placements = concordant / np.maximum(pairs, 1)
        shares = pairs / all_pairs
        m = np.where(positive, positive_units, negative_units)
        deviations = (placements - auc) * shares * np.sqrt(m / np.maximum(m - 1, 1))
        return Auc(auc, np.bincount(rows, deviations), fewest_units)

    # A pair inside a group is counted for both of its rows, but leaves only once.
    _, groups_by_set = np.unique(sets * (groups.max() + 1) + groups, return_inverse=True)
    concordant_inside, pairs_inside = _count_pairs_within(groups_by_set, positive, scores)
    concordant_left = all_concordant - np.bincount(groups, concordant - concordant_inside / 2)
    pairs_left = all_pairs - np.bincount(groups, pairs - pairs_inside / 2)
    left_out = np.where(pairs_left > 0, concordant_left / np.maximum(pairs_left, 1), auc)
    return Auc(auc, jackknife_deviations(left_out), fewest_units)


def logit_interval(auc: Auc, inflation: float = 1) -> Estimate:
    """The 95% interval that every command shows. `inflation` multiplies the variance.

    The class with fewer units dominates the variance, so it sets the degrees of freedom of Student's t.
    """
    if auc.fewest_units < 2:
        return Estimate(auc.value)
    if auc.standard_error < NO_ERROR:
        # There is no spread to go by, as at an AUC of 1. No AUC varies more than a share of the rarer class would
        # (Birnbaum and Klose 1957), so it gets that share's interval.
        low, high = wilson_limits(auc.value, auc.fewest_units)
        return Estimate(auc.value, low, high, 0.0)
    wald = interval_of_auc(auc.value, auc.variance * inflation, "logit", degrees=auc.fewest_units - 1)
    assert wald.low is not None
    assert wald.high is not None

    # A high AUC rests on the few cases that a score misses, and a sample without any shows too little variance. So the
    # interval reaches at least as far as if a kind of case that can go unseen were ranked by chance.
    unseen_share = 1 - _UNLIKELY ** (1 / auc.fewest_units)  # the rule of three (Hanley and Lippman-Hand 1983)
    with_unseen = auc.value + unseen_share * (CHANCE - auc.value)
    return Estimate(auc.value, min(wald.low, with_unseen), max(wald.high, with_unseen), wald.variance)


def interval_of_auc(
    auc: float, variance: float, scale: Literal["plain", "logit"], degrees: float = math.inf
) -> Estimate:
    """Wald's 95% interval, with Student's t where the degrees of freedom are finite.

    The plain one is cut off at 0 and 1. Beside a high AUC it misses more often than the one on the logit scale.
    """
    half_width = critical_value(degrees) * math.sqrt(variance)
    if scale == "plain" or variance == 0:
        return Estimate(auc, max(auc - half_width, 0.0), min(auc + half_width, 1.0), variance)
    logit_half_width = half_width / (auc * (1 - auc))  # the delta method
    low = float(expit(logit(auc) - logit_half_width))
    high = float(expit(logit(auc) + logit_half_width))
    return Estimate(auc, low, high, variance)


def count_concordant(positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """(row,) how many of a row's pairs are concordant."""
    points, levels = ranked(positive, scores)
    true_positives, false_positives = points.true_positives, points.false_positives
    # The mean of the counts before and after a level takes half of its ties.
    negatives_below = false_positives[-1] - (false_positives[1:] + false_positives[:-1]) / 2
    positives_above = (true_positives[1:] + true_positives[:-1]) / 2
    return np.where(positive, negatives_below[levels], positives_above[levels])


def _count_pairs_within(blocks: np.ndarray, positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(row,) the concordant pairs and all the pairs that a row makes with the rows of its own block."""
    positives = np.bincount(blocks, positive)
    negatives = np.bincount(blocks, ~positive)
    pairs = np.where(positive, negatives[blocks], positives[blocks])
    if len(positives) == 1:
        return count_concordant(positive, scores), pairs

    # One ranking serves every block: by block, and then by score. What that adds across blocks is taken off again.
    distinct, ranks = np.unique(scores, return_inverse=True)
    concordant = count_concordant(positive, blocks * len(distinct) + ranks)
    negatives_before = negatives.cumsum() - negatives
    positives_after = positives.sum() - positives.cumsum()
    return concordant - np.where(positive, negatives_before[blocks], positives_after[blocks]), pairs
