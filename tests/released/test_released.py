"""Whatever commit 33b9568 offered still holds. Later releases may add to it."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from released.observe import observe, patients

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    then, now = json.loads((HERE / "33b9568.json").read_text()), observe(tmp_path_factory.mktemp("released"))
    return {part: (then[part], now[part]) for part in then}


def test_the_release_still_holds(both, subtests):
    """One test, so that parallel workers do not each train everything."""
    with subtests.test("ids, defaults, held-out rows and weights"):
        then, now = both["trials"]
        assert now == then
    for part, tolerance in (("figures", 1e-3), ("probabilities", 1e-6)):  # BLAS and exp vary by processor
        for name, values in both[part][0].items():
            with subtests.test(part, name=name):
                np.testing.assert_allclose(both[part][1][name], values, atol=tolerance)
    for part in ("columns", "json"):
        for name, keys in both[part][0].items():
            with subtests.test(part, name=name):
                assert [key for key in both[part][1][name] if key in keys] == keys
    with subtests.test("flags"):
        then, now = both["flags"]
        for name, (default, repeats, required) in then.items():  # a flag may become repeatable
            assert now[name] in ([default, repeats, required], [default, True, required]), name
        assert not [name for name in now.keys() - then.keys() if now[name][2] and f"{name.split()[0]} 0" in then]
    for name, old in both["signatures"][0].items():
        with subtests.test("signature", name=name):
            new = both["signatures"][1][name]
            positional = [each for each in old if each[1] != "KEYWORD_ONLY"]
            assert new[: len(positional)] == positional and all(each in new for each in old)
            assert all(default is not None for *_, default in (each for each in new if each not in old))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_an_estimator_that_a_user_pickled_still_predicts():
    """The file is pickle.dumps of a fitted NetworkClassifier, and of what it predicted, under 33b9568."""
    estimator, expected = pickle.loads((HERE / "33b9568-estimator.pickle").read_bytes())
    np.testing.assert_allclose(
        estimator.predict_proba(patients(8, 3)[["size", "side", "marker"]]), expected, atol=1e-12
    )
