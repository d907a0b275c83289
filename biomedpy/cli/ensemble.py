"""biomedpy ensemble"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from biomedpy.cli.model_options import Force, Json, Out, Sensitivity, check_destination, deliver
from biomedpy.errors import InputError

if TYPE_CHECKING:
    from biomedpy.data.table import Table
    from biomedpy.store.records import DatasetRecord


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder that `explore` wrote.")],
    out: Out,
    sensitivity: Sensitivity = None,
    dataset: Annotated[str | None, typer.Option(metavar="NAME", help="Which of the run's datasets.")] = None,
    table: Annotated[
        Path | None,
        typer.Option("--table", metavar="TABLE", help="The dataset's file, for importances: a run holds no copy."),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Build a classifier from the best of a run's networks."""
    from biomedpy.ensemble.assembly import build_ensemble, dataset_name
    from biomedpy.store.reader import StoredRun

    stored = StoredRun(run)
    name = dataset_name(stored, dataset)
    check_destination(out, [table, *(path for path in run.iterdir() if _is_part_of_run(path))], force)
    record = next(record for record in stored.provenance.datasets if record.name == name)
    deliver(build_ensemble(stored, name, sensitivity, _trained_on(record, table)), out, as_json)


def _is_part_of_run(path: Path) -> bool:
    from biomedpy.store.database import FILE

    return path.name in (FILE, "results.csv", "report.html")


def _trained_on(record: "DatasetRecord", path: Path | None) -> "Table | None":
    from biomedpy.data.bundled import BUNDLED, load_bundled
    from biomedpy.data.dataset import Dataset
    from biomedpy.data.load import load_table
    from biomedpy.data.table import TableOptions

    table = None
    if path and record.options:
        options: dict = {key: tuple(own) if isinstance(own, list) else own for key, own in record.options.items()}
        table = load_table(path, TableOptions(**options))
    elif not path and record.name in BUNDLED:
        table = load_bundled(record.name)
    if table and Dataset(record.name, table).fingerprint == record.fingerprint:
        return table
    if path:
        raise InputError(
            f"{path}: this is not the table that {record.name} was trained and tested on, or it has changed since. "
            "Give that file, or leave out --table."
        )
    return None
