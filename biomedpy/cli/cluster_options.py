"""The options that say where trials run."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from biomedpy.errors import InputError

if TYPE_CHECKING:
    from biomedpy.execution.clusters import Cluster

Workers = Annotated[
    int | None, typer.Option("--workers", min=1, max=4096, metavar="N", help="Local threads. Default: every core.")
]
Scheduler = Annotated[str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Use a running Dask scheduler.")]
SchedulerFile = Annotated[
    Path | None, typer.Option("--scheduler-file", metavar="FILE", help="The same, by its scheduler file.")
]
ClusterFile = Annotated[
    Path | None, typer.Option("--cluster", metavar="FILE", help="Start workers as batch jobs, such as Slurm's.")
]


def check_one_place(
    workers: int | None, scheduler: str | None, scheduler_file: Path | None, cluster: Path | None
) -> None:
    given = {"--workers": workers, "--scheduler": scheduler, "--scheduler-file": scheduler_file, "--cluster": cluster}
    if len(named := [name for name, value in given.items() if value is not None]) > 1:
        raise InputError(f"{named[0]} and {named[1]} each say where to train. Keep one.")


def choose_cluster(
    workers: int | None, scheduler: str | None, scheduler_file: Path | None, cluster: Path | None
) -> "Cluster":
    """Checks the options. Nothing starts until the result is entered."""
    check_one_place(workers, scheduler, scheduler_file, cluster)
    from biomedpy.execution import clusters

    if cluster is not None:
        from biomedpy.execution.cluster_file import read_cluster_file
        from biomedpy.execution.jobs import batch_jobs

        return batch_jobs(read_cluster_file(cluster))
    if scheduler_file is not None:
        return clusters.from_scheduler_file(scheduler_file)
    return clusters.local(workers) if scheduler is None else clusters.at_address(scheduler)
