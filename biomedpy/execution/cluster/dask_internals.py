"""All that reaches past Dask's documented interface. pyproject.toml bounds its versions, and a test tries each."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from distributed import Security, rpc
from distributed.comm import inproc
from distributed.core import Status


def stay_off_the_network() -> None:
    """Dask would look up the route to a public address, only to name its queues, and warn when it is offline."""
    if not inproc.global_manager._ip:
        inproc.global_manager._ip = "127.0.0.1"


def drop_unread_timeouts(client_or_cluster: Any) -> None:
    """Closing leaves two of Dask's sending loops waiting, and asyncio would log a wait that has just timed out."""

    def handle(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        is_unread = context["message"] == "Future exception was never retrieved"
        if not (is_unread and isinstance(context.get("exception"), TimeoutError)):
            loop.default_exception_handler(context)

    client_or_cluster.loop.asyncio_loop.set_exception_handler(handle)


def ready_threads(client: Any, timeout: float) -> dict[str, int]:
    """By worker. The documented `nthreads` counts workers that are paused or leaving too."""
    return client.sync(client.scheduler.ncores_running, callback_timeout=timeout)


def last_heartbeats(client: Any, timeout: float) -> dict[str, float]:
    """By worker, on the scheduler's clock. The documented `scheduler_info` would wait for ever."""
    workers = client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=timeout)["workers"]
    return {address: worker["last_seen"] for address, worker in workers.items()}


def tasks_on(client: Any, workers: set[str], keys: list[str], timeout: float) -> set[str]:
    """Those of the tasks that these workers are to run, or whose results they hold."""
    holders = client.sync(client.scheduler.who_has, keys=keys, callback_timeout=timeout)
    found = {key for key, addresses in holders.items() if not workers.isdisjoint(addresses)}
    for worker in workers:
        with suppress(KeyError):  # the scheduler has dropped it since
            found.update(client.sync(client.scheduler.processing, workers=[worker], callback_timeout=timeout)[worker])
    return found.intersection(keys)


async def fetch(task: Any) -> Any:
    """A task's result, or None if its worker went before handing it over.

    Awaiting the task would fetch it together with others, which then wait on the slowest and are cancelled with it.
    """
    await task._state.wait()
    if task.status != "finished":
        return await task  # which raises its error
    answer = await task.client.scheduler.gather(keys=[task.key])
    return answer["data"][task.key] if answer["status"] == "OK" else None


def has_forgotten(worker: Any, key: str, timeout: float) -> bool:
    """From any thread of the worker: whether no client holds that task any more, or the worker is closing."""

    async def ask() -> bool:
        states = await asyncio.wait_for(worker.scheduler.get_task_status(keys=[key]), timeout)
        return states[key] is None

    if worker.status in (Status.closing, Status.closed, Status.failed):
        return True
    with suppress(Exception):  # a worker that stays cut off closes
        return asyncio.run_coroutine_threadsafe(ask(), worker.loop.asyncio_loop).result(timeout)
    return False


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


def job_settings(cluster: Any) -> tuple[Any, str, dict[str, Any]]:
    """The class, the scheduler's address and the arguments with which dask-jobqueue's cluster would make a job."""
    address = cluster.scheduler.contact_address or cluster.scheduler.address
    return cluster.new_spec["cls"], address, cluster.new_spec["options"]
