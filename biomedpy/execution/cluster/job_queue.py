"""Keeps a cluster file's number of jobs in the queue: submits them, replaces those that end, and cancels the rest.

dask-jobqueue's own scaling never learns that a job left the queue, nor that its submission failed.
"""

import logging
import math
import re
import time
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from biomedpy._utils.text import duration
from biomedpy.errors import RunError
from biomedpy.execution.cluster import batch_systems
from biomedpy.execution.cluster.batch_systems import AcceptedJob, JobRefusedError
from biomedpy.execution.cluster.cluster_file import ClusterFile
from biomedpy.execution.cluster.dask_internals import job_settings
from biomedpy.execution.cluster.job_scripts import make_job

logger = logging.getLogger("biomedpy")

_ATTEMPTS = 3  # per job asked for, before jobs that achieve nothing end the run
_MORE_SHORT_JOBS = 30  # since finding the trial that kills its workers takes a dozen
_PARALLEL_COMMANDS = 16
_NAMED_JOBS = 5  # in a warning
_LOG_LINES = 10

_SUBMITTING_SECONDS = 1  # in one go, as results wait meanwhile
_RETRY_STEP_SECONDS = 10  # each refusal in a row adds this to the wait
_LONGEST_RETRY_SECONDS = 120
_LONGEST_POLL_SECONDS = 60
_FIRST_WARNING_SECONDS = 10
_LONGEST_WARNING_SECONDS = 1800
_UNLISTED_SECONDS = 60  # a busy system answers from a copy of its queue, which a new job is not yet in
_HELD_SECONDS = 900
_LAST_SUBMISSION_SECONDS = 10
_CANCEL_SECONDS = 20  # and one more for each job


@dataclass(eq=False)
class _Job:
    handle: Any  # dask-jobqueue's
    submission: futures.Future[AcceptedJob]
    submitted_at: float
    working_since: float | None = None  # when its worker came
    good_before: int = 0  # the run's good trials at that time
    last_working: float | None = None  # when its worker was last seen
    state: str | None = None  # as it was last listed
    times_unlisted: int = 0  # in a row
    held_since: float | None = None

    @property
    def is_accepted(self) -> bool:
        return self.submission.done() and self.submission.exception() is None

    @property
    def idle_since(self) -> float:
        return self.submitted_at if self.last_working is None else self.last_working

    @property
    def accepted(self) -> AcceptedJob:
        return self.submission.result()

    @property
    def number(self) -> str:
        return self.accepted.number

    def __str__(self) -> str:
        if not self.state:
            return self.number
        return f"{self.number}: {self.state.removesuffix(' None')}"  # Slurm's word for no reason


