"""What holds for every engine that trains a feedforward network."""

import threading

import numpy as np
import pytest
from support import oracles

from biomedpy.engines.base import Sample, TrainingError

SEARCHES = ["ffsa", "ffpso", "ffga"]
OBJECTIVES = ["rms", "cross_entropy", "auc", "pauc", "specificity"]
SMALL = {"particles": 30, "population": 30, "cycles": 30}


def oracle_error(fit, sample, objective, activation="sigmoid", min_sensitivity=0.9):
    sums = oracles.outputs((4, 5, 3, fit.resolved["outputs"]), activation, fit.predictor.weights, sample.inputs)
    return oracles.error(objective, activation, sums, sample, min_sensitivity)


@pytest.mark.parametrize("algorithm", SEARCHES)
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(
    ("counts", "outputs", "activation"), [((83, 47), 1, "sigmoid"), ((40, 61), 2, "tanh"), ((45, 20, 33), 3, "tanh")]
)
def test_training_lowers_the_error_that_float64_computes(algorithm, objective, counts, outputs, activation):
    train = oracles.draw_sample(counts, class_weights=np.linspace(1, 3, len(counts)), separation=0.4)
    settings = SMALL | {"objective": objective, "outputs": outputs, "activation": activation, "min_sensitivity": 0.83}
    short, long = (oracles.fit(algorithm, train, epochs=epochs, **settings) for epochs in (1, 30))
    assert long.train_error < short.train_error
    assert long.train_error == pytest.approx(oracle_error(long, train, objective, activation, 0.83), abs=1e-5)


@pytest.mark.parametrize("algorithm", [*SEARCHES, "ffbp"])
@pytest.mark.parametrize("objective", ["cross_entropy", "auc"])
def test_validation_rows_choose_the_best_epoch(algorithm, objective):
    train = oracles.draw_sample((30, 30), seed=1)
    validation = oracles.draw_sample((25, 25), seed=2)
    settings = SMALL | {"objective": objective, "optimizer": "adam", "learning_rate": 0.3, "stop_error": None}
    epochs = [oracles.fit(algorithm, train, epochs=n, **settings) for n in range(1, 81)]
    best = epochs[np.argmin([round(oracle_error(fit, validation, objective), 9) for fit in epochs])]
    chosen = oracles.fit(algorithm, train, validation, epochs=80, **settings)
    assert not np.array_equal(best.predictor.weights, epochs[-1].predictor.weights)
    np.testing.assert_array_equal(chosen.predictor.weights, best.predictor.weights)
    assert chosen.train_error == best.train_error


@pytest.mark.parametrize("algorithm", [*SEARCHES, "ffbp"])
def test_training_stops_at_stop_error(algorithm):
    train = oracles.draw_sample((50, 50))
    settings = {"objective": "rms", "learning_rate": 2.0}
    full, stopped = (oracles.fit(algorithm, train, stop_error=limit, **settings) for limit in (None, 0.35))
    assert stopped.evaluations < full.evaluations
    assert stopped.train_error <= 0.35
    assert full.train_error < stopped.train_error


def test_default_budgets_are_the_papers():
    train = oracles.draw_sample((200, 200), features=5)
    assert oracles.fit("ffsa", train, hidden="3").evaluations == 200 * 100
    assert oracles.fit("ffpso", train, hidden="3").evaluations == 100 * 10 * 22


def test_engines_start_from_the_same_uniform_weights():
    train = oracles.draw_sample((9, 9))
    settings = {"hidden": "60x60", "epochs": 1, "init_range": 0.25}
    descent = oracles.fit("ffbp", train, learning_rate=1e-30, **settings).predictor.weights
    np.testing.assert_array_equal(descent, oracles.fit("ffsaroc", train, step=1e-30, **settings).predictor.weights)
    counts, _ = np.histogram(descent, bins=10, range=(-0.25, 0.25))
    assert counts.sum() == len(descent)
    assert np.ptp(counts) < 0.25 * counts.mean()
    assert abs(np.corrcoef(descent[1:], descent[:-1])[0, 1]) < 0.05


def test_the_annealer_cools_by_the_ratio_of_its_temperatures():
    train = oracles.draw_sample((30, 30))
    settings = {"hidden": "40", "epochs": 1, "cycles": 2, "step": 0.01}
    largest_moves = set()
    for seed in range(40):
        start = oracles.fit("ffsa", train, seed=seed, **settings | {"step": 1e-30}).predictor.weights
        moved = oracles.fit("ffsa", train, seed=seed, start_temp=20.0, **settings).predictor.weights
        largest_moves.add(round(float(np.abs(moved - start).max()), 3))
    largest_moves.discard(0.011)  # where both proposals were kept
    assert largest_moves == {0, 0.001, 0.01}  # neither, the last, or the first


def test_particles_keep_to_the_speed_limit():
    fit = oracles.fit("ffpso", oracles.draw_sample((30, 30)), objective="rms", epochs=11, max_velocity=0.01)
    assert np.abs(fit.predictor.weights).max() <= 1.1


@pytest.mark.parametrize("algorithm", [*SEARCHES, "ffbp"])
def test_a_running_loop_heeds_the_halt_flag(algorithm):
    train = oracles.draw_sample((2000, 2000))
    halt = np.zeros(1, np.int32)
    oracles.fit(algorithm, train, epochs=1)
    threading.Timer(0.05, halt.fill, [1]).start()
    with pytest.raises(TrainingError):
        oracles.fit(algorithm, train, halt=halt, epochs=10**7, stop_error=None)


def test_divergence_is_a_failure_with_a_remedy():
    train = oracles.draw_sample((30, 30))
    huge = Sample(train.inputs * 1e20, train.labels, 2)
    with pytest.raises(TrainingError, match="learning_rate"):
        oracles.fit("ffbp", huge, activation="relu", objective="cross_entropy", learning_rate=1e9)
