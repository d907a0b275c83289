"""Where to train: the arguments that `explore` and `fit` share, as one value.

Dask is slow to import, so that waits until it is needed. The head start's process can then begin first.
"""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from biomedpy.errors import InputError
from biomedpy.execution.local import processes
from biomedpy.exploration.plan import Plan

if TYPE_CHECKING:
    from biomedpy.execution.cluster.connections import Cluster

PLACES = ("client", "workers", "scheduler", "scheduler_file", "cluster")


@dataclass(frozen=True, kw_only=True)
class Placement:
    """At most one of the places is given. With none, trials run on all of this machine's cores."""

    client: Any = None  # a distributed.Client
    workers: int | None = None  # how many of this machine's cores
    scheduler: str | None = None  # the address of a Dask scheduler
    scheduler_file: str | os.PathLike[str] | None = None
    cluster: str | os.PathLike[str] | None = None  # a cluster file, to start workers as batch jobs
    insecure: bool = False  # whether a user's table may leave this machine unencrypted

    def __post_init__(self) -> None:
        given = self._given()
        if len(given) > 1:
            raise InputError(f"`{given[0]}` and `{given[1]}` each say where to train. Keep one.")
        if self.workers is not None and self.workers < 1:
            raise InputError("`workers` is a number of local threads, from 1.")
        if not isinstance(self.insecure, bool):  # the text "false" would count as true
            raise InputError("`insecure` is True or False.")

    def _given(self) -> list[str]:
        return [name for name in PLACES if getattr(self, name) is not None]

    @property
    def local_threads(self) -> int:
        """How many of this process's threads train: none if trials run elsewhere."""
        if self.workers is not None:
            return self.workers
        if self._given():
            return 0
        from dask.system import CPU_COUNT  # heeds CPU affinity and cgroup quotas

        return CPU_COUNT

    def head_start(self, plan: Plan) -> AbstractContextManager[None]:
        """To be entered before the cluster: while no kernel is compiled yet, a spare core starts on that."""
        return processes.head_start(plan, self.local_threads)

    def is_private(self, plan: Plan | None) -> bool:
        """Whether the data may leave this machine only under TLS. Without a plan to show otherwise, it is so."""
        if self.insecure:
            return False
        return plan is None or not all(dataset.is_public for dataset in plan.datasets)

    def make_cluster(self, plan: Plan | None = None) -> "Cluster":
        """Reads and checks the cluster file, if there is one. Nothing starts until the result is entered.

        Entering it refuses, before it connects, a place that private data would reach unencrypted.
        """
        from biomedpy.execution.cluster import connections

        private = self.is_private(plan)
        if self.cluster is not None:
            from biomedpy.execution.cluster.cluster_file import read_cluster_file
            from biomedpy.execution.cluster.jobs import batch_jobs

            return batch_jobs(read_cluster_file(Path(self.cluster)), private)
        if self.scheduler_file is not None:
            return connections.from_scheduler_file(Path(self.scheduler_file), private)
        if self.scheduler is not None:
            return connections.at_address(self.scheduler, private)
        if self.client is not None:
            return connections.borrowed(self.client, private)
        return connections.local(self.local_threads)
