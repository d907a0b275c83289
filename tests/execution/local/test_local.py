"""Runs on this machine, and what may happen to them."""

import copy
import json
import logging
import os
import random
import signal
import threading
import time
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import dask
import distributed
import pandas as pd
import psutil
import pytest
from typer.testing import CliRunner

import biomedpy
from biomedpy._utils.children import Child
from biomedpy.cli import app
from biomedpy.errors import InputError
from biomedpy.execution import worker_state
from biomedpy.execution.cluster import dispatcher
from biomedpy.execution.local import processes
from biomedpy.execution.worker import Work
from biomedpy.store.reader import StoredRun

pytestmark = pytest.mark.usefixtures("unsaved_figures")

TINY = {"datasets": ["haber"], "engines": ["ffsa"], "training": {"epochs": 2}}


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def busy_for(client, seconds):
    """Each process counts from when it was first seen, and still counts once it has ended."""
    first, last = {}, {}

    def used():
        parent = psutil.Process(client.popen.pid)
        for each in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                last[each.pid] = sum(each.cpu_times()[:2])
                first.setdefault(each.pid, last[each.pid])
        return sum(last.values()) - sum(first.values())

    client.until(lambda: used() > seconds)


def test_a_client_killed_at_random_moments_loses_nothing(lab):
    rng = random.Random(6)
    kept = set()
    for kill in range(3):  # the first comes as the folder is being made
        client = lab.explore("--workers", 1)
        client.until(partial(lab.has_more_than, len(kept)) if kill else lab.run.exists)
        time.sleep(rng.uniform(0, 0.05))
        client.kill()
        if lab.done:
            assert kept <= lab.stored()
            kept = lab.stored()
    lab.resume()


def test_a_live_run_has_a_status_is_locked_listens_on_loopback_and_stops_on_ctrl_c(lab):
    client = lab.explore("--workers", 1)
    with lab.midway(client) as done:
        status = json.loads(command("status", lab.run, "--json").stdout)
        assert status == {"trials": 96, "done": done, "failed": 0}
        with pytest.raises(InputError, match="another `explore`"):
            lab.train(TINY, lab.run)
        lab.assert_on_loopback(client.popen.pid)
        client.interrupt()  # even while this reader keeps it from writing
    lab.resume()


@pytest.mark.parametrize(("engine", "number"), [("ffsa", signal.SIGINT), ("boosting", signal.SIGTERM)])
def test_a_long_trial_is_interrupted(lab, engine, number):
    client = lab.endless(engine=engine)
    client.says("0 of 1 trials")
    busy_for(client, 1.2)
    client.interrupt(number)
    assert StoredRun(lab.run).counts == {"trials": 1, "done": 0, "failed": 0}


def test_compiling_is_interrupted(lab):
    client = lab.endless(env={"BIOMEDPY_CACHE": str(lab.folder / "cache")})
    client.says("Compiling")
    busy_for(client, 0.5)
    client.interrupt()


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file sizes")
def test_a_run_that_ran_out_of_space_resumes(lab):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (120_000, 120_000))"
    client = lab.explore(prelude=limit).ends(1)
    assert "free space" in client.errors
    assert "resume" in client.errors
    assert lab.done
    lab.resume()


def test_a_failing_trial_is_recorded_and_tried_again(lab):
    diverging = {
        "datasets": ["pimadiab"],
        "prepare": {"scale": "none"},
        "network": {"activation": "relu", "hidden": "8x8x8x8"},
        "engines": {"ffbp": {"epochs": 50, "objective": "cross_entropy", "learning_rate": [1e-6, 1e9]}},
    }
    file = lab.write("diverging.yaml", diverging)
    for trained in (2, 1):
        result = command("explore", file, "--out", lab.run, "--json")
        assert result.exit_code == 1
        assert json.loads(result.stdout) == {
            "trials": 2,
            "done": 1,
            "failed": 1,
            "trained": trained,
            "run": str(lab.run),
        }
    results = pd.read_csv(lab.run / "results.csv")
    assert results["status"].tolist() == ["ok", "failed"]
    assert "Scale the inputs" in results["message"][1]
    assert f"1 failed: {results['message'][1]}" in command("status", lab.run).stdout


