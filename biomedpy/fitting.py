"""`fit`: the built-in exploration, and then its ensemble."""

import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from biomedpy.data.dataset import Dataset
from biomedpy.data.load import load_table
from biomedpy.data.table import Table, TableOptions
from biomedpy.ensemble.assembly import Ensemble, build_ensemble, check_sensitivity
from biomedpy.ensemble.default_plan import HEADING, built_in_plan
from biomedpy.errors import InputError, RunError
from biomedpy.execution.clusters import Cluster
from biomedpy.execution.runner import trained
from biomedpy.exploration.plan import Plan
from biomedpy.exploration.reader import MAX_NUMBERS_HELD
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
    both = load_table(path, options, test_file) if test_file else None
    table = load_table(path, options)
    check_sensitivity(sensitivity, table.classes)
    plan = _checked_plan(Dataset(path.stem, replace(table, notes=(both or table).notes), options), table, seed)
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
    return ensemble if both is None else _validated(ensemble, table, both)


def _check_own_run(folder: Path) -> None:
    try:
        source = StoredRun(folder).provenance.source
    except InputError:  # not a run yet; the writer judges the folder
        return
    if not source.startswith(HEADING):
        raise InputError(f"{folder}: this is a run of `explore`, and fit would replace its grid. Choose another --run.")


def _checked_plan(dataset: Dataset, table: Table, seed: int) -> Plan:
    if (cells := len(table.labels) * dataset.inputs) > MAX_NUMBERS_HELD:
        raise InputError(
            f"{table.source}: with an input per category, it has {cells:,} values, and the limit is "
            f"{MAX_NUMBERS_HELD:,}. Ignore the columns with the most categories."
        )
    plan = built_in_plan(dataset, seed, baseline=True)
    if plan.studies[0].design.folds is None:
        units = table.row_numbers if table.groups is None else table.groups
        counts = [len(np.unique(units[table.labels == label])) for label in range(len(table.classes))]
        raise InputError(
            f'{table.source}: class "{table.classes[int(np.argmin(counts))]}" has {min(counts)} '
            f"{'row' if table.groups is None else 'group'}{'s' * (min(counts) > 1)}, too few to cross-validate. "
            "Add rows of it, remove it, or merge classes with --positive."
        )
    return plan


def _validated(ensemble: Ensemble, table: Table, both: Table) -> Ensemble:
    """A test file's new categories shift the codes, so they are put back."""
    rows = slice(-both.test_rows, None)
    values = both.values[rows].copy()
    for column, own, joined in zip(values.T, table.features, both.features, strict=True):
        if own.levels is not None and joined.levels is not None:
            codes, known = {level: code for code, level in enumerate(own.levels)}, ~np.isnan(column)
            column[known] = np.array([codes.get(level, -1) for level in joined.levels])[column[known].astype(int)]
    return ensemble.validated_on(values, both.labels[rows], None if both.groups is None else both.groups[rows])
