"""Wrote the files beside it, with commit 33b9568 installed. Never write them again.

The run has format 1. That release computed these of its trials wrongly, and the others rightly:

    dataset   trials                                  what went wrong
    large     logreg under scale none                 the solver stopped far from the optimum
    small     logreg with l2 0 under scale none       the solver left the column's coefficient near 0
    tiny      every engine under standard or clipped  the column's deviation underflowed to 0, and became 1
"""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import biomedpy

HERE = Path(__file__).resolve().parent
EXPLORATION = """\
name: units
datasets:
  - {name: usual, file: table.csv, label: ill, ignore: [large, small, tiny]}
  - {name: large, file: table.csv, label: ill, ignore: [usual, small, tiny]}
  - {name: small, file: table.csv, label: ill, ignore: [usual, large, tiny]}
  - {name: tiny, file: table.csv, label: ill, ignore: [usual, large, small]}
prepare: {scale: [none, standard, clipped]}
network: {neurons: 2}
engines:
  ffbp: {epochs: 50, optimizer: adam}
  logreg: {l2: [0, 1]}
"""


def patients(rows):
    """One marker, in four units."""
    random = np.random.default_rng(1)
    size, marker = random.normal(size=(2, rows)).round(3)
    risk = size + 1.5 * marker + 0.7 * random.logistic(size=rows)
    table = pd.DataFrame({"size": size})
    for name, exponent in {"usual": 0, "large": 9, "small": -12, "tiny": -170}.items():
        table[name] = [f"{value + 4:.3f}e{exponent}" for value in marker]
    table["ill"] = (risk > 0).astype(int)
    return table


def main():
    patients(90).to_csv("table.csv", index=False)
    Path("exploration.yaml").write_text(EXPLORATION)
    biomedpy.explore("exploration.yaml", "run", progress=False)
    (HERE / "run").mkdir()
    for name in ["table.csv", "exploration.yaml", "run/run.sqlite", "run/results.csv"]:
        shutil.copyfile(name, HERE / name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main()
