"""Each batch system's commands, and what they print. A site may put banners around that, in any encoding."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import psutil

_SUBMIT_SECONDS = 300
_ASK_SECONDS = 20
_QUOTED_CHARACTERS = 1000  # of what a command printed
_MINUTE = 60
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR
_USER = "USER"  # stands for the user's name in a command


@dataclass(frozen=True)
class System:
    cluster_class: str  # dask-jobqueue's
    walltime_forms: tuple[tuple[int, ...], ...]  # the seconds in each field, for each form that a walltime may take
    accepted_pattern: str  # of the line that gives a new job's id
    list_command: tuple[str, ...]  # prints a line for each of the user's jobs, which starts with its id
    state_words: slice  # the words of that line that give the state
    held_pattern: str  # of the states in which a job waits for a person
    finished_pattern: str
    explain_command: str  # for that person
    release_command: str
    clear_command: str | None = None  # for a job in error, which releasing does not move
    ask_command: tuple[str, ...] = ()  # of one job, where a user's defaults may keep it out of the list
    hiding_variables: str = ""  # the pattern of those that would hide a job or its id, or alter what is submitted
    unspellable: str = r'["\\]'  # the pattern of what no quoting gets into a directive
    unspellable_in_path: str = r'["\\]'
    percent_sign: str = "%"  # in a log's path
    dollar_sign: str = "$"  # in the worker's command

    def is_held(self, state: str) -> bool:
        return re.fullmatch(self.held_pattern, state) is not None

    def remedy(self, state: str) -> str:
        """The command that lets a held job start."""
        return self.clear_command if self.clear_command and "E" in state else self.release_command

    def is_finished(self, state: str) -> bool:
        return re.fullmatch(self.finished_pattern, state) is not None


SYSTEMS = {
    "slurm": System(
        cluster_class="SLURMCluster",
        walltime_forms=((_MINUTE,), (_MINUTE, 1), (_HOUR, _MINUTE, 1)),
        accepted_pattern=r"Submitted batch job (?P<id>\d+)(?: on cluster (?P<cluster>\S+))?",
        list_command=("squeue", "--me", "--all", "--noheader", "--states=all", "-o", "%i %T %r"),
        state_words=slice(1, None),
        held_pattern=r"PENDING .*(?i:held).*|(SPECIAL_EXIT|\w+_HOLD)\b.*",
        finished_pattern=(
            r"(BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|TIMEOUT)\b.*"
        ),
        explain_command="scontrol show job",
        release_command="scontrol release",
        hiding_variables=r"SQUEUE_\w+|SCANCEL_\w+|SBATCH_(ARRAY_INX|WAIT)",
        percent_sign="%%",
    ),
    "pbs": System(
        cluster_class="PBSCluster",
        walltime_forms=((1,), (_MINUTE, 1), (_HOUR, _MINUTE, 1)),
        accepted_pattern=r"(?P<id>\d+\.[\w.-]*[A-Za-z][\w.-]*)$",
        list_command=("qstat",),
        state_words=slice(4, 5),
        held_pattern="H",
        finished_pattern="C|F",
        explain_command="qstat -f",
        release_command="qrls",
        unspellable_in_path=r'["\\:]',  # a colon ends a host's name
    ),
    "sge": System(
        cluster_class="SGECluster",
        walltime_forms=((1,), (_HOUR, _MINUTE, 1)),
        accepted_pattern=r"Your job (?P<id>\d+) \(.*\) has been submitted",
        list_command=("qstat", "-u", _USER, "-s", "a"),  # whatever a file .sge_qstat says
        state_words=slice(4, 5),
        held_pattern=r"\w*[hE]\w*",
        finished_pattern="z",
        explain_command="qstat -j",
        release_command="qrls",
        clear_command="qmod -cj",
        ask_command=("qstat", "-j"),
        unspellable=r"[\"\\'#]",
        unspellable_in_path=r"[\"\\'#:,]|\$(HOME|USER|JOB_ID|JOB_NAME|HOSTNAME|TASK_ID)",  # which it expands
    ),
    "lsf": System(
        cluster_class="LSFCluster",
        walltime_forms=((_MINUTE,), (_HOUR, _MINUTE)),
        accepted_pattern=r"Job <(?P<id>\d+)> is submitted",
        list_command=("bjobs", "-w"),
        state_words=slice(2, 3),
        held_pattern="PSUSP|USUSP",
        finished_pattern="DONE|EXIT",
        explain_command="bjobs -l",
        release_command="bresume",
        hiding_variables=r"LSB_BJOBS_\w+|BSUB_(QUIET2?|STDERR)",
        unspellable_in_path=r'["\\%]',
    ),
    "htcondor": System(
        cluster_class="HTCondorCluster",
        walltime_forms=(),
        accepted_pattern=r"\d+ job\(s\) submitted to cluster (?P<id>\d+)",
        list_command=("condor_q", "-nobatch"),
        state_words=slice(5, 6),
        held_pattern="H",
        finished_pattern="C|X",
        explain_command="condor_q -hold",
        release_command="condor_release",
        hiding_variables=r"(?i)_CONDOR_(CONDOR_)?Q_\w+",
        unspellable_in_path=r"\$\w*\(|\\$",  # a macro, or a line that goes on
        dollar_sign="$(DOLLAR)",
    ),
}

_ID_ALONE = r"(?P<id>\d+)(?:;(?P<cluster>\S+))?"  # the terse form that a site may have made the default
_JOB_LINE = r"\s*\d+(\.|\s|$)"  # in a listing, as opposed to a heading or a banner


class JobRefusedError(Exception):
    """Its text gives the system's reason."""


