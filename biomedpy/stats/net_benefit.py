"""What acting on a risk would gain: the decision curve of Vickers and Elkin (2006)."""

from collections.abc import Sequence

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.stats.calibration import Truth

USUAL = (0.05, 0.1, 0.2, 0.3, 0.5)
# Divided, not multiplied: 3 * 0.1 exceeds a risk of 0.3. The fine steps are for rare outcomes.
CURVE = tuple(step / 1000 for step in (*range(1, 50), *range(50, 1000, 10)))


def net_benefit(truth: Truth, risks: Floats, thresholds: Sequence[float]) -> list[dict[str, float]]:
    """True positives per row, less the false ones weighted by the threshold's odds. An equal risk is treated."""
    rows = len(truth)
    events = int(truth.sum())
    true_positives = _count_treated(risks[truth], thresholds)
    false_positives = _count_treated(risks[~truth], thresholds)
    points = []
    for threshold, true, false in zip(thresholds, true_positives, false_positives, strict=True):
        odds = threshold / (1 - threshold)
        points.append(
            {
                "threshold": float(threshold),
                "model": float(true - false * odds) / rows,
                "treat_all": float(events - (rows - events) * odds) / rows,
            }
        )
    return points


def _count_treated(risks: Floats, thresholds: Sequence[float]) -> Indices:
    """(threshold,) how many of the risks reach it."""
    return len(risks) - np.sort(risks).searchsorted(np.array(thresholds, float), "left")
