"""Where trials run: this machine, a Dask scheduler, or a batch system."""

import json
import logging
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask
import distributed
from distributed import Client, LocalCluster, Security
from distributed.versions import VersionMismatchWarning

from biomedpy.errors import InputError
from biomedpy.execution.cluster.dask_internals import scheduler_version, stay_off_the_network
from biomedpy.execution.cluster.dispatcher import check_workers
from biomedpy.execution.local.processes import local_threads

_PATIENCE_SECONDS = 10

# Dask's configuration may be written for a site's cluster, and these parts of it would harm a local run.
_LOCAL_SETTINGS: dict[str, Any] = {
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.idle-timeout": None,
    "distributed.scheduler.worker-ttl": None,  # a laptop may sleep
    "distributed.worker.http.routes": [],
    "distributed.worker.lifetime.duration": None,
    "distributed.worker.profile.enabled": False,
}


@dataclass(frozen=True)
class Connection:
    client: Client
    tend: Callable[[int], None] | None = None  # looks after the workers: called each second, with the trials stored


Cluster = AbstractContextManager[Connection]


def choose_cluster(
    client: Any = None,
    workers: int | None = None,
    scheduler: str | None = None,
    scheduler_file: Any = None,
    cluster: Any = None,
) -> Cluster:
    """Checks the arguments. Nothing starts until the result is entered."""
    if len(named := [name for name, value in dict(locals()).items() if value is not None]) > 1:
        raise InputError(f"`{named[0]}` and `{named[1]}` each say where to train. Keep one.")
    if workers is not None and workers < 1:
        raise InputError("`workers` is a number of local threads, from 1.")
    if cluster is not None:
        from biomedpy.execution.cluster.cluster_file import read_cluster_file
        from biomedpy.execution.cluster.jobs import batch_jobs

        return batch_jobs(read_cluster_file(Path(cluster)))
    if scheduler_file is not None:
        return from_scheduler_file(Path(scheduler_file))
    if scheduler is not None:
        return at_address(scheduler)
    return local(workers) if client is None else borrowed(client)


@contextmanager
def dask_silenced() -> Iterator[None]:
    """Dask logs tracebacks for faults that we recover from, or explain ourselves."""
    with ExitStack() as stack:
        for name in ("distributed", "distributed.client", "distributed.gc", "tornado.application"):
            logger = logging.getLogger(name)
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield


@contextmanager
def closing_quickly(resource: Any) -> Iterator[Any]:
    """A dead peer must not keep an interrupted user waiting."""
    try:
        yield resource
    finally:
        with suppress(OSError):
            resource.close(timeout=1.5 if sys.exception() else 10)


@contextmanager
def local(workers: int | None) -> Iterator[Connection]:
    """Threads of this process: kernels release the GIL, and a process would spend 2 s on imports."""
    stay_off_the_network()
    with dask_silenced(), ExitStack() as stack:
        with dask.config.set(_LOCAL_SETTINGS):
            cluster = LocalCluster(
                n_workers=1,
                threads_per_worker=local_threads(workers),
                processes=False,
                protocol="inproc://",  # no socket that another user of this machine could send tasks to
                security=Security(require_encryption=False),
                memory_limit=0,  # Dask would count the caller's memory, and pause for good
                dashboard_address="127.0.0.1:0",  # Dask starts its HTTP servers even without a dashboard
                worker_dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=False,
            )
        stack.enter_context(closing_quickly(cluster))
        # A thread that is compiling, or inside scikit-learn, cannot be stopped. It ends after that call.
        stack.callback(cluster.sync, cluster.workers[0].close, executor_wait=False)
        yield Connection(stack.enter_context(closing_quickly(Client(cluster, set_as_default=False))))


@contextmanager
def borrowed(client: Client) -> Iterator[Connection]:
    if not isinstance(client, Client) or client.status != "running" or client.asynchronous:
        raise InputError("client must be a running, synchronous distributed.Client.")
    check_workers(client)
    yield Connection(client)


def _check_scheduler_version(address: str) -> None:
    """Dask promises nothing between versions, and fails in ways that do not say so."""
    if (theirs := scheduler_version(address, _PATIENCE_SECONDS / 5)) not in (None, distributed.__version__):
        raise InputError(
            f"{address}: the scheduler runs distributed {theirs}, but this is {distributed.__version__}. "
            "Install the same version for both."
        )


@contextmanager
def at_address(address: str) -> Iterator[Connection]:
    """TLS comes from Dask's own configuration."""
    if not address.strip():
        raise InputError("the scheduler's address is empty. Give one such as tls://head-node:8786.")
    with dask_silenced():
        try:
            with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):  # see check_workers
                client = Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
        except Exception as error:  # whatever listens there may answer anything
            _check_scheduler_version(address)
            reason = re.sub(r"^in <.*?>: ", "", str(error.__cause__ or error))
            raise InputError(
                f"{address}: cannot connect to a scheduler there ({reason}). Check the address, that "
                "the scheduler is running, and for tls:// the certificates in Dask's configuration."
            ) from None
        with closing_quickly(client), borrowed(client) as connection:
            yield connection


@contextmanager
def from_scheduler_file(path: Path) -> Iterator[Connection]:
    """Dask would wait for ever for a missing file."""
    deadline = time.monotonic() + _PATIENCE_SECONDS  # a scheduler that was just started may still be writing it
    while True:
        try:
            address = str(json.loads(path.read_bytes())["address"])
            break
        except (OSError, ValueError, KeyError, TypeError):
            if time.monotonic() > deadline:
                problem = "this is not a Dask scheduler file" if path.exists() else "there is no such scheduler file"
                raise InputError(f"{path}: {problem}. Start Dask's scheduler with this as its file.") from None
            time.sleep(0.2)
    with at_address(address) as connection:
        yield connection
