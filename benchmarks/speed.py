"""Measures the speed targets, as ratios within one run. Run it on two otherwise idle cores.

    python benchmarks/speed.py [PART ...]

Parts: uci, cold, start, peers, kernels, table, imbalance. By default all but imbalance, which takes minutes.
It needs the `benchmark` extra.
"""

import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

import kernels
import numpy as np
import pandas as pd
import peers
from measure import BIOMEDPY, run_command
from threadpoolctl import threadpool_limits
from yardstick import yardstick_seconds

from biomedpy.kernels.compiling import REGISTER_LANES

TEN_TRIALS = "datasets: [haber, liver, mmass, pimadiab, spectf]\nengines: [ffsa, ffsaroc]\n"


def line(what, measured, target=""):
    print(f"{what:<66}{measured:<30}{target}", flush=True)


def in_yardsticks(what, seconds, target):
    line(what, f"{seconds / yardstick_seconds():.2f} x ({seconds:.1f} s)", target)


def explore(folder, study, **options):
    """A fresh run. `study` is a bundled name, or a file's text."""
    if "\n" in study:
        (folder / "study.yaml").write_text(study)
        study = folder / "study.yaml"
    shutil.rmtree(folder / "run", ignore_errors=True)
    return run_command([*BIOMEDPY, "explore", study, "--out", folder / "run"], **options)


def training_seconds(folder):
    return pd.read_csv(folder / "run" / "results.csv").seconds.sum()


def uci(folder):
    explore(folder, TEN_TRIALS)
    line("Yardstick", f"{yardstick_seconds():.1f} CPU s")
    usage = explore(folder, "uci-annealing")
    in_yardsticks("UCI grid: training's CPU time, in yardsticks", training_seconds(folder), "at most 0.7")
    in_yardsticks("UCI grid: the whole command's CPU time", usage.cpu, "")
    in_yardsticks("UCI grid: the whole command's wall time", usage.wall, "at most 0.45")
    line("UCI grid: peak memory", f"{usage.peak_bytes / 1e9:.2f} GB", "under 1.5")


def cold(folder):
    empty_cache = os.environ | {"BIOMEDPY_CACHE": str(folder / "cache")}
    first, second = (explore(folder, TEN_TRIALS, env=empty_cache).wall for _ in range(2))
    line("Compiling, on an annealing study's first run", f"{first - second:.0f} s", "at most 45")


def start(folder):
    help_seconds = min(run_command([*BIOMEDPY, "--help"]).wall for _ in range(3))
    line("--help", f"{help_seconds:.2f} s", "at most 0.5")
    explore_seconds = min(explore(folder, TEN_TRIALS).wall for _ in range(4))
    line("Ten trials, with their report", f"{explore_seconds:.1f} s", "at most 4")


def with_range(ratios):
    middle, lowest, highest = ratios
    return f"{middle:.0f} x ({lowest:.0f} to {highest:.0f})"


def against_peers(_):
    with threadpool_limits(1):
        line("ffsa against scipy's dual_annealing", with_range(peers.annealer_ratio()), "at least 25")
        line("ffpso against pyswarms", with_range(peers.swarm_ratio()), "at least 8")
        line("ffbp against MLPClassifier, 5-3-1 on 1,000 rows", f"{peers.backpropagation_ratio():.0f} x", "at least 60")


def core(_):
    peak = kernels.peak_multiply_adds()
    line("One core's multiply-add peak", f"{2e-9 * peak:.0f} GFLOP/s")
    for sizes, activation in [
        ((5, 3, 1), "sigmoid"),
        ((8, 18, 8, 2), "tanh"),
        ((44, 18, 18, 2), "tanh"),
        ((50, 64, 64, 1), "relu"),
    ]:
        share = kernels.forward_share(sizes, activation, peak)
        line(f"Forward pass of {'-'.join(map(str, sizes))} {activation}, as a share of that", f"{share:.0%}")
    seconds = {
        (name, rows): kernels.evaluation_seconds(name, rows) for name in ("rms", "auc") for rows in (1000, 100_000)
    }
    for rows, target in ((1000, 1.5), (100_000, 1.8)):
        ratio = seconds["auc", rows] / seconds["rms", rows]
        line(f"AUC against RMS evaluation, 8-18-8-2 on {rows:,} rows", f"{ratio:.2f} x", f"at most {target}")
    for name in ("rms", "auc"):
        ratio = seconds[name, 100_000] / seconds[name, 1000]
        line(f"{name.upper()} evaluation, 100,000 rows against 1,000", f"{ratio:.0f} x")


def explore_table(folder, rows):
    """Of 50 columns. Gives the command's usage, and the seconds of its training."""
    sample = kernels.sample(rows, 50)
    inputs = sample.inputs - 0.35 * sample.labels[:, None]
    frame = pd.DataFrame(np.round(inputs, 4)).add_prefix("x").assign(y=sample.labels)
    frame.to_csv(folder / "table.csv", index=False)
    usage = explore(folder, "datasets: [{file: table.csv, label: y}]\nengines: {ffbp: {}, ffsaroc: {epochs: 20}}\n")
    return usage, training_seconds(folder)


def table(folder):
    explore(folder, "datasets: haber\nengines: [ffbp, ffsaroc]\n")  # compiles
    small, small_training = explore_table(folder, 10_000)
    large, large_training = explore_table(folder, 100_000)
    line(
        "100,000 x 50 against 10,000 x 50: the command's wall time",
        f"{large.wall / small.wall:.1f} x ({large.wall:.0f} s)",
        "at most 13",
    )
    line(
        "100,000 x 50 against 10,000 x 50: training's CPU time",
        f"{large_training / small_training:.1f} x",
        "at most 13",
    )
    line("100,000 x 50: peak memory", f"{large.peak_bytes / 1e9:.2f} GB", "under 2")


def imbalance(folder):
    explore(folder, "datasets: haber\nengines: [ffbp, ffpso]\n")
    line("Yardstick", f"{yardstick_seconds():.1f} CPU s")
    usage = explore(folder, "imbalance-simulated")
    in_yardsticks("Simulated imbalance study: wall time, in yardsticks", usage.wall, "at most 8")
    line("Simulated imbalance study: peak memory", f"{usage.peak_bytes / 1e9:.2f} GB", "under 2")
    seconds = run_command([*BIOMEDPY, "report", folder / "run"]).wall
    size = (folder / "run" / "report.html").stat().st_size
    line("Its report", f"{seconds:.0f} s, {size / 1e6:.1f} MB", "under 60 s and 10 MB")


PARTS = {
    "uci": uci,
    "cold": cold,
    "start": start,
    "peers": against_peers,
    "kernels": core,
    "table": table,
    "imbalance": imbalance,
}

if __name__ == "__main__":
    if set(sys.argv[1:]) - set(PARTS):
        sys.exit(__doc__)
    hardware = f"{platform.machine()}, {os.cpu_count()} cores, {32 * REGISTER_LANES}-bit vectors"
    print(f"{hardware}, Python {platform.python_version()}")
    for part in sys.argv[1:] or [name for name in PARTS if name != "imbalance"]:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))
