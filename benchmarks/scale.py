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
    """A million trials."""
    usage = explore(tiny_grid(10_000, 100), "--dry-run")
    return {"seconds": usage.wall, "cpu_seconds": usage.cpu}


def tiny_trials(recipes, repeats):
    """Report included."""
    explore(tiny_grid(1, 1))  # compiles
    usage = explore(tiny_grid(recipes, repeats))
    measured = {"trials": recipes * repeats, "seconds": usage.wall, "cpu_seconds": usage.cpu}
    return measured | {"yardsticks": usage.wall / yardstick_seconds(), "peak_gb": usage.peak_bytes / 1e9}


def two_workers():
    """The UCI grid, the best of three. Training includes starting the cluster and storing."""
    from biomedpy.execution.cluster import connections
    from biomedpy.execution.runner import trained
    from biomedpy.exploration.reader import read_plan

    def command(workers):
        return explore("uci-annealing", "--workers", workers).wall

    def training(workers):
        plan = read_plan("uci-annealing")
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as folder, trained(plan, Path(folder), connections.local(workers), False):
            return time.perf_counter() - start

    measured = {}
    for seconds in (command, training):
        rounds = [(seconds(1), seconds(2)) for _ in range(3)]
        one = min(on_one for on_one, _ in rounds)
        two = min(on_two for _, on_two in rounds)
        measured |= {f"{seconds.__name__}_on_two_seconds": two, f"{seconds.__name__}_speed_up": one / two}
    return measured


@contextmanager
def worker_processes(workers, **options):
    from distributed import LocalCluster

    from biomedpy.execution.cluster.connections import dask_silenced

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with dask_silenced(), LocalCluster(n_workers=workers, threads_per_worker=1, **loopback, **options) as cluster:
        yield cluster


def on_worker_processes(repeats):
    """1,000 tiny trials a split. Only the client is measured. Resuming adds one split, and reports again."""
    explore(tiny_grid(1, 1))  # compiles
    with worker_processes(2) as cluster, tempfile.TemporaryDirectory() as folder:
        usages = {}
        run = Path(folder, "run")
        grid = Path(folder, "grid.yaml")
        for step, splits in (("explore", repeats), ("resume", repeats + 1)):
            grid.write_text(yaml.safe_dump(tiny_grid(1000, splits)))
            usages[step] = run_command(
                [*BIOMEDPY, "explore", grid, "--out", run, "--scheduler", cluster.scheduler_address]
            )
        usages |= {step: run_command([*BIOMEDPY, step, run]) for step in ("report", "status")}
        measured = {f"{name}_gb": (run / name).stat().st_size / 1e9 for name in ("run.sqlite", "results.csv")}
    for step, (wall, cpu, peak) in usages.items():
        measured |= {f"{step}_seconds": wall, f"{step}_cpu_seconds": cpu, f"{step}_peak_gb": peak / 1e9}
    return measured


def feed_rates():
    """Per CPU second of a client that holds the scheduler, as with --cluster, and feeds another process over TLS.

    Batches of one trial give the scheduler's rate, a commit each included. Full batches give the store's.
    """
    from distributed import Client

    from biomedpy.execution.cluster import batching, connections
    from biomedpy.execution.runner import trained
    from biomedpy.exploration.reader import read_plan

    def rate(client, grid, batch_size):
        plan = read_plan(grid)
        with tempfile.TemporaryDirectory() as folder, patch.object(batching, "MAX_TRIALS", batch_size):
            start = time.process_time()
            with trained(plan, Path(folder), connections.borrowed(client), show_progress=False) as trials:
                return trials / (time.process_time() - start)

    with worker_processes(1, security=True, protocol="tls://") as cluster, Client(cluster) as client:
        rate(client, tiny_grid(1, 1), 1)
        batches_per_second = rate(client, tiny_grid(100, 5), 1)
        trials_per_second = rate(client, tiny_grid(1000, 30), 1000)

    def load(threads, trial_seconds):
        """The share of one core that the client needs to keep so many threads busy."""
        batch_seconds = min(batching.batch_seconds(threads, math.inf), batching.MAX_TRIALS * trial_seconds)
        batch_seconds = max(batch_seconds, trial_seconds)
        scheduling = threads / batch_seconds / batches_per_second
        storing = threads / trial_seconds / trials_per_second
        return scheduling + storing

    measured = {"batches_per_second": batches_per_second, "trials_per_second": trials_per_second}
    for seconds in (0.01, 0.2, 2, 60):
        most = next(threads for threads in count(1) if load(threads + 1, seconds) > 0.5)
        measured[f"threads_at_half_load_with_trials_of_{seconds}_s"] = most
    return measured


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
        print(name, flush=True)
        for key, value in MEASUREMENTS[name]().items():
            print(f"  {key}: {value:,.2f}", flush=True)
