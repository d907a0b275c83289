"""Where trials run: this machine, a Dask scheduler, or a batch system."""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import dask
from dask.system import CPU_COUNT  # heeds CPU affinity and cgroup quotas
from distributed import Client, LocalCluster

from biomedpy.errors import InputError
from biomedpy.execution.feeding import check_workers

_PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Connection:
    client: Client
    tend: Callable[[], None] = lambda: None


Cluster = AbstractContextManager[Connection]


@contextmanager
def closing_quickly(resource: Client | LocalCluster) -> Iterator[None]:
    """A dead peer or a busy thread must not keep an interrupted user waiting."""
    try:
        yield
    finally:
        with suppress(OSError):
            resource.close(timeout=1.5)


@contextmanager
def local(workers: int | None) -> Iterator[Connection]:
    """Threads of this process: kernels release the GIL, and a process would spend 2 s on imports."""
    quiet = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.limit": "1h"}
    with dask.config.set(quiet):
        cluster = LocalCluster(
            n_workers=1,
            threads_per_worker=workers or CPU_COUNT,
            processes=False,
            protocol="inproc://",  # no socket that another user of this machine could send tasks to
            memory_limit=0,  # Dask would count the caller's memory, and pause for good
            dashboard_address="127.0.0.1:0",  # Dask starts its HTTP servers even without a dashboard
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
    with closing_quickly(cluster), closing_quickly(client := Client(cluster, set_as_default=False)):
        yield Connection(client)


@contextmanager
def borrowed(client: Client) -> Iterator[Connection]:
    if client.status != "running" or client.asynchronous:
        raise InputError("client must be a running, synchronous distributed.Client.")
    check_workers(client)
    yield Connection(client)


@contextmanager
def at_address(address: str) -> Iterator[Connection]:
    """TLS comes from Dask's own configuration."""
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(
            f"{address}: cannot connect to a scheduler there ({error.__cause__ or error}). Check the address, that the "
            "scheduler is running, and for tls:// the certificates in Dask's configuration."
        ) from None
    with closing_quickly(client), borrowed(client) as connection:
        yield connection


@contextmanager
def from_scheduler_file(path: Path) -> Iterator[Connection]:
    """Dask would wait for ever for a missing file."""
    deadline = time.monotonic() + _PATIENCE_SECONDS  # a scheduler that was just started may still be writing it
    while True:
        try:
            address = json.loads(path.read_bytes())["address"]
            break
        except (OSError, ValueError, KeyError, TypeError):
            if time.monotonic() > deadline:
                problem = "this is not a Dask scheduler file" if path.exists() else "there is no such scheduler file"
                raise InputError(f"{path}: {problem}. `dask scheduler --scheduler-file {path}` writes one.") from None
            time.sleep(0.2)
    with at_address(address) as connection:
        yield connection
