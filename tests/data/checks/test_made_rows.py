"""Rows that were made from other rows, by oversampling or by imputing several times, are refused."""

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import ADASYN, SMOTE, SMOTENC, BorderlineSMOTE
from support.dependent_rows import findings, load, remedy_of
from support.findings import refused

INTERPOLATED = {("interpolated-rows", None)}


def clinic(rows=200, seed=0, ill=0.2):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": random.integers(30, 90, rows),
            "male": random.integers(2, size=rows),
            "bmi": random.normal(27, 4, rows).round(1),
            "systolic": random.normal(130, 15, rows).astype(int),
            "crp": random.lognormal(2, 0.6, rows).round(1),
            "stage": random.integers(1, 5, rows),
            "albumin": random.normal(40, 4, rows).round(1),
            "y": (random.permutation(rows) < ill * rows).astype(int),
        }
    )


def oversampled(frame, sampler=None):
    X, y = (sampler or SMOTE(random_state=0)).fit_resample(frame.drop(columns="y"), frame.y)
    return X.assign(y=y).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "sampler",
    [
        SMOTE(random_state=0),
        SMOTE(sampling_strategy=0.4, random_state=0),
        ADASYN(random_state=0),
        BorderlineSMOTE(random_state=0),
        SMOTENC(["male", "stage"], random_state=0),
    ],
)
def test_oversampled_tables_are_refused(sampler):
    assert refused(load, oversampled(clinic(), sampler).round(1)) == INTERPOLATED


@pytest.mark.parametrize(
    "made",
    [
        lambda: oversampled(clinic(ill=0.8)),
        lambda: oversampled(clinic(60, ill=0.15)),
        lambda: oversampled(clinic(20_000)),
        lambda: oversampled(clinic().astype(float)[["bmi", "crp", "albumin", "y"]]),
        lambda: oversampled(clinic()).round(1).pipe(lambda X: ((X - X.mean()) / X.std()).round(4).assign(y=X.y)),
        lambda: oversampled(clinic()).pipe(lambda X: X.assign(ratio=X.crp / X.albumin)),
        lambda: oversampled(clinic().assign(y=np.repeat([0, 1, 2], [90, 90, 20]))),
    ],
    ids=["negatives", "small", "large", "three columns", "scaled afterwards", "a column added", "three classes"],
)
def test_however_they_were_made(made):
    assert refused(load, made()) == INTERPOLATED


def test_rows_between_others_may_be_called_real():
    frame = oversampled(clinic())
    assert len(load(frame, **remedy_of(frame, "interpolated-rows")).labels) == len(frame)


def test_columns_on_one_line_and_grids_are_no_interpolation():
    random = np.random.default_rng(0)
    weight = random.normal(80, 12, 300)
    y = random.integers(2, size=300)
    assert not findings(pd.DataFrame({"kg": weight, "lb": 2.2 * weight, "dose": 5 * weight + 3, "y": y}))
    assert not findings(pd.DataFrame({"dose": np.arange(300) % 20 * 5, "hours": np.arange(300) // 20 * 2, "y": y}))


def stacked(index, copies=5, with_original=False, with_id=True, order="stacks"):
    """Each missing value is drawn from the others of its column."""
    random = np.random.default_rng(0)
    whole = clinic(70, ill=0.5)
    original = whole.mask((random.uniform(size=whole.shape) < 0.25) & whole.columns.isin(["bmi", "crp", "stage"]))
    draws = [original.fillna(whole.sample(frac=1, random_state=seed, ignore_index=True)) for seed in range(copies)]
    frame = pd.concat(dict(enumerate([original, *draws])), names=["number", "id"]).reset_index()
    frame = frame[frame.number >= (0 if with_original else 1)]
    if order == "patients":
        frame = frame.sort_values(["id", "number"])
    if order == "shuffled":
        frame = frame.sample(frac=1, random_state=0)
    frame = frame if with_id else frame.drop(columns="id")
    return frame.drop(columns="number") if index is None else frame.rename(columns={"number": index})


@pytest.mark.parametrize("index", [".imp", "_mi_m", "Imputation_", "Durchgang", None])
@pytest.mark.parametrize("with_original", [False, True])
@pytest.mark.parametrize(("with_id", "order"), [(True, "shuffled"), (False, "stacks"), (False, "patients")])
def test_stacked_imputations_are_refused(index, with_original, with_id, order):
    frame = stacked(index, with_original=with_original, with_id=with_id, order=order)
    assert refused(load, frame) == {("stacked-imputations", index)}


@pytest.mark.parametrize(("index", "copies"), [("_Imputation_", 2), ("m", 20), (None, 3)])
def test_any_number_of_imputations_shuffled_and_without_an_id(index, copies):
    frame = stacked(index, copies, with_id=False, order="shuffled")
    assert refused(load, frame) == {("stacked-imputations", index)}
    assert len(load(frame, **remedy_of(frame, "stacked-imputations")).labels) == len(frame)


@pytest.mark.parametrize("options", [{"group": "id"}, {"ignore": "draw"}, {"duplicates": "drop"}])
def test_no_other_option_makes_imputations_patients(options):
    assert refused(load, stacked("draw"), **options) == {("stacked-imputations", "draw")}


@pytest.mark.parametrize("measured_again", [1, 0.5])
def test_visits_are_no_imputations_even_with_values_carried_forward(measured_again):
    frame = clinic(70, ill=0.5).rename_axis("id").reset_index().loc[np.arange(350) // 5].reset_index(drop=True)
    is_measured = (np.random.default_rng(0).uniform(size=350) < measured_again) | (frame.index % 5 == 0)
    frame = frame.assign(visit=frame.index % 5, crp=clinic(350, seed=1).crp.where(is_measured).ffill())
    assert findings(frame) == [("repeated-id", "id")]


@pytest.mark.parametrize("rows", [300, 2000])
def test_oversampling_is_seen_in_a_crowd_of_coarse_measurements(rows):
    frame = clinic(rows).astype(float).drop(columns=["male", "stage"])
    frame["crp"] = np.random.default_rng(0).lognormal(1, 1, rows).round(2)
    decimals = {"age": 0, "systolic": 0, "bmi": 1, "albumin": 1, "crp": 2}
    assert refused(load, oversampled(frame).round(decimals)) == INTERPOLATED
