"""How often an ordinary table is refused, is grouped or loses a column. Each of those is a false alarm.

python benchmarks/ordinary_tables.py [TABLES] [FIRST_SEED]

Every row is a patient of its own, and every column is what it seems. The tables go through `read_table`, so all of
the checks are covered. One table in 200 is long, with up to 100,000 rows, and one is wide, with up to 20,000 columns.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd

import biomedpy
from biomedpy._utils.notes import Severity


def correlated(random, rows, columns):
    """Standard normal columns, which share up to three factors."""
    loadings = random.normal(size=(random.integers(1, 4), columns)) * random.choice([0, 0.5, 1, 2])
    values = random.normal(size=(rows, len(loadings))) @ loadings + random.normal(size=(rows, columns))
    return values / np.sqrt(1 + (loadings**2).sum(axis=0))


def measured(random, latent):
    """To between two and five digits."""
    deviation = 10 ** random.uniform(-1, 2)
    decimals = random.integers(0, 4) - int(np.floor(np.log10(deviation)))
    return (deviation * (random.uniform(3, 10) + latent)).round(max(0, decimals))


def skewed(random, latent):
    return np.exp(random.uniform(1, 4) + random.uniform(0.3, 1.3) * latent).round(random.integers(1, 4))


def often_zero(random, latent):
    return np.maximum(0, 10 * (latent - random.uniform(-0.5, 1))).round(1)


def count(random, latent):
    return random.poisson(np.exp(random.uniform(0, 3) + 0.5 * latent))


def grade(random, latent):
    return np.digitize(latent, np.linspace(-1.2, 1.2, random.integers(2, 10))) + random.integers(2)


def flag(random, latent):
    return (latent > random.uniform(-1, 1.2)).astype(int)


def category(random, latent):
    levels = np.array(["alpha", "beta", "gamma", "delta", "kappa", "sigma"])[: random.integers(2, 7)]
    return levels[np.digitize(latent, np.linspace(-1, 1, len(levels) + 1)[1:-1])]


GROUPING = ("copied-rows", "near-copies", "repeated-id", "replicate-ids", "alike-subjects", "matched-sets")
ANY_KIND = [measured, measured, skewed, often_zero, count, grade, flag, category]
# Each has the kinds of its columns, the range of their number, and the largest difference between the classes' means.
DESIGNS = {
    "mixed": (ANY_KIND, (5, 30), 1),
    "skewed markers": ([skewed], (3, 40), 1),
    "strong markers": ([measured, skewed, count, grade], (3, 15), 2.5),
    "few categories": ([grade, flag, category], (2, 14), 1),
    "few columns": (ANY_KIND, (1, 4), 1.5),
    "counts": ([count, often_zero], (3, 20), 1),
    "clinic": (ANY_KIND, (1, 8), 1),
}


def with_clinic_columns(random, frame):
    """IDs that carry their hospital, hospitals that differ, and columns that are computed from others."""
    rows = len(frame)
    hospital = random.integers(random.integers(2, max(4, min(30, rows // 15))), size=rows)
    effects = random.normal(size=(2, 30))
    height = random.normal(170, 9, rows).round()
    weight = (height - 95 + random.normal(0, 12, rows)).round(random.integers(2))
    return frame.assign(
        patient_id=[f"H{site}-{row:05}" for row, site in enumerate(hospital)],
        hospital=[f"H{site}" for site in hospital],
        age=(random.normal(60, 11, rows) + 4 * effects[0, hospital]).clip(18, 99).round(),
        assay=(random.normal(20, 2, rows) + 2 * effects[1, hospital]).round(1),
        height=height,
        weight=weight,
        bmi=(weight / (height / 100) ** 2).round(1),
    )


def ordinary_table(seed, rows=None, columns=None):
    """Its design's name, and the table, whose label is y."""
    random = np.random.default_rng(seed)
    design = list(DESIGNS)[seed % len(DESIGNS)]
    kinds, (fewest, most), effect = DESIGNS[design]
    rows = rows or int(100 * 20 ** random.uniform() ** 2)
    columns = columns or random.integers(fewest, most + 1)
    is_ill = random.permutation(rows) < rows * random.uniform(0.1, 0.5)
    shifts = effect * random.uniform(-1, 1, columns) * (np.arange(columns) < 10)
    latent = correlated(random, rows, columns) + np.outer(is_ill - is_ill.mean(), shifts)

    frame = pd.DataFrame({f"m{at}": kinds[random.integers(len(kinds))](random, latent[:, at]) for at in range(columns)})
    if random.uniform() < 0.3 and columns < 100:
        frame = frame.mask(random.uniform(size=frame.shape) < random.uniform(0, 0.3, columns))
    if design == "clinic":
        frame = with_clinic_columns(random, frame)
    frame = pd.concat([frame, pd.Series(is_ill.astype(int), name="y")], axis=1)
    if random.uniform() < 0.2:
        frame = frame.sort_values(["y", "m0"][random.integers(2) :], ignore_index=True)
    return design, frame


def false_alarms(frame):
    """The codes of the refusals, and of whatever grouped the rows or dropped a column that varies."""
    table = biomedpy.read_table(frame, "y")
    codes = {note.code for note in table.warnings if note.severity >= Severity.GRAVE}
    if table.summary["groups"] is not None:
        codes |= {note.code for note in table.warnings if note.code in GROUPING}
    lost = set(frame) - {feature["name"] for feature in table.summary["features"]} - {"y", "patient_id"}
    return codes | {note.code for note in table.warnings if note.column in lost and frame[note.column].nunique() > 1}


def shape_of(seed):
    """Rows and columns, where they are not left to the design."""
    if seed % 200 == 100:
        return [10_000, 30_000, 100_000][seed // 200 % 3], None
    if seed % 200 == 199:
        return 100, [500, 2000, 500, 2000, 20_000][seed // 200 % 5]
    return None, None


def main(tables=2000, first_seed=0):
    alarms = Counter()
    affected = 0
    for seed in range(first_seed, first_seed + tables):
        design, frame = ordinary_table(seed, *shape_of(seed))
        codes = false_alarms(frame)
        if codes:
            print(f"seed {seed}, {design}, {len(frame):,} x {frame.shape[1] - 1:,}: {', '.join(sorted(codes))}")
        alarms.update(codes)
        affected += bool(codes)
    print(f"{affected:,} of {tables:,} tables drew a false alarm ({affected / tables:.2%}).")
    for code, times in alarms.most_common():
        print(f"  {code}: {times:,}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
