"""A cluster file: a batch system, how many jobs, and the arguments of its dask-jobqueue class."""

import inspect
import re
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import dask
from dask.utils import parse_bytes

from biomedpy._utils.files import read_text
from biomedpy._utils.settings import POSITIVE, Setting, whole
from biomedpy.errors import InputError
from biomedpy.execution.cluster.batch_systems import SYSTEMS
from biomedpy.exploration.document import MAX_BYTES, Node, parse_yaml
from biomedpy.exploration.values import single

_OURS = {
    "kind": Setting("slurm", Literal["slurm", "pbs", "sge", "lsf", "htcondor"], "the batch system"),
    "jobs": Setting(1, whole(1, 10_000), "how many jobs to keep in the queue"),
}
_COUNT, _SWITCH = Setting(1, whole(1, 10**15), ""), Setting(True, bool, "")
# Every other argument stays text, so that an account 007 or a walltime 10:20 arrives as it was written.
_TYPED = {
    **dict.fromkeys(("cores", "processes", "job_cpu", "ncpus", "mem"), _COUNT),
    **dict.fromkeys(("nanny", "use_stdin", "security", "dashboard"), _SWITCH),
    "death_timeout": Setting(60, POSITIVE, ""),
    "port": Setting(0, whole(0, 65535), ""),
}
_LISTS = (
    "worker_extra_args", "job_extra_directives", "job_script_prologue", "job_directives_skip",
    "submit_command_extra", "cancel_command_extra",
)  # fmt: skip
_NOT_FOR_FILES = {
    "self", "n_workers", "job_cls", "loop", "asynchronous", "scheduler_cls", "scheduler", "name", "silence_logs",
    "host", "dashboard_address",  # these two belong in scheduler_options
    "extra", "job_extra", "env_extra", "header_skip",  # deprecated
}  # fmt: skip


@dataclass(frozen=True)
class ClusterFile:
    path: Path
    kind: str
    jobs: int
    cluster_class: Any
    arguments: dict[str, Any]
    walltime_seconds: int | None


def read_cluster_file(path: Path) -> ClusterFile:
    root = parse_yaml(read_text(path, MAX_BYTES), str(path))
    if "kind" not in root.mapping("a cluster file"):
        raise root.error(f"kind is missing. Add `kind: slurm`, or another of {', '.join(SYSTEMS)}.")
    kind = single(root.value["kind"], "kind", _OURS["kind"])
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    try:
        import cryptography  # noqa: F401
        import dask_jobqueue
    except ImportError:
        raise InputError("`cluster` needs dask-jobqueue. In biomedpy's folder: pip install '.[cluster]'") from None
    if signal.getsignal(signal.SIGINT) is not on_ctrl_c:  # importing dask_jobqueue makes Ctrl-C exit with status 0
        signal.signal(signal.SIGINT, on_ctrl_c)
    cluster_class = getattr(dask_jobqueue, SYSTEMS[kind].cluster_class)
    accepted = [
        parameter.name
        for owner in (cluster_class, cluster_class.job_cls, dask_jobqueue.core.Job)
        for parameter in inspect.signature(owner.__init__).parameters.values()
        if parameter.kind != parameter.VAR_KEYWORD and parameter.name not in _NOT_FOR_FILES
    ]
    keys = root.mapping(f"a {kind} cluster file", [*_OURS, *accepted])
    arguments = {name: _argument(name, node) for name, node in keys.items() if name not in _OURS}
    defaults = dask.config.get(f"jobqueue.{arguments.get('config_name', kind)}", {})
    for name, example in (("cores", "4"), ("memory", "8GB")):
        if not (arguments.get(name) or defaults.get(name)):
            raise root.error(f"{name} is missing. Add each job's share, such as `{name}: {example}`.")
    if "processes" in keys and (arguments.get("cores") or defaults["cores"]) % arguments["processes"]:
        raise keys["processes"].error("processes must divide cores, which they share. Leave it out for one process.")
    for name in ("worker_extra_args", "scheduler_options", "log_directory", "shared_temp_directory"):
        arguments.setdefault(name, defaults.get(name.replace("_", "-")))  # we add to these, so Dask's own must show
    walltime = arguments.get("walltime") or defaults.get("walltime")
    seconds = walltime_seconds(str(walltime), kind) if walltime else None
    if "walltime" in keys and not seconds:
        example = "02:00 (hours and minutes)" if kind == "lsf" else "02:00:00"
        raise keys["walltime"].error(f"walltime cannot be {walltime}. Write it like {example}.")
    jobs = single(keys["jobs"], "jobs", _OURS["jobs"]) if "jobs" in keys else 1
    return ClusterFile(path, kind, jobs, cluster_class, arguments, seconds)


def _argument(name: str, node: Node) -> Any:
    if name in _TYPED:
        return single(node, name, _TYPED[name])
    if name == "scheduler_options" or (name == "job_extra_directives" and isinstance(node.value, dict)):  # HTCondor's
        return {key: _argument(key, child) for key, child in node.mapping(name).items()}
    if node.value is None:
        return None
    if name in _LISTS:
        return [item.text(f"each item of {name}") for item in node.items()]
    if name in ("memory", "disk"):
        with suppress(ValueError):
            if parse_bytes(node.text(name)) >= 10**6:
                return node.value
        raise node.error(f"{name} must be a size with its unit, such as 8GB.")
    return node.text(name)


def walltime_seconds(text: str, kind: str) -> int | None:
    """As that system reads it: 10:20 is minutes and seconds to Slurm, but hours and minutes to LSF."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", text)):
        return None
    fields, forms = [int(field) for field in match[2].split(":")], SYSTEMS[kind].walltime_units
    if match[1]:  # Slurm's days-hours[:minutes[:seconds]]
        fields, forms = [int(match[1]), *fields], ((86400, 3600, 60, 1)[: len(fields) + 1],) * (kind == "slurm")
    units = next((form for form in forms if len(form) == len(fields)), None)
    return sum(field * unit for field, unit in zip(fields, units, strict=True)) if units else None
