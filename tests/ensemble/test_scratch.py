import tempfile

import numpy as np
import pandas as pd
import pytest

import biomedpy
from biomedpy.ensemble.scratch import scratch_folder
from biomedpy.errors import RunError
from biomedpy.store.writer import RunWriter


@pytest.mark.parametrize("is_kept", [False, True])
def test_only_a_kept_run_is_said_to_be_safe_when_the_disk_fills(is_kept, tmp_path, monkeypatch):
    def full(*_):
        raise RunError("The disk is full.")

    monkeypatch.setattr(RunWriter, "commit", full)
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=80), "y": [0, 1] * 40})
    with pytest.raises(RunError, match="disk is full") as raised:
        biomedpy.fit(table, "y", model="logreg", run=tmp_path / "run" if is_kept else None, workers=1, progress=False)
    assert ("safe" in str(raised.value)) == is_kept


def test_a_temporary_folder_that_cannot_be_made_offers_a_kept_run(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(RunError, match="`run`"), scratch_folder():
        pass
