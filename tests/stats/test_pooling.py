import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from biomedpy import roc
from biomedpy.stats.calibration import calibration
from biomedpy.stats.pooling import pool, pool_aucs, pool_ratios
from biomedpy.stats.undefined import Undefined

REFERENCE = Path(__file__).parent / "reference"


def sites(values, variances):
    return {str(at): roc.Estimate(value, variance=variances[at]) for at, value in enumerate(values)}


def test_pooled_estimates_match_metafor():
    expected = json.loads((REFERENCE / "expected.json").read_text())["sites"]["pooled"]
    frame = pd.read_csv(REFERENCE / "sites.csv")
    rows = {name: (site.outcome.to_numpy() == 1, site.risk.to_numpy()) for name, site in frame.groupby("site")}
    fits = {name: calibration(*site) for name, site in rows.items()}
    for field, found in {
        "auc": pool_aucs({name: roc.auc_interval(*site) for name, site in rows.items()}),
        "calibration_slope": pool({name: fit.slope for name, fit in fits.items()}),
        "calibration_intercept": pool({name: fit.intercept for name, fit in fits.items()}),
        "observed_expected": pool_ratios({name: fit.observed_expected for name, fit in fits.items()}),
    }.items():
        wanted = [expected[field], expected[f"{field}_tau2"], *expected[f"{field}_ci95"]]
        assert [found.mean.value, found.tau2, found.mean.low, found.mean.high] == pytest.approx(wanted, abs=1e-8)
        assert found.prediction == pytest.approx(expected[f"{field}_prediction95"], abs=1e-8)


def test_tau2_is_the_highest_point_of_the_restricted_likelihood():
    rng, grid = np.random.default_rng(0), np.r_[0, np.geomspace(1e-5, 1e3, 2000)]
    zeros = 0
    for _ in range(100):
        variances = np.exp(rng.normal(-2, 2, rng.integers(2, 9)))
        values = rng.normal(0, np.sqrt(variances + rng.choice([0, 0.5])))
        tau2 = pool(sites(values, variances)).tau2
        # By its definition: the density of contrasts, which the mean cannot affect.
        contrasts = np.diff(np.eye(len(values)), axis=0)
        covariances = contrasts * (variances + np.r_[tau2, grid][:, None, None]) @ contrasts.T
        seen = contrasts @ values
        heights = -np.linalg.slogdet(covariances)[1] - np.linalg.inv(covariances) @ seen @ seen
        assert heights[0] >= heights.max() - 1e-8
        zeros += tau2 == 0
    assert 10 < zeros < 90


def test_two_sites_have_no_prediction_interval_and_one_is_not_pooled():
    two, one = pool(sites([1, 2], [0.1, 0.1])), pool(sites([1], [0.1]))
    assert two.mean.value == pytest.approx(1.5)
    assert two.tau2 == pytest.approx(0.4)
    assert "three sites" in two.prediction.reason
    assert "two sites" in one.mean.reason


def test_sites_without_a_usable_estimate_are_named():
    usable = sites([0.7, 0.8, 0.75], [0.001, 0.002, 0.001])
    odd = {
        "perfect": roc.Estimate(1.0, 1.0, 1.0, 0.0),
        "tied": roc.Estimate(0.5, 0.5, 0.5, 0.0),
        "one event": roc.Estimate(0.9),
        "no event": Undefined("no row had the event"),
    }
    found = pool_aucs(usable | odd)
    assert (found.sites, found.mean, list(found.left_out)) == (3, pool_aucs(usable).mean, list(odd))
    assert list(pool_ratios(usable | {"empty": roc.Estimate(0.0)}).left_out) == ["empty"]
