"""Workers as batch jobs, through dask-jobqueue: started, replaced when they end, and cancelled at the close."""

import asyncio
import logging
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from distributed import Client, Security

from biomedpy.errors import InputError, RunError
from biomedpy.execution.cluster_file import SYSTEMS, ClusterFile
from biomedpy.execution.clusters import Connection, closing_quickly
from biomedpy.text import duration

logger = logging.getLogger("biomedpy")

_FAILED_STARTS = 3  # per job asked for, with no worker in between


def _arguments(file: ClusterFile, folder: Path) -> dict[str, Any]:
    arguments = {"processes": 1, "security": True} | file.arguments  # one process: its threads share one table
    extra = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    if file.walltime_seconds:
        margin = min(max(file.walltime_seconds // 10, 20), 300, file.walltime_seconds // 3)
        extra += ["--lifetime", f"{file.walltime_seconds - 3 * margin // 2}s", "--lifetime-stagger", f"{margin // 2}s"]
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return arguments | {
        "security": arguments["security"] or None,
        "worker_extra_args": extra + (arguments["worker_extra_args"] or []),  # the user's come last, and so win
        "scheduler_options": quiet | (arguments["scheduler_options"] or {}),
        "log_directory": arguments["log_directory"] or str(folder),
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
        for name in ("scheduler_options", "shared_temp_directory", "silence_logs"):
            arguments.pop(name, None)
        if arguments["security"]:
            keys = {f"tls_{name}": f"{folder}/{name}" for name in ("ca_file", "worker_key", "worker_cert")}
            arguments |= {"security": Security(**keys), "protocol": "tls://"}
        address = f"{'tls' if arguments['security'] else 'tcp'}://SCHEDULER:PORT"
        return (
            file.cluster_class.job_cls(address, name="biomedpy-1", **arguments)
            .job_script()
            .replace(folder, "PRIVATE_FOLDER")
        )


@contextmanager
def batch_jobs(file: ClusterFile) -> Iterator[Connection]:
    with ExitStack() as stack:
        with _refusing(file):
            # For this run's TLS keys and logs. Only the user can read it, and it must be on a shared disk.
            parent = Path(file.arguments["shared_temp_directory"] or "~").expanduser()
            private = tempfile.TemporaryDirectory(prefix=".biomedpy-jobs-", dir=parent, ignore_cleanup_errors=True)
            arguments = _arguments(file, Path(stack.enter_context(private)).absolute())
            cluster = file.cluster_class(**{"silence_logs": logging.CRITICAL} | arguments)
        stack.enter_context(closing_quickly(cluster))
        client = Client(cluster, set_as_default=False)
        stack.enter_context(closing_quickly(client))
        queue = _Queue(file, cluster, Path(arguments["log_directory"]))
        stack.callback(queue.cancel_all)
        yield Connection(client, queue.tend)


class _Queue:
    """The cluster class's own scaling never learns that a job left the queue, nor that its submission failed."""

    def __init__(self, file: ClusterFile, cluster: Any, logs: Path) -> None:
        self._file, self._cluster, self._logs = file, cluster, logs
        self._jobs: dict[Any, futures.Future[None]] = {}  # each with its submission
        self._worked: set[Any] = set()
        self._numbers = count(1)
        self._failed_starts = 0
        self._last_busy = self._next_poll = time.monotonic()
        self._next_complaint = self._last_busy + 20

    def tend(self) -> None:
        names = [str(worker["name"]) for worker in list(self._cluster.scheduler_info["workers"].values())]
        owners = {"-".join(name.split("-")[:2]) for name in names}  # a job's processes are NAME-0, NAME-1, ...
        working = {job for job in self._jobs if job.name in owners}
        if working - self._worked:
            self._failed_starts = 0
        self._worked |= working
        now = time.monotonic()
        if len(working) == self._file.jobs:
            self._last_busy, self._next_complaint = now, now + 20
            return
        if now >= self._next_poll:
            self._next_poll = now + min(2 + (now - self._last_busy) / 10, 60)  # a long queue is asked rarely
            self._forget_ended([job for job in self._jobs if job not in working])
            while len(self._jobs) < self._file.jobs:
                self._submit()
        if now >= self._next_complaint:
            waited = now - self._last_busy
            self._next_complaint = now + min(3 * waited, 1800)
            waiting = [str(job.job_id) for job in self._jobs if job not in working]
            logger.warning(
                "%d of %d %s jobs have not started a worker after %s (job %s). They may be waiting in the queue: see `%s`.",
                len(waiting), self._file.jobs, self._file.kind, duration(waited), ", ".join(waiting[:5]),
                SYSTEMS[self._file.kind].list_jobs[0],
            )  # fmt: skip

    def _submit(self) -> None:
        spec, scheduler = self._cluster.new_spec, self._cluster.scheduler
        job = spec["cls"](
            scheduler.contact_address or scheduler.address, name=f"biomedpy-{next(self._numbers)}", **spec["options"]
        )
        self._jobs[job] = asyncio.run_coroutine_threadsafe(job.start(), self._cluster.loop.asyncio_loop)
        try:
            self._jobs[job].result()
        except (RuntimeError, ValueError, OSError) as error:
            del self._jobs[job]
            reason = " ".join(str(error).rpartition("stderr:")[2].split())
            message = (
                f"{self._file.path}: `{job.submit_command}` did not take the job: {reason}. Check this file's settings."
            )
            raise (RunError if self._worked else InputError)(message) from None

    def _forget_ended(self, idle: list[Any]) -> None:
        if not idle:
            return
        try:
            listing = subprocess.run(
                SYSTEMS[self._file.kind].list_jobs, capture_output=True, text=True, timeout=20, check=True
            )
        except (OSError, subprocess.SubprocessError):
            ended = [job for job in idle if job in self._worked]  # without a listing, a lost worker is all we know
        else:
            listed = set(re.findall(r"^\s*(\d+)", listing.stdout, re.MULTILINE))
            ended = [job for job in idle if str(job.job_id).split(".")[0] not in listed]
        for job in ended:
            self._cluster.sync(job.close)
            del self._jobs[job]
            self._failed_starts += job not in self._worked
        if self._failed_starts >= _FAILED_STARTS * self._file.jobs:
            raise RunError(
                f"{self._file.path}: {self._failed_starts} jobs in a row ended without starting a worker. Check that the "
                f"nodes have this Python, and can reach this machine (`interface`).{self._latest_log()}"
            )

    def _latest_log(self) -> str:
        logs = [path for path in self._logs.iterdir() if path.suffix in (".err", ".out") and path.stat().st_size]
        if not logs:
            return ""
        latest = max(logs, key=lambda path: path.stat().st_mtime)
        return "\nThe latest log ends:\n" + "\n".join(latest.read_text(errors="replace").splitlines()[-10:])

    def cancel_all(self) -> None:
        futures.wait(self._jobs.values(), timeout=10)  # a job that is being submitted has no id yet
        loop = self._cluster.loop.asyncio_loop
        futures.wait([asyncio.run_coroutine_threadsafe(job.close(), loop) for job in self._jobs], timeout=60)
