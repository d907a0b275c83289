"""biomedpy fit"""

from pathlib import Path
from typing import Annotated

import typer

from biomedpy.cli import table_options as reading
from biomedpy.cli.cluster_options import ClusterFile, Scheduler, SchedulerFile, Workers, choose_cluster
from biomedpy.cli.model_options import Force, Json, Out, Sensitivity, check_destination, deliver
from biomedpy.errors import InputError


def command(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A CSV, TSV, Excel, ARFF or Parquet file.")],
    out: Out,
    label: reading.Label = None,
    positive: reading.Positive = None,
    ignore: reading.Ignore = None,
    no_header: reading.NoHeader = False,
    group: reading.Group = None,
    group_pattern: reading.GroupPattern = None,
    sheet: reading.Sheet = None,
    categorical: reading.Categorical = None,
    missing: reading.Missing = None,
    sensitivity: Sensitivity = None,
    test_file: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Other patients, to validate the finished model on.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**63, metavar="N", help="For the folds and the weights.")] = 0,
    run: Annotated[
        Path | None, typer.Option("--run", metavar="RUN", help="Keep the exploration here, to resume or to report on.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    scheduler_file: SchedulerFile = None,
    cluster: ClusterFile = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Build a classifier from a table, and estimate how it will do on new patients."""
    options = reading.table_options(
        label, positive, ignore, no_header, group, group_pattern, sheet, categorical, missing
    )
    check_destination(out, [table, test_file, cluster, scheduler_file], force)
    if run and (run.resolve() in (out.resolve(), *out.resolve().parents) or out.resolve() in run.resolve().parents):
        raise InputError(f"--out {out} and --run {run} overlap. Give the run a folder of its own.")
    where = choose_cluster(workers, scheduler, scheduler_file, cluster)
    from biomedpy.fitting import fit_table

    deliver(fit_table(table, options, test_file, sensitivity, seed, where, run), out, as_json)
