"""All that reaches past Dask's documented interface. pyproject.toml bounds its versions, and a test tries each."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from distributed import Security, rpc
from distributed.comm import inproc


def stay_off_the_network() -> None:
    """Dask would look up the route to a public address, only to name its queues, and warn when it is offline."""
    if not inproc.global_manager._ip:
        inproc.global_manager._ip = "127.0.0.1"


def ready_threads(client: Any, timeout: float) -> dict[str, int]:
    """By worker. The documented `nthreads` counts workers that are paused or leaving too."""
    return client.sync(client.scheduler.ncores_running, callback_timeout=timeout)


def scheduler_version(address: str, timeout: float) -> str | None:
    """Of distributed, asked without a Client, whose handshake another version may refuse. None if nothing answers."""

    async def ask() -> str:
        security = Security().get_connection_args("client")
        async with rpc(address, connection_args=security, timeout=timeout) as scheduler:
            versions = await asyncio.wait_for(scheduler.versions(), timeout)
        return versions["packages"]["distributed"]

    with suppress(Exception), ThreadPoolExecutor(1) as thread:  # a notebook's own thread has a loop already
        return thread.submit(asyncio.run, ask()).result()
    return None


def on_loop_of(client: Any, coroutine: Coroutine[Any, Any, Any]) -> Future[Any]:
    """Runs the coroutine on the client's event loop, from any thread."""
    return asyncio.run_coroutine_threadsafe(coroutine, client.loop.asyncio_loop)


def new_job(cluster: Any, name: str) -> Any:
    """dask-jobqueue's handle of a job that the cluster does not track."""
    address = cluster.scheduler.contact_address or cluster.scheduler.address
    job_class = cluster.new_spec["cls"]
    return job_class(address, name=name, **cluster.new_spec["options"])