class AcceptedJob(NamedTuple):
    id: str
    options: tuple[str, ...]  # without which the id would mean another cluster's job

    @property
    def number(self) -> str:
        return _number_of(self.id)


def _number_of(job_id: str) -> str:
    """PBS adds its server's name after a dot, and HTCondor a process's number."""
    return job_id.split(".")[0]


def submit(system: System, job: Any) -> AcceptedJob:
    """Of dask-jobqueue's job. Its own submission takes any digits for the id, and drops LSF's reason for a refusal."""
    command = shlex.split(job.submit_command)
    try:
        with job.job_file() as script:
            if getattr(job, "use_stdin", False):  # only LSF's jobs have the attribute
                done = _run(system, command, _SUBMIT_SECONDS, job.job_script())
            else:
                done = _run(system, [*command, script], _SUBMIT_SECONDS)
    except FileNotFoundError:
        raise JobRefusedError(f"`{command[0]}` took no job: this machine has no such command.") from None
    except (OSError, subprocess.SubprocessError) as error:
        raise JobRefusedError(f"`{command[0]}` took no job: {error}.") from None

    match = _find_id(system, done)
    if match:
        cluster = match.groupdict().get("cluster")
        return AcceptedJob(match["id"], (f"--clusters={cluster}",) if cluster else ())
    one_line = " ".join(f"{done.stdout} {done.stderr}".split())
    printed = one_line[-_QUOTED_CHARACTERS:].rstrip(".")
    if done.returncode:
        reason = printed or f"it ended with status {done.returncode}"
        raise JobRefusedError(f"`{command[0]}` took no job: {reason}.")
    raise JobRefusedError(
        f'`{command[0]}` gave no job id, but "{printed}". If `{system.list_command[0]}` shows a job, cancel it.'
    )


def _find_id(system: System, done: subprocess.CompletedProcess[str]) -> re.Match[str] | None:
    for line in reversed(done.stdout.splitlines()):
        match = re.match(system.accepted_pattern, line.strip())
        if match:
            return match
    if done.returncode:  # a bare number may then be anything
        return None
    return re.fullmatch(_ID_ALONE, done.stdout.strip())


def states(system: System, options: Sequence[str]) -> dict[str, str] | None:
    """Of the user's jobs, by their numbers. None if the system does not answer."""
    command = [_user_name() if word == _USER else word for word in system.list_command]
    try:
        done = _run(system, [*command, *options], _ASK_SECONDS)
    except (OSError, subprocess.SubprocessError):
        return None
    if done.returncode and "No unfinished job found" not in done.stderr:  # an empty queue is an error to LSF
        return None
    jobs = [line.split() for line in done.stdout.splitlines() if re.match(_JOB_LINE, line)]
    return {_number_of(words[0]): " ".join(words[system.state_words]) for words in jobs}


def _user_name() -> str:
    """The account's own. $USER may say anything."""
    return psutil.Process().username()


def is_known(system: System, number: str) -> bool:
    """Whether the system still has a job that its list lacks."""
    if not system.ask_command:
        return False
    try:
        done = _run(system, [*system.ask_command, number], _ASK_SECONDS)
    except (OSError, subprocess.SubprocessError):
        return False
    return re.search(rf"^job_number:\s+{number}\s*$", done.stdout, re.MULTILINE) is not None


def cancel(system: System, job: Any, accepted: AcceptedJob) -> None:
    _run(system, [*shlex.split(job.cancel_command), *accepted.options, accepted.id], _ASK_SECONDS)


def _run(system: System, command: list[str], seconds: float, stdin: str = "") -> subprocess.CompletedProcess[str]:
    """In a session of its own: Ctrl-C must not end it between submitting a job and naming it."""
    environment = {name: value for name, value in os.environ.items() if not re.fullmatch(system.hiding_variables, name)}
    return subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        errors="replace",
        timeout=seconds,
        env=environment,
        start_new_session=True,
    )


def walltime_seconds(text: str, kind: str) -> int | None:
    """As that system reads it: 10:20 is minutes and seconds to Slurm, but hours and minutes to LSF."""
    match = re.fullmatch(r"(?:(?P<days>\d+)-)?(?P<clock>\d+(?::\d+){0,2})", text)
    if not match:
        return None
    fields = [int(field) for field in match["clock"].split(":")]
    forms = SYSTEMS[kind].walltime_forms
    if match["days"]:
        if kind != "slurm":
            return None
        fields.insert(0, int(match["days"]))
        forms = ((_DAY, _HOUR), (_DAY, _HOUR, _MINUTE), (_DAY, _HOUR, _MINUTE, 1))
    for units in forms:
        if len(units) == len(fields):
            return sum(field * unit for field, unit in zip(fields, units, strict=True))
    return None
