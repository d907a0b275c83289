"""Connections to workers: threads of this process, or those of a running Dask scheduler. `jobs` starts batch jobs."""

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
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Security
from distributed.versions import VersionMismatchWarning

from biomedpy.errors import InputError
from biomedpy.execution.cluster import exposure
from biomedpy.execution.cluster.dask_internals import drop_unread_timeouts, stay_off_the_network
from biomedpy.execution.cluster.versions import check_refusing_scheduler, check_versions

ANY_LOOPBACK_PORT = "127.0.0.1:0"  # for the HTTP servers that Dask starts even without a dashboard

_PATIENCE_SECONDS = 10  # for a scheduler to answer, or to write its file
_FILE_POLL_SECONDS = 0.2
_CLOSING_SECONDS = 10
_HURRIED_CLOSING_SECONDS = 1.5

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
    tend: Callable[[int], None] | None = None  # looks after the workers: called each second, with the good trials
    vets_workers: bool = False  # the table is private and the scheduler has no TLS, so each worker must be on loopback


# Nothing starts or connects until it is entered, and leaving it closes what it opened.
Cluster = AbstractContextManager[Connection]


@contextmanager
def local(threads: int | None) -> Iterator[Connection]:
    """Threads of this process, by default one a core. Kernels release the GIL, and processes would each import."""
    stay_off_the_network()
    with dask_silenced(), ExitStack() as stack:
        with dask.config.set(_LOCAL_SETTINGS):
            cluster = LocalCluster(
                n_workers=1,
                threads_per_worker=threads or CPU_COUNT,
                processes=False,
                protocol="inproc://",  # no socket that another user of this machine could send tasks to
                security=Security(require_encryption=False),
                memory_limit=0,  # Dask would count the caller's memory, and pause for good
                dashboard_address=ANY_LOOPBACK_PORT,
                worker_dashboard_address=ANY_LOOPBACK_PORT,
                scheduler_kwargs={"dashboard": False},
                silence_logs=False,
            )
        stack.enter_context(closing_quickly(cluster))
        # A thread that is compiling, or inside scikit-learn, cannot be stopped. It ends after that call.
        stack.callback(cluster.sync, cluster.workers[0].close, executor_wait=False)
        client = stack.enter_context(closing_quickly(Client(cluster, set_as_default=False)))
        yield Connection(client)


@contextmanager
def borrowed(client: Client, private: bool = True) -> Iterator[Connection]:
    """The caller's client, which is left open. What is `private` does not leave this machine unencrypted."""
    if not isinstance(client, Client) or client.status != "running" or client.asynchronous:
        raise InputError("client must be a running, synchronous distributed.Client.")
    address = client.scheduler.address
    if private:
        exposure.check_scheduler(address)
        exposure.check_workers(client.nthreads())
    check_versions(client)
    yield Connection(client, vets_workers=private and not exposure.is_encrypted(address))


@contextmanager
def at_address(address: str, private: bool = True) -> Iterator[Connection]:
    """TLS comes from Dask's own configuration."""
    if not address.strip():
        raise InputError("the scheduler's address is empty. Give one such as tls://head-node:8786.")
    if private:
        exposure.check_scheduler(address)
    with dask_silenced(), closing_quickly(_connect(address)) as client, borrowed(client, private) as connection:
        yield connection


@contextmanager
def from_scheduler_file(path: Path, private: bool = True) -> Iterator[Connection]:
    with at_address(_address_in(path), private) as connection:
        yield connection


def _connect(address: str) -> Client:
    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):  # check_versions words it
            return Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except Exception as error:  # whatever listens there may answer anything
        check_refusing_scheduler(address, _PATIENCE_SECONDS / 5)
        reason = re.sub(r"^in <.*?>: ", "", str(error.__cause__ or error))  # without the repr of Dask's connector
        raise InputError(
            f"{address}: cannot connect to a scheduler there ({reason}). Check the address, that "
            "the scheduler is running, and for tls:// the certificates in Dask's configuration."
        ) from None


def _address_in(scheduler_file: Path) -> str:
    """A scheduler that was just started may still be writing its file. Dask would wait for that for ever."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return str(json.loads(scheduler_file.read_bytes())["address"])
        if time.monotonic() > deadline:
            break
        time.sleep(_FILE_POLL_SECONDS)
    problem = "this is not a Dask scheduler file" if scheduler_file.exists() else "there is no such scheduler file"
    raise InputError(f"{scheduler_file}: {problem}. Start Dask's scheduler with this as its file.")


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
def closing_quickly(client_or_cluster: Any) -> Iterator[Any]:
    """A dead peer must not keep an interrupted user waiting. Only for what we opened, with an event loop of its own."""
    drop_unread_timeouts(client_or_cluster)
    try:
        yield client_or_cluster
    finally:
        timeout = _HURRIED_CLOSING_SECONDS if sys.exception() else _CLOSING_SECONDS
        with suppress(OSError):
            client_or_cluster.close(timeout=timeout)
