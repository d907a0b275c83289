"""Rows that trained a model, among a cohort's or a test file's."""

import re

import numpy as np
import pytest

from biomedpy.data.checks.overlap import overlap_refusal, sketch_of, training_rows_among


def measured(rows, seed):
    random = np.random.default_rng(seed)
    values = random.lognormal(size=(rows, 12))
    return np.where(random.random(values.shape) < 0.1, np.nan, values)


def coarse(rows, seed, ill=0.3):
    random = np.random.default_rng(seed)
    stage = random.binomial(3, ill, rows)
    return np.column_stack([stage, random.random(rows) < ill, random.poisson(20 + 8 * stage)]).astype(float)


def test_half_of_the_answers_about_other_rows_are_yes():
    assert sketch_of(measured(2000, 0), None).bits.mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("rows", "trained"), [(20, 20), (100, 50), (1000, 200)])
def test_training_rows_are_found_with_their_share(rows, trained):
    training = measured(500, 0)
    cohort = np.vstack([training[:trained], measured(rows - trained, 1)])
    refusal = overlap_refusal(sketch_of(training, None), cohort)
    assert refusal.remedies[0].options == {"apparent": True}
    assert int(re.search(r"\d+", refusal)[0]) / 100 == pytest.approx(trained / rows, abs=2 / np.sqrt(rows))


@pytest.mark.parametrize("saved", [np.float32, np.vectorize(lambda value: float(f"{value:.6g}"))])
def test_they_are_found_in_a_file_of_fewer_digits(saved):
    training = measured(100, 0)
    assert overlap_refusal(sketch_of(training, None), saved(training).astype(float)) is not None


def test_other_cohorts_pass():
    sketch = sketch_of(measured(300, 0), None)
    assert not any(overlap_refusal(sketch, measured(100, seed)) for seed in range(1, 200))


@pytest.mark.parametrize("ill", [0.1, 0.3, 0.6])
@pytest.mark.parametrize("without_copies", [False, True])
def test_rows_of_a_coarse_table_are_equal_by_chance(ill, without_copies):
    training = np.unique(coarse(2000, 0), axis=0) if without_copies else coarse(2000, 0)
    cohort = coarse(1000, 1, ill)
    assert overlap_refusal(sketch_of(training, None), cohort) is None
    assert not training_rows_among(training, None, cohort).any()


def test_one_row_that_is_often_repeated_is_one_answer():
    training = measured(300, 0)
    assert overlap_refusal(sketch_of(training, None), np.tile(training[0], (100, 1))) is None


def test_with_the_table_at_hand_a_single_row_is_found():
    training = measured(300, 0)
    cohort = np.vstack([measured(50, 1), training[7]])
    assert np.flatnonzero(training_rows_among(training, None, cohort)).tolist() == [50]


def test_a_saved_sketch_keeps_its_meaning():
    sketch = sketch_of(np.arange(60.0).reshape(20, 3) / 7, None)
    assert np.packbits(sketch.bits).tobytes().hex() == "a75b49a2"
