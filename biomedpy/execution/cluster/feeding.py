"""Feeds batches to a cluster, a bounded number at a time, and commits the results as they arrive."""

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError

from distributed import KilledWorker

from biomedpy.errors import RunError
from biomedpy.execution.cluster.batching import Batch, Pace, batch_seconds, missing_batches
from biomedpy.execution.cluster.connections import Connection
from biomedpy.execution.cluster.dispatcher import Dispatcher
from biomedpy.execution.progress import Progress
from biomedpy.exploration.plan import Plan
from biomedpy.store.records import TrialResult
from biomedpy.store.rows import BatchResult
from biomedpy.store.writer import RunWriter

logger = logging.getLogger("biomedpy")

_LOSSES_ALLOWED = 3  # as by Dask's default
_RESUME = "Stored trials are safe. Run the same command to resume."

Meanwhile = Callable[[], object] | None


class Feeder:
    def __init__(self, connection: Connection, plan: Plan, writer: RunWriter, progress: Progress) -> None:
        self._client, self._tend, self._writer, self._progress = connection.client, connection.tend, writer, progress
        self._dispatcher = Dispatcher(connection.client)
        self._pace = Pace()
        self._fresh = missing_batches(plan, writer, self._target_seconds, self._pace)
        self._again: deque[Batch] = deque()
        self._suspects: deque[Batch] = deque()
        self._next_look, self._next_complaint = 0.0, time.monotonic() + 10

    def train(self, meanwhile: Meanwhile = None) -> None:
        """`meanwhile` is called once the workers are under way, unless they finish first."""
        try:
            self._feed(meanwhile)
        except RunError as error:
            first, _, log = str(error).partition("\n")
            raise RunError(f"{first} {_RESUME}\n{log}".rstrip()) from None
        except Exception as error:
            # A closing client fails in many ways, so its state says more than the error's type.
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise RunError(f"lost the connection to the scheduler. {_RESUME}") from error
        finally:
            self._dispatcher.cancel_all()

    def _feed(self, meanwhile: Meanwhile) -> None:
        dispatcher = self._dispatcher
        while True:
            self._look_at_cluster()
            while dispatcher.has_room and (batch := self._next_batch()):
                dispatcher.send(batch)
            self._progress.show()
            if not dispatcher.flying:
                return
            if meanwhile and self._progress.done:
                meanwhile()
                meanwhile = None
            self._collect()

    def _next_batch(self) -> Batch | None:
        if batch := self._again.popleft() if self._again else next(self._fresh, None):
            return batch
        return self._suspects.popleft() if self._suspects and not self._dispatcher.flying else None

    def _target_seconds(self) -> float:
        return batch_seconds(self._dispatcher.threads, self._progress.cost_left * self._pace.ratio)

    def _look_at_cluster(self) -> None:
        if self._client.status != "running":
            raise CancelledError
        if (now := time.monotonic()) < self._next_look:
            return
        if self._tend:
            self._tend(self._progress.done)
        for batch in self._dispatcher.refresh_workers():
            batch.losses += 1
            if batch.losses > _LOSSES_ALLOWED:
                self._blame(batch)
            else:
                self._again.append(batch)
        self._next_look = time.monotonic() + 1
        if self._dispatcher.threads:
            self._next_complaint = now + 10
        elif now > self._next_complaint and not self._tend:
            self._next_complaint = now + 300
            logger.warning("No worker is ready at %s. Waiting; Ctrl-C stops.", self._client.scheduler.address)

    def _collect(self) -> None:
        arrived: list[tuple[BatchResult, float]] = []
        try:
            for batch, reply in self._dispatcher.arrivals(timeout=0.5):
                if reply is None:
                    self._again.append(batch)
                elif isinstance(reply, KilledWorker):
                    self._next_look = 0  # or the next batch would go to the dead worker, and share the blame
                    self._blame(batch)
                else:
                    self._pace.observe(batch, reply)
                    arrived.append((reply, batch.seconds))
        finally:
            self._store(arrived)

    def _store(self, arrived: list[tuple[BatchResult, float]]) -> None:
        if arrived:
            self._writer.commit(batch_result for batch_result, _ in arrived)
        for batch_result, seconds in arrived:
            self._progress.advance(len(batch_result.trials), batch_result.failed, seconds)

    def _blame(self, batch: Batch) -> None:
        """Its workers keep dying, but other batches sat on them too. Only a trial that ran alone is at fault."""
        if batch.trials > 1:
            self._again.extend(batch.singles())
        elif not batch.alone:
            batch.alone, batch.losses = True, 0
            self._suspects.append(batch)
        else:
            batch_result, [(split_key, _, [(recipe_key, _)], _)] = BatchResult(), batch.splits
            failure = TrialResult.failure("its workers kept dying. Give them more memory or walltime.")
            batch_result.add_trial(split_key, recipe_key, failure)
            self._store([(batch_result, batch.seconds)])
