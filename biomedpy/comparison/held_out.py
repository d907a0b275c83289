"""A trial's test rows. Those of a simulated set are not stored, so they are drawn and scored again."""

import numpy as np

from biomedpy.data.simulate import Gaussian
from biomedpy.outcomes.predictions import Predictions
from biomedpy.predictors.network import Feedforward
from biomedpy.resampling.splits import simulated_test
from biomedpy.store.records import Trial


def tested_rows(trial: Trial | None) -> Predictions | None:
    """None for a trial that failed, and on a simulated set for any predictor but a network."""
    if trial is None:
        return None
    if trial.test is None and isinstance(trial.predictor, Feedforward):
        return _scored_again(trial, trial.predictor)
    return trial.test


def _scored_again(trial: Trial, network: Feedforward) -> Predictions:
    from biomedpy.engines.base import Sample
    from biomedpy.engines.network import network_scores

    split = trial.split
    test = simulated_test(Gaussian(split["features"], split["correlated"]), split["seed"], split["test_size"])
    inputs = trial.preparation().apply(test.values).astype(np.float32)
    scores = network_scores(network, Sample(inputs, test.outcome.labels, 2)).T
    rows = np.arange(1, len(test.outcome) + 1, dtype=np.int32)
    return Predictions(rows, test.outcome, None, scores, link=trial.links[:, :2], calibration=trial.links[:, 2:])
