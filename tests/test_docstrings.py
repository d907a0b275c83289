"""Every public name says what it takes and gives, with an example that runs."""

import doctest
import inspect
import shutil

import numpy as np
import pandas as pd
import pytest

import biomedpy
from biomedpy.api.fitted import FittedModel
from biomedpy.api.read import UnderstoodTable
from biomedpy.api.validate import Validation
from biomedpy.model.model import Model

PUBLIC = {name: getattr(biomedpy, name) for name in biomedpy.__all__ if name not in ("__version__", "roc")}
PUBLIC |= {f"roc.{name}": getattr(biomedpy.roc, name) for name in biomedpy.roc.__all__}
PUBLIC |= {each.__name__: each for each in (Model, FittedModel, UnderstoodTable, Validation)}
MEMBERS = {
    f"{owner.__name__}.{name}": member
    for thing in PUBLIC.values()
    for owner in (thing.__mro__ if inspect.isclass(thing) else ())
    for name, member in vars(owner).items()
    if owner.__module__.startswith("biomedpy") and not name.startswith(("_", "set_"))
    if inspect.isfunction(member) or isinstance(member, property)
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """What the examples open. docs/reference/python.md describes them."""
    folder, random = tmp_path_factory.mktemp("examples"), np.random.default_rng(0)

    def write_patients(name):
        age, marker, stage = random.integers(40, 90, 200), random.normal(size=200).round(2), random.integers(1, 4, 200)
        frame = pd.DataFrame(
            {"age": age, "marker": marker, "stage": stage, "hospital": ["east", "north", "south", "west"] * 50}
        )
        died = (1.5 * marker + (age - 70) / 20 + random.logistic(size=200) > 0).astype(int)
        frame.assign(died=died).to_csv(folder / name, index=False)
        return frame, died

    biomedpy.NetworkClassifier("ffbp", random_state=0).fit(*write_patients("patients.csv")).save(folder / "died.model")
    write_patients("new_patients.csv")
    study = {"datasets": ["haber"], "split": {"folds": 3}, "engines": {"ffbp": {"epochs": 50}, "logreg": {}}}
    biomedpy.explore(study, folder / "run", progress=False)
    return folder


@pytest.mark.parametrize("name", [*PUBLIC, *MEMBERS])
def test_a_public_name_is_documented_and_its_example_runs(name, files, tmp_path, monkeypatch):
    thing = (PUBLIC | MEMBERS)[name]
    text = inspect.cleandoc(thing.__doc__ or "")
    assert text
    if isinstance(thing, property):
        return
    if inspect.isfunction(thing) or hasattr(thing, "get_params"):
        assert [each for each in inspect.signature(thing).parameters if each != "self" and f"{each}:" not in text] == []
        assert "Returns:" in text or inspect.isclass(thing) or inspect.signature(thing).return_annotation is None
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "here"))
    outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, name, None, 0))
    assert outcome.attempted and not outcome.failed
