"""Workers as batch jobs, through dask-jobqueue: started, replaced when they end, and cancelled at the close."""

import logging
import math
import re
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

from biomedpy._utils.text import duration
from biomedpy.errors import InputError, RunError
from biomedpy.execution.cluster import batch_systems
from biomedpy.execution.cluster.cluster_file import ClusterFile
from biomedpy.execution.cluster.connections import Connection, closing_quickly, dask_silenced
from biomedpy.execution.cluster.dask_internals import new_job

logger = logging.getLogger("biomedpy")

_ATTEMPTS = 3  # per job asked for, before jobs that achieve nothing end the run
_FIRST_COMPLAINT_SECONDS = 10
_UNLISTED_SECONDS = 60  # a busy system answers from a copy of its queue, which a new job is not yet in
_HELD_SECONDS = 900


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
    submission: futures.Future[batch_systems.Accepted]
    submitted: float
    working_since: float | None = None
    stored_before: int = 0  # the run's trials when its worker came
    state: str | None = None  # as it was last listed
    misses: int = 0  # listings in a row that lacked it
    held_since: float | None = None

    @property
    def number(self) -> str:
        return self.submission.result().number

    def __str__(self) -> str:
        return f"{self.number}: {self.state.removesuffix(' None')}" if self.state else self.number


class _Queue:
    """The cluster class's own scaling never learns that a job left the queue, nor that its submission failed."""

    def __init__(self, file: ClusterFile, cluster: Any, logs: Path) -> None:
        self._file, self._cluster, self._logs = file, cluster, logs
        self._system, self._commands = batch_systems.SYSTEMS[file.kind], futures.ThreadPoolExecutor(16)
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
            self._watch_holds(now)
        self._top_up()
        waiting = [job for job in self._jobs if job.working_since is None and job.held_since is None]
        waited = now - waiting[0].submitted if waiting else 0
        if waited >= _FIRST_COMPLAINT_SECONDS and now >= self._next_complaint:
            self._next_complaint = now + min(5 * waited, 1800)
            logger.warning(
                "%d of %d %s jobs have not started a worker after %s (job %s). Still waiting: `%s` may say why.",
                len(waiting), self._file.jobs, self._file.kind, duration(waited),
                ", ".join(map(str, waiting[:5])), f"{self._system.explain} {waiting[0].number}",
            )  # fmt: skip

    def _idle_jobs(self) -> list[_Job]:
        names = [str(worker["name"]) for worker in list(self._cluster.scheduler_info["workers"].values())]
        owners = {"-".join(name.split("-")[:2]) for name in names}  # a job's processes are NAME-0, NAME-1, ...
        for job in self._jobs:
            if job.handle.name in owners:
                job.state = job.held_since = None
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
        submission = self._commands.submit(batch_systems.submit, self._system, handle)  # out of Ctrl-C's reach
        self._jobs.append(_Job(handle, submission, time.monotonic()))
        try:
            submission.result()
        except batch_systems.Refused as refusal:
            self._jobs.pop()
            return f"{self._file.path}: {refusal}"
        self._jobs[-1].submitted = time.monotonic()
        return None

    def _ended(self, idle: list[_Job]) -> list[_Job]:
        places = {job.submission.result().options for job in idle}
        listings, ended = {place: batch_systems.states(self._system, place) for place in places}, []
        for job in idle:
            if (listing := listings[job.submission.result().options]) is None:
                is_over = job.working_since is not None  # without a listing, a lost worker is all we know
            elif job.number in listing:
                job.state, job.misses = listing[job.number], 0
                is_over = bool(re.fullmatch(self._system.finished, job.state))
            else:
                job.misses += 1
                is_known = job.state is not None or job.working_since is not None
                is_over = job.misses > 1 and (is_known or time.monotonic() > job.submitted + _UNLISTED_SECONDS)
            ended += [job] * is_over
        return ended

    def _watch_holds(self, now: float) -> None:
        """A held job stays, as a new one would be held too. But nobody should wait a night for it."""
        held = [job for job in self._jobs if job.state and re.fullmatch(self._system.held, job.state)]
        if new := [job for job in held if job.held_since is None]:
            logger.warning(
                "%d of %d %s jobs are held, and will not start by themselves (job %s). `%s` says why, and `%s` "
                "releases one.", len(held), self._file.jobs, self._file.kind, ", ".join(map(str, new[:5])),
                f"{self._system.explain} {new[0].number}", f"{self._system.release} {new[0].number}",
            )  # fmt: skip
        for job in self._jobs:
            job.held_since = (job.held_since or now) if job in held else None
        if self._jobs and all(now - (job.held_since or now) > _HELD_SECONDS for job in self._jobs):
            raise RunError(f"{self._file.path}: every job has been held for {duration(_HELD_SECONDS)} (job {held[0]}).")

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
        """Only by an id that the system gave for our own submission."""
        accepted = [job for job in jobs if job.submission.done() and not job.submission.exception()]
        calls = [self._commands.submit(batch_systems.cancel, job.handle, job.submission.result()) for job in accepted]
        futures.wait(calls, timeout=20 + len(jobs))

    def cancel_all(self) -> None:
        futures.wait([job.submission for job in self._jobs], timeout=10)  # a job that is being submitted has no id yet
        self._cancel(self._jobs)
        self._commands.shutdown(wait=False)
