"""Every value that pROC and R's ordinal computed, against the fields that `biomedpy roc --json` prints."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from biomedpy import analyse_roc, roc

FOLDER = Path(__file__).parent / "reference"
SETS = json.loads((FOLDER / "expected.json").read_text())["sets"]


def load(name):
    return np.loadtxt(FOLDER / SETS[name]["file"], delimiter=",", skiprows=1).T


def assert_matches(actual, expected, tolerance=1e-10):
    if isinstance(expected, dict):
        for key, value in expected.items():
            if key != "binormal":
                assert_matches(actual[key], value, tolerance)
            elif value is not None:  # The reference fits ratings only.
                assert_matches(actual[key], value, 1e-5)
    elif isinstance(expected, list):
        for ours, theirs in zip(actual, expected, strict=True):
            assert_matches(ours, theirs, tolerance)
    elif expected is None:
        assert actual is None
    else:
        assert actual == pytest.approx(expected, abs=tolerance, rel=0)


@pytest.mark.parametrize("name", SETS)
def test_matches_the_reference(name):
    labels, a, b = load(name)
    table = pd.DataFrame({"label": labels, "score_a": a, "score_b": b})
    ours = analyse_roc(table, "label", ["score_a", "score_b"], duplicates="keep").summary
    expected = {key: value for key, value in SETS[name].items() if key not in ("file", "published")}
    assert_matches(json.loads(json.dumps(ours | ours["scores"], allow_nan=False)), expected)


def test_matches_hanley_and_mcneil():
    labels, ratings, _ = load("hanley_mcneil_1982")
    ours = {"auc": roc.auc(labels, ratings), "az": roc.binormal(labels, ratings).az}
    assert_matches(ours, SETS["hanley_mcneil_1982"]["published"], 5e-4)
