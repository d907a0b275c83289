"""A trial's test rows. Those of a simulated set are not stored, so they are drawn and scored again."""

import numpy as np

from biomedpy.data.simulate import Gaussian
from biomedpy.outcomes.predictions import Predictions
from biomedpy.predictors.network import Feedforward
from biomedpy.resampling.splits import simulated_test
from biomedpy.store.records import Trial


def tested_rows(trial: Trial | None) -> Predictions | None:
    if trial is None or trial.test or not isinstance(trial.predictor, Feedforward):
        return trial.test if trial else None
    from biomedpy.engines.base import Sample
    from biomedpy.engines.network import network_scores

    split = trial.split
    test = simulated_test(Gaussian(split["features"], split["correlated"]), split["seed"], split["test_size"])
    sample = Sample(trial.preparation().apply(test.values).astype(np.float32), test.outcome.labels, 2)
    rows = np.arange(1, len(test.outcome) + 1, dtype=np.int32)
    scores = network_scores(trial.predictor, sample).T
    return Predictions(rows, test.outcome, None, scores, trial.links[:, :2], trial.links[:, 2:])
