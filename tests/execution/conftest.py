"""Real processes on loopback, and an undisturbed run to compare their results with."""

import contextlib
import ipaddress
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from itertools import count

import pandas as pd
import psutil
import pytest
import yaml

from biomedpy.errors import InputError
from biomedpy.execution.cluster import connections
from biomedpy.execution.runner import trained
from biomedpy.exploration.reader import read_plan
from biomedpy.store.database import FILE, count_trials, reading
from biomedpy.store.reader import StoredRun

# About a second and a half of training: long enough to be disturbed halfway.
GRID = {
    "datasets": ["haber", "liver"],
    "split": {"folds": 3, "repeats": 4},
    "network": {"neurons": [4, 8]},
    "engines": ["ffsa", "ffsaroc"],
    "training": {"epochs": 150},
}


def wait_for(condition, seconds=240):
    """The limit only ends a test that has already gone wrong."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.03)
    return result


def train(exploration, folder, cluster=None):
    """In this process, and without the report. Gives how many trials it trained."""
    with trained(read_plan(exploration), folder, cluster or connections.local(2), False) as number:
        return number


def contents(folder):
    """The results but for their timings, and every stored array."""
    with reading(folder) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        tables = [
            connection.execute(f"SELECT * FROM {name} ORDER BY 1, 2").fetchall()
            for name in ("arrays", "held_out", "preparations")
        ]
    return StoredRun(folder).results.drop(columns="seconds"), tables


@pytest.fixture(autouse=True, scope="session")
def children_hear_signals():
    """Under nohup, or in a script's background, they would inherit an ignored signal. A handler is not inherited."""
    for number in (signal.SIGINT, getattr(signal, "SIGHUP", signal.SIGINT)):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


class Process:
    def __init__(self, arguments, log, **options):
        self._log = log
        with log.open("w") as errors, log.with_suffix(".out").open("w") as output:
            self.popen = subprocess.Popen(
                list(map(str, arguments)),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                **options,
            )

    @property
    def errors(self):
        return self._log.read_text()

    @property
    def json(self):
        return json.loads(self._log.with_suffix(".out").read_text())

    def until(self, condition):
        def holds():
            assert self.popen.poll() is None, self.errors
            return condition()

        return wait_for(holds)

    def says(self, text):
        self.until(lambda: text in self.errors)

    def ends(self, status):
        """With that status, and with none of Dask's logs, no Python warning and no traceback."""
        assert self.popen.wait(240) == status, self.errors
        assert not any(noise in self.errors for noise in ("Traceback", "distributed", "Warning")), self.errors
        return self

    def interrupt(self, number=signal.SIGINT):
        """Like a terminal, it signals the whole group."""
        if sys.platform == "win32":
            try:
                self.popen.send_signal(signal.CTRL_BREAK_EVENT)
            except (OSError, SystemError):
                pytest.skip("Ctrl-Break cannot be sent without a console, or under Wine 8")
            self.popen.wait(5)
            self.ends(130)
            return
        os.killpg(self.popen.pid, number)
        self.popen.wait(5)
        self.ends(130)
        with pytest.raises(ProcessLookupError):
            os.killpg(self.popen.pid, 0)

    def freeze(self):
        for process in self._family():
            process.suspend()

    def thaw(self):
        for process in self._family():
            process.resume()

    def _family(self):
        """On Windows, an environment's python.exe starts the real one."""
        process = psutil.Process(self.popen.pid)
        return [process, *process.children(recursive=True)]

    def kill(self):
        if self.popen.poll() is not None:
            return
        if sys.platform == "win32":
            self.popen.kill()
        else:
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()


class Lab:
    """A test's folder, with the processes that it started."""

    wait_for = staticmethod(wait_for)
    train = staticmethod(train)
    # A prelude. Saving the figures takes longer than training.
    no_figures = (
        "from biomedpy.report.plots import style\n"
        "style.render_all = lambda _, kinds, dpi=None: dict.fromkeys(kinds, b'')"
    )

    def __init__(self, folder, stack, undisturbed):
        self.folder = folder
        self.run = folder / "run"
        self.grid = GRID
        self._stack = stack
        self._undisturbed = undisturbed
        self._numbers = count()

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else yaml.safe_dump(content))
        return path

    def python(self, *arguments, env=None, prefix=()):
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)} | (env or {})
        log = self.folder / f"{next(self._numbers)}.err"
        process = Process([*prefix, sys.executable, *arguments], log, cwd=self.folder, env=environment)
        self._stack.callback(process.kill)
        return process

    def explore(self, *options, grid=GRID, prelude=None, **more):
        """The prelude is code that runs before the command."""
        file = self.write("grid.yaml", grid)
        program = ("-c", f"{prelude}\nfrom biomedpy.cli import main; main()") if prelude else ("-m", "biomedpy")
        return self.python(*program, "explore", file, "--out", self.run, "--json", *options, **more)

    def endless(self, *options, engine="ffsa", **more):
        settings = {
            "ffsa": {"epochs": 10**7},
            "boosting": {"trees": 10**4, "max_depth": 1000, "leaves": 500, "min_leaf": 1},
        }
        return self.explore(*options, grid={"datasets": ["pimadiab"], "engines": {engine: settings[engine]}}, **more)

    @property
    def done(self):
        with contextlib.suppress(InputError), reading(self.run) as connection:
            return count_trials(connection)["done"]
        return 0

    def has_more_than(self, trials):
        return self.done > trials

    @contextlib.contextmanager
    def midway(self, client=None):
        """Once some trials are stored. A reader's lock keeps the run from ending meanwhile."""
        wait = client.until if client else wait_for
        wait(lambda: self.done)
        with reading(self.run) as connection:
            counts = count_trials(connection)
            assert counts["done"] < counts["trials"], "the run ended before it could be disturbed"
            yield counts["done"]

    def stored(self):
        """With their timings, which tell a trial that was kept from one that was trained again."""
        with contextlib.closing(sqlite3.connect(self.run / FILE)) as connection:
            return set(connection.execute("SELECT * FROM trials"))

    def resume(self):
        kept = self.stored()
        assert train(GRID, self.run) == read_plan(GRID).trials - len(kept) > 0
        assert kept < self.stored()
        self.assert_undisturbed()

    def assert_undisturbed(self):
        self._assert_holds(*self._undisturbed)

    def assert_equal_to(self, folder):
        self._assert_holds(*contents(folder))

    def _assert_holds(self, expected_results, expected_arrays):
        results, arrays = contents(self.run)
        pd.testing.assert_frame_equal(results, expected_results, check_exact=True)
        assert arrays == expected_arrays

    @staticmethod
    def assert_on_loopback(pid):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            listening = [each.laddr for each in psutil.Process().net_connections() if each.status == "LISTEN"]
            if probe.getsockname() not in listening:
                pytest.skip("this system, like Wine 8, does not say which process owns a socket")
        processes = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
        hosts = []
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                hosts += [each.laddr.ip for each in process.net_connections() if each.status in ("LISTEN", "NONE")]
        assert hosts
        assert all(ipaddress.ip_address(host).is_loopback for host in hosts), hosts


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """On one thread, unlike the runs that are compared with it. It also compiles the kernels for them."""
    folder = tmp_path_factory.mktemp("undisturbed")
    train(GRID, folder, connections.local(1))
    results, arrays = contents(folder)
    assert (results["status"] == "ok").sum() == len(arrays[0]) == read_plan(GRID).trials
    return results, arrays


@pytest.fixture
def lab(tmp_path, undisturbed):
    with contextlib.ExitStack() as stack:
        yield Lab(tmp_path, stack, undisturbed)
