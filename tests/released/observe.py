"""What programs and stored runs may rely on, as seen through the public interface and the documented store alone.

With a release installed, `python tests/released/observe.py > tests/released/COMMIT.json` records it. Never record one
again: a later release gets a file of its own.
"""

import hashlib
import inspect
import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from typer.main import get_command
from typer.testing import CliRunner

import biomedpy
from biomedpy.cli import app

ENGINES = ["ffsa", "ffsaroc", "ffbp", "ffpso", "ffga", "rb", "som", "logreg", "forest", "boosting"]
TABLES = ["improvement", "ranges", "paired", "best", "classes", "predictions", "imbalance", "claims"]
QUICK = {"network": {"neurons": 2}, "engines": {"ffsaroc": {"epochs": 2}, "ffbp": {"epochs": 20}}}
NETWORKS = ["--model", "networks"] if hasattr(biomedpy, "fit") else []  # all that 33b9568 built
SAMPLED = {"train_size": 30, "prevalence": [0.2, 0.5], "test_size": 40, "repeats": 2}


def patients(rows, seed):
    random = np.random.default_rng(seed)
    size, marker = random.normal(size=(2, rows)).round(3)
    side = random.choice(["left", "right", "None"], rows)
    risk = 1.5 * size + (side == "left") + 0.5 * random.logistic(size=rows)
    frame = pd.DataFrame({"size": size, "side": side, "marker": marker}).mask(random.random((rows, 3)) < 0.05)
    return frame.assign(patient=1000 * seed + np.arange(rows) // 2, ill=(risk > 0.5).astype(int))


def explorations(folder):
    patients(120, 1).to_csv(folder / "table.csv", index=False)
    patients(60, 2).replace("None", "both").to_csv(folder / "other.csv", index=False)
    table = {"file": str(folder / "table.csv"), "label": "ill", "group": "patient"}
    return {
        "defaults": {"datasets": ["haber"], "engines": ENGINES},
        "hold-outs": QUICK | {"datasets": ["thyroid", table], "split": {"repeats": 2, "validation_fraction": 0.2}},
        "folds": QUICK | {"datasets": ["cleveland", table], "split": {"folds": 3}, "seed": 7},
        "test file": QUICK | {"datasets": [table | {"test_file": str(folder / "other.csv")}]},
        "sampled": QUICK | {"datasets": ["mmass"], "split": SAMPLED},
        "simulated": QUICK | {"datasets": [{"simulate": "gaussian", "correlated": True}], "split": SAMPLED},
        "preparations": QUICK
        | {
            "datasets": ["cleveland"],
            "engines": {"ffbp": {"epochs": 20}},
            "prepare": {
                "scale": ["standard", "clipped", "minmax", "rank", "none"],
                "balance": ["none", "oversample", "undersample"],
                "select": ["all", 4],
            },
        },
    }


def trials(run):
    """Each trial's id, with its settings and digests of its held-out rows and its network's weights."""
    with closing(sqlite3.connect(run.path / "run.sqlite")) as connection:
        stored = connection.execute(
            "SELECT validation, test, weights FROM arrays JOIN held_out USING (split) "
            "JOIN splits ON splits.key = split JOIN recipes ON recipes.key = recipe "
            "ORDER BY splits.position, recipes.position"
        ).fetchall()
    results = run.results
    settings = results[[*results.loc[:, "dataset":"status"], "split", "configuration"]]
    return {
        name: " ".join(
            [f"{key}={value}" for key, value in row.items() if pd.notna(value)]
            + [hashlib.sha256(blob).hexdigest()[:12] if blob else "-" for blob in blobs]
        )
        for name, row, blobs in zip(results["trial"], settings.to_dict("records"), stored, strict=True)
    }


def parameters(function):
    return [
        [name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for name, each in inspect.signature(function).parameters.items()
    ]


def signatures(model):
    public = {name: getattr(biomedpy, name) for name in biomedpy.__all__} | {"Model": type(model)}
    public |= {f"roc.{name}": getattr(biomedpy.roc, name) for name in biomedpy.roc.__all__}
    found = {}
    for name, thing in public.items():
        is_made_by_users = name not in ("Run", "Model", "InputError", "RunError")
        found[name] = parameters(thing) if callable(thing) and is_made_by_users else []
        for owner in thing.__mro__ if inspect.isclass(thing) else ():
            for key, member in vars(owner).items():
                if owner.__module__.startswith("biomedpy") and not key.startswith(("_", "set_")):
                    found.setdefault(f"{name}.{key}", parameters(member) if inspect.isfunction(member) else [])
    return found


def flags():
    return {
        f"{name} {flag if flag.startswith('-') else place}": [repr(each.default), each.multiple, each.required]
        for name, command in get_command(app).commands.items()
        for place, each in enumerate(command.params)
        for flag in [*each.opts, *each.secondary_opts]
    }


def keys(value, path=""):
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in {f"{path}.{key}", *keys(item, f"{path}.{key}")}}
    return {found for item in value for found in keys(item, f"{path}[]")} if isinstance(value, list) else set()


def printed(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def json_keys(folder):
    table, other, run = folder / "table.csv", folder / "other.csv", folder / "hold-outs"
    (folder / "study.yaml").write_text("{datasets: haber, engines: {ffbp: {epochs: 2}}}")
    reading = ["--label", "ill", "--group", "patient"]
    commands = {
        "data": ["data"],
        "data NAME": ["data", "cleveland"],
        "data TABLE": ["data", table, *reading],
        "explore --dry-run": ["explore", folder / "study.yaml", "--dry-run"],
        "explore": ["explore", folder / "study.yaml", "--out", folder / "again"],
        "status": ["status", run],
        "roc": ["roc", table, *reading, "--score", "size", "--score", "marker", "--by", "ill"],
        "fit": ["fit", table, *reading, "--test-file", other, *NETWORKS, "--out", folder / "model"],
        "ensemble": ["ensemble", run, "--dataset", "thyroid", "--out", folder / "thyroid.model"],
    }
    return {name: sorted(keys(json.loads(printed(*command, "--json")))) for name, command in commands.items()}


def probabilities(folder):
    """Of the models that need no further option to stay as they were."""
    table, other = patients(120, 1).drop(columns="patient"), patients(8, 3)
    network = biomedpy.NetworkClassifier(epochs=5, random_state=0).fit(table.drop(columns="ill"), table["ill"])
    printed("ensemble", folder / "folds", "--dataset", "table", "--out", folder / "table.model")
    return {
        "NetworkClassifier": network.predict_proba(other[["size", "side", "marker"]])[:, 1].tolist(),
        "ensemble": biomedpy.load_model(folder / "table.model").predict_proba(other)[:, 1].tolist(),
        "fit": biomedpy.load_model(folder / "model").predict_proba(other)[:, 1].tolist(),
    }


def observe(folder):
    runs = {name: biomedpy.explore(each, folder / name, progress=False) for name, each in explorations(folder).items()}
    columns = {name: list(runs["sampled"].table(name)) for name in TABLES}
    return {
        "trials": {name: trials(run) for name, run in runs.items()},
        "figures": {name: run.results["test_auc"].tolist() for name, run in runs.items()},
        "columns": columns | {"results": list(runs["defaults"].results)},
        "json": json_keys(folder),
        "probabilities": probabilities(folder),
        "signatures": signatures(biomedpy.load_model(folder / "model")),
        "flags": flags(),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(observe(Path(scratch)), indent=1))
