"""Workers as batch jobs, through dask-jobqueue: their scheduler, their TLS keys and their script."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Security

from biomedpy.errors import InputError
from biomedpy.execution.cluster import remote_tasks
from biomedpy.execution.cluster.batch_systems import JobRefusedError
from biomedpy.execution.cluster.cluster_file import ClusterFile
from biomedpy.execution.cluster.connections import ANY_LOOPBACK_PORT, Connection, closing_quickly, dask_silenced
from biomedpy.execution.cluster.exposure import ENCRYPTED_SCHEMES, OR_INSECURE
from biomedpy.execution.cluster.job_queue import JobQueue
from biomedpy.execution.cluster.job_scripts import check_values, make_job

_SHORTEST_MARGIN_SECONDS = 20  # between a worker's retiring and the end of its walltime
_LONGEST_MARGIN_SECONDS = 300


@contextmanager
def batch_jobs(file: ClusterFile, private: bool = True) -> Iterator[Connection]:
    """Starts a scheduler in this process and submits the first job. The connection's `tend` submits the others."""
    if private and not _has_tls(file):
        raise InputError(
            f"{file.path}: with security off, your table would travel to the jobs without TLS, so that anyone on the "
            f"network could read it. Remove the `security` line, and each run makes its own keys. {OR_INSECURE}"
        )
    with dask_silenced(), ExitStack() as stack:
        with _blaming_settings(file):
            private_folder = stack.enter_context(_private_folder(file))
            arguments = _cluster_arguments(file, Path(private_folder).absolute())
            cluster = stack.enter_context(closing_quickly(_start_scheduler(file, arguments)))
        client = stack.enter_context(closing_quickly(Client(cluster, set_as_default=False)))
        client.register_worker_callbacks(remote_tasks.end_on_sigterm)
        queue = JobQueue(file, cluster, Path(arguments["log_directory"]))
        stack.callback(queue.cancel_all)
        try:
            queue.submit()
        except JobRefusedError as refusal:
            raise InputError(f"{file.path}: {refusal} Check this file's settings.") from None
        yield Connection(client, queue.tend)


def _has_tls(file: ClusterFile) -> bool:
    """With our keys, or with those of Dask's configuration if the file names an encrypted protocol."""
    if file.arguments.get("security", True):
        return True
    scheduler_options = file.arguments["scheduler_options"] or {}
    protocol = scheduler_options.get("protocol", file.arguments.get("protocol")) or "tcp"
    return protocol.removesuffix("://") in ENCRYPTED_SCHEMES


def job_script(file: ClusterFile) -> str:
    """For a dry run: nothing is started or left behind, and capitals stand for what only a real run knows."""
    with tempfile.TemporaryDirectory() as folder, _blaming_settings(file):
        arguments = _cluster_arguments(file, Path(folder))
        # These are the cluster's arguments, and not a job's.
        del arguments["scheduler_options"]
        del arguments["shared_temp_directory"]
        real_logs = arguments["log_directory"]
        scratch_logs = f"{folder}/logs"
        arguments["log_directory"] = scratch_logs  # since making a job creates that folder
        address = "tcp://SCHEDULER:PORT"
        if arguments["security"]:
            arguments.setdefault("protocol", "tls://")
            address = "tls://SCHEDULER:PORT"
        job = make_job(file.kind, file.cluster_class.job_cls, address, "biomedpy-1", arguments, real_logs)
        return job.job_script().replace(scratch_logs, real_logs).replace(Path(folder).as_posix(), "PRIVATE_FOLDER")


@contextmanager
def _blaming_settings(file: ClusterFile) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, RuntimeError, OSError) as error:
        reason = " ".join(str(error.__cause__ or error).split())
        raise InputError(f"{file.path}: {file.kind} cannot start with these settings: {reason}") from None


def _private_folder(file: ClusterFile) -> tempfile.TemporaryDirectory[str]:
    """For this run's TLS keys and logs. Only the user can read it, and it must be on a shared disk."""
    parent = Path(file.arguments["shared_temp_directory"] or "~").expanduser()
    return tempfile.TemporaryDirectory(prefix=".biomedpy-jobs-", dir=parent, ignore_cleanup_errors=True)


def _start_scheduler(file: ClusterFile, arguments: dict[str, Any]) -> Any:
    """Gives dask-jobqueue's cluster, with no job."""
    settings: dict[str, Any] = {}
    if not arguments["scheduler_options"]["dashboard"]:
        settings["distributed.scheduler.http.routes"] = []  # other users of a login node could read its pages
    with dask.config.set(settings):
        return file.cluster_class(silence_logs=False, **arguments)


def _cluster_arguments(file: ClusterFile, private_folder: Path) -> dict[str, Any]:
    """The file's arguments, with ours. Where both say something, the file's come last, and so win."""
    arguments: dict[str, Any] = {"processes": 1, "security": True} | file.arguments  # threads share one table
    our_scheduler_options = {"dashboard": False, "dashboard_address": ANY_LOOPBACK_PORT}
    arguments["log_directory"] = Path(arguments["log_directory"] or private_folder).expanduser().absolute().as_posix()
    check_values(file.kind, arguments)
    return arguments | {
        "security": _new_keys(private_folder) if arguments["security"] else None,
        "worker_extra_args": _worker_options(file.walltime_seconds) + (arguments["worker_extra_args"] or []),
        "scheduler_options": our_scheduler_options | (arguments["scheduler_options"] or {}),
        "shared_temp_directory": str(private_folder),
    }


def _worker_options(walltime: int | None) -> list[str]:
    # The batch system enforces the memory. Near its own limit, Dask would pause the worker for good.
    options = ["--memory-limit", "0", "--no-dashboard", "--dashboard-address", ANY_LOOPBACK_PORT]
    if walltime:
        # Workers retire at random, between one and two margins before the system would kill them.
        margin = max(walltime // 10, _SHORTEST_MARGIN_SECONDS)
        margin = min(margin, _LONGEST_MARGIN_SECONDS, walltime // 3)
        lifetime = walltime - 3 * margin // 2
        options += ["--lifetime", f"{lifetime}s", "--lifetime-stagger", f"{margin // 2}s"]
    return options


def _new_keys(folder: Path) -> Security:
    """One self-signed certificate for this run, which is also the only one that its processes trust."""
    keys = Security.temporary()
    certificate = folder / "tls.crt"
    certificate.write_text(keys.tls_ca_file)
    key = folder / "tls.key"
    key.write_text(keys.tls_worker_key)
    files = {"tls_ca_file": str(certificate)}
    for role in ("client", "scheduler", "worker"):
        files[f"tls_{role}_cert"] = str(certificate)
        files[f"tls_{role}_key"] = str(key)
    return Security(require_encryption=True, **files)
