"""Untidy sites. Shell scripts stand in for what the real Slurm cannot be made to do, and for the other systems."""

import os
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from biomedpy.errors import InputError, RunError
from biomedpy.execution.cluster import job_queue, jobs
from biomedpy.execution.cluster.cluster_file import read_cluster_file

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the batch systems' commands are shell scripts here")

BANNER = r"printf 'Maintenance on 12 May\n12\n12.05.2031\nd\351but\n'"


class Dialect(NamedTuple):
    commands: str  # to submit, list and cancel
    accepted: str  # what it prints for a new job 77
    line: str  # that job's line in the queue, with a place for its state
    waiting: str
    held: str


SITES = {
    "slurm": Dialect(
        "sbatch squeue scancel", "Submitted batch job 77", "77 {}", "PENDING Priority", "PENDING JobHeldAdmin"
    ),
    "pbs": Dialect("qsub qstat qdel", "77.head", "77.head  dask-worker  ann  0 {} workq", "Q", "H"),
    "sge": Dialect(
        "qsub qstat qdel", 'Your job 77 ("a") has been submitted', "  77 0.5 a ann {} 05/12/2031 1", "qw", "Eqw"
    ),
    "lsf": Dialect(
        "bsub bjobs bkill", "Job <77> is submitted to queue <a>.", "77 ann {} normal head - a", "PEND", "PSUSP"
    ),
    "htcondor": Dialect(
        "condor_submit condor_q condor_rm",
        "1 job(s) submitted to cluster 77.",
        " 77.0 ann 5/12 10:00 0+00:00:00 {} 0 0.0 sh",
        "I",
        "H",
    ),
}


class Site:
    """It is also the queue's clock."""

    def __init__(self, kind, monkeypatch):
        commands, accepted, self.line, self.waiting, self.held = SITES[kind]
        self.submit, self.list, cancel = commands.split()
        self.script("lsid", "echo IBM Spectrum LSF 10.1.0.0")
        self.script(self.submit, f"{BANNER}; echo '{accepted}'; echo 5 of your 6 jobs are left")
        self.script(self.list, "")
        self.script(cancel, 'echo "$@" >> cancelled')
        Path("cancelled").touch()
        monkeypatch.setenv("PATH", f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}")
        settings = "cores: 1, memory: 1GB, security: false, shared_temp_directory: ."
        disk = "disk: 1GB" if kind == "htcondor" else ""
        Path("c.yaml").write_text(f"{{kind: {kind}, {settings}, scheduler_options: {{host: 127.0.0.1}}, {disk}}}")
        self.now = time.monotonic()
        monkeypatch.setattr(job_queue, "time", self)

    def monotonic(self):
        return self.now

    def script(self, name, text):
        Path(name).write_text(f"#!/bin/sh\n{text}\n")
        Path(name).chmod(0o755)

    def lists(self, state):
        self.script(self.list, f"{BANNER}; echo '{self.line.format(state)}'" if state else "")

    def open(self):
        return jobs.batch_jobs(read_cluster_file(Path("c.yaml")), private=False)

    def passes(self, connection, *seconds, working=None, good_trials=0):
        """`working` is the number of the job that has a worker, counted as they were submitted."""
        workers = {"address": {"name": f"biomedpy-{working}"}} if working else {}
        connection.client.cluster.scheduler_info["workers"] = workers
        for step in seconds:
            self.now += step
            connection.tend(good_trials)

    @property
    def cancelled(self):
        return Path("cancelled").read_text().splitlines()


