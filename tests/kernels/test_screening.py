"""Abandoning a network early must give the plain path's search, bit for bit."""

import ctypes
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from support import oracles

from biomedpy.engines import annealing, network, swarm
from biomedpy.kernels.memory import address
from biomedpy.kernels.search import Search

COUNTS = [(64, 33), (5, 150), (199, 1), (96, 96), (301, 187), (900, 450)]
STRETCHES = {"sigmoid": 1, "tanh": 200, "relu": 1}  # of the inputs, by activation. 200 saturates into ties


def abandons(search):
    """Whether the search's own error function gives up on a random network, for a bound that it cannot meet."""
    signature = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_double)
    error_below = signature(int(search.record["error_below"]))
    train = address(search.train.record.base)
    search.chosen[:] = np.random.default_rng(0).normal(size=len(search.chosen))
    return error_below(train, address(search.chosen), 1e-9) != error_below(train, address(search.chosen), np.inf)


def search_all(algorithm, objective):
    results = []
    for seed, counts in enumerate(COUNTS):
        is_odd = seed % 2 == 1
        sample = oracles.draw_sample(counts, seed=seed, class_weights=np.array([1, 3.5 if is_odd else 1.0]))
        for activation, stretch in STRETCHES.items():
            train = replace(sample, inputs=sample.inputs * stretch)
            settings = {"objective": objective, "activation": activation, "outputs": 2 if is_odd else 1}
            fit = oracles.fit(algorithm, train, epochs=15, particles=60, stop_error=None, **settings)
            results.append((fit.predictor.weights.tobytes(), fit.train_error, fit.evaluations))
    return results


@pytest.mark.parametrize("objective", ["rms", "cross_entropy", "auc", "pauc", "specificity"])
@pytest.mark.parametrize(("algorithm", "module"), [("ffsa", annealing), ("ffpso", swarm)])
def test_the_search_is_the_same_without_screening(monkeypatch, algorithm, module, objective):
    searches = []

    def recorded_search(*arguments, **keywords):
        searches.append(Search(*arguments, **keywords))
        return searches[-1]

    monkeypatch.setattr(network, "Search", recorded_search)
    screened = search_all(algorithm, objective)
    assert any(map(abandons, searches))

    searches.clear()
    monkeypatch.setattr(module, "train_network", partial(network.train_network, screened=False))
    assert search_all(algorithm, objective) == screened
    assert not any(map(abandons, searches))
