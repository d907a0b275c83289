import numpy as np
import pytest
from support import oracles

from biomedpy.kernels.forward import network_outputs
from biomedpy.kernels.problem import Network
from biomedpy.kernels.rows import Rows


@pytest.mark.parametrize("activation", oracles.ACTIVATIONS)
def test_any_shape_matches_float64(activation):
    random = np.random.default_rng(0)
    for rows in [1, 2, 31, 32, 33, 127, 128, 129, *random.integers(3, 400, 40)]:
        hidden = random.integers(1, 21, random.integers(0, 5))
        sizes = [random.integers(1, 50), *hidden, random.integers(1, 9)]
        network = Network(tuple(map(int, sizes)), activation)
        inputs = random.normal(size=(rows, network.sizes[0])).astype(np.float32)
        weights = random.uniform(-0.7, 0.7, network.weight_count).astype(np.float32)
        found = network_outputs(network, weights, Rows(inputs, np.zeros(rows, int), max(network.sizes[-1], 2)))
        np.testing.assert_allclose(found.T, oracles.outputs(network.sizes, activation, weights, inputs), atol=3e-5)


@pytest.mark.parametrize("activation", oracles.ACTIVATIONS)
def test_activations_are_accurate_everywhere(activation):
    inputs = np.concatenate([np.linspace(-20, 20, 200_001), [-1e30, 1e30, -0.0, 1e-30]]).astype(np.float32)
    identity_around_one_unit = np.float32([1, 0, 1, 0])
    rows = Rows(inputs[:, None], np.zeros(len(inputs), int), 2)
    [found] = network_outputs(Network((1, 1, 1), activation), identity_around_one_unit, rows)
    assert np.abs(found - oracles.ACTIVATIONS[activation](inputs.astype(float))).max() < 1.5e-6


def test_memory_is_never_read_with_the_wrong_shape():
    rows = Rows(np.zeros((3, 2)), np.array([0, 0, 1]), 2)
    with pytest.raises(ValueError, match="3 weights"):
        network_outputs(Network((2, 1), "tanh"), np.zeros(2, np.float32), rows)
    with pytest.raises(ValueError, match="2 inputs"):
        network_outputs(Network((3, 1), "tanh"), np.zeros(4, np.float32), rows)
    with pytest.raises(ValueError, match="sorted"):
        Rows(np.zeros((2, 2)), np.array([1, 0]), 2)
