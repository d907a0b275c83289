import numpy as np
import pytest

from biomedpy.stats.overlap import variance_inflation

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize(("by_site", "most"), [(False, 2.5), (True, 3.5)])
def test_a_method_that_learned_nothing_gets_the_most(by_site, most):
    factors = variance_inflation([0.3, 0.5, 0.5, 0.52], [0.01, 0.01, 0, 0.01], by_site)
    assert factors.tolist() == [most] * 4


@pytest.mark.parametrize("by_site", [False, True])
def test_it_fades_as_the_signal_grows_clear(by_site):
    factors = variance_inflation(np.linspace(0.6, 1, 9), 0.02**2, by_site)
    assert (np.diff(factors) < 0).all()
    assert 1 < factors[-1] < 1.05
