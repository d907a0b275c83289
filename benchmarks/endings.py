"""Cuts every command short, in every ordinary way, and prints each ending that is not as documented. For Linux.

python benchmarks/endings.py [INTERRUPTS_PER_COMMAND [COMMAND...]]
"""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from biomedpy.cli import app

COMMANDS = {
    "explore": "explore s.yaml --out out",
    "status": "status run",
    "report": "report run",
    "roc": "roc t.csv --label y --score a --plot out.png",
    "data": "data t.csv --label y",
    "init": "init t.csv --label y --out out",
    "engines": "engines",
    "fit": "fit t.csv --label y --model logreg --out out",
    "ensemble": "ensemble run --out out",
    "predict": "predict m t.csv --out out.xlsx",
    "explain": "explain m",
    "validate": "validate t.csv --label y --model m --out out",
    "export": "export m --onnx out",
}
# It says when Python has started, as nothing of ours can catch an interrupt before that.
ENTRY = "import os, sys; os.write(int(sys.argv.pop(1)), b'.'); from biomedpy.cli import main; main()"


class Ending(NamedTuple):
    status: int
    lines: list[str]  # of standard error
    partial_files: list[str]
    seconds: float


def run(command, interrupt_after=None, file_limit=None, stdout=subprocess.DEVNULL):
    """In a copy of the folder."""

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))

    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(".", folder, dirs_exist_ok=True)
        started, signal_start = os.pipe()
        process = subprocess.Popen(
            [sys.executable, "-c", ENTRY, str(signal_start), *command.split()],
            cwd=folder,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            pass_fds=[signal_start],
            preexec_fn=limit_files if file_limit else None,
            start_new_session=True,
        )
        os.read(started, 1)
        start = time.monotonic()
        if interrupt_after is not None:
            time.sleep(interrupt_after)
            os.killpg(process.pid, signal.SIGINT)
        _, errors = process.communicate()
        os.close(started)
        os.close(signal_start)
        partial_files = [path.name for path in Path(folder).rglob("*.partial")]
        return Ending(process.returncode, errors.splitlines(), partial_files, time.monotonic() - start)


def prepare():
    noise = np.random.default_rng(0).normal(size=(2, 200))
    labels = np.arange(200) % 2
    pd.DataFrame({"a": labels + noise[0], "b": noise[1], "y": labels}).to_csv("t.csv", index=False)
    Path("s.yaml").write_text("{datasets: [{file: t.csv, label: y}], split: {folds: 3}, engines: [ffbp, logreg]}")
    for command in ("explore s.yaml --out run", "ensemble run --out m"):
        subprocess.run([sys.executable, "-m", "biomedpy", *command.split()], check=True, capture_output=True)


def is_progress(line):
    return "trials" in line.split(",")[0][:20]


def endings(command, interrupts, rng):
    """Each way, its ending, and the statuses that it may have. 0 is for a command that had nothing more to write."""
    usual = run(command)
    yield "undisturbed", usual._replace(lines=[], partial_files=[]), {0}

    def unusual(**how):
        ending = run(command, **how)
        new_lines = [line for line in ending.lines if line not in usual.lines and not is_progress(line)]
        return ending._replace(lines=new_lines)

    for limit in (100, 30_000):
        yield f"files limited to {limit} bytes", unusual(file_limit=limit), {0, 1}
    with Path("/dev/full").open("w") as full:
        yield "a full standard output", unusual(stdout=full), {0, 1}
    reading, writing = os.pipe()
    os.close(reading)
    yield "a closed pipe", unusual(stdout=writing), {0, 141}
    os.close(writing)
    for _ in range(interrupts):
        moment = 0.003 + usual.seconds * rng.random() ** 1.5  # more of them during the imports
        # In its last instant, Python has given the signal back to the system, whose status a shell shows as 130.
        yield f"Ctrl-C after {moment:.3f} s", unusual(interrupt_after=moment), {0, 130, -signal.SIGINT}


def is_as_documented(ending, allowed_statuses):
    """An error says so in one line, an interrupt in one at most, and anything else in none."""
    if ending.status not in allowed_statuses or ending.partial_files:
        return False
    if ending.status == 1:
        return len(ending.lines) == 1
    if ending.status == 130:
        return len(ending.lines) <= 1
    return not ending.lines


def main(interrupts, names):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # as a background job, the commands would ignore it
    known = [each.callback.__name__ for each in app.registered_commands]
    rng = random.Random(0)
    counts = Counter()
    faults = 0
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        prepare()
        for name in names or known:
            for way, ending, allowed_statuses in endings(COMMANDS[name], interrupts, rng):
                counts[ending.status] += 1
                if not is_as_documented(ending, allowed_statuses):
                    faults += 1
                    heading = f"{name}, {way}: status {ending.status}, left {ending.partial_files}"
                    print("\n    ".join([heading, *ending.lines]), flush=True)
    print(f"{faults} faults in {counts.total()} endings. By status: {dict(counts)}")
    return faults > 0


if __name__ == "__main__":
    interrupts = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    sys.exit(main(interrupts, names=sys.argv[2:]))
