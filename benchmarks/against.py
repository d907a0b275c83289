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
JOBS = {  # the arguments, and the target against commit 33b9568
    "cold": (["explore", "uci-annealing"], 0.7),
    "warm": (["explore", "uci-annealing"], 0.9),
    "splits": (["explore", "../splits.yaml"], 0.45),
    "fit": (["fit", "../wide.csv", "--label", "y", "--out", "model"], 0.5),
    "data": (["data", "../long.csv", "--label", "y"], 0.5),
}


def write_inputs(folder):
    (folder / "splits.yaml").write_text(SPLITS)
    for name, (rows, columns) in {"wide": (100, 1000), "long": (100_000, 50)}.items():
        values, labels = np.random.default_rng(0).normal(size=(rows, columns)), np.arange(rows) % 2
        values[:, :5] += labels[:, None]
        pd.DataFrame(values.round(4)).add_prefix("x").assign(y=labels).to_csv(folder / f"{name}.csv", index=False)


def usage(folder, tree, arguments, cache):
    shutil.rmtree(work := folder / "work", ignore_errors=True)
    work.mkdir()
    environment = os.environ | {"PYTHONPATH": str(tree), "BIOMEDPY_CACHE": str(cache)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return run_command([*BIOMEDPY, *arguments], cwd=work, env=environment)


def main(folder, commit, jobs, rounds):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(other := folder / "other", filter="data")
    write_inputs(folder)
    (folder / "warm.yaml").write_text("{datasets: haber, engines: [ffsa, ffbp, logreg]}")
    for tree in (ROOT, other):
        usage(folder, tree, ["explore", "../warm.yaml"], folder / "cache")
    print(f"{'job':<8}{'here, s':>9}{commit[:7] + ', s':>12}{'share':>7}{'of CPU':>8}{'target':>8}")
    for job in jobs:
        arguments, target = JOBS[job]
        caches = (tempfile.mkdtemp(dir=folder) if job == "cold" else folder / "cache" for _ in range(2 * rounds))
        times = [[usage(folder, tree, arguments, next(caches))[:2] for tree in (ROOT, other)] for _ in range(rounds)]
        (ours, our_cpu), (theirs, their_cpu) = np.min(times, axis=0)
        print(
            f"{job:<8}{ours:9.1f}{theirs:12.1f}{ours / theirs:7.2f}{our_cpu / their_cpu:8.2f}{target:8.2f}", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("commit")
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--rounds", type=int, default=3)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), **vars(parser.parse_args()))
