"""biomedpy explore"""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from biomedpy.cli.cluster_options import ClusterFile, Scheduler, SchedulerFile, Workers, check_one_place, choose_cluster
from biomedpy.cli.console import say, show, show_json
from biomedpy.errors import InputError
from biomedpy.text import duration

if TYPE_CHECKING:
    from biomedpy.exploration.plan import Plan


def command(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A YAML or Biomedtk properties file, or a bundled study.")
    ],
    out: Annotated[Path | None, typer.Option(metavar="RUN", help="The run's folder. Default: runs/NAME.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    scheduler_file: SchedulerFile = None,
    cluster: ClusterFile = None,
    device: Annotated[str, typer.Option(metavar="cpu|cuda", help="This release trains on the CPU only.")] = "cpu",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check everything and show the grid, but train nothing.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print counts as JSON, in place of the tables.")] = False,
) -> None:
    """Train an exploration's trials, or those that its run still lacks.

    Bundled studies: uci-annealing, uci-scaling, uci-engines, imbalance-quick, imbalance-simulated,
    imbalance-clinical, imbalance-annealing. `biomedpy engines` lists the engines and their settings.
    """
    start = time.monotonic()
    if device != "cpu":
        raise InputError(f"--device {device} is not available: this release has no GPU back end. Use --device cpu.")
    check_one_place(workers, scheduler, scheduler_file, cluster)
    from biomedpy.exploration.reader import read_plan
    from biomedpy.run import default_folder, run_plan, warn_about_data

    plan = read_plan(file)
    warn_about_data(plan)
    if dry_run:
        _dry_run(plan, cluster, as_json)
        return
    where = choose_cluster(workers, scheduler, scheduler_file, cluster)
    stored, trained = run_plan(plan, out or default_folder(plan), where, progress=True)
    if as_json:
        show_json({**stored.counts, "trained": trained, "run": str(stored.folder)})
    else:
        from biomedpy.report.summary import summary

        show(summary(stored))
    took, report = duration(time.monotonic() - start), stored.folder / "report.html"
    say(f"Trained {trained:,} trials in {took}. The report is {report}")
    if stored.counts["failed"]:
        say(f"{stored.counts['failed']:,} trials failed. `biomedpy status {stored.folder}` says why.")
        raise typer.Exit(1)


def _dry_run(plan: "Plan", cluster: Path | None, as_json: bool) -> None:
    seconds, size = plan.estimate
    study = {name: values for name, values in plan.study_values().items() if values != [None]}
    script = None
    if cluster is not None:
        from biomedpy.execution.cluster_file import read_cluster_file
        from biomedpy.execution.jobs import job_script

        script = job_script(read_cluster_file(cluster))
    if as_json:
        counts = {"configurations": plan.configurations, "trials": plan.trials}
        estimates = {"estimated_cpu_seconds": round(seconds, 1), "estimated_bytes": round(size)}
        show_json({"name": plan.name, **counts, **estimates} | ({"job_script": script} if script else {}))
        return
    lines = [plan.name, *_axis_lines(study | {"repeats": [plan.repeats]})]
    for variant in plan.variants:
        count = plan.variant_recipes(variant) * plan.trials // plan.recipe_count
        lines += [f"{variant.label}: {count:,} trials", *_axis_lines(variant.space.values)]
    lines.append(f"{plan.configurations:,} configurations, {plan.trials:,} trials")
    space = f"{size / 1e9:,.1f} GB" if size > 1e9 else f"{max(size / 1e6, 1):.0f} MB"
    lines.append(f"Roughly {duration(seconds)} of CPU time, shared among the workers, and {space} of disk space")
    show("\n".join([*lines, "", "Job script:", script] if script else lines))


def _axis_lines(axes: dict[str, list[Any]]) -> list[str]:
    def spelled(value: Any) -> str:
        return "default" if value is None else f"{value:g}" if isinstance(value, float) else str(value)

    return [
        f"  {name:<20} {f'{len(values):,} x' if len(values) > 1 else '':>7}  "
        + ", ".join(map(spelled, values[:14])) + (", ..." if len(values) > 14 else "")
        for name, values in axes.items()
        if values != [None]
    ]  # fmt: skip