def test_a_python_callers_dask_is_left_as_it_was(lab):
    def state():
        loggers = [logging.getLogger(name) for name in ("", "distributed", "distributed.client", "tornado.application")]
        logs = [(each.level, [(handler, handler.level) for handler in each.handlers]) for each in loggers]
        return copy.deepcopy(dask.config.config), logs, signal.getsignal(signal.SIGINT)

    for_a_site = {"distributed.comm.require-encryption": True, "scheduler-address": "tls://127.0.0.1:1"}
    with dask.config.set(for_a_site):
        before = state()
        threads = set(threading.enumerate())
        sockets = set(psutil.Process().net_connections())
        assert biomedpy.explore(TINY, lab.run, progress=False).status["done"] == 1
        assert state() == before
    with pytest.raises(ValueError, match="No clients found"):
        distributed.default_client()
    assert set(psutil.Process().net_connections()) <= sockets
    lab.wait_for(lambda: all("Offload" in each.name for each in set(threading.enumerate()) - threads), 30)


def test_a_worker_lets_go_of_a_run_whose_client_has_gone(monkeypatch):
    monkeypatch.setattr(worker_state, "_CALLER_POLL_SECONDS", 0.01)
    answers = iter([False, False, True])
    state = worker_state.state_of("vanished", SimpleNamespace(has_gone=lambda: next(answers)))
    state.tables.get("table", lambda: "patients")
    assert state.stopped.wait(60)
    assert not list(answers)
    assert worker_state.state_of("vanished", None).tables.get("table", lambda: None) is None
    worker_state.finish("vanished")


def test_child_processes_give_the_results_of_threads(tmp_path, monkeypatch):
    study = {"datasets": "haber", "split": {"repeats": 40}, "engines": {"ffsa": {"epochs": 1, "cycles": 2}}}
    on_threads = biomedpy.explore(study, tmp_path / "threads", workers=2, progress=False).results
    called = []
    call = Child.call

    def recorded(child, *arguments, **options):
        called.append(child)
        return call(child, *arguments, **options)

    monkeypatch.setattr(Child, "call", recorded)
    monkeypatch.setattr(processes, "_WORTHWHILE_SECONDS", 0.03)
    apart = biomedpy.explore(study, tmp_path / "children", workers=2, progress=False).results
    assert apart.drop(columns="seconds").equals(on_threads.drop(columns="seconds"))
    assert called
    assert not any(psutil.pid_exists(child.pid) for child in called)


def test_a_killed_nested_study_leaves_no_process_and_resumes_to_the_same_choices(lab, monkeypatch):
    forest = {"estimator": "sklearn.ensemble.ExtraTreesClassifier", "params": {"n_estimators": 8, "max_depth": [1, 4]}}
    grid = {"datasets": ["haber"], "split": {"folds": 3, "inner_folds": 3}, "engines": {"forest": forest, "ffbp": {}}}
    client = lab.explore("--workers", 1, grid=grid)
    with lab.midway(client):
        children = psutil.Process(client.popen.pid).children(recursive=True)
        client.kill()
    assert children
    lab.wait_for(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in children))
    monkeypatch.setattr(dispatcher, "Work", lambda splits, *_: Work(splits))  # the rest needs no child, and is quicker
    resumed, whole = (biomedpy.explore(grid, out, workers=1, progress=False) for out in (lab.run, lab.folder / "whole"))
    assert 0 < resumed.trained < whole.trained
    assert resumed.table("choices").equals(whole.table("choices"))
    assert resumed.results.drop(columns="seconds").equals(whole.results.drop(columns="seconds"))
