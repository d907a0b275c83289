"""A cluster file: a batch system, how many jobs, and the arguments of its dask-jobqueue class."""

import inspect
import shlex
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import dask
from dask.utils import parse_bytes

from biomedpy._utils.files import read_text
from biomedpy._utils.settings import POSITIVE, Setting, whole
from biomedpy.errors import InputError
from biomedpy.execution.cluster.batch_systems import SYSTEMS, walltime_seconds
from biomedpy.exploration.document import MAX_BYTES, Node, parse_yaml
from biomedpy.exploration.values import single

_OUR_KEYS = {
    "kind": Setting("slurm", Literal["slurm", "pbs", "sge", "lsf", "htcondor"], "the batch system"),
    "jobs": Setting(1, whole(1, 10_000), "how many jobs to keep in the queue"),
}

# Any argument that is not named below stays text, so that an account 007 or a walltime 10:20 arrives as written.
_COUNT = Setting(1, whole(1, 10**15), "")
_SWITCH = Setting(True, bool, "")
_TYPED_ARGUMENTS = {
    **dict.fromkeys(("cores", "processes", "job_cpu", "ncpus", "mem"), _COUNT),
    **dict.fromkeys(("nanny", "use_stdin", "security", "dashboard"), _SWITCH),
    "death_timeout": Setting(60, POSITIVE, ""),
    "port": Setting(0, whole(0, 65535), ""),
}
_LIST_ARGUMENTS = (
    "python",  # a path, or the words of a command, as for a container
    "worker_extra_args",
    "job_extra_directives",
    "job_directives_skip",
    "submit_command_extra",
    "cancel_command_extra",
)
_SIZE_ARGUMENTS = ("memory", "disk")
_SMALLEST_SIZE_BYTES = 10**6  # less is a number whose unit was forgotten

# We add to these, which would hide what Dask's configuration says of them unless it is read here.
_EXTENDED_ARGUMENTS = ("worker_extra_args", "scheduler_options", "log_directory", "shared_temp_directory")
_REFUSED_ARGUMENTS = {
    *("self", "n_workers", "job_cls", "loop", "asynchronous", "scheduler_cls", "scheduler", "name", "silence_logs"),
    *("host", "dashboard_address"),  # these belong in scheduler_options
    *("extra", "job_extra", "env_extra", "header_skip"),  # deprecated
}


@dataclass(frozen=True)
class ClusterFile:
    path: Path
    kind: str
    jobs: int
    cluster_class: Any
    arguments: dict[str, Any]  # of that class
    walltime_seconds: int | None


def read_cluster_file(path: Path) -> ClusterFile:
    root = parse_yaml(read_text(path, MAX_BYTES), str(path))
    if "kind" not in root.mapping("a cluster file"):
        raise root.error(f"kind is missing. Add `kind: slurm`, or another of {', '.join(SYSTEMS)}.")
    kind = single(root.value["kind"], "kind", _OUR_KEYS["kind"])
    jobqueue = _import_jobqueue()
    cluster_class = getattr(jobqueue, SYSTEMS[kind].cluster_class)

    accepted = _argument_names(cluster_class, cluster_class.job_cls, jobqueue.core.Job)
    nodes = root.mapping(f"a {kind} cluster file", [*_OUR_KEYS, *accepted])
    arguments = {name: _argument(name, node) for name, node in nodes.items() if name not in _OUR_KEYS}
    configured = dask.config.get(f"jobqueue.{arguments.get('config_name', kind)}", {})
    for name in _EXTENDED_ARGUMENTS:
        arguments.setdefault(name, configured.get(name.replace("_", "-")))

    if not arguments.get("python"):
        arguments["python"] = shlex.split(configured["python"]) if configured.get("python") else [sys.executable]

    def in_effect(name: str) -> Any:
        return arguments.get(name) or configured.get(name)

    for name, example in (("cores", "4"), ("memory", "8GB")):
        if not in_effect(name):
            raise root.error(f"{name} is missing. Add each job's share, such as `{name}: {example}`.")
    if "processes" in nodes and in_effect("cores") % arguments["processes"] != 0:
        raise nodes["processes"].error("processes must divide cores, which they share. Leave it out for one process.")

    walltime = in_effect("walltime")
    seconds = walltime_seconds(str(walltime), kind) if walltime else None
    if "walltime" in nodes and not seconds:
        example = "02:00 (hours and minutes)" if kind == "lsf" else "02:00:00"
        raise nodes["walltime"].error(f"walltime cannot be {walltime}. Write it like {example}.")

    jobs = single(nodes["jobs"], "jobs", _OUR_KEYS["jobs"]) if "jobs" in nodes else _OUR_KEYS["jobs"].default
    return ClusterFile(path, kind, jobs, cluster_class, arguments, seconds)


def _import_jobqueue() -> ModuleType:
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    try:
        import cryptography  # noqa: F401 (Dask makes the TLS keys with it)
        import dask_jobqueue
    except ImportError:
        raise InputError("`cluster` needs dask-jobqueue. In biomedpy's folder: pip install '.[cluster]'") from None
    if signal.getsignal(signal.SIGINT) is not on_ctrl_c:  # importing dask_jobqueue makes Ctrl-C exit with status 0
        signal.signal(signal.SIGINT, on_ctrl_c)
    return dask_jobqueue


def _argument_names(*classes: Any) -> list[str]:
    """Those of the classes' constructors that a file may give."""
    return [
        parameter.name
        for each in classes
        for parameter in inspect.signature(each.__init__).parameters.values()
        if parameter.kind != parameter.VAR_KEYWORD and parameter.name not in _REFUSED_ARGUMENTS
    ]


def _argument(name: str, node: Node) -> Any:
    if name in _TYPED_ARGUMENTS:
        return single(node, name, _TYPED_ARGUMENTS[name])
    is_htcondor_directives = name == "job_extra_directives" and isinstance(node.value, dict)
    if name == "scheduler_options" or is_htcondor_directives:
        return {_line(key, name, node): _argument(key, child) for key, child in node.mapping(name).items()}
    if node.value is None:
        return None
    if name == "job_script_prologue":  # the one place for shell
        return [item.text(f"each item of {name}") for item in node.items()]
    if name in _LIST_ARGUMENTS:
        return [_line(item.text(f"each item of {name}"), name, item) for item in node.items()]
    if name in _SIZE_ARGUMENTS:
        return _size(name, node)
    if name == "shebang" and not node.text(name).startswith("#!"):  # anything else would run as shell
        raise node.error('shebang must start with #!, and needs quotes, as in `shebang: "#!/bin/bash"`.')
    return _line(node.text(name), name, node)


def _line(text: str, name: str, node: Node) -> str:
    """What followed a line break would be a line of the job's script."""
    if not text.isprintable():
        raise node.error(f"{name} holds a line break or another control character. Write it on one line.")
    return text


def _size(name: str, node: Node) -> Any:
    with suppress(ValueError):
        if parse_bytes(node.text(name)) >= _SMALLEST_SIZE_BYTES:
            return node.value
    raise node.error(f"{name} must be a size with its unit, such as 8GB.")
