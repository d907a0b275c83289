"""Wrote the files beside it, with commit 9a4c6f2 installed. Never write them again.

A run keeps its table's absolute path, so this was started in the empty folder /data/study. The patients are invented.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import biomedpy

HERE = Path(__file__).resolve().parent
TABLES = [
    *["tuned", "choices", "ranks", "features", "sites", "improvement", "ranges", "paired"],
    *["best", "classes", "predictions", "imbalance", "claims"],
]
EXPLORATION = """\
name: study
datasets:
  - {file: table.csv, label: ill, group: patient, site: hospital}
split: {folds: sites, inner_folds: 2}
network: {neurons: 2, activation: relu}
engines:
  ffbp: {epochs: 30, optimizer: adam, objective: cross_entropy}
  logreg: {l2: [1, 10]}
  lasso: {penalty: 0.08}
  sgb: {trees: 10}
  diverging: {engine: ffbp, epochs: 30, learning_rate: 1000, l2: 1000}
"""


def patients(rows, seed):
    random = np.random.default_rng(seed)
    age = random.normal(60, 10, rows).round()
    marker = random.normal(size=rows).round(2)
    glucose = random.normal(5.5, 0.8, rows).round(1)
    side = random.choice(["left", "right", "both"], rows)
    risk = (age - 60) / 10 + marker + (side == "left") + random.logistic(size=rows)
    table = pd.DataFrame({"age": age, "marker": marker, "glucose": glucose, "side": side})
    table = table.mask(random.random(table.shape) < [0, 0.1, 0, 0.15])
    table["ill"] = np.where(risk > 0.5, "yes", "no")
    table["grade"] = pd.cut(risk, [-np.inf, -0.5, 1.2, np.inf], labels=["low", "middle", "high"])
    return table


def flawed_table():
    """With an ID, a code for unknown, and rows that were copied to other patients."""
    table = patients(84, 1).drop(columns="grade")
    table.loc[[5, 31, 47, 70], "glucose"] = 999
    table = pd.concat([table, table.iloc[10:16]], ignore_index=True)
    table["record_id"] = 5001 + table.index
    table["patient"] = [f"P{row // 2:02}" for row in table.index]
    table["hospital"] = np.array(["east", "north", "west"])[table.index // 2 % 3]
    return table


def new_cases():
    """With gaps, a category that training never saw, and a value beyond the training range."""
    cases = patients(8, 3).drop(columns=["ill", "grade"])
    cases.loc[0, "marker"] = np.nan
    cases.loc[1, "side"] = np.nan
    cases.loc[2, "side"] = "neither"
    cases.loc[3, "age"] = 104
    return cases


def write_run():
    flawed_table().to_csv("table.csv", index=False)
    Path("exploration.yaml").write_text(EXPLORATION)
    run = biomedpy.explore("exploration.yaml", "run", progress=False)
    columns = {}
    for name in TABLES:
        try:
            columns[name] = list(run.table(name))
        except biomedpy.InputError as error:
            print(f"No table {name}: {error}")
    table = biomedpy.read_table("table.csv", "ill", group="patient", site="hospital")
    ensembles = {"without the table": run.ensemble(), "with the table": run.ensemble(table="table.csv")}
    return {
        "status": run.status,
        "columns": columns,
        "warnings": len(table.warnings),
        "ensembles": {name: model.predict_proba("cases.csv").tolist() for name, model in ensembles.items()},
    }


def write_models():
    table = patients(60, 2)
    two_classes = table.drop(columns="grade")
    three_classes = patients(150, 4).drop(columns="ill")
    Path("models").mkdir()
    for kind in ["best", "networks", "logreg", "lasso"]:
        biomedpy.fit(two_classes, "ill", model=kind, out=f"models/{kind}.model", progress=False)
    biomedpy.fit(three_classes, "grade", model="logreg", out="models/three-classes.model", progress=False)
    estimator = biomedpy.NetworkClassifier(hidden=(3,), epochs=5, random_state=0)
    estimator.fit(two_classes.drop(columns="ill"), two_classes["ill"])
    estimator.save("models/estimator.model")
    return {path.stem: behaviour(biomedpy.load_model(path)) for path in sorted(Path("models").glob("*.model"))}


def behaviour(model):
    return {
        "classes": model.classes,
        "features": model.features,
        "threshold": model.threshold,
        "probabilities": model.predict_proba("cases.csv").tolist(),
        "predictions": model.predict("cases.csv").tolist(),
        "explanation": model.explanation,
    }


def main():
    new_cases().to_csv("cases.csv", index=False)
    expected = {"run": write_run(), "models": write_models()}
    Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    (HERE / "run").mkdir()
    (HERE / "models").mkdir()
    kept = ["table.csv", "exploration.yaml", "cases.csv", "expected.json", "run/run.sqlite", "run/results.csv"]
    for name in [*kept, *Path("models").glob("*.model")]:
        shutil.copyfile(name, HERE / name)


if __name__ == "__main__":
    main()
