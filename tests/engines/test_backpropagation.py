from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from support import oracles


def starting_weights(train, **settings):
    unmoved = oracles.fit("ffbp", train, epochs=1, learning_rate=1e-30, **settings)
    return unmoved.predictor.weights.astype(float)


def loss(weights, sizes, activation, objective, train, l2=0.0):
    sums = oracles.outputs(sizes, activation, weights, train.inputs)
    if objective == "auc":
        value = 0
        for column, label in enumerate(range(train.classes)[-sizes[-1] :]):
            own = train.labels == label
            scores = expit(sums[:, column])
            pair_weights = np.outer(train.row_weights[own], train.row_weights[~own])
            value += np.average((1 - (scores[own, None] - scores[~own])) ** 2, weights=pair_weights) / sizes[-1]
    elif objective == "rms":
        value = oracles.error(objective, activation, sums, train) ** 2
    else:
        value = oracles.error(objective, activation, sums, train)
    not_bias = np.concatenate([np.tile([1] * inputs + [0], neurons) for inputs, neurons in pairwise(sizes)])
    return value + l2 * (weights**2 @ not_bias) / 2 / train.row_weights.sum()


@pytest.mark.parametrize("objective", ["rms", "cross_entropy", "auc"])
@pytest.mark.parametrize("activation", oracles.ACTIVATIONS)
@pytest.mark.parametrize(
    ("counts", "hidden", "outputs"),
    [((20, 13), (), 1), ((100, 61), (5, 3), 1), ((9, 4), (7,), 2), ((50, 30, 70), (4, 6, 2), 3)],
)
def test_a_step_is_the_finite_difference_gradient(objective, activation, counts, hidden, outputs):
    train = oracles.draw_sample(counts, class_weights=np.linspace(1, 2.5, len(counts)))
    settings = {"objective": objective, "activation": activation, "outputs": outputs, "l2": 3.0}
    settings["hidden"] = "x".join(map(str, hidden)) or "linear"
    start = starting_weights(train, **settings)
    step = start - oracles.fit("ffbp", train, epochs=1, learning_rate=1.0, **settings).predictor.weights
    expected = approx_fprime(start, loss, 1e-7, (4, *hidden, outputs), activation, objective, train, 3.0)
    np.testing.assert_allclose(step, expected, atol=1e-5)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_momentum_and_adam_follow_their_formulas(optimizer):
    train = oracles.draw_sample((40, 25))
    weights = starting_weights(train)
    mean = 0
    square = 0
    for t in range(1, 9):
        slope = approx_fprime(weights, loss, 1e-7, (4, 5, 3, 1), "sigmoid", "cross_entropy", train)
        if optimizer == "adam":
            mean = 0.9 * mean + 0.1 * slope
            square = 0.999 * square + 0.001 * slope**2
            weights = weights - 0.05 * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
        else:
            mean = 0.8 * mean + slope
            weights = weights - 0.05 * mean
    settings = {"optimizer": optimizer, "momentum": 0.8, "learning_rate": 0.05, "objective": "cross_entropy"}
    np.testing.assert_allclose(oracles.fit("ffbp", train, epochs=8, **settings).predictor.weights, weights, atol=5e-4)


@pytest.mark.parametrize(("batch_size", "tolerance"), [(None, 1e-3), (47, 0.03)])
def test_a_linear_network_converges_to_logistic_regression(batch_size, tolerance):
    train = oracles.draw_sample((120, 67))
    settings = {"hidden": "linear", "objective": "cross_entropy", "l2": 4.0, "batch_size": batch_size}
    fit = oracles.fit("ffbp", train, epochs=12000, learning_rate=0.02, **settings)
    model = LogisticRegression(C=0.25, tol=1e-9).fit(train.inputs.astype(float), train.labels)
    np.testing.assert_allclose(fit.predictor.weights, [*model.coef_[0], *model.intercept_], atol=tolerance)


def test_an_epoch_of_mini_batches_sees_every_row_once():
    train = oracles.draw_sample((70, 50))
    settings = {
        "hidden": "linear",
        "objective": "cross_entropy",
        "init_range": 1e-9,
        "epochs": 1,
        "learning_rate": 1e-4,
    }
    whole, batched = (oracles.fit("ffbp", train, batch_size=size, **settings).predictor.weights for size in (None, 40))
    np.testing.assert_allclose(batched, 3 * whole, rtol=2e-3)
