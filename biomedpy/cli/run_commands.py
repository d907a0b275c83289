"""The commands of an exploration: engines, explore, status and report."""

import time
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import biomedpy
from biomedpy._utils.text import duration
from biomedpy.cli.console import say, show, show_json
from biomedpy.cli.options import PLACE, Json, RunFolder, option, passing, several
from biomedpy.errors import InputError, RunError, suggest


def engines(name: Annotated[str | None, Argument(metavar="[ENGINE]", help="Show this one alone.")] = None) -> None:
    """List the training engines, with their settings and defaults."""
    known = biomedpy.list_engines()
    if name is not None and name not in known:
        raise InputError(f"{name} is not an engine. {suggest(name, known)}")
    for label in [name] if name else known:
        show(f"{label}: {known[label]['summary']}")
        for key, setting in known[label]["settings"].items():
            show(f"  {key:<16} {'none' if setting['default'] is None else setting['default']!s:<8} {setting['help']}")
        show("")


@passing(PLACE, out=option(Path, "RUN", "The run's folder. Default: runs/NAME."))
def explore(
    file: Annotated[str, Argument(metavar="FILE", help="A YAML or Biomedtk properties file, or a bundled study.")],
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check everything and show the grid, but train nothing.")
    ] = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Train an exploration's trials, or those that its run still lacks.

    Bundled studies: uci-annealing, uci-scaling, uci-engines, uci-tuned, imbalance-quick, imbalance-simulated,
    imbalance-clinical, imbalance-annealing. `biomedpy engines` lists the engines and their settings.
    """
    start = time.monotonic()
    if dry_run:
        if len(named := [f"--{name}".replace("_", "-") for name in PLACE if name in options]) > 1:
            raise InputError(f"{named[0]} and {named[1]} each say where to train. Keep one.")
        plan = biomedpy.dry_run(file, options.get("cluster"))
        return show_json(plan) if as_json else show(_grid(plan))
    run, took = biomedpy.explore(file, **options), duration(time.monotonic() - start)
    show_json({**run.status, "trained": run.trained, "run": str(run.path)}) if as_json else show(run.text)
    say(f"Trained {run.trained:,} trials in {took}. The report is {run.path / 'report.html'}")
    if failed := run.status["failed"]:
        say(f"{failed:,} trials failed. `biomedpy status {run.path}` says why.")
        raise Exit(1)


def status(run: RunFolder, as_json: Json = False) -> None:
    """Count a run's finished and failed trials, also while it trains."""
    opened = biomedpy.open_run(run)
    if as_json:
        return show_json(opened.status)
    trials, done, failed = opened.status.values()
    show(f"{run}: {done:,} of {trials:,} trials done, {failed:,} failed, {trials - done - failed:,} to go")
    for reason, count in opened.failures.items():
        show(f"  {count:,} failed: {reason}")


@passing(
    compare=option(str, "AXIS=BASELINE", "What the pairs differ in.  [default: engine=ffsa]"),
    by=several("AXIS", "A key of the rows."),
    metric=option(str, "NAME", "test_auc (the default), test_pauc, test_specificity or test_brier."),
)
def report(
    run: RunFolder,
    table: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="tuned, choices, ranks, features, sites, best, classes, predictions, paired, improvement, ranges, "
            "imbalance or claims.",
        ),
    ] = None,
    format: Annotated[str, Option(metavar="NAME", help="text, csv, markdown or latex.")] = "text",
    **options: Any,
) -> None:
    """Print a run's answer or one of its tables, and write its report.html and results.csv again."""
    from biomedpy._utils.files import DiskError
    from biomedpy.report.formats import FORMATS

    if format not in FORMATS:
        raise InputError(f"--format {format}: there is no such format. {suggest(format, FORMATS)}")
    opened = biomedpy.open_run(run)
    if table or options or format != "text":
        show(FORMATS[format](frame := opened.table(table, **options)))
        for note in frame.attrs["notes"] if format == "csv" else ():
            say(note)
    else:
        show(opened.text)
    try:
        say(f"The report is {opened.write_report()}")
    except DiskError:
        raise
    except RunError as error:  # a read-only run still gives its answer
        say(f"warning: {error}")


def _grid(plan: dict[str, Any]) -> str:
    lines, size = [plan["name"], *_axis_lines(plan["settings"])], plan["estimated_bytes"]
    for label, engine in plan["engines"].items():
        drawn = f" of {engine['configurations']:,} sampled configurations" * engine["sampled"]
        lines += [f"{label}: {engine['trials']:,} trials{drawn}", *_axis_lines(engine["settings"], engine["sampled"])]
    inner = f", of which {plan['inner_trials']:,} are on inner folds" * bool(plan["inner_trials"])
    lines.append(f"{plan['configurations']:,} configurations, {plan['trials']:,} trials{inner}")
    space = f"{size / 1e9:,.1f} GB" if size > 1e9 else f"{max(size / 1e6, 1):.0f} MB"
    cpu = duration(plan["estimated_cpu_seconds"])
    lines.append(f"Roughly {cpu} of CPU time, shared among the workers, and {space} of disk space")
    if guessed := [label for label, engine in plan["engines"].items() if not engine["priced"]]:
        lines.append(f"The time of {', '.join(guessed)} is a guess from the table's size.")
    return "\n".join([*lines, "", "Job script:", plan["job_script"]] if "job_script" in plan else lines)


def _axis_lines(axes: dict[str, list[Any]], sampled: bool = False) -> list[str]:
    def spelled(value: Any) -> str:
        return "default" if value is None else f"{value:g}" if isinstance(value, float) else str(value)

    return [
        f"  {name:<20} {f'{len(values):,}' + ' x' * (not sampled) if len(values) > 1 else '':>7}  "
        + ", ".join(map(spelled, values[:14])) + (", ..." if len(values) > 14 else "")
        for name, values in axes.items()
        if values != [None]
    ]  # fmt: skip
