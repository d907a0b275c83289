"""The compiled core against this processor's limits. Nothing here is abandoned early."""

import timeit
from functools import partial

import numba
import numpy as np

from biomedpy.engines.annealing import anneal
from biomedpy.engines.base import Sample, TrainingInput
from biomedpy.engines.network import train_network
from biomedpy.kernels.compiling import REGISTER_LANES
from biomedpy.kernels.forward import forward_all_rows
from biomedpy.kernels.memory import address
from biomedpy.kernels.problem import Network, Problem
from biomedpy.kernels.simd import LANES, fma, splat, total
from biomedpy.recipe import Prepare, Recipe, Topology


def fastest(function, number=1):
    function()
    return min(timeit.repeat(function, number=number, repeat=9)) / number


def sample(rows, features):
    labels = (np.arange(rows) >= rows // 2).astype(np.int32)
    inputs = np.random.default_rng(0).normal(size=(rows, features)) + 0.5 * labels[:, None]
    return Sample(inputs.astype(np.float32), labels, 2)


@numba.njit
def _multiply_adds(rounds, x):
    """12 independent registers' worth, with AVX2 or with AVX-512: enough to hide the latency."""
    m = splat(x)
    a, b, c, d, e, f = m + 1.0, m + 2.0, m + 3.0, m + 4.0, m + 5.0, m + 6.0
    for _ in range(rounds):
        a, b, c = fma(a, m, m), fma(b, m, m), fma(c, m, m)
        if REGISTER_LANES == 16:
            d, e, f = fma(d, m, m), fma(e, m, m), fma(f, m, m)
    return total(a + b + c + d + e + f)


def peak_multiply_adds():
    """Per second, on one core."""
    rounds = 10**6
    vectors = 6 if REGISTER_LANES == 16 else 3
    return rounds * vectors * LANES / fastest(lambda: _multiply_adds(rounds, 0.5))


def forward_share(sizes, activation, peak):
    """Only the weights' multiply-adds count; the activations' are overhead."""
    rows = 4096
    network = Network(sizes, activation)
    problem = Problem(sample(rows, sizes[0]).rows, network)
    weights = np.random.default_rng(0).uniform(-1, 1, network.weight_count).astype(np.float32)
    seconds = fastest(lambda: forward_all_rows(problem.record, address(weights)), 50)
    biases = sum(sizes[1:])
    return rows * (network.weight_count - biases) / seconds / peak


def evaluation_seconds(objective, rows):
    """Of an 8-18-8-2 tanh network, over an annealer's proposals."""
    proposals = max(30, 2 * 10**6 // rows)
    settings = {"objective": objective, "epochs": 1, "stop_error": None, "init_range": 1.0}
    recipe = Recipe("ffsa", "ffsa", Prepare(), "none", Topology("18x8", 2, "tanh"), settings)
    given = TrainingInput(recipe, sample(rows, 8), None, 1, np.zeros(1, np.int32))
    loop = partial(anneal, cycles=proposals, step=0.5, cooling=0.2)
    seconds = fastest(lambda: train_network(given, loop, networks=2, screened=False))
    return seconds / (proposals + 2)  # the first and the chosen network are evaluated too
