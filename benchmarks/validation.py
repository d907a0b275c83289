"""Time and memory of `biomedpy validate` on 100,000 rows in 20 sites, page included. The limits are 15 s and 1 GB."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import BIOMEDPY, run_command
from scipy.special import expit

ROWS, SITES, INPUTS = 100_000, 20, 20
SECONDS, BYTES = 15, 1e9


def patients(rows, seed):
    random = np.random.default_rng(seed)
    inputs, patient = random.normal(size=(rows, INPUTS)), random.integers(0, rows // 2, rows)
    logits, site = inputs[:, :5].sum(axis=1) / 2 - 2, patient % SITES
    frame = pd.DataFrame(inputs.round(3), columns=[f"x{at}" for at in range(INPUTS)])
    return frame.mask(random.random(frame.shape) < 0.02).assign(
        sex=random.choice(["female", "male"], rows),
        score=expit(logits + random.normal(0, 0.5, rows)),
        hospital=[f"Hospital {at + 1}" for at in site],
        patient=patient,
        died=(random.random(rows) < expit(logits + random.normal(0, 0.3, SITES)[site])).astype(int),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        table, training, model = (Path(scratch, name) for name in ("other.csv", "own.csv", "died.model"))
        patients(ROWS, 0).to_csv(table, index=False)
        patients(1000, 1).drop(columns=["score", "hospital", "patient"]).to_csv(training, index=False)
        run_command([*BIOMEDPY, "fit", training, "--label", "died", "--out", model])
        common = [*BIOMEDPY, "validate", table, "--label", "died", "--site", "hospital"]
        page = ["--out", Path(scratch, "out")]
        within = True
        for name, options in {
            "a risk, without the page": ["--risk", "score"],
            "a risk": ["--risk", "score", *page],
            "a model": ["--model", model, *page],
            "both, with groups and subgroups": [
                "--model",
                model,
                "--risk",
                "score",
                "--group",
                "patient",
                "--by",
                "sex",
                *page,
            ],
        }.items():
            used = run_command([*common, *options])
            within &= min(used.wall, used.cpu) <= SECONDS and used.peak_bytes <= BYTES
            print(f"{name:32} {used.wall:5.1f} s  {used.cpu:5.1f} CPU s  {used.peak_bytes / 1e6:5.0f} MB", flush=True)
    sys.exit(0 if within else "Over a limit.")
