"""Explorations through the real batch system that tools/with-slurm or tools/with-gridengine has started."""

import os
import re
import signal
import subprocess
import uuid
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

from biomedpy.errors import InputError, RunError
from biomedpy.execution.cluster.cluster_file import read_cluster_file
from biomedpy.execution.cluster.jobs import batch_jobs


class Slurm:
    kind = "slurm"
    hold = "--hold"
    held_state = "PENDING JobHeld"
    delay = "--begin=now+1hour"
    delayed_state = "PENDING BeginTime"
    refusal = "`sbatch` took no job: .*invalid partition"
    awkward_name = "Ann's #1 %j; $(logs)"

    def jobs(self, name, states):
        """`states` is live, running or all."""
        spelled = {"live": "PENDING,RUNNING", "running": "RUNNING,COMPLETING"}.get(states, states)
        listing = ["squeue", "--noheader", "--format=%i", f"--name={name}", f"--states={spelled}"]
        return subprocess.check_output(listing, text=True).split()

    def cancel(self, job):
        subprocess.run(["scancel", job], check=False)

    def hide_jobs(self, request):
        """As a user's own settings may. Gives the variables to set."""
        return {"SQUEUE_PARTITION": "other", "SCANCEL_PARTITION": "other"}


class GridEngine:
    kind = "sge"
    hold = "-h"
    held_state = "hqw"
    delay = "-a 203712310000"
    delayed_state = "qw"
    refusal = "`qsub` took no job: .*unknown queue"
    awkward_name = "my logs; $(logs)"

    def jobs(self, name, states):
        spelled = {"live": "prs", "running": "r", "all": "prsz"}[states]
        listing = subprocess.check_output(["qstat", "-xml", "-u", "*", "-s", spelled])
        listed = [job for job in ElementTree.fromstring(listing).iter("job_list") if job.findtext("JB_name") == name]
        if states == "live":
            listed = [job for job in listed if not job.findtext("state").startswith("d")]  # being deleted
        return [job.findtext("JB_job_number") for job in listed]

    def cancel(self, job):
        subprocess.run(["qdel", job], check=False)

    def hide_jobs(self, request):
        defaults = Path(os.environ["SGE_ROOT"], "default/common/sge_qstat")
        defaults.write_text("-s r -u nobody")
        request.addfinalizer(defaults.unlink)
        return {}


# Never a site's own system: these workers listen on loopback, so they need this very machine.
SYSTEM = None
if "with-slurm" in os.environ.get("SLURM_CONF", ""):
    SYSTEM = Slurm()
elif "with-gridengine" in os.environ.get("SGE_ROOT", ""):
    SYSTEM = GridEngine()

pytestmark = pytest.mark.skipif(
    SYSTEM is None,
    reason="needs a batch system: as root, run the tests under tools/with-slurm or tools/with-gridengine",
)


class Queue:
    """One test's jobs."""

    def __init__(self, lab):
        self._lab = lab
        self.name = f"job{uuid.uuid4().hex}"
        self.private = lab.folder / SYSTEM.awkward_name
        self.private.mkdir()

    def file(self, **more):
        settings = {"kind": SYSTEM.kind, "cores": 1, "memory": "1GB", "walltime": "00:10:00", "interface": "lo"}
        own = {"job_name": self.name, "shared_temp_directory": str(self.private)}
        return self._lab.write("cluster.yaml", settings | own | more)

    def jobs(self, states="live"):
        return SYSTEM.jobs(self.name, states)

    def processes(self):
        """Those whose command names this run's keys."""
        listed = psutil.process_iter(["cmdline"])
        return [each for each in listed if f"{self.private}/" in " ".join(each.info["cmdline"] or [])]

    def assert_nothing_is_left(self):
        assert not self.jobs()
        assert not any(self.private.iterdir())
        self._lab.wait_for(lambda: not self.processes())


@pytest.fixture
def queue(lab):
    own = Queue(lab)
    yield own
    for job in own.jobs():
        SYSTEM.cancel(job)


def follow_advice(client):
    subprocess.run(re.search(r"`([^`]+)` releases one", client.errors)[1].split(), check=False)  # qmod gives 1


