"""The run on disk: what it refuses, and what it keeps apart."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from biomedpy.errors import InputError
from biomedpy.execution.cluster import connections as clusters
from biomedpy.execution.runner import trained
from biomedpy.exploration.reader import read_plan
from biomedpy.store.database import FILE
from biomedpy.store.reader import StoredRun

TINY = {"datasets": ["haber"], "engines": ["ffsa"], "training": {"epochs": 2}}


def train(exploration, folder, cluster=None):
    with trained(read_plan(exploration), folder, cluster or clusters.local(1), False) as number:
        return number


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def snapshot(folder):
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}


def test_changed_data_never_mixes_with_old_results(tmp_path):
    random, file, run = np.random.default_rng(0), tmp_path / "patients.csv", tmp_path / "run"
    table = pd.DataFrame({"a": random.normal(size=60), "b": random.normal(size=60), "y": np.arange(60) % 2})
    grid = TINY | {"datasets": [{"file": str(file), "label": "y"}], "split": {"folds": 3}}

    def results_of(data, to_train, folder=run):
        data.to_csv(file, index=False)
        assert train(grid, folder) == to_train
        return StoredRun(folder).results.drop(columns="seconds")

    first = results_of(table, 3)
    corrected = table.copy()
    corrected.loc[7, "a"] += 0.5
    second = results_of(corrected, 3)
    assert set(first["trial"]).isdisjoint(second["trial"])
    assert second.equals(results_of(corrected, 3, tmp_path / "fresh"))
    assert first.equals(results_of(table, 0))


@pytest.mark.parametrize(
    "fill",
    [
        lambda out: (out / "results.csv").write_text("mine"),
        lambda out: (out / "figures").mkdir(),
        lambda out: (out / FILE).write_text("not a database, though long enough to be taken for one" * 20),
        lambda out: execute(out / FILE, "CREATE TABLE trials (x)"),
        lambda out: (out.rmdir(), out.write_text("a file")),
    ],
)
def test_a_folder_that_holds_something_else_is_left_untouched(tmp_path, fill):
    (out := tmp_path / "out").mkdir()
    fill(out)
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="Choose"):
        train(TINY, out)
    with pytest.raises(InputError):
        StoredRun(out)
    assert snapshot(tmp_path) == before


def test_a_run_of_a_newer_format_is_refused(tmp_path):
    train(TINY, tmp_path)
    execute(tmp_path / FILE, "PRAGMA user_version = 1000")
    before = snapshot(tmp_path)
    for use in (StoredRun, lambda folder: train(TINY, folder)):
        with pytest.raises(InputError, match="newer biomedpy"):
            use(tmp_path)
    assert snapshot(tmp_path) == before


def test_a_run_that_was_killed_at_its_very_start_resumes(tmp_path):
    (tmp_path / FILE).touch()
    with pytest.raises(InputError, match="no exploration yet"):
        StoredRun(tmp_path)
    assert train(TINY, tmp_path) == 1


def test_a_finished_run_starts_no_cluster(tmp_path):
    train(TINY, tmp_path)
    assert train(TINY, tmp_path, clusters.borrowed(None)) == 0


def test_a_grid_above_the_limit_is_refused_with_its_size(tmp_path):
    huge = TINY | {"split": {"repeats": 10_000, "folds": 10}, "training": {"epochs": list(range(1, 1002))}}
    with pytest.raises(InputError, match="100,100,000 trials, and the limit is 100,000,000"):
        train(huge, tmp_path / "run")
    assert not any(tmp_path.iterdir())
