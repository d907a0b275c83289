"""How reading a CSV grows with its rows, and how it compares with pandas.read_csv: python benchmarks/reading.py"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from biomedpy.data.load import load_table
from biomedpy.data.table import TableOptions


def write(path: Path, rows: int, decimal: str) -> None:
    """50 features with six decimals, 1% of them missing, and a label."""
    random = np.random.default_rng(0)
    with path.open("w") as file:
        for start in range(0, rows, 10_000):  # in pieces, since a child's peak memory starts at its parent's
            frame = pd.DataFrame(random.normal(size=(10_000, 50)).round(6)).add_prefix("x")
            frame = frame.mask(random.random(frame.shape) < 0.01).assign(y=random.integers(0, 2, len(frame)))
            frame.to_csv(file, index=False, header=not start, sep=";" if decimal == "," else ",", decimal=decimal)


def measure(path: Path, decimal: str) -> None:
    start = time.process_time()
    load_table(path, TableOptions("y"))
    ours, megabytes = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    start = time.process_time()
    pd.read_csv(path, sep=";" if decimal == "," else ",", decimal=decimal)
    print(ours, time.process_time() - start, megabytes)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, seconds = Path(folder, "table.csv"), []
        for rows, decimal in ((10_000, "."), (100_000, "."), (100_000, ",")):
            write(path, rows, decimal)
            ours, plain, peak = map(float, subprocess.check_output([sys.executable, __file__, path, decimal]).split())
            print(f"{rows:>7,} rows, 0{decimal}5: {ours:.1f} CPU s, {ours / plain:.1f} x read_csv, {peak:.0f} MB")
            seconds.append(ours)
    print(f"Ten times the rows cost {seconds[1] / seconds[0]:.1f} x the time.")


if __name__ == "__main__":
    measure(Path(sys.argv[1]), sys.argv[2]) if sys.argv[1:] else main()
