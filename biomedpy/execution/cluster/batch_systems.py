"""What each batch system's commands print. A site may put banners around it, in any encoding."""

import re
import shlex
import subprocess
from collections.abc import Sequence
from typing import Any, NamedTuple

_SUBMIT_SECONDS, _ASK_SECONDS = 300, 20


class System(NamedTuple):
    cluster_class: str  # dask-jobqueue's
    walltime_units: tuple[tuple[int, ...], ...]  # the seconds in each field of a walltime with 1, 2 or 3 fields
    accepted: str  # the line that gives a new job's id
    list_jobs: tuple[str, ...]  # a line for each of the user's jobs, which starts with its id
    state: slice  # that line's words which give the state
    held: str  # states in which a job waits for a person
    finished: str
    explain: str  # the commands for that person
    release: str


SYSTEMS = {
    "slurm": System(
        "SLURMCluster", ((60,), (60, 1), (3600, 60, 1)),
        r"Submitted batch job (?P<id>\d+)(?: on cluster (?P<cluster>\S+))?",
        ("squeue", "--me", "--all", "--noheader", "--states=all", "-o", "%i %T %r"), slice(1, None),
        r"PENDING .*(?i:held).*|(SPECIAL_EXIT|\w+_HOLD)\b.*",
        r"(BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|TIMEOUT)\b.*",
        "scontrol show job", "scontrol release",
    ),
    "pbs": System(
        "PBSCluster", ((1,), (60, 1), (3600, 60, 1)), r"(?P<id>\d+\.[\w.-]*[A-Za-z][\w.-]*)$",
        ("qstat",), slice(4, 5), "H", "C|F", "qstat -f", "qrls",
    ),
    "sge": System(
        "SGECluster", ((1,), (), (3600, 60, 1)), r"Your job (?P<id>\d+) \(.*\) has been submitted",
        ("qstat",), slice(4, 5), r"\w*[hE]\w*", "z", "qstat -j", "qrls",
    ),
    "lsf": System(
        "LSFCluster", ((60,), (3600, 60)), r"Job <(?P<id>\d+)> is submitted",
        ("bjobs", "-w"), slice(2, 3), "PSUSP|USUSP", "DONE|EXIT", "bjobs -l", "bresume",
    ),
    "htcondor": System(
        "HTCondorCluster", (), r"\d+ job\(s\) submitted to cluster (?P<id>\d+)",
        ("condor_q", "-nobatch"), slice(5, 6), "H", "C|X", "condor_q -hold", "condor_release",
    ),
}  # fmt: skip

_ID_ALONE = r"(?P<id>\d+)(?:;(?P<cluster>\S+))?"  # the terse form that a site may have made the default


class Refused(Exception):
    pass


class Accepted(NamedTuple):
    id: str
    options: tuple[str, ...]  # without which the id would mean another cluster's job

    @property
    def number(self) -> str:
        return self.id.split(".")[0]


def submit(system: System, job: Any) -> Accepted:
    """Of dask-jobqueue's job. Its own submission takes any digits for the id, and drops LSF's reason for a refusal."""
    command = shlex.split(job.submit_command)
    try:
        with job.job_file() as script:
            by_stdin = getattr(job, "use_stdin", False)
            done = _run(command + [script] * (not by_stdin), _SUBMIT_SECONDS, job.job_script() if by_stdin else "")
    except (OSError, subprocess.SubprocessError) as error:
        reason = "this machine has no such command" if isinstance(error, FileNotFoundError) else error
        raise Refused(f"`{command[0]}` took no job: {reason}.") from None
    lines = [line.strip() for line in done.stdout.splitlines()]
    found = [match for line in lines if (match := re.match(system.accepted, line))]
    if match := found[-1] if found else None if done.returncode else re.fullmatch(_ID_ALONE, done.stdout.strip()):
        cluster = match.groupdict().get("cluster")
        return Accepted(match["id"], (f"--clusters={cluster}",) if cluster else ())
    said = " ".join(f"{done.stdout} {done.stderr}".split())[-1000:].rstrip(".")
    if done.returncode:
        raise Refused(f"`{command[0]}` took no job: {said or f'it ended with status {done.returncode}'}.")
    raise Refused(f'`{command[0]}` gave no job id, but "{said}". If `{system.list_jobs[0]}` shows a job, cancel it.')


def states(system: System, options: Sequence[str]) -> dict[str, str] | None:
    """By job number, or None if the system does not answer."""
    try:
        done = _run([*system.list_jobs, *options], _ASK_SECONDS)
    except (OSError, subprocess.SubprocessError):
        return None
    if done.returncode and "No unfinished job found" not in done.stderr:  # which is an error to LSF
        return None
    lines = (line.split() for line in done.stdout.splitlines() if re.match(r"\s*\d+(\.|\s|$)", line))
    return {words[0].split(".")[0]: " ".join(words[system.state]) for words in lines}


def cancel(job: Any, accepted: Accepted) -> None:
    _run([*shlex.split(job.cancel_command), *accepted.options, accepted.id], _ASK_SECONDS)


def _run(command: list[str], seconds: float, text: str = "") -> subprocess.CompletedProcess[str]:
    """In a session of its own: Ctrl-C must not end it between submitting a job and naming it."""
    return subprocess.run(
        command, input=text, capture_output=True, errors="replace", timeout=seconds, start_new_session=True
    )
