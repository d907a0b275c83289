import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from biomedpy.cli import app
from biomedpy.ensemble import default_plan


def _patients(rows, seed=0, classes=("benign", "malignant")):
    random = np.random.default_rng(seed)
    size, marker = random.normal(size=(2, rows))
    site = random.choice(["left", "right", "None"], rows)
    risk = 1.5 * size + (site == "left") + 0.5 * random.logistic(size=rows)
    frame = pd.DataFrame({"size": np.exp(size).round(3), "site": site, "marker": marker.round(3)})
    frame = frame.mask(random.random(frame.shape) < 0.05)
    return frame.assign(diagnosis=np.array(classes)[np.digitize(risk, [0.8, -0.5][len(classes) - 2 :: -1])])


@pytest.fixture(scope="session")
def patients():
    """Size matters most, site a little and marker not at all. Each has gaps."""
    return _patients


@pytest.fixture(scope="session")
def run_command():
    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return run


@pytest.fixture
def small_recipe(monkeypatch):
    """The real pipeline on a tenth of the work."""
    whole, mixed = default_plan.sections_for, default_plan.mixed_sections

    def sections_for(rows, inputs):
        sections = whole(rows, inputs)
        sections["split"]["repeats"], sections["network"]["hidden"] = 1, ["linear", "4"]
        sections["network"]["activation"] = "tanh"
        sections["engines"]["ffbp"] |= {"l2": 0.7, "epochs": 60, "learning_rate": 0.1}
        return sections

    monkeypatch.setattr(default_plan, "sections_for", sections_for)

    def mixed_sections(*size):
        sections = mixed(*size)
        few = {"sgb": {"trees": 8, "shrinkage": 0.4}}
        sections["engines"] = {"ffbp": sections["engines"]["ffbp"] | {"l2": 2}, "logreg": {}, **few}
        return sections

    monkeypatch.setattr(default_plan, "mixed_sections", mixed_sections)
