"""Platt scaling (Platt, 1999): a logistic regression of smoothed labels on one score."""

import math

import numpy as np

from biomedpy.kernels.compiling import inlined
from biomedpy.kernels.simd import Pointer

_MOST_STEPS = 60
_SMALLEST_STEP = 1e-5
_RIDGE = 1e-9  # on the Hessian's diagonal, which keeps it invertible
_LEAST_SLOPE = 1e-6  # per standard deviation of the scores


@inlined
def _standardisation(scores: Pointer, rows: int) -> tuple[float, float]:
    """The mean, and 1 / the standard deviation. That is 0 for scores that differ by no more than rounding."""
    mean = 0.0
    for row in range(rows):
        mean += np.float64(scores[row]) / rows
    variance = 0.0
    for row in range(rows):
        variance += (scores[row] - mean) ** 2 / rows
    if variance > 1e-24 + 1e-20 * mean * mean:
        return mean, 1 / math.sqrt(variance)
    return mean, 0.0


@inlined
def platt_scaling(scores: Pointer, rows: int, first_positive: int, positives_end: int) -> tuple[float, float]:
    """The slope and the intercept from a score to log-odds.

    It fits log-odds = a x + b to the standardised scores x, by Newton steps that are halved when they overshoot.
    """
    positives = positives_end - first_positive
    negatives = rows - positives
    positive_target = (positives + 1) / (positives + 2)
    negative_target = 1 / (negatives + 2)
    prior_log_odds = math.log((positives + 1) / (negatives + 1))
    mean, scale = _standardisation(scores, rows)

    a = 0.0
    b = prior_log_odds
    step_a = 0.0
    step_b = 0.0
    lowest_loss = np.inf
    for _ in range(_MOST_STEPS):
        # The cross-entropy and its derivatives where the step would lead.
        loss = 0.0
        gradient_a = 0.0
        gradient_b = 0.0
        hessian_aa = _RIDGE
        hessian_ab = 0.0
        hessian_bb = _RIDGE
        for row in range(rows):
            x = (scores[row] - mean) * scale
            log_odds = (a + step_a) * x + b + step_b
            target = positive_target if first_positive <= row < positives_end else negative_target
            smaller_odds = math.exp(-abs(log_odds))  # which cannot overflow
            probability = (1.0 if log_odds > 0 else smaller_odds) / (1 + smaller_odds)
            variance = probability * (1 - probability)
            loss += math.log(1 + smaller_odds) + max(log_odds, 0.0) - target * log_odds
            gradient_a += (probability - target) * x
            gradient_b = gradient_b + probability - target
            hessian_aa += variance * x * x
            hessian_ab += variance * x
            hessian_bb += variance

        if loss < lowest_loss:
            a += step_a
            b += step_b
            lowest_loss = loss
            determinant = hessian_aa * hessian_bb - hessian_ab * hessian_ab
            step_a = (hessian_ab * gradient_b - hessian_bb * gradient_a) / determinant
            step_b = (hessian_ab * gradient_a - hessian_aa * gradient_b) / determinant
        else:
            step_a /= 2
            step_b /= 2
        if abs(step_a) + abs(step_b) < _SMALLEST_STEP:
            break

    if not a > _LEAST_SLOPE:  # a curve is never flipped: useless scores keep their order, close to the prevalence
        a = _LEAST_SLOPE
        b = prior_log_odds
    return a * scale, b - a * scale * mean
