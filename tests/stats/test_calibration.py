import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from biomedpy.stats.calibration import binned, calibration, smooth_curve
from biomedpy.stats.undefined import Undefined

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
REFERENCE = Path(__file__).parent / "reference"
EXPECTED = json.loads((REFERENCE / "expected.json").read_text())


def cases(name):
    frame = pd.read_csv(REFERENCE / f"{name}.csv")
    return frame.outcome.to_numpy() == 1, frame.risk.to_numpy()


def limits(estimate):
    return [estimate.value, estimate.low, estimate.high]


@pytest.mark.parametrize("name", EXPECTED)
def test_estimates_match_r(name):
    found, expected = calibration(*cases(name)), EXPECTED[name]
    for field, estimate in [
        ("calibration_intercept", found.intercept),
        ("calibration_slope", found.slope),
        ("observed_expected", found.observed_expected),
    ]:
        assert limits(estimate) == pytest.approx([expected[field], *expected[f"{field}_ci95"]], abs=1e-9)


def test_copying_each_patients_row_does_not_narrow_grouped_intervals():
    truth, risks = cases("well_calibrated")
    once, patients = calibration(truth, risks), np.repeat(np.arange(len(truth)) * 7, 4)
    copied = calibration(truth.repeat(4), risks.repeat(4), patients)
    for name in "intercept", "slope", "observed_expected":
        plain, grouped = getattr(once, name), getattr(copied, name)
        assert grouped.value == pytest.approx(plain.value)
        assert grouped.high - grouped.low == pytest.approx(plain.high - plain.low, rel=0.1)
    bands = smooth_curve(truth, risks).band, smooth_curve(truth.repeat(4), risks.repeat(4), patients).band
    assert np.ptp(bands[1], axis=0).mean() == pytest.approx(np.ptp(bands[0], axis=0).mean(), rel=0.15)


def test_grouped_variance_is_close_to_refitting_without_each_group():
    truth, risks = cases("overfitted")
    groups = np.arange(len(truth)) % 30
    refits = [calibration(truth[groups != group], risks[groups != group]) for group in range(30)]
    found = calibration(truth, risks, groups)
    for name in "intercept", "slope":
        jackknife = 29 * np.var([getattr(refit, name).value for refit in refits])
        assert getattr(found, name).variance == pytest.approx(jackknife, rel=0.03)


def test_risks_of_0_and_1_are_counted_and_left_out_of_the_fits_alone():
    truth, risks = cases("small")
    found = calibration(np.r_[truth, True, False, True], np.r_[risks, 0, 0, 1])
    assert (found.certain, found.certain_and_wrong) == (3, 1)
    assert found.slope == calibration(truth, risks).slope
    assert found.observed_expected.value == pytest.approx((truth.sum() + 2) / (risks.sum() + 1))


@pytest.mark.parametrize(
    ("truth", "risks", "reason"),
    [
        ([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], "separate"),
        ([0, 0, 1, 1], [0.1, 0.2, 0.2, 0.4], "separate"),
        ([1, 1, 0, 0], [0.1, 0.2, 0.3, 0.4], "separate"),
        ([0, 1, 0, 1], [0.3, 0.3, 0.3, 0.3], "same risk"),
        ([0, 0, 0, 0], [0.1, 0.2, 0.3, 0.4], "no row"),
        ([1, 1, 1, 1], [0.1, 0.2, 0.3, 0.4], "every row"),
        ([0, 1, 0, 1], [0.0, 1.0, 1.0, 0.0], "exactly 0 or 1"),
    ],
)
def test_an_undefined_slope_has_its_reason(truth, risks, reason):
    given = np.array(truth) == 1, np.array(risks)
    assert reason in calibration(*given).slope.reason
    assert reason in smooth_curve(*given).reason


def test_one_class_or_one_group_gives_no_interval():
    truth, risks = cases("small")
    assert limits(calibration(np.zeros(40, bool), risks).observed_expected) == [0, None, None]
    assert isinstance(calibration(truth, np.zeros(40)).observed_expected, Undefined)
    found = calibration(truth, risks, np.zeros(40, int))
    assert [each.low for each in (found.intercept, found.slope, found.observed_expected)] == [None] * 3
    assert smooth_curve(truth, risks, np.zeros(40, int)).band is None


def test_extreme_risks_still_converge():
    truth, risks = cases("well_calibrated")
    extreme = expit(40 * logit(risks) - 200)
    found = calibration(truth, extreme)
    assert found.slope.value == pytest.approx(EXPECTED["well_calibrated"]["calibration_slope"] / 40)
    assert expit(logit(extreme) + found.intercept.value).sum() == pytest.approx(truth.sum())


def test_the_curve_follows_a_bend_that_the_slope_misses():
    rng = np.random.default_rng(0)
    logits = rng.normal(-0.5, 1.2, 20_000)

    def true_risk(logits):
        return expit(logits + 0.25 * logits**2 - 0.4)

    curve = smooth_curve(rng.random(len(logits)) < true_risk(logits), expit(logits))
    assert curve.knots == 5
    assert curve.observed == pytest.approx(true_risk(logit(curve.risks)), abs=0.05)
    assert np.abs(curve.observed - curve.risks).max() > 0.15
    assert (curve.band[0] < curve.observed).all()
    assert (curve.observed < curve.band[1]).all()


def test_the_curve_has_fewer_knots_for_few_events():
    assert smooth_curve(*cases("small")).knots == 0
    assert smooth_curve(*cases("tied")).knots >= 3


@pytest.mark.parametrize("seed", range(20))
def test_the_slope_is_the_likelihoods_peak_beside_outlying_risks(seed):
    rng = np.random.default_rng(seed)
    logits = rng.standard_t(1.5, 40).clip(-30, 30)
    truth = np.r_[True, False, False, True, rng.random(36) < expit(3 * logits[4:])]
    logits[:4] = -1, -1, 1, 1  # never separated
    logits = logit(expit(logits))
    peak = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12, max_iter=500).fit(logits[:, None], truth)
    assert calibration(truth, expit(logits)).slope.value == pytest.approx(peak.coef_[0, 0], abs=1e-6)


def test_bins_are_even_and_keep_ties_together():
    truth, risks = cases("well_calibrated")
    tenths = np.argsort(risks).reshape(10, 50)
    found = binned(truth, risks)
    assert [mean for mean, _ in found] == pytest.approx(risks[tenths].mean(axis=1))
    assert [share.value for _, share in found] == pytest.approx(truth[tenths].mean(axis=1))
    truth, risks = cases("tied")
    shares = pd.Series(truth).groupby(risks).mean()
    assert [(mean, share.value) for mean, share in binned(truth, risks)] == list(map(pytest.approx, shares.items()))


def test_rows_that_several_splits_hold_earn_no_further_bins():
    truth, risks = cases("small")
    once = binned(truth, risks)
    repeated = binned(np.tile(truth, 5), np.tile(risks, 5), distinct_rows=len(truth))
    assert [each.mean_risk for each in repeated] == pytest.approx([each.mean_risk for each in once])


@pytest.mark.parametrize("lone_risk", [0.01, 0.99])
def test_no_bin_shows_one_patient(lone_risk):
    risks = np.append(np.full(100, 0.5), np.full(30, lone_risk))
    groups = np.append(np.arange(100), np.full(30, 100))
    [only] = binned(np.arange(130) % 2 == 0, risks, groups)
    assert only.mean_risk == pytest.approx(risks.mean())
