"""Checks that a cluster runs the same Python, Dask and biomedpy as this process.

Dask promises nothing between versions, and fails in ways that do not say so.
"""

import logging
from contextlib import suppress
from typing import Any

import distributed
from distributed import Client

from biomedpy.errors import InputError
from biomedpy.execution.cluster import remote_tasks
from biomedpy.execution.cluster.dask_internals import scheduler_version

logger = logging.getLogger("biomedpy")

_ANSWER_SECONDS = 10


def worker_mismatch(address: str, theirs: str, ours: str) -> str:
    return f"the worker at {address} has {theirs}, but this is {ours}. Install the same on every worker."


def check_versions(client: Client) -> None:
    """Of the workers that answer in time. Every batch checks its biomedpy again, for workers that join later."""
    with suppress(OSError):
        versions = client.sync(client.get_versions, callback_timeout=_ANSWER_SECONDS)
        _warn_of_other_scheduler(versions)
        _check_pythons(versions)  # first, as the next check sends code, which cannot travel between Pythons
        _check_biomedpy(client)


def check_refusing_scheduler(address: str, timeout: float) -> None:
    """After a failure to connect: raises if the scheduler's version explains it."""
    theirs = scheduler_version(address, timeout)
    if theirs is not None and theirs != distributed.__version__:
        raise InputError(
            f"{address}: the scheduler runs distributed {theirs}, but this is {distributed.__version__}. "
            "Install the same version for both."
        )


def _warn_of_other_scheduler(versions: dict[str, Any]) -> None:
    """Only a warning, as a neighbouring version often works."""
    ours = versions["client"]["packages"]["distributed"]
    theirs = versions["scheduler"]["packages"]["distributed"]
    if theirs != ours:
        logger.warning("The scheduler runs distributed %s, but this is %s. If the run fails, match them.", theirs, ours)


def _check_pythons(versions: dict[str, Any]) -> None:
    ours = _python_of(versions["client"])
    for address, of_worker in versions["workers"].items():
        theirs = _python_of(of_worker)
        if theirs != ours:
            raise InputError(worker_mismatch(address, theirs, ours))


def _python_of(process: dict[str, Any]) -> str:
    major, minor = process["packages"]["python"].split(".")[:2]
    return f"Python {major}.{minor}"


def _check_biomedpy(client: Client) -> None:
    ours = remote_tasks.installed()
    by_worker = client.sync(client.run, remote_tasks.installed, on_error="ignore", callback_timeout=_ANSWER_SECONDS)
    for address, theirs in by_worker.items():
        if theirs != ours:
            raise InputError(worker_mismatch(address, theirs, ours))
