"""The kernels that a run's first trial needs last. Another process can compile them while that trial starts."""

import logging

import numpy as np

from biomedpy.kernels import screening
from biomedpy.kernels.forward import network_outputs
from biomedpy.kernels.problem import Network
from biomedpy.kernels.rows import Rows
from biomedpy.kernels.scoring import Scorer
from biomedpy.kernels.search import BY_ADDRESS


def compile_into_cache() -> None:
    """In the reverse of a trial's order, so that the two processes seldom compile the same kernel."""
    logging.disable()  # the run's own process says what there is to say
    labels = np.arange(2, dtype=np.int32)
    scorer = Scorer(labels, classes=2)
    scorer.brier(scorer.calibration())
    scorer.ranking_metrics(1)
    rows = Rows(np.zeros((2, 1)), labels, classes=2)
    network_outputs(Network((1, 1), "sigmoid"), np.zeros(2, np.float32), rows)
    screening.focus.address(BY_ADDRESS)
