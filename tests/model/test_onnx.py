"""An exported model reads rare levels, boxes and rows without a risk as `predict` does."""

import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import biomedpy

CASES = pd.DataFrame(
    {
        "marker": [2.0, 2.0, 2.0, 2.0, np.nan],
        "illness": ["gout", "kuru", "never heard of", "gout", ""],
        "side": ["left", "left", "left", "neither", ""],
        "smoker": ["x", "", "", "", ""],
    }
)


def patients(rows=150):
    random = np.random.default_rng(0)
    marker = random.lognormal(1, 0.5, rows).round(3)
    illness = random.choice(["asthma", "gout"], rows).astype(object)
    illness[:12] = np.repeat(["anthrax", "kuru", "yaws"], 4)
    is_smoker = random.random(rows) < 0.4
    is_ill = np.log(marker) + is_smoker + random.logistic(size=rows) > 1.4
    is_ill[:12] = np.arange(12) % 2
    return pd.DataFrame(
        {
            "marker": np.where(marker < 1.4, "Not detected", marker.astype(str)),
            "illness": illness,
            "side": random.choice(["left", "right"], rows),
            "smoker": np.where(is_smoker, "x", ""),
            "ill": is_ill.astype(int),
        }
    )


def exported(model, folder):
    model.export(folder / "m.onnx")
    onnx.checker.check_model(folder / "m.onnx", full_check=True)
    return onnxruntime.InferenceSession(str(folder / "m.onnx"))


def run(session, cases):
    metadata = session.get_modelmeta().custom_metadata_map
    inputs = {
        "numbers": cases[json.loads(metadata["numbers"])].to_numpy(float),
        "categories": cases[json.loads(metadata["categories"])].to_numpy(object),
    }
    return session.run(["probabilities", "prediction"], inputs)


@pytest.fixture(scope="module")
def equation():
    return biomedpy.fit(patients(), "ill", model="logreg", progress=False)


def test_an_equation_gives_the_risks_of_predict(equation, tmp_path):
    probabilities, predictions = run(exported(equation, tmp_path), CASES)
    np.testing.assert_allclose(probabilities, equation.predict_proba(CASES), atol=1e-9)
    assert np.isnan(probabilities[:, 1]).tolist() == [False, False, False, True, True]
    assert predictions[3] == ""


def test_an_ensemble_leaves_only_a_row_without_inputs_unscored(small_recipe, tmp_path):
    model = biomedpy.fit(patients().drop(columns="smoker"), "ill", progress=False)
    probabilities, _ = run(exported(model, tmp_path), CASES)
    np.testing.assert_allclose(probabilities, model.predict_proba(CASES), atol=1e-6)
    assert np.isnan(probabilities[:, 1]).tolist() == [False, False, False, False, True]


def test_the_metadata_say_what_an_undetected_result_counts_as(equation, tmp_path):
    session = exported(equation, tmp_path)
    undetected = json.loads(session.get_modelmeta().custom_metadata_map["undetected"])
    probabilities, _ = run(session, CASES[:1].assign(**undetected))
    np.testing.assert_allclose(probabilities, equation.predict_proba(CASES[:1].assign(marker="Not detected")))


def test_an_export_names_no_rare_level(equation, tmp_path):
    exported(equation, tmp_path)
    content = (tmp_path / "m.onnx").read_bytes()
    assert [level for level in (b"gout", b"anthrax", b"kuru", b"yaws") if level in content] == [b"gout"]
