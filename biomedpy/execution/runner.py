"""Takes a plan through a cluster into a run."""

import logging
import platform
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np

from biomedpy._utils.hashing import digest
from biomedpy._utils.notes import Note
from biomedpy.data.dataset import Dataset
from biomedpy.execution.cluster import remote_tasks
from biomedpy.execution.cluster.connections import Cluster, Connection
from biomedpy.execution.cluster.feeding import Feeder
from biomedpy.execution.progress import open_progress
from biomedpy.exploration.plan import Plan, recipe_id
from biomedpy.exploration.revisions import REVISED_SETTINGS, corrections_since, table_corrections_since, table_versions
from biomedpy.exploration.spaces import Sampled
from biomedpy.resampling.designs import BySite
from biomedpy.store.database import FILE
from biomedpy.store.reader import StoredRun
from biomedpy.store.records import Axes, DatasetRecord, Provenance
from biomedpy.store.writer import Entry, RunWriter, check_folder, open_writer
from biomedpy.version import NUMERICS_VERSION

logger = logging.getLogger("biomedpy")


@contextmanager
def trained(plan: Plan, folder: Path, cluster: Cluster, show_progress: bool) -> Iterator[int]:
    """Trains what the run lacks and gives the count. The run stays locked within, while its reports are written."""
    check_folder(folder)
    with ExitStack() as locked:
        writer = locked.enter_context(open_writer(folder)) if (folder / FILE).exists() else None
        # Only the ids say what is trained: the same file may name code that has changed since.
        has_grid = writer is not None and writer.has_grid(_splits(plan), _recipes(plan))
        if writer and has_grid and _is_finished(writer):
            _record_plan(plan, folder, writer, has_grid)
            missing = 0
        else:
            with cluster as connection:  # first, so that an unreachable scheduler or a refused job changes nothing
                writer = writer or locked.enter_context(open_writer(folder))
                _record_plan(plan, folder, writer, has_grid)
                missing = _train_missing(plan, writer, connection, show_progress)
        yield missing


def _is_finished(writer: RunWriter) -> bool:
    counts = writer.counts()
    return counts["done"] == counts["trials"]


def _record_plan(plan: Plan, folder: Path, writer: RunWriter, has_grid: bool) -> None:
    """A run that already holds this grid and this description is left as it is."""
    provenance, axes = _provenance(plan), _axes(plan)
    if not (has_grid and writer.has_description(provenance, axes)):
        stored_recipes = writer.distinct_settings(REVISED_SETTINGS)  # none in a new or a damaged run
        corrections = corrections_since(stored_recipes)
        if stored_recipes and table_versions(plan.datasets):
            corrections += table_corrections_since(StoredRun(folder), plan.datasets)
        writer.set_grid(provenance, axes, _splits(plan), _recipes(plan))
        for sentence in corrections:
            logger.info("%s Its trials are trained again.", sentence)


def _train_missing(plan: Plan, writer: RunWriter, connection: Connection, show_progress: bool) -> int:
    counts = writer.counts()
    if counts["done"]:
        logger.info("The run already holds %s of the %s trials.", f"{counts['done']:,}", f"{counts['trials']:,}")
    missing = counts["trials"] - counts["done"]
    if missing:
        seconds, _ = plan.estimate
        with open_progress(missing, seconds * missing / counts["trials"], show_progress) as progress:
            Feeder(connection, plan, writer, progress).train()
    return missing


def _provenance(plan: Plan) -> Provenance:
    versions = {
        "biomedpy": remote_tasks.release(),
        "numerics": str(NUMERICS_VERSION),
        "python": platform.python_version(),
    }
    versions |= {name: version(name) for name in ("numpy", "numba", "scikit-learn", "distributed")}
    codes = [variant.code.spec for variant in plan.variants if variant.code]
    versions |= {name: found for code in codes for name, found in code.versions if name != "sklearn"}
    versions |= table_versions(plan.datasets)
    records = [describe(dataset, plan.notes(dataset)) for dataset in plan.datasets]
    return Provenance(plan.name, plan.seed, plan.source, versions, records)


def _axes(plan: Plan) -> Axes:
    study = [name for name, values in plan.study_values().items() if name == "dataset" or len(values) > 1]
    sampled = {
        variant.label: {name: asdict(ends) for name, ends in variant.space.ranges.items()}
        for variant in plan.variants
        if isinstance(variant.space, Sampled)
    }
    return Axes(tuple(study), {variant.label: variant.space.axes for variant in plan.variants}, sampled)


def _recipes(plan: Plan) -> Iterator[Entry]:
    return ((recipe_id(recipe), recipe.flat()) for recipe in plan.recipes())


def _splits(plan: Plan) -> Iterator[Entry]:
    shared = {}
    for study in plan.studies:
        settings = study.settings | {"seed": plan.seed, "fingerprint": study.dataset.fingerprint}
        shared[study] = settings | {"study": digest(settings)}
    for study, split in plan.splits():
        dataset = study.dataset
        settings = shared[study] | {"repeat": split.repeat, "fold": split.fold}
        if isinstance(study.design.test, BySite) and dataset.table and split.fold:
            settings["site"] = dataset.table.site_names[split.fold - 1]
        if split.inner:
            settings |= {"inner": split.inner[0], "outer": split.outer.id(dataset)}
        if plan.inner_folds:
            settings["inner_folds"] = plan.inner_folds
        yield split.id(dataset), settings


def describe(dataset: Dataset, notes: Sequence[Note] = ()) -> DatasetRecord:
    table = dataset.table
    return DatasetRecord(
        dataset.name,
        dataset.settings,
        dataset.fingerprint,
        list(dataset.classes),
        counts=np.bincount(table.outcome.labels).tolist() if table else [],
        features=[asdict(feature) for feature in dataset.features],
        options=dataset.options.flat() if dataset.options else {},
        grouped=table is not None and table.groups is not None,
        simulated=table is None,
        notes=[*table.notes, *notes] if table else [],
        sites=list(table.site_names) if table else [],
        files=list(dataset.files),
        outcome=table.outcome.kind if table else "classes",
        outcome_settings=table.outcome.settings if table else {},
    )
