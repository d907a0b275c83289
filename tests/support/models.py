import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from biomedpy._utils.notes import Note
from biomedpy.cli import app
from biomedpy.ensemble import default_settings


def _patients(rows, seed=0, classes=("benign", "malignant")):
    random = np.random.default_rng(seed)
    size, marker = random.normal(size=(2, rows))
    site = random.choice(["left", "right", "None"], rows)
    risk = 1.5 * size + (site == "left") + 0.5 * random.logistic(size=rows)
    frame = pd.DataFrame({"size": np.exp(size).round(3), "site": site, "marker": marker.round(3)})
    frame = frame.mask(random.random(frame.shape) < 0.05)
    cuts = [0.8] if len(classes) == 2 else [-0.5, 0.8]
    return frame.assign(diagnosis=np.array(classes)[np.digitize(risk, cuts)])


@pytest.fixture(scope="session")
def patients():
    """Size matters most, site a little and marker not at all. Each has missing values."""
    return _patients


@pytest.fixture(scope="session")
def run_command():
    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return run


@pytest.fixture
def logged_notes():
    """A list that fills with the notes that the package logs."""
    notes = []

    def keep_notes(record):
        notes.extend(argument for argument in record.args if isinstance(argument, Note))
        return True

    logger = logging.getLogger("biomedpy")
    logger.addFilter(keep_notes)
    yield notes
    logger.removeFilter(keep_notes)


@pytest.fixture
def small_recipe(monkeypatch):
    """The real pipeline on a tenth of the work."""
    full_networks = default_settings.network_settings
    full_mixed = default_settings.mixed_settings

    def network_settings(rows, inputs):
        full = full_networks(rows, inputs)
        quick = full.engines["ffbp"] | {"l2": 0.7, "epochs": 60, "learning_rate": 0.1}
        return replace(
            full, repeats=1, network={"hidden": ["linear", "4"], "activation": "tanh"}, engines={"ffbp": quick}
        )

    def mixed_settings(rows, inputs, features, classes):
        full = full_mixed(rows, inputs, features, classes)
        few = {"ffbp": full.engines["ffbp"] | {"l2": 2}, "logreg": {}, "sgb": {"trees": 8, "shrinkage": 0.4}}
        return replace(full, engines=few)

    monkeypatch.setattr(default_settings, "network_settings", network_settings)
    monkeypatch.setattr(default_settings, "mixed_settings", mixed_settings)
