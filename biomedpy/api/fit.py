"""`fit`: the built-in exploration, and then its ensemble."""

import logging
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biomedpy.api.explore import PathLike, run_plan
from biomedpy.api.fitted import FittedModel, build_and_save
from biomedpy.data.cells.cells import Source
from biomedpy.data.dataset import Dataset
from biomedpy.data.formats.frame import spell
from biomedpy.data.load import load_apart
from biomedpy.data.options import TableOptions
from biomedpy.data.values.categories import fold
from biomedpy.ensemble.assembly import Ensemble, build_ensemble, check_sensitivity
from biomedpy.ensemble.default_plan import HEADING, MODELS, built_in_plan, check_model
from biomedpy.ensemble.equations import EQUATIONS
from biomedpy.ensemble.scratch import remove_abandoned, scratch_folder
from biomedpy.errors import InputError, RunError
from biomedpy.execution.cluster.connections import choose_cluster
from biomedpy.execution.local.processes import head_start, local_threads
from biomedpy.execution.runner import trained
from biomedpy.exploration.plan import Plan
from biomedpy.exploration.reader import check_size, warn_about
from biomedpy.resampling.designs import BySite
from biomedpy.resampling.splits import too_few_to_fold
from biomedpy.store.reader import StoredRun

logger = logging.getLogger("biomedpy")


def fit(
    table: Source, label: str, *, model: str = "best",
    sensitivity: float | None = None, test_file: Source | None = None, seed: int = 0,
    out: PathLike | None = None, force: bool = False, run: PathLike | None = None, progress: bool = True,
    client: Any = None, workers: int | None = None,
    scheduler: str | None = None, scheduler_file: PathLike | None = None, cluster: PathLike | None = None,
    **options: Any,
) -> FittedModel:  # fmt: skip
    """Builds a classifier from a table, and estimates how it will do on new patients.

    Args:
        table: A file's path or a DataFrame.
        label: The column to predict.
        model: `best`, an ensemble of networks, linear models and trees; `networks`, one of networks alone; or, for an
            equation with odds ratios, `logreg` or `lasso`.
        sensitivity: What the threshold should reach, such as 0.9. By default it is Youden's.
        test_file: Other patients, to validate the finished model on.
        seed: For the folds and the starting weights.
        out: Where to save the model and its page, if anywhere.
        force: Whether `out` may replace a file that is not an earlier model.
        run: A folder to keep the exploration in, to resume it or to report on it.
        progress: As in `explore`, like the next five.
        client: A distributed.Client.
        workers: How many of this machine's cores.
        scheduler: A Dask scheduler's address.
        scheduler_file: Its file.
        cluster: A cluster file.
        **options: How to read the table, as in `read_table`. With `site`, each site is left out in turn.

    Returns:
        The model, with `estimate`, `text`, `figure` and `save` beside all that a loaded model has.

    Example:
        >>> import biomedpy
        >>> model = biomedpy.fit("patients.csv", label="died", progress=False)
        >>> model.estimate["auc"] > 0.7
        True
    """
    reading = TableOptions.of(label, **options)
    check_model(model)
    where = choose_cluster(client, workers, scheduler, scheduler_file, cluster)
    if run is not None:
        _check_run(Path(run), out)

    def build() -> Ensemble:
        loaded, test = load_apart(table, reading, test_file)  # first, to find a flaw in either before any training
        check_sensitivity(sensitivity, loaded.classes)
        files = () if isinstance(table, pd.DataFrame) else (str(Path(table).absolute()),)
        check_size(dataset := Dataset(Path(files[0]).stem if files else "table", loaded, loaded.options, files))
        plan, notes = _checked_plan(dataset, seed, model)
        warn_about(dataset.name, loaded)
        whole = EQUATIONS[model](dataset, seed) if model in EQUATIONS else None
        for note in (notes := notes + (whole.equation.notes if whole else [])):
            logger.warning("%s: %s", dataset.name, note)
        remove_abandoned()
        with ExitStack() as stack:
            stack.enter_context(head_start(plan, local_threads(workers, client, scheduler, scheduler_file, cluster)))
            if run is None:
                folder = Path(stack.enter_context(scratch_folder()))
                stack.enter_context(trained(plan, folder, where, progress))
            else:
                folder = run_plan(plan, Path(run), where, progress).path
            if failures := (stored := StoredRun(folder)).failures():
                failed = f"{stored.counts['failed']:,} trials failed"
                raise RunError(f"{loaded.source}: {failed}, so no model was written: {next(iter(failures))}")
            ensemble = build_ensemble(stored, plan.name, sensitivity, loaded, MODELS[model], whole)
        ensemble = replace(ensemble, warnings=list(dict.fromkeys(ensemble.warnings + notes)))
        return ensemble if test is None else ensemble.validated_on(test.values, test.labels, test.groups)

    fitted = build_and_save(build, out, [table, test_file, cluster, scheduler_file], force)
    if isinstance(table, pd.DataFrame):
        fitted._labels = _own_labels(table, reading.label, fitted.classes)
    return fitted


def _checked_plan(dataset: Dataset, seed: int, model: str) -> tuple[Plan, list[Any]]:
    table = dataset.table
    assert table
    if table.sites is not None and (tested := len(BySite().fold_numbers(table))) < 2:
        raise InputError(
            f"{table.source}: leaving a site out needs two sites that have every class, and there "
            f"{'is one' if tested else 'are none'}. Merge small sites, or leave out `site`."
        )
    if not (plan := built_in_plan(dataset, seed, model, baseline=True)).studies[0].design.given():
        raise too_few_to_fold(table)
    return plan, [] if table.sites is None else BySite().left_out(table)


def _own_labels(frame: pd.DataFrame, label: str, classes: tuple[str, ...]) -> np.ndarray | None:
    """The classes as the frame has them. One that merges several values has only its text."""
    named = [at for at, name in enumerate(frame.columns) if fold(str(name)) == fold(label)]
    for at in named or [int(label) - 1] * (label.isdecimal() and 0 < int(label) <= frame.shape[1]):
        values = frame.iloc[:, at].dropna().drop_duplicates().infer_objects().to_numpy()
        places = {spell(value): place for place, value in enumerate(values.tolist())}
        if set(classes) <= set(places):
            return values[[places[name] for name in classes]]
    return None


def _check_run(folder: Path, out: PathLike | None) -> None:
    if out and (
        (model := Path(out).resolve()).is_relative_to(folder.resolve()) or folder.resolve().is_relative_to(model)
    ):
        raise InputError(f"{out}: `out` and `run` overlap. Give the run a folder of its own.")
    try:
        source = StoredRun(folder).provenance.source
    except InputError:  # not a run yet; the writer judges the folder
        return
    if not source.startswith(HEADING):
        raise InputError(f"{folder}: this is a run of `explore`, and fit would replace its grid. Choose another `run`.")
