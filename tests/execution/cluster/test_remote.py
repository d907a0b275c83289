"""A separate `dask scheduler` and `dask worker`s. The scheduler never has biomedpy."""

import json
import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, Security

import biomedpy
from biomedpy._utils.files import bundled_folder
from biomedpy.errors import InputError, RunError
from biomedpy.execution.cluster import batching, connections, feeding, silence
from biomedpy.kernels import cache
from biomedpy.recipe import Prepare
from biomedpy.store.reader import StoredRun

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Site:
    def __init__(self, lab, env=None, protocol="tcp"):
        self._lab = lab
        self._env = env or {}
        self._protocol = ("--protocol", protocol)
        self.file = lab.folder / "scheduler.json"
        stub = lab.write("bare/biomedpy.py", "raise ModuleNotFoundError('No module named biomedpy')")
        self.without_biomedpy = {"PYTHONPATH": str(stub.parent)}
        options = *LOOPBACK, *self._protocol, "--port", 0, "--scheduler-file", self.file
        self.scheduler = lab.python("-m", "dask", "scheduler", *options, env=self._env | self.without_biomedpy)
        self.scheduler.until(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        self.address = json.loads(self.file.read_text())["address"]

    def worker(self, *options, env=None, prefix=()):
        options = *LOOPBACK, *self._protocol, "--nthreads", 1, "--no-nanny", *options
        return self._lab.python(
            "-m", "dask", "worker", self.address, *options, env=self._env | (env or {}), prefix=prefix
        )

    def workers(self, number, **options):
        started = [self.worker(**options) for _ in range(number)]
        for worker in started:
            worker.says("Registered to")
        return started


def install(folder):
    """A copy of the package, laid out as its wheel is."""
    shutil.copytree(Path(biomedpy.__file__).parent, folder / "biomedpy")
    shutil.copytree(bundled_folder("datasets"), folder / "biomedpy/bundled/datasets", dirs_exist_ok=True)
    return folder


def cache_without(pattern, folder):
    """A copy of this release's compiled kernels. To compile them all would take each worker ten seconds."""
    for kernel in cache._root().glob(f"*/{cache._shared_sources()}/*.nbc"):
        copy = folder / kernel.relative_to(cache._root())
        copy.parent.mkdir(parents=True, exist_ok=True)
        if not kernel.match(pattern):
            shutil.copy(kernel, copy)
    return folder


def tls_settings(lab):
    keys = Security.temporary()
    certificate = lab.write("tls.crt", keys.tls_ca_file)
    key = lab.write("tls.key", keys.tls_client_key)
    env = {
        "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True",
        "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": str(certificate),
    }
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        env[f"DASK_DISTRIBUTED__COMM__TLS__{role}__CERT"] = str(certificate)
        env[f"DASK_DISTRIBUTED__COMM__TLS__{role}__KEY"] = str(key)
    return env


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_cold_workers_of_a_read_only_install_give_the_same_results_over_tls(lab, monkeypatch):
    tls = tls_settings(lab)
    installed = install(lab.folder / "site-packages")
    subprocess.run(["chmod", "-R", "a-w", installed], check=True)
    # File modes bind root only without this capability.
    bound = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    assert subprocess.run([*bound, "test", "-w", installed], check=False).returncode == 1
    kernels = cache_without("scoring._brier*", lab.folder / "cache")
    read_only = {"env": tls | {"PYTHONPATH": str(installed), "BIOMEDPY_CACHE": str(kernels)}, "prefix": bound}
    site = Site(lab, tls, "tls")
    site.workers(2, **read_only)

    client = lab.explore("--scheduler-file", site.file, prelude=lab.no_figures, **read_only)
    assert client.ends(0).json["trained"] == 96
    lab.assert_undisturbed()
    assert any(kernels.rglob("scoring._brier*.nbc"))

    monkeypatch.setattr(connections, "_PATIENCE_SECONDS", 0.5)
    trusting = {"distributed.comm.tls.ca-file": str(lab.folder / "tls.crt")}
    for address, settings in ((site.address, {}), (site.address, trusting), (site.address.replace("tls", "tcp"), {})):
        with dask.config.set(settings), pytest.raises(InputError, match=r"cannot connect.*certificates"):
            lab.train(lab.grid, lab.folder / "refused", connections.at_address(address))
    assert not (lab.folder / "refused").exists()


def test_a_worker_freezes_and_then_workers_and_the_scheduler_are_killed(lab, monkeypatch, caplog):
    site = Site(lab)
    first, second = site.workers(2)
    with Client(site.address, set_as_default=False) as client, ThreadPoolExecutor() as background:
        with monkeypatch.context() as small:
            small.setattr(batching, "_SHORTEST_SECONDS", 0.01)
            check_spread_and_traffic(lab, client)

        def start(name):
            lab.run = lab.folder / name
            return background.submit(lab.train, lab.grid, lab.run, connections.borrowed(client))

        try:
            with monkeypatch.context() as impatient:
                impatient.setattr(silence, "SILENCE_SECONDS", 3)
                impatient.setattr(silence, "_POLL_SECONDS", 0)
                training = start("one worker frozen")
                with lab.midway():
                    first.freeze()
                assert training.result(240) == 96
            assert "has been silent" in caplog.text
            lab.assert_undisturbed()
            first.thaw()

            training = start("one worker killed")
            with lab.midway():
                first.kill()
            assert training.result(240) == 96
            lab.assert_undisturbed()

            training = start("all workers killed")
            with lab.midway():
                second.kill()
                lab.wait_for(lambda: not client.nthreads())
            site.worker()
            assert training.result(240) == 96
            lab.assert_undisturbed()
        finally:
            client.close()  # ends the training, should the test have failed

    lab.run = lab.folder / "scheduler killed"
    command = lab.explore("--scheduler", site.address)
    with lab.midway(command):
        site.scheduler.kill()
    assert "lost the connection" in command.ends(1).errors
    lab.resume()


def check_spread_and_traffic(lab, client):
    """A table of 1.6 MB, in many batches. Both workers train, and each takes in the table once."""

    def count_from_now():
        from biomedpy.execution import trials, worker
        from biomedpy.execution.prepared import PreparedSplit
        from biomedpy.exploration.reader import read_plan

        # A worker that was still loading its kernels would rightly be left fewer batches.
        plan = read_plan({"datasets": "haber", "engines": {"ffsa": {"epochs": 1}}})
        [(study, split)] = plan.splits()
        prepared = PreparedSplit(study.dataset, split, Prepare("none"))
        list(trials.train_recipes(prepared, plan.recipes(), np.zeros(1, np.int32)))

        run_batch = worker.run_batch
        worker.batches = 0

        def counting(*arguments):
            worker.batches += 1
            return run_batch(*arguments)

        worker.run_batch = counting

    def seen(dask_worker):
        from biomedpy.execution import worker, worker_state

        fetched = sum(transfer["total"] for transfer in dask_worker.transfer_incoming_log)
        return worker.batches, fetched, len(worker_state._states)

    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(2000, 100))).add_prefix("x").assign(y=np.arange(2000) % 2)
    grid = {
        "datasets": [{"name": "wide", "file": table, "label": "y"}],
        "engines": {"ffsa": {"epochs": 4, "step": np.linspace(0.1, 1, 100).tolist()}},
    }
    client.run(count_from_now)
    assert lab.train(grid, lab.folder / "wide", connections.borrowed(client)) == 100
    lab.wait_for(lambda: not any(states for _, _, states in client.run(seen).values()))
    batches, fetched, _ = zip(*client.run(seen).values(), strict=True)
    assert sum(batches) > 12
    assert min(batches) >= 3
    assert sorted(round(size / 1.6e6) for size in fetched) == [0, 1]  # the first has it from the scheduler
    lab.wait_for(lambda: not client.who_has())


