"""Takes a plan through a cluster into a run."""

import logging
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from biomedpy.data.dataset import Dataset
from biomedpy.execution import envoys
from biomedpy.execution.clusters import Cluster
from biomedpy.execution.feeding import Feeder
from biomedpy.execution.progress import open_progress
from biomedpy.exploration.plan import Plan, recipe_id
from biomedpy.hashing import digest
from biomedpy.store.records import Axes, DatasetRecord, Provenance
from biomedpy.store.writer import RunWriter, check_folder, open_writer
from biomedpy.version import NUMERICS_VERSION

logger = logging.getLogger("biomedpy")


@contextmanager
def trained(plan: Plan, folder: Path, cluster: Cluster, show_progress: bool) -> Iterator[int]:
    """Trains what the run lacks and gives the count. The run stays locked within, while its reports are written."""
    check_folder(folder)
    with ExitStack() as locked:
        with cluster as connection:  # first, so that an unreachable scheduler changes nothing
            writer = locked.enter_context(open_writer(folder))
            _record_grid(plan, writer)
            counts = writer.counts()
            missing = counts["trials"] - counts["done"]
            if counts["done"]:
                logger.info(
                    "%s already holds %s of the %s trials.", folder, f"{counts['done']:,}", f"{counts['trials']:,}"
                )
            if missing:
                with open_progress(missing, plan.estimate[0] * missing / counts["trials"], show_progress) as progress:
                    Feeder(connection.client, writer, progress, connection.tend).train(plan)
        yield missing


def _record_grid(plan: Plan, writer: RunWriter) -> None:
    versions = {"biomedpy": envoys.release(), "numerics": str(NUMERICS_VERSION), "python": platform.python_version()}
    versions |= {name: version(name) for name in ("numpy", "numba", "scikit-learn", "distributed")}
    provenance = Provenance(plan.name, plan.seed, plan.source, versions, [describe(d) for d in plan.datasets])
    study_axes = [name for name, values in plan.study_values().items() if name == "dataset" or len(values) > 1]
    engine_axes = {v.label: tuple(name for name, values in v.values.items() if len(values) > 1) for v in plan.variants}
    recipes = ((recipe_id(recipe), recipe) for recipe in plan.recipes())
    writer.set_grid(provenance, Axes(tuple(study_axes), engine_axes), _splits(plan), recipes)


def _splits(plan: Plan) -> Iterator[tuple[str, dict[str, Any]]]:
    shared = {}
    for study in plan.studies:
        settings = study.settings | {"seed": plan.seed, "fingerprint": study.dataset.fingerprint}
        shared[study] = settings | {"study": digest(settings)}
    for study, split in plan.splits():
        yield split.id(study.dataset), shared[study] | {"repeat": split.repeat, "fold": split.fold}


def describe(dataset: Dataset) -> DatasetRecord:
    table = dataset.table
    return DatasetRecord(
        dataset.name,
        dataset.settings,
        dataset.fingerprint,
        list(dataset.classes),
        counts=np.bincount(table.labels).tolist() if table else [],
        features=[asdict(feature) for feature in dataset.features],
        options=asdict(dataset.options) if dataset.options else {},
        grouped=table is not None and table.groups is not None,
        simulated=table is None,
        notes=list(table.notes) if table else [],
    )
