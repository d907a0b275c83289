"""A user's estimator that hangs, or harms its process."""

import logging
import threading
from types import SimpleNamespace

import numba
import psutil
import pytest

from biomedpy.engines.estimator import Stage
from biomedpy.execution.cluster import connections, stragglers
from biomedpy.execution.local import watchdog
from biomedpy.execution.local.children import Failures
from biomedpy.store.reader import StoredRun

MODULE = """
import time
import numpy as np

class Slow:
    def __init__(self, hangs="never"):
        self.hangs = hangs

    def fit(self, x, y):
        if self.hangs == "fitting":
            time.sleep(600)
        if self.hangs == "shouting":
            raise ValueError("x" * 5_000_000)

    def decision_function(self, x):
        self.has_scored = True
        return x[:, 0]

    def __del__(self):
        if self.hangs == "at the end" and hasattr(self, "has_scored"):
            sum(range(10**15))
"""


def study(lab, hangs, **keys):
    lab.write("slow.py", MODULE)
    engine = {"estimator": "slow.Slow", "params": {"hangs": hangs}, **keys}
    return lab.write("study.yaml", {"datasets": "haber", "engines": {"mine": engine}})


def test_a_time_limit_costs_the_trial_that_exceeds_it(lab):
    """A new child takes longer than the limit to start, which must not count."""
    before = psutil.Process().children(recursive=True)
    file = study(lab, ["shouting", "at the end", "never"], time_limit=1)
    lab.train(file, lab.run, connections.local(1))
    results = StoredRun(lab.run).results
    assert results["status"].tolist() == ["failed", "failed", "ok"]
    assert "time_limit" in results["message"][1]
    assert set(psutil.Process().children(recursive=True)) <= set(before)
    assert (lab.run / "run.sqlite").stat().st_size < 1e6


def test_a_trial_far_longer_than_its_peers_is_named(lab, monkeypatch):
    messages = []

    class Interrupting(logging.Handler):
        def emit(self, record):
            messages.append(record.getMessage())
            raise KeyboardInterrupt

    monkeypatch.setattr(watchdog, "_FIRST_REPORT_SECONDS", 0.2)
    monkeypatch.setattr(stragglers, "_TIMES_LONGER", 1.1)
    monkeypatch.setattr(logging.getLogger("biomedpy"), "handlers", [Interrupting(logging.WARNING)])
    with pytest.raises(KeyboardInterrupt):
        lab.train(study(lab, ["never", "fitting"]), lab.run, connections.local(1))
    [message] = messages
    assert all(words in message for words in ("hangs = fitting", "haber", "time_limit"))


def test_the_limit_leaves_out_starting_importing_and_compiling(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(watchdog, "time", clock)
    dog = watchdog.Watchdog(2.5, None)
    compiling = [Stage.COMPILING, Stage.COMPILING, Stage.COMPILED, Stage.COMPILED]
    for stage in (Stage.BEGUN, Stage.TRAINING, *compiling, Stage.TRAINING):  # calibration trains again
        clock.now += 1
        dog.hear(stage)
    assert (dog.seconds, dog.has_expired) == (3, False)
    clock.now += 1
    dog.hear(Stage.TRAINING)
    assert dog.has_expired


def test_a_child_tells_when_it_compiles(monkeypatch):
    told = []
    monkeypatch.setattr(watchdog, "tell_parent", told.append)
    assert watchdog.watched(numba.njit(lambda value: value), 7) == 7
    assert told[:2] == [Stage.BEGUN, Stage.COMPILING]
    assert told.count(Stage.COMPILING) == told.count(Stage.COMPILED)


def test_a_child_that_hangs_before_training_is_reported_in_spite_of_a_limit(monkeypatch):
    monkeypatch.setattr(watchdog, "_FIRST_REPORT_SECONDS", 0)
    reported = threading.Event()
    with watchdog.Watchdog(5, lambda _: reported.set()).watching(SimpleNamespace(is_used=True)):
        assert reported.wait(60)


def test_a_failure_is_doubted_ever_more_rarely_until_a_new_child_does_otherwise():
    failures = Failures()
    assert sum(failures.doubts(f"C is {1.1**-power}") for power in range(1000)) == 10
    failures.compare("C is 1", "C is 2")
    assert not failures.doubts("C is 3")
    failures.compare("C is 1", "")
    assert failures.doubts("C is 3")
