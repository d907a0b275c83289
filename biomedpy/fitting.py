"""`fit`: the built-in exploration, and then its ensemble."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from biomedpy.data.cells import Source
from biomedpy.data.dataset import Dataset
from biomedpy.data.load import load_apart
from biomedpy.data.splits import too_few_to_fold
from biomedpy.data.table import TableOptions
from biomedpy.ensemble.assembly import Ensemble, build_ensemble, check_sensitivity
from biomedpy.ensemble.default_plan import HEADING, built_in_plan
from biomedpy.errors import InputError, RunError
from biomedpy.execution.clusters import choose_cluster
from biomedpy.execution.runner import trained
from biomedpy.exploration.reader import check_size, warn_about
from biomedpy.fitted import FittedModel, delivered
from biomedpy.run import PathLike, run_plan
from biomedpy.store.reader import StoredRun


def fit(
    table: Source, label: str, *, sensitivity: float | None = None, test_file: Source | None = None, seed: int = 0,
    out: PathLike | None = None, force: bool = False, run: PathLike | None = None, progress: bool = True,
    client: Any = None, workers: int | None = None,
    scheduler: str | None = None, scheduler_file: PathLike | None = None, cluster: PathLike | None = None,
    **options: Any,
) -> FittedModel:  # fmt: skip
    """Builds a classifier from a table, and estimates how it will do on new patients.

    Args:
        table: A file's path or a DataFrame.
        label: The column to predict.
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
        **options: How to read the table, as in `read_table`.

    Returns:
        The model, with `estimate`, `text` and `save` beside all that a loaded model has.

    Example:
        >>> import biomedpy
        >>> model = biomedpy.fit("patients.csv", label="died", progress=False)
        >>> model.estimate["auc"] > 0.7
        True
    """
    reading = TableOptions.of(label, **options)
    where = choose_cluster(client, workers, scheduler, scheduler_file, cluster)
    if run is not None:
        _check_run(Path(run), out)

    def build() -> Ensemble:
        loaded, test = load_apart(table, reading, test_file)  # first, to find a flaw in either before any training
        check_sensitivity(sensitivity, loaded.classes)
        check_size(
            dataset := Dataset("table" if isinstance(table, pd.DataFrame) else Path(table).stem, loaded, loaded.options)
        )
        if not (plan := built_in_plan(dataset, seed, baseline=True)).studies[0].design.given():
            raise too_few_to_fold(loaded)
        warn_about(dataset.name, loaded)
        with ExitStack() as stack:
            if run is None:
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="biomedpy-fit-")))
                stack.enter_context(trained(plan, folder, where, progress))
            else:
                folder = run_plan(plan, Path(run), where, progress).path
            if failures := (stored := StoredRun(folder)).failures():
                failed = f"{stored.counts['failed']:,} trials failed"
                raise RunError(f"{loaded.source}: {failed}, so no model was written: {next(iter(failures))}")
            ensemble = build_ensemble(stored, plan.name, sensitivity, loaded)
        return ensemble if test is None else ensemble.validated_on(test.values, test.labels, test.groups)

    return delivered(build, out, [table, test_file, cluster, scheduler_file], force)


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
