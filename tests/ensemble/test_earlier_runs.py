"""A model that is built from a run of an earlier release."""

import shutil
from pathlib import Path

import pytest

import biomedpy

RELEASE = Path(__file__).parents[1] / "released" / "9a4c6f2"


@pytest.mark.parametrize("table", [None, RELEASE / "table.csv"])
def test_it_is_marked_unsafe_and_its_page_quotes_no_cell(table, tmp_path):
    shutil.copytree(RELEASE / "run", tmp_path / "run")
    model = biomedpy.open_run(tmp_path / "run").ensemble(table=table, out=tmp_path / "m")
    assert "unsafe-model" in [note.code for note in model.estimate["notes"]]
    assert not biomedpy.load_model(tmp_path / "m")._classifier.is_safe
    assert "999" not in " ".join([*model.estimate["notes"], *model.explanation["actions"]])
    assert "<td>categories</td>" in (tmp_path / "m.html").read_text()