class JobQueue:
    def __init__(self, file: ClusterFile, cluster: Any, logs: Path) -> None:
        self._file = file
        self._cluster = cluster
        self._logs = logs
        self._system = batch_systems.SYSTEMS[file.kind]
        self._commands = futures.ThreadPoolExecutor(_PARALLEL_COMMANDS)
        self._names = (f"biomedpy-{number}" for number in count(1))
        self._jobs: list[_Job] = []
        self._good_trials = 0

        # Setbacks in a row.
        self._refusals = 0
        self._failed_starts = 0  # jobs that ended without starting a worker
        self._fruitless_jobs = 0  # jobs whose worker came and went before any trial succeeded
        self._long_fruitless_jobs = 0  # those of them that used much of their walltime

        now = time.monotonic()
        self._last_all_working = now
        self._next_submission = now
        self._next_warning = now
        self._next_poll = now + 1

    def tend(self, good_trials: int) -> None:
        """To be called each second. While every job has its worker, the batch system is not asked anything."""
        now = time.monotonic()
        if good_trials > self._good_trials:
            self._good_trials = good_trials
            self._long_fruitless_jobs = 0
            self._fruitless_jobs = 0
        idle = self._jobs_without_worker()
        if not idle and len(self._jobs) == self._file.jobs:
            self._last_all_working = now
            self._next_poll = now
            self._next_warning = now
            return
        if idle and now >= self._next_poll:
            waited = now - self._last_all_working
            self._next_poll = now + min(1 + waited / 10, _LONGEST_POLL_SECONDS)  # a long queue is asked rarely
            self._drop(self._poll_for_ended(idle))
            self._watch_held_jobs(now)
        self._top_up()
        self._warn_of_waiting_jobs(now)

    def submit(self) -> None:
        """One job. Raises JobRefusedError if the system will not take it."""
        job_class, address, arguments = job_settings(self._cluster)
        handle = make_job(self._file.kind, job_class, address, next(self._names), arguments, self._logs.as_posix())
        # On another thread, and listed at once, so that after Ctrl-C `cancel_all` still learns its id.
        submission = self._commands.submit(batch_systems.submit, self._system, handle)
        job = _Job(handle, submission, time.monotonic())
        self._jobs.append(job)
        try:
            submission.result()
        except JobRefusedError:
            self._jobs.remove(job)
            raise
        job.submitted_at = time.monotonic()

    def cancel_all(self) -> None:
        # A job that is being submitted has no id yet.
        futures.wait([job.submission for job in self._jobs], timeout=_LAST_SUBMISSION_SECONDS)
        self._cancel(self._jobs)
        self._commands.shutdown(wait=False)

    def _jobs_without_worker(self) -> list[_Job]:
        """It also notes which jobs' workers have just come."""
        workers = list(self._cluster.scheduler_info["workers"].values())
        working = {_job_name(str(worker["name"])) for worker in workers}
        idle = []
        for job in self._jobs:
            if job.handle.name not in working:
                idle.append(job)
                continue
            job.state = None
            job.held_since = None
            job.last_working = time.monotonic()
            if job.working_since is None:
                job.working_since = time.monotonic()
                job.good_before = self._good_trials
                self._failed_starts = 0
        return idle

    def _poll_for_ended(self, idle: list[_Job]) -> list[_Job]:
        # A site of several clusters lists each apart.
        clusters = {job.accepted.options for job in idle}
        listings = {options: batch_systems.states(self._system, options) for options in clusters}
        return [job for job in idle if self._has_ended(job, listings[job.accepted.options])]

    def _has_ended(self, job: _Job, states: dict[str, str] | None) -> bool:
        """Of a job without a worker. It also notes what the listing says of it."""
        had_worker = job.working_since is not None
        if states is None:  # without a listing, a lost worker is all that we know
            return had_worker
        if job.number in states:
            job.state = states[job.number]
            job.times_unlisted = 0
            return self._system.is_finished(job.state)
        job.times_unlisted += 1
        was_seen = had_worker or job.state is not None or bool(self._logs_of(job))  # it may end between two listings
        is_overdue = time.monotonic() > job.submitted_at + _UNLISTED_SECONDS
        seems_gone = job.times_unlisted > 1 and (was_seen or is_overdue)
        return seems_gone and not batch_systems.is_known(self._system, job.number)

    def _drop(self, ended: list[_Job]) -> None:
        """Ends the run if job after job achieves nothing."""
        self._cancel(ended)
        most = _ATTEMPTS * self._file.jobs
        for job in ended:
            self._jobs.remove(job)
            if job.working_since is None:
                self._failed_starts += 1
            elif job.good_before == self._good_trials:
                self._fruitless_jobs += 1
                # Dask blames no task for a worker that retires, so a trial longer than the walltime never fails.
                if time.monotonic() - job.working_since > (self._file.walltime_seconds or math.inf) / 3:
                    self._long_fruitless_jobs += 1
            if self._failed_starts >= most:
                raise RunError(
                    f"{self._file.path}: {most} jobs in a row ended without starting a worker. Check that the nodes "
                    f"have this Python, and can reach this machine (`interface`).{self._end_of_log(job)}"
                )
            if self._long_fruitless_jobs >= most:
                raise RunError(
                    f"{self._file.path}: {most} jobs in a row ended before any trial succeeded. Raise walltime."
                )
            if self._fruitless_jobs >= most + _MORE_SHORT_JOBS:
                raise RunError(
                    f"{self._file.path}: {self._fruitless_jobs} jobs in a row lost their workers before any trial "
                    f"succeeded. Raise memory, or look for another limit on the nodes.{self._end_of_log(job)}"
                )

    def _logs_of(self, job: _Job) -> list[Path]:
        candidates = sorted(self._logs.glob(f"*{job.number}*"))
        return [path for path in candidates if job.number in re.findall(r"\d+", path.name)]  # job 7 is not job 77

    def _end_of_log(self, job: _Job) -> str:
        lines = []
        with suppress(OSError):
            for path in self._logs_of(job):
                lines += path.read_text(errors="replace").splitlines()[-_LOG_LINES:]
        if not lines:
            return ""
        return "\n".join([f"\nThe log of job {job.number} ends:", *lines])

    def _watch_held_jobs(self, now: float) -> None:
        """A held job stays, as a new one would be held too. But nobody should wait a night for it."""
        held = []
        newly_held = []
        all_held_for_long = True
        for job in self._jobs:
            if job.state and self._system.is_held(job.state):
                held.append(job)
                if job.held_since is None:
                    job.held_since = now
                    newly_held.append(job)
            else:
                job.held_since = None
            if job.held_since is None or now - job.held_since <= _HELD_SECONDS:
                all_held_for_long = False

        if newly_held:
            first = newly_held[0]
            logger.warning(
                "%s are held, and will not start by themselves (job %s). `%s` says why, and `%s` releases one.",
                self._share_of_jobs(held),
                _some_of(newly_held),
                f"{self._system.explain_command} {first.number}",
                f"{self._system.remedy(first.state or '')} {first.number}",
            )
        if held and all_held_for_long:
            raise RunError(f"{self._file.path}: every job has been held for {duration(_HELD_SECONDS)} (job {held[0]}).")

    def _top_up(self) -> None:
        deadline = time.monotonic() + _SUBMITTING_SECONDS
        while len(self._jobs) < self._file.jobs and self._next_submission <= time.monotonic() < deadline:
            try:
                self.submit()
            except JobRefusedError as refusal:
                self._back_off(f"{self._file.path}: {refusal}")
            else:
                self._refusals = 0

    def _back_off(self, refusal: str) -> None:
        """A site may refuse jobs above its limit, or for a while."""
        self._refusals += 1
        if not self._jobs and self._refusals > _ATTEMPTS:
            raise RunError(refusal)
        if self._refusals == 1:
            logger.warning("%s Going on with %d, and trying again later.", refusal, len(self._jobs))
        self._next_submission = time.monotonic() + min(_RETRY_STEP_SECONDS * self._refusals, _LONGEST_RETRY_SECONDS)

    def _warn_of_waiting_jobs(self, now: float) -> None:
        """Also of those that had a worker, and were then suspended or put back in the queue."""
        overdue = [job for job in self._jobs if now - job.idle_since >= _FIRST_WARNING_SECONDS]
        waiting = sorted((job for job in overdue if job.held_since is None), key=lambda job: job.idle_since)
        if not waiting or now < self._next_warning:
            return
        waited = now - waiting[0].idle_since
        self._next_warning = now + min(5 * waited, _LONGEST_WARNING_SECONDS)  # ever more rarely
        logger.warning(
            "%s have had no worker for %s (job %s). Still waiting: `%s` may say why.",
            self._share_of_jobs(waiting),
            duration(waited),
            _some_of(waiting),
            f"{self._system.explain_command} {waiting[0].number}",
        )

    def _share_of_jobs(self, jobs: list[_Job]) -> str:
        return f"{len(jobs)} of {self._file.jobs} {self._file.kind} jobs"

    def _cancel(self, jobs: list[_Job]) -> None:
        """Only by an id that the system gave for our own submission."""
        commands = [
            self._commands.submit(batch_systems.cancel, self._system, job.handle, job.accepted)
            for job in jobs
            if job.is_accepted
        ]
        futures.wait(commands, timeout=_CANCEL_SECONDS + len(jobs))


def _job_name(worker_name: str) -> str:
    """The worker of job biomedpy-7 has that name. If it has several, they are biomedpy-7-0, biomedpy-7-1 and so on."""
    return "-".join(worker_name.split("-")[:2])


def _some_of(jobs: list[_Job]) -> str:
    return ", ".join(str(job) for job in jobs[:_NAMED_JOBS])
