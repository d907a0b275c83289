"""Feeds batches to a cluster, a bounded number at a time, and commits the results as they arrive."""

import logging
import pickle
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from typing import Any

from distributed import Client, KilledWorker

from biomedpy.data.dataset import Dataset
from biomedpy.errors import InputError, RunError
from biomedpy.execution import envoys
from biomedpy.execution.batching import Batch, missing_batches
from biomedpy.execution.progress import Progress
from biomedpy.exploration.plan import Plan
from biomedpy.store.records import Outcome
from biomedpy.store.writer import Delivery, RunWriter

logger = logging.getLogger("biomedpy")

_BATCHES_PER_THREAD = 3
_SHORTEST, _LONGEST = 0.05, 2.0  # a batch's estimated seconds
_MAX_LOSSES = 3  # each is four workers' deaths, by Dask's default
_RESUME = "Stored trials are safe. Run the same command to resume."


def _mismatch(found: str) -> str:
    return f"{found}, but this is {envoys.installed()}. Install the same on every worker."


def check_workers(client: Client) -> None:
    """Those connected now. Every task checks again, for workers that join later."""
    for address, found in client.run(envoys.installed, on_error="ignore").items():
        if found != envoys.installed():
            raise InputError(_mismatch(f"the worker at {address} has {found}"))


class Feeder:
    def __init__(self, client: Client, writer: RunWriter, progress: Progress, tend: Callable[[], None]) -> None:
        """`tend` is called about once a second, to look after the cluster's workers."""
        self._client, self._writer, self._progress, self._tend = client, writer, progress, tend
        self._call = uuid.uuid4().hex
        self._executor = client.get_executor(pure=False)
        self._flying: dict[futures.Future[Any], Batch] = {}
        self._again: deque[Batch] = deque()
        self._held: dict[Dataset, Any] = {}
        self._threads = 0
        self._next_look, self._next_complaint = 0.0, time.monotonic() + 15

    def train(self, plan: Plan) -> None:
        batches = missing_batches(plan, self._writer, self._target_seconds)
        try:
            while True:
                self._look_at_cluster()
                while len(self._flying) < _BATCHES_PER_THREAD * max(self._threads, 1):
                    if not (batch := self._again.popleft() if self._again else next(batches, None)):
                        break
                    self._submit(batch)
                self._progress.show()
                if not self._flying:
                    return
                self._collect(futures.wait(self._flying, timeout=0.5, return_when=futures.FIRST_COMPLETED).done)
        except (OSError, futures.CancelledError) as error:
            raise RunError(f"lost the connection to the scheduler ({error or 'it went away'}). {_RESUME}") from None
        finally:
            self._finish()

    def _target_seconds(self) -> float:
        """Batches shrink towards the end, so that all workers finish together."""
        return min(max(self._progress.cost_left / (8 * max(self._threads, 1)), _SHORTEST), _LONGEST)

    def _look_at_cluster(self) -> None:
        if self._client.status != "running":
            raise futures.CancelledError
        if (now := time.monotonic()) < self._next_look:
            return
        self._next_look = now + 1
        self._tend()
        self._threads = sum(self._client.sync(self._client.scheduler.ncores, callback_timeout=20).values())
        if self._threads:
            self._next_complaint = now + 15
        elif now > self._next_complaint:
            self._next_complaint = now + 300
            logger.warning("No worker is connected to %s. Waiting; Ctrl-C stops.", self._client.scheduler.address)

    def _submit(self, batch: Batch) -> None:
        if batch.dataset not in self._held:
            in_use = {other.dataset for other in self._flying.values()}
            self._held = {dataset: held for dataset, held in self._held.items() if dataset in in_use}
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")  # once per table, and on purpose
                self._held[batch.dataset] = self._client.submit(envoys.hold, pickle.dumps(batch.dataset), pure=False)
        arguments = envoys.installed(), self._call, self._held[batch.dataset], pickle.dumps(batch.portions)
        self._flying[self._executor.submit(envoys.train, *arguments)] = batch

    def _collect(self, done: set[futures.Future[Any]]) -> None:
        arrived: list[tuple[Delivery, float]] = []
        try:
            for future in done:
                batch = self._flying.pop(future)
                if delivery := self._delivery(future, batch):
                    arrived.append((delivery, batch.seconds))
        finally:
            self._writer.commit(delivery for delivery, _ in arrived)
        for delivery, seconds in arrived:
            self._progress.advance(len(delivery.trials), delivery.failed, seconds)

    def _delivery(self, future: futures.Future[Any], batch: Batch) -> Delivery | None:
        if (error := future.exception()) is None:
            if isinstance(result := future.result(), str):
                raise RunError(f"{_mismatch(result)} {_RESUME}")
            return pickle.loads(result)
        if not isinstance(error, KilledWorker):
            raise RunError(f"a worker could not run its batch: {type(error).__name__}: {error}. {_RESUME}")
        # Dask blames every task that sat on the dead workers. Alone, the innocent ones get through.
        batch.losses += 1
        self._held.pop(batch.dataset, None)  # it may have been blamed too
        if batch.losses < _MAX_LOSSES:
            self._again.extend(batch.singles())
            return None
        delivery, [(split_key, _, [(recipe_key, _)])] = Delivery(), batch.portions
        delivery.add_trial(
            split_key, recipe_key, Outcome.failure("its workers kept dying. Give them more memory or walltime.")
        )
        return delivery

    def _finish(self) -> None:
        if self._client.status != "running":
            return
        with suppress(Exception):  # the cluster may be gone, and then there is nothing to stop
            self._executor.shutdown(wait=False)  # cancels what has not finished
            self._client.sync(self._client.run, envoys.finish, self._call, on_error="ignore", callback_timeout=2)
