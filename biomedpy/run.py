"""The Python interface to explorations."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from biomedpy.errors import InputError, RunError
from biomedpy.store.reader import StoredRun

if TYPE_CHECKING:
    from biomedpy.execution.clusters import Cluster
    from biomedpy.exploration.plan import Plan

logger = logging.getLogger("biomedpy")


class Run:
    """An exploration's trials, as they stood when `explore` or `open_run` returned."""

    def __init__(self, stored: StoredRun) -> None:
        self._stored = stored

    @property
    def path(self) -> Path:
        return self._stored.folder

    @property
    def status(self) -> dict[str, int]:
        """The counts `trials`, `done` and `failed`."""
        return dict(self._stored.counts)

    @property
    def results(self) -> pd.DataFrame:
        """One row per trial, as in results.csv."""
        return self._stored.results.copy(deep=False)

    def table(
        self, name: str, compare: str | None = None, by: Sequence[str] | None = None, metric: str | None = None
    ) -> pd.DataFrame:
        """A table by its name. Its caveats are in `.attrs["notes"]`."""
        from biomedpy.tables import table

        return table(self._stored, name, compare, [by] if isinstance(by, str) else by, metric)

    def __repr__(self) -> str:
        return f"<Run {self.path}: {self.status['done']:,} of {self.status['trials']:,} trials done>"


def open_run(path: str | os.PathLike[str]) -> Run:
    return Run(StoredRun(Path(path)))


def explore(
    exploration: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] | None = None,
    client: Any = None,
    *,
    workers: int | None = None,
    progress: bool = True,
) -> Run:
    """Trains the trials that the run at `out` lacks, and writes its results.csv and report.html.

    `exploration` is a file, a bundled study's name, or a dict with a file's keys, where a dataset's `file` may be
    a DataFrame. Trials run on `client`, a distributed.Client, or else on `workers` threads (default: every core).
    """
    from biomedpy.execution import clusters
    from biomedpy.exploration.reader import read_plan

    if workers is not None and (client is not None or workers < 1):
        raise InputError("workers is a number of local threads, from 1. Give it or client, not both.")
    plan = read_plan(exploration)
    warn_about_data(plan)
    cluster = clusters.local(workers) if client is None else clusters.borrowed(client)
    return Run(run_plan(plan, default_folder(plan) if out is None else Path(out), cluster, progress)[0])


def warn_about_data(plan: "Plan") -> None:
    for dataset in plan.datasets:
        for note in dataset.table.notes if dataset.table else ():
            logger.warning("%s: %s", dataset.name, note)


def default_folder(plan: "Plan") -> Path:
    """The name is the user's text, so it must not lead out of `runs`."""
    return Path("runs", re.sub(r"[^\w.-]+", "_", plan.name).strip(".")[:60] or "run")


def run_plan(plan: "Plan", folder: Path, cluster: "Cluster", progress: bool) -> tuple[StoredRun, int]:
    """The run, and how many trials this call trained."""
    from biomedpy.execution.runner import trained

    with trained(plan, folder, cluster, progress) as count:
        from biomedpy.report.page import write_report

        stored = StoredRun(folder)
        try:
            stored.write_results()
            write_report(stored)
        except OSError as error:
            raise RunError(
                f"{folder}: the trials are stored, but their report could not be written: {error.strerror}. "
                f"Mend that, then run `biomedpy report {folder}`."
            ) from None
    return stored, count
