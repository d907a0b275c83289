"""Feeds batches to a cluster, a bounded number at a time, and commits the results as they arrive."""

import logging
import time
from collections import deque
from concurrent.futures import CancelledError

from distributed import KilledWorker

from biomedpy.errors import RunError
from biomedpy.execution.cluster.batching import Batch, Pace, batch_seconds, missing_batches
from biomedpy.execution.cluster.connections import Connection
from biomedpy.execution.cluster.dispatcher import Dispatcher
from biomedpy.execution.cluster.stragglers import Stragglers
from biomedpy.execution.progress import Progress
from biomedpy.execution.worker import failed_trial
from biomedpy.exploration.plan import Plan
from biomedpy.store.rows import BatchResult
from biomedpy.store.writer import RunWriter, StoppedError

logger = logging.getLogger("biomedpy")

_LOSSES_ALLOWED = 3  # as by Dask's default
_WAIT_SECONDS = 0.5  # for results, before the progress is shown again
_CHECK_EVERY_SECONDS = 1
_FIRST_WARNING_SECONDS = 10  # without a worker
_NEXT_WARNING_SECONDS = 300


class Feeder:
    def __init__(self, connection: Connection, plan: Plan, writer: RunWriter, progress: Progress) -> None:
        self._client = connection.client
        self._tend = connection.tend
        self._writer = writer
        self._progress = progress
        self._dispatcher = Dispatcher(connection.client, connection.vets_workers)
        self._pace = Pace()
        self._stragglers = Stragglers(self._pace)
        self._unsent = missing_batches(plan, writer, self._target_seconds, self._pace)
        self._to_resend: deque[Batch] = deque()
        self._suspects: deque[Batch] = deque()  # single trials, each to be run with nothing beside it
        self._next_check = 0.0
        self._next_warning = time.monotonic() + _FIRST_WARNING_SECONDS

    def train(self) -> None:
        try:
            self._feed()
        except RunError as error:
            raise StoppedError(str(error)) from None
        except Exception as error:
            # A closing client fails in many ways, so its state says more than the error's type.
            if self._client.status != "running" or isinstance(error, OSError | CancelledError):
                raise StoppedError("lost the connection to the scheduler.") from error
            raise
        finally:
            self._dispatcher.cancel_all()

    def _feed(self) -> None:
        self._dispatcher.start()
        while True:
            self._check_cluster()
            self._send_while_room()
            self._progress.show()
            if self._dispatcher.is_idle:
                return
            self._collect()

    def _check_cluster(self) -> None:
        if self._client.status != "running":
            raise CancelledError
        now = time.monotonic()
        if now < self._next_check:
            return
        if self._tend:
            self._tend(self._progress.done - self._progress.failed)
        for batch in self._dispatcher.refresh_workers():
            batch.losses += 1
            if batch.losses > _LOSSES_ALLOWED:
                self._narrow_blame(batch)
            else:
                self._to_resend.append(batch)
        self._to_resend.extend(self._dispatcher.take_from_silent_workers())
        for trial in self._dispatcher.long_trials():
            self._stragglers.consider(trial.batch, trial.split_key, trial.recipe_key, trial.seconds)
        self._next_check = time.monotonic() + _CHECK_EVERY_SECONDS
        self._warn_if_no_worker(now)

    def _warn_if_no_worker(self, now: float) -> None:
        if self._dispatcher.threads:
            self._next_warning = now + _FIRST_WARNING_SECONDS
        elif now > self._next_warning and not self._tend:  # whoever tends the workers has more to say
            self._next_warning = now + _NEXT_WARNING_SECONDS
            logger.warning("No worker is ready at %s. Waiting; Ctrl-C stops.", self._client.scheduler.address)

    def _send_while_room(self) -> None:
        while self._dispatcher.has_room:
            batch = self._next_batch()
            if batch is None:
                return
            self._dispatcher.send(batch)

    def _next_batch(self) -> Batch | None:
        if self._to_resend:
            return self._to_resend.popleft()
        batch = next(self._unsent, None)
        if batch is None and self._suspects and self._dispatcher.is_idle:
            return self._suspects.popleft()
        return batch

    def _target_seconds(self) -> float:
        seconds_left = self._progress.cost_left * self._pace.ratio
        return batch_seconds(self._dispatcher.threads, seconds_left)

    def _collect(self) -> None:
        finished: list[tuple[Batch, BatchResult]] = []
        try:
            for batch, reply in self._dispatcher.arrivals(_WAIT_SECONDS):
                if reply is None:
                    self._to_resend.append(batch)
                elif isinstance(reply, KilledWorker):
                    self._next_check = 0  # or the next batch would go to the dead worker, and share the blame
                    self._narrow_blame(batch)
                else:
                    self._pace.observe(batch, reply)
                    finished.append((batch, reply))
        finally:  # what arrived before an error is kept
            self._store(finished)

    def _store(self, finished: list[tuple[Batch, BatchResult]]) -> None:
        if not finished:
            return
        self._writer.commit(batch_result for _, batch_result in finished)
        for batch, batch_result in finished:
            self._progress.advance(len(batch_result.trials), batch_result.failed, batch.seconds)

    def _narrow_blame(self, batch: Batch) -> None:
        """Its workers keep dying, but other batches sat on them too. Only a trial that ran alone is at fault."""
        if batch.trials > 1:
            self._to_resend.extend(batch.singles())
        elif not batch.runs_alone:
            batch.runs_alone = True
            batch.losses = 0
            self._suspects.append(batch)
        else:
            failure = failed_trial(batch.splits[0], "its workers kept dying. Give them more memory or walltime.")
            self._store([(batch, failure)])
