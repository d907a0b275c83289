"""Writes the two tables of this folder. No row is a real patient."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

random = np.random.default_rng(1)


def patients(rows, hospital, shift=0.0, strength=1.0, older=0):
    age = random.normal(68 + older, 12, rows).clip(18, 104).round()
    breaths, urea = random.normal(22, 5, rows).clip(10).round(), random.lognormal(1.9, 0.45, rows).round(1)
    confused = random.random(rows) < 0.15
    signal = 0.045 * (age - 68) + 0.09 * (breaths - 22) + 1.1 * (np.log(urea) - 1.9) + confused
    points = (age >= 65) * 1 + (breaths >= 30) + (urea > 7) + confused
    return pd.DataFrame(
        {
            "hospital": hospital,
            "age": age.astype(int),
            "sex": random.choice(["female", "male"], rows),
            "breaths": breaths.astype(int),
            "urea": np.where(random.random(rows) < 0.04, np.nan, urea),
            "confused": np.where(confused, "yes", "no"),
            "bedside_risk": np.take([0.04, 0.11, 0.24, 0.42, 0.6], points),
            "died": np.where(random.random(rows) < expit(shift - 1.9 + strength * signal), "yes", "no"),
        }
    )


folder = Path(__file__).parent
patients(600, "").drop(columns=["hospital", "bedside_risk"]).to_csv(folder / "ours.csv", index=False)
others = [
    patients(420, "Ashford", -0.5, 0.9),
    patients(260, "Brookside", 0.1, 1.15, older=6),
    patients(510, "Castle Hill", -0.8, 1.0),
    patients(180, "Dunmore", -0.2, 0.6),
    patients(330, "Eastgate", -0.4, 0.8, older=-5),
]
pd.concat(others).to_csv(folder / "others.csv", index=False)
