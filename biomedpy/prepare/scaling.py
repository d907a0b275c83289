"""What scalings and fills learn of numeric features. `numbers` is (feature, row)."""

import numpy as np

from biomedpy._utils.arrays import Floats

MOST_KNOTS = 200


def fill_with_medians(numbers: Floats) -> tuple[Floats, Floats, Floats]:
    """Fills in place, and gives each feature's median, lowest and highest value: all 0 if it has no value."""
    ordered = np.sort(numbers, axis=1)  # NaN comes last
    rows = numbers.shape[1]
    if not np.count_nonzero(np.isnan(ordered[:, -1])):
        medians = (ordered[:, (rows - 1) // 2] + ordered[:, rows // 2]) / 2
        return medians, ordered[:, 0], ordered[:, -1]
    is_missing = np.isnan(numbers)
    known = rows - is_missing.sum(axis=1)
    ordered[known == 0] = 0
    features = np.arange(len(numbers))
    medians = (ordered[features, (known - 1) // 2] + ordered[features, known // 2]) / 2
    np.copyto(numbers, medians[:, None], where=is_missing)
    return medians, ordered[:, 0], ordered[features, known - 1]


def mean_and_deviation(numbers: Floats, largest: Floats) -> tuple[Floats, Floats]:
    """A power of two near each feature's `largest` size is taken out, lest squares vanish. That changes no bit."""
    rows = numbers.shape[1]
    _, exponents = np.frexp(largest)
    units = np.ldexp(1.0, exponents - 1)
    numbers = numbers / units[:, None]
    means = np.add.reduce(numbers, axis=1) / rows
    numbers -= means[:, None]
    variances = np.add.reduce(numbers * numbers, axis=1) / rows
    return means * units, np.sqrt(variances) * units


def quantile_map(feature: Floats) -> tuple[Floats, Floats]:
    """Knots, and what each maps to. Tied values share their mean rank, and a uniform variable gets unit variance."""
    ordered = np.sort(feature)
    rows = len(ordered)
    positions = np.linspace(0, rows - 1, min(rows, MOST_KNOTS)).round().astype(int)
    knots = np.unique(ordered[positions])
    quantiles = (ordered.searchsorted(knots, "left") + ordered.searchsorted(knots, "right")) / (2 * rows)
    return knots, (quantiles - 0.5) * np.sqrt(12)
