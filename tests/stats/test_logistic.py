"""The jackknife over groups, against statsmodels' fits without each group."""

import numpy as np
import pytest
import statsmodels.api as sm

from biomedpy.stats.logistic import regress


def hospitals(sizes, classes=2):
    random = np.random.default_rng(0)
    sites = np.repeat(np.arange(len(sizes)), sizes)
    inputs = random.normal([50, 0], [10, 1], (len(sites), 2))
    risks = inputs[:, 1] + random.normal(0, 0.5, len(sizes))[sites] + random.logistic(size=len(sites))
    return inputs, np.digitize(risks, np.linspace(-1, 1, classes - 1)).astype(np.int32), sites


@pytest.mark.parametrize("classes", [2, 3])
def test_each_group_is_left_out_by_one_newton_step(classes):
    inputs, labels, sites = hospitals([150, 80, 60, 40, 40, 30], classes)
    design = sm.add_constant(inputs)
    estimates = sm.MNLogit(labels, design).fit(disp=0).params.ravel("F")
    without_each = [sm.MNLogit(labels[sites != site], design[sites != site]) for site in range(6)]
    shifts = np.array([np.linalg.solve(model.hessian(estimates), model.score(estimates)) for model in without_each])
    expected = np.sqrt((shifts**2).sum(axis=0) * 5 / 6)
    np.testing.assert_allclose(regress(inputs, labels, sites, jackknife=True).errors.ravel("F"), expected, rtol=1e-6)


@pytest.mark.parametrize(("sizes", "degrees"), [([200] * 8, 7), ([2000] + [20] * 7, 1)])
def test_degrees_of_freedom_fall_as_one_group_dominates(sizes, degrees):
    np.testing.assert_allclose(regress(*hospitals(sizes), jackknife=True).degrees, degrees, rtol=0.02)


def test_what_one_group_alone_tells_has_no_error():
    inputs, labels, sites = hospitals([60] * 8)
    local_drug = (sites == 3) & (np.arange(len(sites)) % 2 == 0)
    found = regress(np.column_stack([inputs, local_drug]), labels, sites, jackknife=True)
    assert np.isnan(found.errors[:, 0]).tolist() == [False, False, False, True]
