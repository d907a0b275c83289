"""biomedpy status"""

from pathlib import Path
from typing import Annotated

import typer

from biomedpy.cli.console import show, show_json


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The run's folder.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Count a run's finished and failed trials, also while it trains."""
    from biomedpy.store.database import CURRENT_TRIALS, count_trials, reading

    with reading(run) as connection:
        counts = count_trials(connection)
        query = (
            f"SELECT count(*), message FROM {CURRENT_TRIALS} AND status = 'failed' GROUP BY 2 ORDER BY 1 DESC LIMIT 10"
        )
        reasons = connection.execute(query).fetchall() if counts["failed"] else []
    if as_json:
        show_json(counts)
        return
    waiting = counts["trials"] - counts["done"] - counts["failed"]
    show(
        f"{run}: {counts['done']:,} of {counts['trials']:,} trials done, {counts['failed']:,} failed, {waiting:,} to go"
    )
    for count, reason in reasons:
        show(f"  {count:,} failed: {reason}")
