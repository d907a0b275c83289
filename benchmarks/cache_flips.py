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

from biomedpy import open_run
from biomedpy.execution import worker  # noqa: F401 (imported once, but no kernel is loaded before the fork)
from biomedpy.execution.cluster import connections as clusters
from biomedpy.execution.runner import trained
from biomedpy.exploration.reader import read_plan

STUDY = {"datasets": ["haber"], "engines": ["ffbp", "ffsa", "ffsaroc"], "training": {"epochs": 20}}


def train(answers):
    messages = []
    logging.getLogger("biomedpy").addFilter(lambda record: messages.append(record.getMessage()))
    with tempfile.TemporaryDirectory() as folder, trained(read_plan(STUDY), Path(folder), clusters.local(1), False):
        results = open_run(folder).results
    answers.send((results.drop(columns="seconds").to_csv(), any("damaged" in each for each in messages)))


def in_a_new_process():
    """The results and whether damage was reported, or None after a crash or a hang."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    (process := multiprocessing.get_context("fork").Process(target=train, args=[theirs])).start()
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
    numba.njit(lambda x: max(x, 1))(0)  # numba's own start is paid once too
    chance, outcomes = random.Random(0), Counter()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["BIOMEDPY_CACHE"] = cache
        expected, _ = in_a_new_process()
        sound = {path: path.read_bytes() for path in sorted(Path(cache).rglob("*.nb?"))}
        for _ in range(flips):
            content = bytearray(sound[path := chance.choice(list(sound))])
            content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
            path.write_bytes(content)
            if (found := in_a_new_process()) is None:
                outcomes["crashed"] += 1
            else:
                outcomes[
                    f"{'same' if found[0] == expected else 'OTHER'} results, {'' if found[1] else 'un'}noticed"
                ] += 1
            path.write_bytes(sound[path])
    print(f"{flips} flips in {len(sound)} files:", dict(outcomes))
    return any(not outcome.startswith("same") for outcome in outcomes)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 200))
