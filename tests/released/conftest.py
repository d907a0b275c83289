import numpy as np
import pytest


@pytest.fixture
def released_prior(monkeypatch):
    """A declared break: the released prior on an ensemble's calibration was too weak for a small table.

    Under that prior, an ensemble's probabilities are still those of the release.
    """
    monkeypatch.setattr("biomedpy.ensemble.weights._CALIBRATION_PRECISION", np.diag([1.0, 0.1]))
    monkeypatch.setattr("biomedpy.ensemble.selection.STACKED_SLOPE", 1.0)
