"""Workers as batch jobs, through dask-jobqueue: started, replaced when they end, and cancelled at the close."""

import asyncio
import logging
import math
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Security

from biomedpy.errors import InputError, RunError
from biomedpy.execution.cluster_file import SYSTEMS, ClusterFile
from biomedpy.execution.clusters import Connection, closing_quickly, dask_silenced
from biomedpy.execution.internals import new_job, on_loop_of
from biomedpy.text import duration

logger = logging.getLogger("biomedpy")

_ATTEMPTS = 3  # per job asked for, before jobs that achieve nothing end the run
_FIRST_COMPLAINT_SECONDS = 10


def _new_keys(folder: Path) -> Security:
    """One self-signed certificate for this run, which is also the only one that its processes trust."""
    keys, certificate, key = Security.temporary(), folder / "tls.crt", folder / "tls.key"
    certificate.write_text(keys.tls_ca_file)
    key.write_text(keys.tls_worker_key)
    files = {"tls_ca_file": str(certificate)}
    for role in ("client", "scheduler", "worker"):
        files |= {f"tls_{role}_cert": str(certificate), f"tls_{role}_key": str(key)}
    return Security(require_encryption=True, **files)


def _arguments(file: ClusterFile, folder: Path) -> dict[str, Any]:
    arguments: dict[str, Any] = {"processes": 1, "security": True} | file.arguments  # threads share one table
    # The batch system enforces the memory. Near its own limit, Dask would pause the worker for good.
    extra = ["--memory-limit", "0", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    if file.walltime_seconds:
        margin = min(max(file.walltime_seconds // 10, 20), 300, file.walltime_seconds // 3)
        extra += ["--lifetime", f"{file.walltime_seconds - 3 * margin // 2}s", "--lifetime-stagger", f"{margin // 2}s"]
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return arguments | {
        "security": _new_keys(folder) if arguments["security"] else None,
        "worker_extra_args": extra + (arguments["worker_extra_args"] or []),  # the user's come last, and so win
        "scheduler_options": quiet | (arguments["scheduler_options"] or {}),
        "log_directory": str(Path(arguments["log_directory"] or folder).expanduser().absolute()),
        "shared_temp_directory": str(folder),
    }


@contextmanager
def _refusing(file: ClusterFile) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, RuntimeError, OSError) as error:
        reason = " ".join(str(error.__cause__ or error).split())
        raise InputError(f"{file.path}: {file.kind} cannot start with these settings: {reason}") from None


def job_script(file: ClusterFile) -> str:
    with tempfile.TemporaryDirectory() as folder, _refusing(file):
        arguments = _arguments(file, Path(folder))
        for name in ("scheduler_options", "shared_temp_directory"):
            arguments.pop(name, None)
        logs, arguments["log_directory"] = arguments["log_directory"], f"{folder}/logs"  # a job would create it
        if arguments["security"]:
            arguments.setdefault("protocol", "tls://")
        address = f"{'tls' if arguments['security'] else 'tcp'}://SCHEDULER:PORT"
        script = file.cluster_class.job_cls(address, name="biomedpy-1", **arguments).job_script()
        return script.replace(f"{folder}/logs", logs).replace(folder, "PRIVATE_FOLDER")


@contextmanager
def batch_jobs(file: ClusterFile) -> Iterator[Connection]:
    with dask_silenced(), ExitStack() as stack:
        with _refusing(file):
            # For this run's TLS keys and logs. Only the user can read it, and it must be on a shared disk.
            parent = Path(file.arguments["shared_temp_directory"] or "~").expanduser()
            private = tempfile.TemporaryDirectory(prefix=".biomedpy-jobs-", dir=parent, ignore_cleanup_errors=True)
            arguments = _arguments(file, Path(stack.enter_context(private)).absolute())
            wanted = arguments["scheduler_options"]["dashboard"]  # other users of a login node could read its pages
            with dask.config.set({} if wanted else {"distributed.scheduler.http.routes": []}):
                cluster = stack.enter_context(closing_quickly(file.cluster_class(silence_logs=False, **arguments)))
        client = stack.enter_context(closing_quickly(Client(cluster, set_as_default=False)))
        queue = _Queue(file, cluster, Path(arguments["log_directory"]))
        stack.callback(queue.cancel_all)
        if refusal := queue.submit():
            raise InputError(f"{refusal} Check this file's settings.")
        yield Connection(client, queue.tend)


@dataclass(eq=False)
class _Job:
    handle: Any  # dask-jobqueue's
    submission: futures.Future[None]
    submitted: float
    working_since: float | None = None
    stored_before: int = 0  # the run's trials when its worker came

    @property
    def number(self) -> str:
        return str(self.handle.job_id).split(".")[0]


class _Queue:
    """The cluster class's own scaling never learns that a job left the queue, nor that its submission failed."""

    def __init__(self, file: ClusterFile, cluster: Any, logs: Path) -> None:
        self._file, self._cluster, self._logs = file, cluster, logs
        self._jobs: list[_Job] = []
        self._names = (f"biomedpy-{number}" for number in count(1))
        self._failed_starts = self._fruitless = self._refusals = self._stored = 0
        self._last_full = self._next_submission = self._next_complaint = time.monotonic()
        self._next_poll = self._last_full + 1

    def tend(self, stored: int) -> None:
        now = time.monotonic()
        if stored > self._stored:
            self._stored, self._fruitless = stored, 0
        idle = self._idle_jobs()
        if not idle and len(self._jobs) == self._file.jobs:
            self._last_full = self._next_poll = self._next_complaint = now
            return
        if idle and now >= self._next_poll:
            self._next_poll = now + min(1 + (now - self._last_full) / 10, 60)  # a long queue is asked rarely
            self._forget(self._ended(idle))
        self._top_up()
        waiting = [job for job in self._jobs if job.working_since is None]
        waited = now - waiting[0].submitted if waiting else 0
        if waited >= _FIRST_COMPLAINT_SECONDS and now >= self._next_complaint:
            self._next_complaint = now + min(5 * waited, 1800)
            logger.warning(
                "%d of %d %s jobs have not started a worker after %s (job %s). Still waiting: `%s` may say why.",
                len(waiting), self._file.jobs, self._file.kind, duration(waited),
                ", ".join(job.number for job in waiting[:5]), SYSTEMS[self._file.kind].list_jobs[0],
            )  # fmt: skip

    def _idle_jobs(self) -> list[_Job]:
        names = [str(worker["name"]) for worker in list(self._cluster.scheduler_info["workers"].values())]
        owners = {"-".join(name.split("-")[:2]) for name in names}  # a job's processes are NAME-0, NAME-1, ...
        for job in self._jobs:
            if job.handle.name in owners and job.working_since is None:
                job.working_since, job.stored_before, self._failed_starts = time.monotonic(), self._stored, 0
        return [job for job in self._jobs if job.handle.name not in owners]

    def _top_up(self) -> None:
        """For a second at most, as results wait meanwhile. A site may refuse jobs above its limit, or for a while."""
        deadline = time.monotonic() + 1
        while len(self._jobs) < self._file.jobs and self._next_submission <= time.monotonic() < deadline:
            if not (refusal := self.submit()):
                self._refusals = 0
                continue
            self._refusals += 1
            if not self._jobs and self._refusals > _ATTEMPTS:
                raise RunError(refusal)
            if self._refusals == 1:
                logger.warning("%s Going on with %d, and trying again later.", refusal, len(self._jobs))
            self._next_submission = time.monotonic() + min(10 * self._refusals, 120)

    def submit(self) -> str | None:
        """Gives the reason if the job was refused."""
        handle = new_job(self._cluster, next(self._names))
        self._jobs.append(_Job(handle, on_loop_of(self._cluster, handle.start()), time.monotonic()))
        try:
            self._jobs[-1].submission.result()
        except (RuntimeError, ValueError, OSError) as error:
            self._jobs.pop()
            missing = isinstance(error, FileNotFoundError)
            reason = "this machine has no such command" if missing else str(error).rpartition("stderr:")[2]
            return f"{self._file.path}: `{handle.submit_command.strip()}` took no job: {' '.join(reason.split())}."
        return None

    def _ended(self, idle: list[_Job]) -> list[_Job]:
        command = SYSTEMS[self._file.kind].list_jobs
        try:
            listing = subprocess.run(command, capture_output=True, timeout=20, check=True).stdout
        except (OSError, subprocess.SubprocessError):
            return [job for job in idle if job.working_since]  # without a listing, a lost worker is all we know
        listed = set(re.findall(r"^\s*(\d+)", listing.decode(errors="replace"), re.MULTILINE))
        return [job for job in idle if job.number not in listed]

    def _forget(self, ended: list[_Job]) -> None:
        self._cancel(ended)
        most, walltime = _ATTEMPTS * self._file.jobs, self._file.walltime_seconds or math.inf
        for job in ended:
            self._jobs.remove(job)
            if job.working_since is None:
                self._failed_starts += 1
            elif job.stored_before == self._stored and time.monotonic() - job.working_since > walltime / 3:
                self._fruitless += 1  # Dask blames no task for a worker that retires, so this could go on for ever
            if self._failed_starts >= most:
                raise RunError(
                    f"{self._file.path}: {most} jobs in a row ended without starting a worker. Check that the nodes "
                    f"have this Python, and can reach this machine (`interface`).{self._log_of(job)}"
                )
            if self._fruitless >= most:
                raise RunError(f"{self._file.path}: {most} jobs in a row ended before any trial did. Raise walltime.")

    def _log_of(self, job: _Job) -> str:
        lines = []
        with suppress(OSError):
            for path in sorted(self._logs.glob(f"*{job.number}*")):
                if job.number in re.findall(r"\d+", path.name):
                    lines += path.read_text(errors="replace").splitlines()[-10:]
        return "\n".join([f"\nThe log of job {job.number} ends:", *lines]) if lines else ""

    def _cancel(self, jobs: list[_Job]) -> None:
        async def cancel(job: _Job) -> None:
            async with at_once:
                await job.handle.close()

        at_once = asyncio.Semaphore(16)  # each is a process
        futures.wait([on_loop_of(self._cluster, cancel(job)) for job in jobs], timeout=20 + len(jobs))

    def cancel_all(self) -> None:
        futures.wait([job.submission for job in self._jobs], timeout=10)  # a job that is being submitted has no id yet
        self._cancel(self._jobs)
