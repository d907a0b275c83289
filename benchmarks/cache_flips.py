"""Flips one seeded bit in the kernel cache at a time, trains with it, and counts the outcomes.

python benchmarks/cache_flips.py [FLIPS]
"""

import gc
import logging
import multiprocessing
import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numba

from biomedpy import explore
from biomedpy.execution import worker  # noqa: F401 (imported once, but no kernel is loaded before the fork)

STUDY = {"datasets": ["haber"], "engines": ["ffbp", "ffsa", "ffsaroc"], "training": {"epochs": 20}}


def train(answers):
    with tempfile.TemporaryDirectory() as folder:
        results = explore(STUDY, folder, workers=1, progress=False).results
    answers.send(results.drop(columns="seconds").to_csv())


def in_a_new_process():
    """The results, or None after a crash or a hang."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=train, args=[theirs])
    process.start()
    theirs.close()
    try:
        return ours.recv() if ours.poll(600) else None
    except EOFError:
        return None
    finally:
        process.kill()
        process.join()


def main(flips):
    gc.disable()
    logging.disable()
    numba.njit(lambda x: max(x, 1))(0)  # numba's own start is paid once too
    generator = random.Random(0)
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["BIOMEDPY_CACHE"] = cache
        expected = in_a_new_process()
        if expected is None:
            sys.exit("The study fails even with a sound cache.")
        sound = {path: path.read_bytes() for path in sorted(Path(cache).rglob("*.nbc"))}
        for _ in range(flips):
            path = generator.choice(list(sound))
            damaged = bytearray(sound[path])
            damaged[generator.randrange(len(damaged))] ^= 1 << generator.randrange(8)
            path.write_bytes(damaged)
            found = in_a_new_process()
            if found is None:
                outcomes["crashed"] += 1
            elif found != expected:
                outcomes["OTHER results"] += 1
            elif path.read_bytes() == damaged:  # a file that is noticed is written anew
                outcomes["same results, unnoticed"] += 1
            else:
                outcomes["same results, noticed"] += 1
            path.write_bytes(sound[path])
    print(f"{flips} flips in {len(sound)} files:", dict(outcomes))
    return outcomes["crashed"] + outcomes["OTHER results"] > 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 200))
