"""A whole engine whose model is no network: a row scores by its distances from the two classes' means."""

import numpy as np

from biomedpy._utils.settings import Setting, whole
from biomedpy.engines.base import Engine, Trained


def train(given):
    means = [given.train.inputs[given.train.labels == label].mean(axis=0) for label in (0, 1)]

    def score(sample):
        negative, positive = ((np.abs(sample.inputs - mean) ** given.recipe["power"]).sum(axis=1) for mean in means)
        return np.float32([negative - positive])

    return Trained(score, log_odds_per_score=None)


NEAREST_MEAN = Engine(
    "Nearest mean",
    {"power": Setting(2, whole(1, 4), "of the distance")},
    train=train,
    seconds=lambda recipe, shape: 1e-3,
)
