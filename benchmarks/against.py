"""This checkout's wall time as a share of another commit's, in one run. Use two otherwise idle cores.

    python benchmarks/against.py COMMIT [JOB ...] [--rounds N]

The two take turns, and each one's best round counts.
"""

import argparse
import io
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import BIOMEDPY, run_command

ROOT = Path(__file__).resolve().parents[1]
SPLITS = "{datasets: haber, split: {repeats: 10000}, engines: {ffsa: {epochs: 1, cycles: 2}}}"
JOBS = {
    "cold": ["explore", "uci-annealing"],  # with no kernel compiled yet
    "warm": ["explore", "uci-annealing"],
    "splits": ["explore", "../splits.yaml"],
    "fit": ["fit", "../wide.csv", "--label", "y", "--out", "model"],
    "data": ["data", "../long.csv", "--label", "y"],
}


def write_inputs(folder):
    (folder / "splits.yaml").write_text(SPLITS)
    for name, (rows, columns) in {"wide": (100, 1000), "long": (100_000, 50)}.items():
        values = np.random.default_rng(0).normal(size=(rows, columns))
        labels = np.arange(rows) % 2
        values[:, :5] += labels[:, None]
        pd.DataFrame(values.round(4)).add_prefix("x").assign(y=labels).to_csv(folder / f"{name}.csv", index=False)


def usage(folder, tree, arguments, cache):
    work = folder / "work"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    environment = os.environ | {"PYTHONPATH": str(tree), "BIOMEDPY_CACHE": str(cache)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return run_command([*BIOMEDPY, *arguments], cwd=work, env=environment)


def best_times(folder, trees, job, rounds):
    """The least wall time and the least CPU time of each tree."""
    times = np.empty((rounds, len(trees), 2))
    for turn in range(rounds):
        for position, tree in enumerate(trees):
            cache = tempfile.mkdtemp(dir=folder) if job == "cold" else folder / "cache"
            used = usage(folder, tree, JOBS[job], cache)
            times[turn, position] = used.wall, used.cpu
    return times.min(axis=0)


def main(folder, commit, jobs, rounds):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True).stdout
    other = folder / "other"
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(other, filter="data")
    write_inputs(folder)
    (folder / "warm.yaml").write_text("{datasets: haber, engines: [ffsa, ffbp, logreg]}")
    for tree in (ROOT, other):
        usage(folder, tree, ["explore", "../warm.yaml"], folder / "cache")
    print(f"{'job':<8}{'here, s':>9}{commit[:7] + ', s':>12}{'share':>7}{'of CPU':>8}")
    for job in jobs:
        (ours, our_cpu), (theirs, their_cpu) = best_times(folder, (ROOT, other), job, rounds)
        print(f"{job:<8}{ours:9.1f}{theirs:12.1f}{ours / theirs:7.2f}{our_cpu / their_cpu:8.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("commit")
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--rounds", type=int, default=3)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), **vars(parser.parse_args()))
