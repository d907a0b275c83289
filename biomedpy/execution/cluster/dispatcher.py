"""Takes batches to workers, and each table once to each worker.

Left to itself, Dask piles tasks on the worker that holds their input, and drops the other workers' copies of it
whenever they pause. So a batch names the least busy worker, and depends on the table only until that worker has it.
Dask may still move a batch, to an idle worker or from a dead one. A worker without the table then sends it back.
"""

import logging
import pickle
import uuid
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent import futures
from contextlib import suppress
from typing import Any

from distributed import Client, Future, KilledWorker

from biomedpy.data.dataset import Dataset
from biomedpy.errors import InputError, RunError
from biomedpy.execution import worker_state
from biomedpy.execution.cluster import remote_tasks
from biomedpy.execution.cluster.batching import Batch
from biomedpy.execution.cluster.dask_internals import on_loop_of, ready_threads
from biomedpy.store.rows import BatchResult

logger = logging.getLogger("biomedpy")

_BATCHES_PER_THREAD = 3
_SILENCE_SECONDS = 60  # after which a scheduler counts as lost


def _mismatch(address: str, found: str, expected: str) -> str:
    return f"the worker at {address} has {found}, but this is {expected}. Install the same on every worker."


def check_workers(client: Client) -> None:
    """Those that answer now. Every batch checks again, for workers that join later."""

    def python(versions: Any) -> str:
        return "Python " + ".".join(versions["packages"]["python"].split(".")[:2])

    with suppress(OSError):
        versions = client.sync(client.get_versions, callback_timeout=10)
        ours, found = (versions[side]["packages"]["distributed"] for side in ("client", "scheduler"))
        if found != ours:  # a neighbouring version often works
            logger.warning(
                "The scheduler runs distributed %s, but this is %s. If the run fails, match them.", found, ours
            )
        for address, theirs in versions["workers"].items():  # first, as code cannot travel between Pythons
            if python(theirs) != python(versions["client"]):
                raise InputError(_mismatch(address, python(theirs), python(versions["client"])))
        for address, found in client.sync(
            client.run, remote_tasks.installed, on_error="ignore", callback_timeout=10
        ).items():
            if found != remote_tasks.installed():
                raise InputError(_mismatch(address, found, remote_tasks.installed()))


async def _result(future: Future) -> remote_tasks.Reply:
    """Dask's own executor hangs or fails when a worker dies between finishing a task and handing it over."""
    try:
        return await future
    finally:
        future.release()


class Dispatcher:
    def __init__(self, client: Any) -> None:
        self.flying: dict[futures.Future[remote_tasks.Reply], tuple[Batch, str | None]] = {}
        self.threads = 0
        self._client, self._call = client, uuid.uuid4().hex
        self._workers: dict[str, int] = {}  # the threads of each
        self._loads: Counter[str | None] = Counter()  # batches, by the worker that they were sent to
        self._tables: dict[Dataset, str] = {}
        self._held: dict[Dataset, Future] = {}
        self._supplied: set[tuple[str | None, Dataset]] = set()

    def refresh_workers(self) -> list[Batch]:
        """Takes back the batches of workers that have gone, as Dask would keep them waiting for those very workers."""
        self._workers = ready_threads(self._client, _SILENCE_SECONDS)
        self.threads = sum(self._workers.values())
        stranded = [future for future, (_, worker) in self.flying.items() if worker and worker not in self._workers]
        return [self._land(future) for future in stranded if future.cancel()]

    def _land(self, future: futures.Future[remote_tasks.Reply]) -> Batch:
        batch, worker = self.flying.pop(future)
        self._loads[worker] -= 1
        return batch

    @property
    def has_room(self) -> bool:
        """Even with no worker, as an adaptive cluster grows only when tasks are waiting."""
        return len(self.flying) < _BATCHES_PER_THREAD * max(self.threads, 1)

    def send(self, batch: Batch) -> None:
        worker = min(self._workers, key=lambda each: self._loads[each] / self._workers[each], default=None)
        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        if (dataset := batch.dataset) not in self._tables:
            self._tables[dataset] = uuid.uuid4().hex
            worker_state.local_tables[self._tables[dataset]] = dataset
        is_local = (worker or "").startswith("inproc://")
        held = None if is_local or (worker, dataset) in self._supplied else self._hold(dataset)
        # A cluster's workers are processes already, as many as the user gave memory for.
        apart = batch.has_code or (batch.holds_gil and is_local and self.threads > 1)
        work = pickle.dumps((batch.splits, batch.is_tiny, apart))
        arguments = self._call, self._tables[dataset], held, work, remote_tasks.installed()
        future = self._client.submit(remote_tasks.train, *arguments, pure=False, **place)
        self.flying[on_loop_of(self._client, _result(future))] = batch, worker
        self._loads[worker] += 1

    def _hold(self, dataset: Dataset) -> Future:
        if dataset not in self._held:
            in_use = {batch.dataset for batch, _ in self.flying.values()}
            self._held = {other: held for other, held in self._held.items() if other in in_use}
            pickled = pickle.dumps(dataset, pickle.HIGHEST_PROTOCOL)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")  # once per table, and on purpose
                self._held[dataset] = self._client.submit(remote_tasks.hold, pickled, pure=False, priority=1)
        return self._held[dataset]

    def arrivals(self, timeout: float) -> Iterator[tuple[Batch, BatchResult | KilledWorker | None]]:
        """None comes with a batch that has to be sent again."""
        for future in futures.wait(self.flying, timeout, futures.FIRST_COMPLETED).done:
            batch = self._land(future)
            if isinstance(error := future.exception(), KilledWorker):
                self._held.pop(batch.dataset, None)  # it may have been blamed too
                yield batch, error
                continue
            if isinstance(error, futures.CancelledError):
                raise error
            if error:
                raise RunError(f"a worker could not run its batch: {type(error).__name__}: {error}.")
            address, found, pickled = future.result()
            if found != remote_tasks.installed():
                raise RunError(_mismatch(address, found, remote_tasks.installed()))
            (self._supplied.add if pickled else self._supplied.discard)((address, batch.dataset))
            yield batch, pickle.loads(pickled) if pickled else None

    def cancel_all(self) -> None:
        """Stops what is still running, and takes the tables off the workers."""
        worker_state.finish(self._call)
        with suppress(Exception):  # the cluster may be gone, and then there is nothing to stop
            for future in self.flying:
                future.cancel()
            for held in self._held.values():
                held.release()
            if self._client.status == "running":
                self._client.sync(
                    self._client.run, remote_tasks.finish, self._call, on_error="ignore", callback_timeout=1
                )