def test_a_worker_with_no_or_another_biomedpy_is_reported(lab):
    site = Site(lab)
    other = install(lab.folder / "other")
    version = other / "biomedpy/version.py"
    version.write_text(version.read_text().replace(biomedpy.__version__, "0.0.1"))

    with Client(site.address, set_as_default=False) as client:
        late = site.worker(env={"PYTHONPATH": str(other)})
        with pytest.raises(RunError, match=r"worker at tcp://127.0.0.1:\d+ has biomedpy 0\.0\.1"):
            lab.train(
                lab.grid, lab.folder / "late", nullcontext(connections.Connection(client))
            )  # past the first check
        late.kill()
        lab.wait_for(lambda: not client.nthreads())  # or else the first check would give up waiting for its answer
        site.workers(1, env=site.without_biomedpy)
        with pytest.raises(InputError, match="has no usable biomedpy"):
            biomedpy.explore(lab.grid, lab.run, client)
    assert not lab.run.exists()


@pytest.mark.skipif(os.name != "posix", reason="restarts its worker from a shell")
def test_only_the_trial_that_kills_its_workers_fails(lab, monkeypatch):
    monkeypatch.setattr(feeding, "_LOSSES_ALLOWED", 0)  # each death costs a new process
    site = Site(lab, {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"})
    crash = lab.write(
        "crash.py",
        "import os\n"
        "from biomedpy.execution import trials\n"
        "def crashing(given, *rest, trial=trials._trial):\n"
        "    if given.recipe['epochs'] == 2:\n"
        "        os._exit(9)\n"
        "    return trial(given, *rest)\n"
        "trials._trial = crashing\n",
    )
    # Dask's nanny gives up when a worker dies as soon as it has started.
    site.worker("--preload", crash, prefix=["sh", "-c", 'until "$@"; do :; done', "sh"])
    grid = {"datasets": ["haber"], "engines": {"ffsa": {"epochs": [2, 3, 4]}}}
    lab.train(grid, lab.run, connections.at_address(site.address))
    results = StoredRun(lab.run).results
    assert results["status"].tolist() == ["failed", "ok", "ok"]
    assert "workers kept dying" in results["message"][0]

    assert lab.train(grid, lab.run) == 1
    assert StoredRun(lab.run).counts == {"trials": 3, "done": 3, "failed": 0}


def test_a_scheduler_that_is_not_there_is_reported(lab, monkeypatch):
    monkeypatch.setattr(connections, "_PATIENCE_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        for cluster, message in (
            (connections.at_address(address), "cannot connect to a scheduler"),
            (connections.at_address("htp://127.0.0.1:1"), "cannot connect to a scheduler"),
            (connections.at_address(""), "address is empty"),
            (connections.from_scheduler_file(lab.folder / "absent.json"), "no such scheduler file"),
            (connections.from_scheduler_file(lab.write("other.json", "[]")), "not a Dask scheduler file"),
            (
                connections.from_scheduler_file(lab.write("old.json", json.dumps({"address": address}))),
                "cannot connect",
            ),
            (connections.borrowed(address), "distributed.Client"),
        ):
            with pytest.raises(InputError, match=message):
                lab.train(lab.grid, lab.run, cluster)
    assert not lab.run.exists()


OLDER_SCHEDULER = """
import asyncio, distributed
distributed.Scheduler.versions = lambda self, packages=None: {"packages": {"distributed": "2024.12.1"}}
identity = distributed.Scheduler.identity
distributed.Scheduler.identity = lambda self: identity(self)  # as then, it takes no n_workers
async def serve():
    loopback = {"host": "127.0.0.1", "port": 0, "dashboard_address": "127.0.0.1:0"}
    async with distributed.Scheduler(scheduler_file="s.json", **loopback):
        await asyncio.sleep(300)
asyncio.run(serve())
"""


def test_a_scheduler_of_another_version_is_named(lab):
    lab.python("-c", OLDER_SCHEDULER).until((lab.folder / "s.json").exists)
    with pytest.raises(InputError, match=r"the scheduler runs distributed 2024\.12\.1, but this is 20"):
        lab.train(lab.grid, lab.run, connections.from_scheduler_file(lab.folder / "s.json"))
