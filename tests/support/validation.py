import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import biomedpy


def _cohort(rows=400, seed=0):
    random = np.random.default_rng(seed)
    age = random.integers(40, 80, rows)
    marker = random.normal(size=rows).round(3)
    sex = random.choice(["female", "male"], rows)
    hospital = random.choice(["east", "north", "south", "west"], rows)
    logits = 1.2 * marker + (age - 65) / 15
    return pd.DataFrame(
        {
            "age": age,
            "marker": marker,
            "sex": sex,
            "hospital": hospital,
            "score": expit(logits).round(6),
            "old_score": expit((age - 65) / 15).round(6),
            "died": np.where(random.random(rows) < expit(logits), "yes", "no"),
            "stage": np.array(["I", "II", "III"])[np.digitize(logits + random.logistic(size=rows), [-1, 1])],
        }
    )


@pytest.fixture(scope="session")
def cohort():
    """`score` is the true risk of `died`, and `old_score` knows the age alone."""
    return _cohort


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """The files of a model of `died`, and of one of `stage`."""
    folder = tmp_path_factory.mktemp("models")
    frame = _cohort(300, seed=99)
    for label in "died", "stage":
        network = biomedpy.NetworkClassifier("ffbp", scale="minmax", random_state=0)
        network.fit(frame[["age", "marker", "sex"]], frame[label]).save(folder / f"{label}.model")
    return folder / "died.model", folder / "stage.model"
