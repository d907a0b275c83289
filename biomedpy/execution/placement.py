"""Where to train: the five arguments that `explore` and `fit` share, as one value.

Dask is slow to import, so that waits until it is needed. The head start's process can then begin first.
"""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from biomedpy.errors import InputError
from biomedpy.execution.local import processes
from biomedpy.exploration.plan import Plan

if TYPE_CHECKING:
    from biomedpy.execution.cluster.connections import Cluster


@dataclass(frozen=True, kw_only=True)
class Placement:
    """At most one of the fields is given. With none, trials run on all of this machine's cores."""

    client: Any = None  # a distributed.Client
    workers: int | None = None  # how many of this machine's cores
    scheduler: str | None = None  # the address of a Dask scheduler
    scheduler_file: str | os.PathLike[str] | None = None
    cluster: str | os.PathLike[str] | None = None  # a cluster file, to start workers as batch jobs

    def __post_init__(self) -> None:
        given = self._given()
        if len(given) > 1:
            raise InputError(f"`{given[0]}` and `{given[1]}` each say where to train. Keep one.")
        if self.workers is not None and self.workers < 1:
            raise InputError("`workers` is a number of local threads, from 1.")

    def _given(self) -> list[str]:
        return [field.name for field in fields(self) if getattr(self, field.name) is not None]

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

    def make_cluster(self) -> "Cluster":
        """Reads and checks the cluster file, if there is one. Nothing starts until the result is entered."""
        from biomedpy.execution.cluster import connections

        if self.cluster is not None:
            from biomedpy.execution.cluster.cluster_file import read_cluster_file
            from biomedpy.execution.cluster.jobs import batch_jobs

            return batch_jobs(read_cluster_file(Path(self.cluster)))
        if self.scheduler_file is not None:
            return connections.from_scheduler_file(Path(self.scheduler_file))
        if self.scheduler is not None:
            return connections.at_address(self.scheduler)
        if self.client is not None:
            return connections.borrowed(self.client)
        return connections.local(self.local_threads)