@pytest.fixture
def site(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Site(getattr(request, "param", "slurm"), monkeypatch)


@pytest.mark.parametrize("site", SITES, indirect=True)
def test_a_job_behind_a_banner_that_is_listed_late_and_then_held(site, caplog):
    with pytest.raises(RunError, match=f"held for 15 min .job 77: {site.held}"), site.open() as connection:
        site.passes(connection, 2, 5, 20)
        site.lists(site.waiting)
        site.passes(connection, 100, 100)
        assert f"(job 77: {site.waiting}). Still waiting" in caplog.text
        assert "held" not in caplog.text
        site.lists(None)
        site.passes(connection, 100)  # one listing misses it
        site.lists(site.held)
        site.passes(connection, 100, 100)
        assert caplog.text.count("jobs are held") == 1
        assert site.cancelled == []
        site.passes(connection, 900)
    assert site.cancelled in (["77"], ["77.head"])


def test_a_job_that_is_never_listed_is_given_up_in_the_end(site):
    with pytest.raises(RunError, match="3 jobs in a row ended"), site.open() as connection:
        site.passes(connection, *[40] * 12)
    assert site.cancelled == ["77"] * 3


def test_jobs_whose_workers_die_early_end_the_run_unless_trials_succeed(site, monkeypatch):
    monkeypatch.setattr(job_queue, "_MORE_SHORT_JOBS", 2)
    site.lists("OUT_OF_MEMORY None")
    with pytest.raises(RunError, match=r"5 jobs in a row lost their workers.*memory"), site.open() as connection:
        for job in range(1, 20):
            site.passes(connection, 1, working=job, good_trials=int(job > 4))
            site.passes(connection, 1, good_trials=int(job >= 4))
    assert len(site.cancelled) == 4 + 5


def test_a_job_that_is_suspended_after_it_has_worked_is_named(site, caplog):
    site.lists("SUSPENDED None")
    with site.open() as connection:
        site.passes(connection, 1, 600, working=1)
        site.passes(connection, 5)
        assert not caplog.text
        site.passes(connection, 15)
    assert "no worker for 20 s (job 77: SUSPENDED)" in caplog.text


@pytest.mark.parametrize("site", ["lsf"], indirect=True)
def test_the_users_variables_do_not_hide_a_new_jobs_id(site, monkeypatch):
    for name in ("BSUB_QUIET", "BSUB_QUIET2", "BSUB_STDERR"):
        monkeypatch.setenv(name, "y")
    site.script("bsub", '[ -n "$BSUB_QUIET$BSUB_QUIET2$BSUB_STDERR" ] || echo "Job <77> is submitted"')
    with site.open():
        pass
    assert site.cancelled == ["77"]


@pytest.mark.parametrize("accepted", ["Submitted batch job 77 on cluster far", "77;far"])
def test_a_job_on_another_cluster_is_cancelled_there(site, accepted):
    site.script("sbatch", f"echo '{accepted}'")
    with site.open():
        pass
    assert site.cancelled == ["--clusters=far 77"]


@pytest.mark.parametrize("site", ["slurm", "lsf"], indirect=True)
@pytest.mark.parametrize(
    ("script", "message"),
    [("echo 'No project 12' >&2; exit 255", "took no job: No project 12."), (BANNER, 'no job id, but "Maintenance')],
)
def test_a_refusal_keeps_its_reason_and_cancels_nothing(site, script, message):
    site.script(site.submit, script)
    with pytest.raises(InputError, match=message), site.open():
        pass
    assert site.cancelled == []


def test_refusals_of_a_replacement_are_retried_and_then_end_the_run(site, caplog):
    with pytest.raises(RunError, match=r"c\.yaml: .*Queue closed"), site.open() as connection:
        site.script(site.submit, "echo 'Queue closed' >&2; exit 1")
        site.lists("FAILED None")
        site.passes(connection, 2, 200, 200)
        assert caplog.text.count("trying again") == 1
        site.passes(connection, 200)
    assert site.cancelled == ["77"]


def test_the_users_variables_hide_no_job_from_the_list_or_from_cancelling(site, monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "other")
    monkeypatch.setenv("SCANCEL_STATE", "RUNNING")
    site.script("squeue", '[ -n "$SQUEUE_PARTITION" ] || echo 77 PENDING Priority')
    site.script("scancel", '[ -n "$SCANCEL_STATE" ] || echo "$@" >> cancelled')
    with site.open() as connection:
        site.passes(connection, 100, 100, 100)
        assert site.cancelled == []
    assert site.cancelled == ["77"]


@pytest.mark.parametrize("site", ["sge"], indirect=True)
def test_a_job_that_the_users_defaults_hide_is_asked_for_by_its_id(site):
    site.script("qstat", '[ "$*" != "-j 77" ] || echo "job_number:   77"')
    with site.open() as connection:
        site.passes(connection, 100, 100, 100)
        assert site.cancelled == []


@pytest.mark.parametrize("site", ["sge"], indirect=True)
@pytest.mark.parametrize(("state", "command"), [("hqw", "`qrls 77`"), ("Eqw", "`qmod -cj 77`")])
def test_a_hold_and_an_error_have_their_own_remedies(site, state, command, caplog):
    site.lists(state)
    with site.open() as connection:
        site.passes(connection, 2)
    assert command in caplog.text
