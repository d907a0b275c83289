"""What acting on a risk would gain: the decision curve of Vickers and Elkin (2006)."""

from collections.abc import Sequence

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy.stats.calibration import Truth

USUAL = (0.05, 0.1, 0.2, 0.3, 0.5)
# Divided, not multiplied: 3 * 0.1 exceeds a risk of 0.3. The fine steps are for rare outcomes.
CURVE = tuple(step / 1000 for step in (*range(1, 50), *range(50, 1000, 10)))


def net_benefit(truth: Truth, risks: Floats, thresholds: Sequence[float]) -> list[dict[str, float]]:
    """True positives per row, less the false ones weighted by the threshold's odds. An equal risk is treated."""
    at = np.array(thresholds, float)
    hits, alarms = (side.sum() - np.sort(risks[side]).searchsorted(at, "left") for side in (truth, ~truth))
    odds = at / (1 - at)
    model, everyone = (hits - alarms * odds) / len(truth), (truth.sum() - (~truth).sum() * odds) / len(truth)
    return [
        {"threshold": threshold, "model": ours, "treat_all": theirs}
        for threshold, ours, theirs in zip(at.tolist(), model.tolist(), everyone.tolist(), strict=True)
    ]
