"""Whole numbers along which the risk clearly rises and falls are no trend."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from biomedpy.data.checks.trends import _likelihood_ratio_z, codes_taken_for_a_trend
from tests.support.columns import loaded, table_with


def table_of(risks, rows=600, **options):
    random = np.random.default_rng(0)
    codes = random.integers(len(risks), size=rows)
    labels = (random.random(rows) < np.array(risks)[codes]).astype(int)
    return loaded(table_with(codes + 1, labels=labels), **options)


@pytest.mark.parametrize("risks", [[0.3, 0.65, 0.25], [0.5, 0.1, 0.15, 0.5], [0.1, 0.7] * 6])
def test_codes_are_refused_and_each_remedy_works(risks):
    (note,) = codes_taken_for_a_trend(table_of(risks))
    assert (note.code, note.column) == ("codes-as-trend", "x")
    for options in [*(remedy.options for remedy in note.remedies), {"trust": "x"}]:
        assert codes_taken_for_a_trend(table_of(risks, **options)) == []


@pytest.mark.parametrize(
    "risks",
    [[0.05, 0.06, 0.1, 0.7], [0.1, 0.6, 0.62, 0.6], [0.3, 0.33, 0.3], np.linspace(-0.9, 0.9, 25) ** 2],
    ids=["bent", "flattening", "slight", "an amount with a U-shaped risk"],
)
def test_a_grade_passes_however_long_the_table(risks):
    assert codes_taken_for_a_trend(table_of(risks, rows=20_000)) == []


def test_patients_are_counted():
    table = table_of([0.3, 0.65, 0.25])
    patients = (table.values[:, 1] * 2 + table.labels).astype(np.int32)
    assert codes_taken_for_a_trend(replace(table, groups=patients)) == []


def test_one_class_of_several_is_enough():
    random = np.random.default_rng(0)
    codes = random.integers(3, size=600)
    labels = np.where((codes == 1) & (random.random(600) < 0.5), 2, random.integers(3, size=600))
    assert len(codes_taken_for_a_trend(loaded(table_with(codes, labels=labels)))) == 1


def test_many_columns_of_noise_pass():
    random = np.random.default_rng(0)
    frame = table_with(random.integers(3, size=300))
    frame = frame.join(pd.DataFrame(random.integers(5, size=(300, 1000))).add_prefix("item "))
    assert codes_taken_for_a_trend(loaded(frame)) == []


def test_the_statistic_is_that_of_the_g_test():
    z = _likelihood_ratio_z(np.array([12.0, 30.0]), np.array([50.0, 60.0]))
    expected = chi2_contingency([[12, 38], [30, 30]], correction=False, lambda_="log-likelihood").statistic
    assert z[1, 0] == pytest.approx(np.sqrt(expected))


@pytest.mark.parametrize(("name", "refusals"), [("marital_status", 1), ("grade", 0)])
def test_a_name_for_something_without_an_order_needs_less_evidence(name, refusals):
    labels = np.concatenate([np.arange(70) < events for events in (30, 14, 33)]).astype(int)
    frame = table_with(np.repeat([1, 2, 3], 70), labels=labels).rename(columns={"x": name})
    assert len(codes_taken_for_a_trend(loaded(frame))) == refusals
