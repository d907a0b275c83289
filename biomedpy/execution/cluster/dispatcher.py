"""Takes batches to workers, and each table once to each worker.

Left to itself, Dask piles tasks on the worker that holds their input, and drops the other workers' copies of it
whenever they pause. So a batch names the least busy worker, and depends on the table only until that worker has it.
Dask may still move a batch, to an idle worker or from a dead one. A worker without the table then sends it back.
"""

import pickle
import uuid
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent import futures
from contextlib import suppress
from typing import Any, NamedTuple

import distributed
from distributed import KilledWorker

from biomedpy.data.dataset import Dataset
from biomedpy.errors import RunError
from biomedpy.execution import worker_state
from biomedpy.execution.cluster import exposure, remote_tasks
from biomedpy.execution.cluster.batching import Batch
from biomedpy.execution.cluster.dask_internals import on_loop_of, ready_threads
from biomedpy.execution.cluster.versions import worker_mismatch
from biomedpy.execution.worker import Work
from biomedpy.store.rows import BatchResult

_BATCHES_PER_THREAD = 3
_SILENCE_SECONDS = 60  # after which a scheduler counts as lost
_FINISH_SECONDS = 1  # for workers to confirm that they have stopped

_PendingReply = futures.Future[remote_tasks.Reply]


class _Sent(NamedTuple):
    batch: Batch
    worker: str | None  # the address that it was meant for, or None if no worker was ready


class Dispatcher:
    def __init__(self, client: Any, vets_workers: bool = False) -> None:
        self._client = client
        self._vets_workers = vets_workers
        self._call_id = uuid.uuid4().hex  # workers keep their state for this call of `explore` under it
        self._threads_by_worker: dict[str, int] = {}
        self._pending: dict[_PendingReply, _Sent] = {}
        self._batches_by_worker: Counter[str | None] = Counter()  # of the pending ones
        self._table_ids: dict[Dataset, str] = {}
        self._table_tasks: dict[Dataset, distributed.Future] = {}
        self._supplied: set[tuple[str | None, Dataset]] = set()  # which worker is known to have which table
        self.threads = 0  # of all the workers that were ready at the last refresh

    @property
    def is_idle(self) -> bool:
        return not self._pending

    @property
    def has_room(self) -> bool:
        """Even with no worker, as an adaptive cluster grows only when tasks are waiting."""
        return len(self._pending) < _BATCHES_PER_THREAD * max(self.threads, 1)

    def refresh_workers(self) -> list[Batch]:
        """Takes back the batches of workers that have gone, as Dask would keep them waiting for those very workers."""
        self._threads_by_worker = ready_threads(self._client, _SILENCE_SECONDS)
        if self._vets_workers:
            exposure.check_workers(self._threads_by_worker)
        self.threads = sum(self._threads_by_worker.values())
        stranded = []
        for reply, (_, worker) in list(self._pending.items()):
            has_gone = worker is not None and worker not in self._threads_by_worker
            if has_gone and reply.cancel():  # which fails if it has already arrived
                stranded.append(self._take_back(reply))
        return stranded

    def send(self, batch: Batch) -> None:
        worker = self._least_busy_worker()
        is_local = worker is not None and worker.startswith("inproc://")
        # A cluster's workers are processes already, as many as the user gave memory for.
        in_child = batch.has_users_code or (batch.holds_gil and is_local and self.threads > 1)
        has_table = is_local or (worker, batch.dataset) in self._supplied
        # The first worker to join may be anywhere. It sends the batch back, and gets the table once it is vetted.
        withholds_table = self._vets_workers and worker is None
        preference = {"workers": [worker], "allow_other_workers": True} if worker else {}
        task = self._client.submit(
            remote_tasks.train,
            self._call_id,
            self._table_id(batch.dataset),
            None if has_table or withholds_table else self._table_task(batch.dataset),
            pickle.dumps(Work(batch.splits, batch.is_tiny, in_child)),
            remote_tasks.installed(),
            pure=False,
            **preference,
        )
        self._pending[on_loop_of(self._client, _reply_of(task))] = _Sent(batch, worker)
        self._batches_by_worker[worker] += 1

    def arrivals(self, timeout: float) -> Iterator[tuple[Batch, BatchResult | KilledWorker | None]]:
        """Each batch that has come back, with its results, its worker's death, or None if it must be sent again."""
        for reply in futures.wait(self._pending, timeout, futures.FIRST_COMPLETED).done:
            batch = self._take_back(reply)
            error = reply.exception()
            if error is None:
                yield batch, self._read_reply(batch, reply.result())
            elif isinstance(error, KilledWorker):
                self._table_tasks.pop(batch.dataset, None)  # Dask may have blamed the table's task too
                yield batch, error
            elif isinstance(error, futures.CancelledError):
                raise error
            else:
                raise RunError(f"a worker could not run its batch: {type(error).__name__}: {error}.")

    def cancel_all(self) -> None:
        """Stops what is still running, and takes the tables off the workers."""
        worker_state.finish(self._call_id)
        with suppress(Exception):  # the cluster may be gone, and then there is nothing to stop
            for reply in self._pending:
                reply.cancel()
            for task in self._table_tasks.values():
                task.release()
            if self._client.status == "running":
                self._client.sync(
                    self._client.run,
                    remote_tasks.finish,
                    self._call_id,
                    on_error="ignore",
                    callback_timeout=_FINISH_SECONDS,
                )

    def _least_busy_worker(self) -> str | None:
        def batches_per_thread(worker: str) -> float:
            return self._batches_by_worker[worker] / self._threads_by_worker[worker]

        return min(self._threads_by_worker, key=batches_per_thread, default=None)

    def _table_id(self, dataset: Dataset) -> str:
        if dataset not in self._table_ids:
            table_id = uuid.uuid4().hex
            self._table_ids[dataset] = table_id
            worker_state.local_tables[table_id] = dataset
        return self._table_ids[dataset]

    def _table_task(self, dataset: Dataset) -> distributed.Future:
        """A task whose result is the pickled table."""
        if dataset not in self._table_tasks:
            # Dask frees a table once nothing refers to its task.
            in_use = {sent.batch.dataset for sent in self._pending.values()}
            self._table_tasks = {other: task for other, task in self._table_tasks.items() if other in in_use}
            pickled = pickle.dumps(dataset, pickle.HIGHEST_PROTOCOL)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")  # once per table, and on purpose
                self._table_tasks[dataset] = self._client.submit(remote_tasks.hold, pickled, pure=False, priority=1)
        return self._table_tasks[dataset]

    def _take_back(self, reply: _PendingReply) -> Batch:
        batch, worker = self._pending.pop(reply)
        self._batches_by_worker[worker] -= 1
        return batch

    def _read_reply(self, batch: Batch, reply: remote_tasks.Reply) -> BatchResult | None:
        worker, installed, pickled_result = reply
        if installed != remote_tasks.installed():
            raise RunError(worker_mismatch(worker, installed, remote_tasks.installed()))
        if pickled_result is None:
            self._supplied.discard((worker, batch.dataset))
            return None
        self._supplied.add((worker, batch.dataset))
        return pickle.loads(pickled_result)


async def _reply_of(task: distributed.Future) -> remote_tasks.Reply:
    """Dask's own executor hangs or fails when a worker dies between finishing a task and handing it over."""
    try:
        return await task
    finally:
        task.release()
