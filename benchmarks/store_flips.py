"""Flips single bits of a run.sqlite, and counts what comes of each. No flip may change a number without a word.

python benchmarks/store_flips.py [FLIPS]
"""

import logging
import random
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import biomedpy
from biomedpy.store.reader import StoredRun

STUDY = {
    "datasets": ["haber"],
    "split": {"folds": 3, "validation_fraction": 0.2},
    "engines": {"ffbp": {"epochs": [20, 30], "l2": [0, 1, 2, 3]}, "logreg": {}},
}


def contents(run: StoredRun) -> dict[str, Any]:
    """By trial, all that a table or a model could be made from."""
    found = {"": repr((run.provenance, run.axes, run.counts["trials"]))}
    for row, trial in zip(run.results.to_dict("records"), run.trials(run.results["trial"]), strict=True):
        arrays = [trial.links]
        for part in (trial.validation, trial.test):
            arrays += [array for array in (part.rows, part.labels, part.groups, part.scores) if array is not None]
        arrays += trial.predictor.state()[1] if trial.predictor else []
        row = {  # a missing trial may leave a column whole numbers, or empty
            name: value if isinstance(value, str) else float(value)
            for name, value in sorted(row.items())
            if value == value and name != "seconds"
        }
        found[row["trial"]] = repr((row, trial.split, trial.recipe, trial.preparation(), [a.tobytes() for a in arrays]))
    return found


def outcome(original: Path, copy: Path, bit: int, mend: bool) -> str:
    shutil.rmtree(copy, ignore_errors=True)
    copy.mkdir()
    content = bytearray((original / "run.sqlite").read_bytes())
    content[bit // 8] ^= 1 << bit % 8
    (copy / "run.sqlite").write_bytes(content)
    expected = contents(StoredRun(original))
    try:
        found = contents(run := StoredRun(copy))
    except biomedpy.InputError as error:
        if "mends" not in str(error):
            return "refused"
    else:
        if not run.damage:
            return "harmless" if found == expected else "SILENT"
        if any(expected[name] != found[name] for name in found.keys() - {""}):
            return "USED"
    if mend:
        biomedpy.explore(STUDY, copy, progress=False)
        if (run := StoredRun(copy)).damage or contents(run) != expected:
            return "NOT MENDED"
    return "named"


def campaign(folder: Path, flips: int, mended: int) -> Counter[str]:
    original = biomedpy.explore(STUDY, folder / "original", progress=False).path
    bits, counts = random.Random(0).sample(range(8 * (original / "run.sqlite").stat().st_size), flips), Counter()
    for bit in bits:
        counts[outcome(original, folder / "copy", bit, counts["named"] < mended)] += 1
    return counts


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        counts = campaign(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 200, mended=20)
    print(dict(counts))
    sys.exit(any(name.isupper() for name in counts))