def test_the_results_are_the_local_ones_though_a_job_is_cancelled(lab, queue):
    client = lab.explore("--cluster", queue.file(), prelude=lab.no_figures)
    with lab.midway(client):
        [job] = queue.jobs()
        [nanny] = queue.processes()
        assert any(argument.startswith("tls://127.0.0.1:") for argument in nanny.cmdline())
        lab.assert_on_loopback(nanny.pid)
        lab.assert_on_loopback(client.popen.pid)
        assert [folder.stat().st_mode & 0o777 for folder in queue.private.iterdir()] == [0o700]
        SYSTEM.cancel(job)
        lab.wait_for(lambda: not queue.jobs("running"))
    assert client.ends(0).json["trained"] == 96
    lab.assert_undisturbed()
    assert len(queue.jobs("all")) == 2
    queue.assert_nothing_is_left()


@pytest.mark.skipif(not isinstance(SYSTEM, Slurm), reason="needs a system that allows so short a walltime to overrun")
def test_a_worker_retires_before_its_walltime_and_is_replaced(lab, queue):
    many = {"datasets": ["haber"], "split": {"repeats": 5000}, "engines": ["ffsa"]}
    client = lab.explore("--cluster", queue.file(walltime="00:00:06"), grid=many)
    client.until(lambda: queue.jobs("COMPLETED") and queue.jobs())
    client.interrupt(signal.SIGHUP)
    queue.assert_nothing_is_left()


def test_jobs_that_never_start_are_reported_and_ctrl_c_cancels_them(lab, queue, request):
    file = queue.file(jobs=3, job_extra_directives=[SYSTEM.delay])
    impatient = "from biomedpy.execution.cluster import job_queue; job_queue._FIRST_WARNING_SECONDS = 3"
    client = lab.explore("--cluster", file, env=SYSTEM.hide_jobs(request), prelude=impatient)
    client.says(f"of 3 {SYSTEM.kind} jobs have had no worker")
    assert SYSTEM.delayed_state in client.errors
    assert "held" not in client.errors
    assert len(queue.jobs()) == 3
    client.interrupt()
    queue.assert_nothing_is_left()


def test_a_held_job_is_named_and_the_advice_releases_it(lab, queue):
    client = lab.explore(
        "--cluster", queue.file(job_extra_directives=[SYSTEM.hold], nanny=False), prelude=lab.no_figures
    )
    client.says(f"1 of 1 {SYSTEM.kind} jobs are held")
    assert SYSTEM.held_state in client.errors
    follow_advice(client)
    assert client.ends(0).json["trained"] == 96
    lab.assert_undisturbed()
    assert len(queue.jobs("all")) == 1
    queue.assert_nothing_is_left()


SIGNALLED_WHILE_CLOSING = """
import asyncio, os, signal

async def dask_teardown(worker):
    os.kill(os.getpid(), signal.SIGTERM)
    await asyncio.sleep(1000)
"""


def test_a_worker_ends_though_it_is_cancelled_while_it_closes(lab, queue):
    """At a run's end, the scheduler's goodbye and the system's signal come at the same time."""
    preload = lab.folder / "signalled.py"
    preload.write_text(SIGNALLED_WHILE_CLOSING)
    file = queue.file(nanny=False, worker_extra_args=["--preload", str(preload)])
    with batch_jobs(read_cluster_file(file)) as connection:
        connection.client.wait_for_workers(1)
        assert queue.processes()
        connection.client.retire_workers(list(connection.client.nthreads()))
        lab.wait_for(lambda: not queue.processes(), 30)


@pytest.mark.skipif(not isinstance(SYSTEM, GridEngine), reason="needs a system that keeps a job in error")
def test_a_job_in_error_is_named_and_the_advice_starts_it(lab, queue):
    absent = lab.folder / "absent"
    client = lab.explore("--cluster", queue.file(job_extra_directives=[f"-wd {absent}"]), prelude=lab.no_figures)
    client.says("Eqw")
    absent.mkdir()
    follow_advice(client)
    assert client.ends(0).json["trained"] == 96
    lab.assert_undisturbed()
    queue.assert_nothing_is_left()


def test_jobs_that_end_without_a_worker_are_reported_with_their_log(lab, queue):
    file = read_cluster_file(queue.file(python="/no/such/python"))
    with pytest.raises(RunError, match=r"(?s)ended without starting a worker.*/no/such/python"):
        lab.train(lab.grid, lab.run, batch_jobs(file))
    queue.assert_nothing_is_left()


def test_a_refused_job_leaves_no_run(lab, queue):
    with pytest.raises(InputError, match=f"cluster.yaml: {SYSTEM.refusal}"):
        lab.train(lab.grid, lab.run, batch_jobs(read_cluster_file(queue.file(queue="absent"))))
    assert not lab.run.exists()
    queue.assert_nothing_is_left()
