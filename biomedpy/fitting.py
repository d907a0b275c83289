"""`fit`: the built-in exploration, and then its ensemble."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from biomedpy.data.dataset import Dataset
from biomedpy.data.load import load_apart
from biomedpy.data.splits import too_few_to_fold
from biomedpy.data.table import Table, TableOptions
from biomedpy.ensemble.assembly import Ensemble, build_ensemble, check_sensitivity
from biomedpy.ensemble.default_plan import HEADING, built_in_plan
from biomedpy.errors import InputError, RunError
from biomedpy.execution.clusters import Cluster
from biomedpy.execution.runner import trained
from biomedpy.exploration.plan import Plan
from biomedpy.exploration.reader import check_size
from biomedpy.run import run_plan, warn_about_data
from biomedpy.store.reader import StoredRun


def fit_table(
    path: Path,
    options: TableOptions,
    test_file: Path | None,
    sensitivity: float | None,
    seed: int,
    cluster: Cluster,
    kept_run: Path | None,
) -> Ensemble:
    # Reading both files first finds a flaw in the test file before any training.
    table, test = load_apart(path, options, test_file)
    check_sensitivity(sensitivity, table.classes)
    plan = _checked_plan(Dataset(path.stem, table, options), table, seed)
    if kept_run:
        _check_own_run(kept_run)
    warn_about_data(plan)
    with ExitStack() as stack:
        if kept_run:
            run = run_plan(plan, kept_run, cluster, progress=True)[0]
        else:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="biomedpy-fit-")))
            stack.enter_context(trained(plan, folder, cluster, show_progress=True))
            run = StoredRun(folder)
        if len(failures := run.results["message"][run.results["status"] != "ok"]):
            raise RunError(f"{path}: {len(failures):,} trials failed, so no model was written: {failures.iloc[0]}")
        ensemble = build_ensemble(run, plan.name, sensitivity, table)
    return ensemble if test is None else ensemble.validated_on(test.values, test.labels, test.groups)


def _check_own_run(folder: Path) -> None:
    try:
        source = StoredRun(folder).provenance.source
    except InputError:  # not a run yet; the writer judges the folder
        return
    if not source.startswith(HEADING):
        raise InputError(f"{folder}: this is a run of `explore`, and fit would replace its grid. Choose another `run`.")


def _checked_plan(dataset: Dataset, table: Table, seed: int) -> Plan:
    check_size(dataset)
    plan = built_in_plan(dataset, seed, baseline=True)
    if not plan.studies[0].design.given():
        raise too_few_to_fold(table)
    return plan
