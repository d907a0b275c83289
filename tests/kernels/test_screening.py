"""Abandoning a network early must give the plain path's search, bit for bit."""

import ctypes
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from support import oracles

from biomedpy.engines import annealing, network, swarm
from biomedpy.kernels.problem import address
from biomedpy.kernels.search import Search


def abandons(search):
    """Whether the search's own error function gives up on a random network, for a bound that it cannot meet."""
    signature = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_double)
    error_below, train = signature(int(search.record["error_below"])), address(search.arguments[1].base)
    search.chosen[:] = np.random.default_rng(0).normal(size=len(search.chosen))
    return error_below(train, address(search.chosen), 1e-9) != error_below(train, address(search.chosen), np.inf)


@pytest.mark.parametrize("objective", ["rms", "cross_entropy", "auc", "pauc", "specificity"])
@pytest.mark.parametrize(("algorithm", "module"), [("ffsa", annealing), ("ffpso", swarm)])
def test_the_search_is_the_same_without_screening(monkeypatch, algorithm, module, objective):
    def search_all():
        for seed, counts in enumerate([(64, 33), (5, 150), (199, 1), (96, 96), (301, 187), (900, 450)]):
            for activation, stretch in (("sigmoid", 1), ("tanh", 200), ("relu", 1)):  # 200 saturates into ties
                train = oracles.draw_sample(counts, seed=seed, class_weights=np.array([1, 1 + seed % 2 * 2.5]))
                train = replace(train, inputs=train.inputs * stretch)
                settings = {"objective": objective, "activation": activation, "outputs": 1 + seed % 2}
                fit = oracles.fit(algorithm, train, epochs=15, particles=60, stop_error=None, **settings)
                yield fit.predictor.weights.tobytes(), fit.train_error, fit.evaluations

    searches = []
    monkeypatch.setattr(
        network, "Search", lambda *given, **named: searches.append(Search(*given, **named)) or searches[-1]
    )
    screened = list(search_all())
    assert any(map(abandons, searches))
    searches.clear()
    monkeypatch.setattr(module, "train_network", partial(network.train_network, shortcuts=False))
    assert screened == list(search_all())
    assert not any(map(abandons, searches))
