"""How long `biomedpy data` takes on long and on wide CSV files: python benchmarks/reading.py [--against CHECKOUT]"""

import argparse
import os
import statistics
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from measure import BIOMEDPY, run_command

from biomedpy.data.table import Feature
from biomedpy.prepare.preparation import fit_preparation
from biomedpy.recipe import Prepare

HERE = Path(__file__).resolve().parents[1]


def write(path, rows, columns, decimal="."):
    """Six decimals, 1% of them missing, and a label."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, columns)).round(6)).add_prefix("x")
    frame = pd.concat([frame.mask(random.random(frame.shape) < 0.01), pd.Series(np.arange(rows) % 2, name="y")], axis=1)
    frame.to_csv(path, index=False, sep=";" if decimal == "," else ",", decimal=decimal)


def time_data(path, checkouts, repeats):
    """The median wall seconds, CPU seconds and peak bytes of each checkout, which take turns."""
    command = [*BIOMEDPY, "data", path.name, "--label", "y"]
    runs = [
        [run_command(command, cwd=path.parent, env=os.environ | {"PYTHONPATH": str(each)}) for each in checkouts]
        for _ in range(repeats)
    ]
    return [[statistics.median(figure) for figure in zip(*usages, strict=True)] for usages in zip(*runs, strict=True)]


def time_selection(columns):
    """CPU seconds and peak bytes of choosing 5 inputs from 100 rows."""
    values, labels = np.random.default_rng(0).normal(size=(100, columns)), np.arange(100) % 2
    arguments = tuple(Feature(f"x{at}") for at in range(columns)), values, labels, Prepare(select=5)
    seconds = []
    for _ in range(5):
        start = time.thread_time()
        fit_preparation(*arguments)
        seconds.append(time.thread_time() - start)
    tracemalloc.start()
    fit_preparation(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="another checkout, such as a git worktree of a release")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    checkouts, cpu_seconds = [HERE, *([options.against.resolve()] if options.against else [])], {}
    with tempfile.TemporaryDirectory() as folder:
        for shape in (100_000, 50, "."), (100_000, 50, ","), (100, 2_000, "."), (100, 20_000, "."):
            write(path := Path(folder, "table.csv"), *shape)
            (wall, cpu, peak), *others = time_data(path, checkouts, options.repeats)
            shares = "".join(
                f"; {wall / each[0]:.2f} of the other's wall, {cpu / each[1]:.2f} of its CPU" for each in others
            )
            table = f"{shape[0]:,} x {shape[1]:,}, 0{shape[2]}5"
            print(f"data, {table}: {wall:.1f} s, {cpu:.1f} CPU s, {peak / 1e6:.0f} MB{shares}", flush=True)
            cpu_seconds[shape[1]] = cpu
    print(f"data: ten times the columns take {cpu_seconds[20_000] / cpu_seconds[2_000]:.1f} times as long.")
    (narrow, _), (wide, peak) = time_selection(2_000), time_selection(20_000)
    print(f"prepare.select: {wide / narrow:.1f} times as long, {wide:.2f} CPU s and {peak / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
