import numpy as np
import pytest

from biomedpy._utils.coarse import safe_median, safe_quantiles, safe_range

SHARES = np.linspace(0, 1, 41)


def columns_of_many_kinds(random, rows):
    columns = [
        random.normal(size=rows),
        random.lognormal(1, 2, rows).round(2),
        random.integers(20, 90, rows),
        random.permutation(rows) + 100_000,
        random.poisson(1, rows),
        np.where(random.random(rows) < 0.9, 0, random.exponential(5, rows).round(1)),
        random.normal(size=rows) * 1e-300,
        random.uniform(-1, 1, rows) * 1.7e308,
    ]
    values = np.column_stack(columns)
    return np.where(random.random(values.shape) < 0.1, np.nan, values)


@pytest.mark.parametrize("visits", [1, 3, 12])
@pytest.mark.parametrize("patients", [9, 40, 300])
def test_no_quantile_is_the_value_of_under_five_patients(patients, visits):
    random = np.random.default_rng(patients + visits)
    groups = random.permutation(np.repeat(np.arange(patients), visits))
    values = np.hstack([columns_of_many_kinds(random, len(groups)), columns_of_many_kinds(random, patients)[groups]])
    quantiles = safe_quantiles(values, groups if visits > 1 else None, SHARES)
    holders = {
        len(set(groups[column == quantile]))
        for column, of_column in zip(values.T, quantiles.T, strict=True)
        for quantile in of_column
    }
    assert holders.isdisjoint({1, 2, 3, 4})


def test_quantiles_are_within_two_rows_of_the_exact_ones():
    values = np.random.default_rng(0).lognormal(size=(401, 30))
    ranks = (values[:, None] < safe_quantiles(values, None, SHARES[1:-1])).sum(axis=0)
    assert np.abs(ranks - 400 * SHARES[1:-1, None]).max() <= 2


def test_a_patient_to_each_row_is_the_same_as_no_groups():
    values = columns_of_many_kinds(np.random.default_rng(1), 90)
    grouped = safe_quantiles(values, np.arange(90)[::-1], SHARES)
    np.testing.assert_array_equal(grouped, safe_quantiles(values, None, SHARES))


def test_a_column_alone_is_as_among_others():
    values = columns_of_many_kinds(np.random.default_rng(2), 90)
    groups = np.arange(90) // 3
    assert [safe_median(column, groups) for column in values.T] == safe_median(values, groups).tolist()


def test_codes_stay_themselves():
    values = np.repeat([0.0, 1.0, 2.0], [30, 60, 5])
    assert safe_quantiles(values, None, [0, 0.5, 1]).tolist() == [0, 1, 2]


@pytest.mark.parametrize("others", [1, 4])
def test_a_few_values_among_zeros_leave_no_trace(others):
    assert safe_range(np.append(np.zeros(50), 73.1 + np.arange(others)), None) == (0, 0)


def test_a_small_change_in_a_patients_value_does_not_show():
    values = np.random.default_rng(3).normal(size=60)
    changed = values + 1e-6 * np.eye(60)  # a column for each patient
    assert len(np.unique(safe_quantiles(changed.T, None, SHARES), axis=1).T) == 1


def test_the_rows_of_one_patient_do_not_make_a_value_common():
    groups = np.append(np.arange(40), np.full(30, 40))
    values = np.append(np.arange(40.0), np.full(30, 99.0))
    assert safe_range(values, groups)[1] < 90


@pytest.mark.parametrize(
    ("values", "groups"),
    [
        (np.array([]), None),
        (np.ones(4), None),
        (np.append(np.arange(4.0), np.full(20, np.nan)), None),
        (np.full(20, np.nan), None),
        (np.arange(40.0), np.arange(40) % 4),
        (np.ones(40), np.arange(40) % 4),
    ],
)
def test_under_five_patients_have_no_summary(values, groups):
    assert np.isnan(safe_quantiles(values, groups, SHARES)).all()
