"""Large grids, and what one client can feed.

python benchmarks/scale.py [dry-run recipes repeats mixed workers feed tenth million]
"""

import math
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from unittest.mock import patch

import yaml
from measure import BIOMEDPY, run_command
from yardstick import yardstick_seconds


def tiny_grid(recipes, repeats):
    """Trials of two proposals, so that all their cost is overhead. `recipes` is 1, or a multiple of 100."""
    training = {"epochs": 1, "cycles": 2}
    if recipes > 1:
        training |= {"step": [(i + 1) / 100 for i in range(100)]}
        training |= {"init_range": [(i + 100) / 100 for i in range(recipes // 100)]}
    return {"datasets": ["haber"], "split": {"repeats": repeats}, "engines": ["ffsa"], "training": training}


def explore(exploration, *options):
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(exploration, dict):
            Path(folder, "grid.yaml").write_text(yaml.safe_dump(exploration))
            exploration = "grid.yaml"
        return run_command([*BIOMEDPY, "explore", exploration, *options], cwd=folder)


def dry_run():
    """A million trials. The target is 3 s."""
    usage = explore(tiny_grid(10_000, 100), "--dry-run")
    return {"seconds": usage.wall, "cpu_seconds": usage.cpu}


def tiny_trials(recipes, repeats):
    """Report included. The targets for 100,000 are the yardstick's seconds, and 1 GB."""
    explore(tiny_grid(1, 1))  # compiles
    usage = explore(tiny_grid(recipes, repeats))
    figures = {"trials": recipes * repeats, "seconds": usage.wall, "cpu_seconds": usage.cpu}
    return figures | {"yardsticks": usage.wall / yardstick_seconds(), "peak_gb": usage.peak_bytes / 1e9}


def two_workers():
    """The UCI grid, the best of three. The target is 1.8. Training includes starting the cluster and storing."""
    from biomedpy.execution.cluster import connections as clusters
    from biomedpy.execution.runner import trained
    from biomedpy.exploration.reader import read_plan

    def command(workers):
        return explore("uci-annealing", "--workers", workers).wall

    def training(workers):
        plan, start = read_plan("uci-annealing"), time.perf_counter()
        with tempfile.TemporaryDirectory() as folder, trained(plan, Path(folder), clusters.local(workers), False):
            return time.perf_counter() - start

    figures = {}
    for seconds in (command, training):
        one, two = map(min, zip(*[(seconds(1), seconds(2)) for _ in range(3)], strict=True))
        figures |= {f"{seconds.__name__}_on_two_seconds": two, f"{seconds.__name__}_speed_up": one / two}
    return figures


@contextmanager
def worker_processes(workers, **options):
    from distributed import LocalCluster

    from biomedpy.execution.cluster.connections import dask_silenced

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with dask_silenced(), LocalCluster(n_workers=workers, threads_per_worker=1, **loopback, **options) as cluster:
        yield cluster


def on_worker_processes(repeats):
    """1,000 tiny trials a split. The figures are the client's alone. Resuming adds one split, and reports again."""
    explore(tiny_grid(1, 1))  # compiles
    with worker_processes(2) as cluster, tempfile.TemporaryDirectory() as folder:
        usages, run = {}, Path(folder, "run")
        for step, splits in (("explore", repeats), ("resume", repeats + 1)):
            (grid := Path(folder, "grid.yaml")).write_text(yaml.safe_dump(tiny_grid(1000, splits)))
            usages[step] = run_command(
                [*BIOMEDPY, "explore", grid, "--out", run, "--scheduler", cluster.scheduler_address]
            )
        usages |= {step: run_command([*BIOMEDPY, step, run]) for step in ("report", "status")}
        figures = {f"{name}_gb": (run / name).stat().st_size / 1e9 for name in ("run.sqlite", "results.csv")}
    for step, (wall, cpu, peak) in usages.items():
        figures |= {f"{step}_seconds": wall, f"{step}_cpu_seconds": cpu, f"{step}_peak_gb": peak / 1e9}
    return figures


def feed_rates():
    """Per CPU second of a client that holds the scheduler, as with --cluster, and feeds another process over TLS.

    Batches of one trial give the scheduler's rate, a commit each included. Full batches give the store's.
    """
    from distributed import Client

    from biomedpy.execution.cluster import batching
    from biomedpy.execution.cluster import connections as clusters
    from biomedpy.execution.runner import trained
    from biomedpy.exploration.reader import read_plan

    def rate(client, grid, batch_size):
        plan = read_plan(grid)
        with tempfile.TemporaryDirectory() as folder, patch.object(batching, "MAX_TRIALS", batch_size):
            start = time.process_time()
            with trained(plan, Path(folder), clusters.borrowed(client), show_progress=False) as trials:
                return trials / (time.process_time() - start)

    with worker_processes(1, security=True, protocol="tls://") as cluster, Client(cluster) as client:
        rate(client, tiny_grid(1, 1), 1)
        batches, trials = rate(client, tiny_grid(100, 5), 1), rate(client, tiny_grid(1000, 30), 1000)

    def load(threads, trial_seconds):
        batch = min(batching.batch_seconds(threads, math.inf), batching.MAX_TRIALS * trial_seconds)
        return threads * (1 / (batches * max(batch, trial_seconds)) + 1 / (trials * trial_seconds))

    figures = {"batches_per_second": batches, "trials_per_second": trials}
    for seconds in (0.01, 0.2, 2, 60):
        most = next(threads for threads in count(1) if load(threads + 1, seconds) > 0.5)
        figures[f"threads_at_half_load_with_trials_of_{seconds}_s"] = most
    return figures


MEASUREMENTS = {
    "dry-run": dry_run,
    "recipes": lambda: tiny_trials(100_000, 1),
    "repeats": lambda: tiny_trials(1, 100_000),
    "mixed": lambda: tiny_trials(1000, 100),
    "workers": two_workers,
    "feed": feed_rates,
    "tenth": lambda: on_worker_processes(100),
    "million": lambda: on_worker_processes(1000),
}

if __name__ == "__main__":
    if set(sys.argv[1:]) - set(MEASUREMENTS):
        sys.exit(__doc__)
    for name in sys.argv[1:] or MEASUREMENTS:
        print(name, *(f"  {key}: {value:,.2f}" for key, value in MEASUREMENTS[name]().items()), sep="\n", flush=True)
