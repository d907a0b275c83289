"""How far a count lies beyond chance, and the seeded samples that keep a check linear in the rows."""

import math

import numpy as np

from biomedpy._utils.arrays import Indices


def binomial_surprise(hits: float, trials: float, probability: float) -> float:
    """Minus the log of Chernoff's bound on the probability of so many hits. It is 0 for no more than expected."""
    if hits <= trials * probability:
        return 0.0
    if probability <= 0:
        return math.inf
    misses = trials - hits
    surprise = hits * math.log(hits / (trials * probability))
    if misses > 0:
        surprise += misses * math.log(misses / (trials * (1 - probability)))
    return surprise


def sample_of(count: int, size: int) -> Indices:
    """Up to `size` of the numbers below `count`, in order. They are seeded, so a table always draws the same notes."""
    if count <= size:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, size, replace=False))
