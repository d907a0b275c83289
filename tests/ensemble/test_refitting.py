"""The table of a run of an earlier release, which read it with fewer checks."""

from dataclasses import replace

import numpy as np
import pytest

from biomedpy import InputError
from biomedpy.data.dataset import Dataset
from biomedpy.data.load import inspect_table
from biomedpy.data.options import TableOptions
from biomedpy.ensemble.refitting import trained_on
from biomedpy.execution.runner import describe


@pytest.fixture
def frame(patients):
    """With a code for unknown, a rare level and copied rows."""
    frame = patients(200)
    frame.loc[:7, "marker"] = 999
    frame.loc[8, "site"] = "axilla"
    return frame.iloc[np.r_[:200, 20:60]].reset_index(drop=True)


@pytest.fixture
def record(frame):
    table = replace(inspect_table(frame, TableOptions.of("diagnosis", positive="malignant")), groups=None)
    return describe(Dataset("table", table, table.options))


def test_it_is_read_as_it_was_where_that_can_be_done(record, frame):
    table = trained_on(record, frame, is_earlier=True)
    assert Dataset("table", table).fingerprint == record.fingerprint


def test_one_that_reads_differently_is_done_without(record, frame, logged_notes):
    assert trained_on(record, frame.drop(columns="size"), is_earlier=True) is None
    assert [note.code for note in logged_notes] == ["table-read-differently"]


def test_a_file_that_cannot_be_read_is_an_error(record, tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv"):
        trained_on(record, tmp_path / "absent.csv", is_earlier=True)
