"""Time and memory of a whole command."""

import contextlib
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import psutil

BIOMEDPY = [sys.executable, "-m", "biomedpy"]


class Usage(NamedTuple):
    wall: float
    cpu: float
    peak_bytes: int  # resident, over all its processes together


def run_command(args, **options):
    def children_cpu():
        times = psutil.Process().cpu_times()
        return times.children_user + times.children_system

    start, cpu, peak = time.perf_counter(), children_cpu(), 0
    with tempfile.TemporaryFile("w+") as messages:
        process = subprocess.Popen(list(map(str, args)), stdout=subprocess.DEVNULL, stderr=messages, **options)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error, subprocess.TimeoutExpired):
                root = psutil.Process(process.pid)
                peak = max(peak, sum(each.memory_info().rss for each in [root, *root.children(recursive=True)]))
                process.wait(0.2)
        if process.returncode:
            messages.seek(0)
            raise RuntimeError(f"{args} exited with {process.returncode}:\n{messages.read()}")
    return Usage(time.perf_counter() - start, children_cpu() - cpu, peak)
