"""What programs and stored runs may rely on, as seen through the public interface and the documented store alone.

With a release installed, `python tests/released/observe.py COMMIT` records it in COMMIT.json. Never record one again:
a later release gets a file of its own, which leaves out the numbers that an earlier one holds.
"""

import hashlib
import inspect
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from typer.main import get_command
from typer.testing import CliRunner

import biomedpy
from biomedpy.cli import app

HERE = Path(__file__).parent
ENGINES = ["ffsa", "ffsaroc", "ffbp", "ffpso", "ffga", "rb", "som", "logreg", "forest", "boosting"]
QUICK = {"network": {"neurons": 2}, "engines": {"ffsaroc": {"epochs": 2}, "ffbp": {"epochs": 20}}}
SAMPLED = {"train_size": 30, "prevalence": [0.2, 0.5], "test_size": 40, "repeats": 2}
# A declared break since 9a4c6f2: new cases, many with a level that training never saw, are refused without `trust`.
TRUSTED = "side"
# Those of the run "sampled", and then those that only other runs have, or have with other columns.
TABLES = ["improvement", "ranges", "paired", "best", "classes", "predictions", "imbalance", "claims"]
FURTHER_TABLES = {
    "hold-outs": ["choices", "predictions"],
    "further engines": ["ranks"],
    "nested search": ["tuned", "choices", "best"],
    "sites": ["sites", "features", "choices"],
}
VALIDATION_TABLES = [
    *["performance", "calibration", "net_benefit", "characteristics"],
    *["comparisons", "sites", "pooled", "subgroups", "outside_training"],
]


def patients(rows, seed):
    random = np.random.default_rng(seed)
    size, marker = random.normal(size=(2, rows)).round(3)
    side = random.choice(["left", "right", "None"], rows)
    risk = 1.5 * size + (side == "left") + 0.5 * random.logistic(size=rows)
    frame = pd.DataFrame({"size": size, "side": side, "marker": marker}).mask(random.random((rows, 3)) < 0.05)
    return frame.assign(patient=1000 * seed + np.arange(rows) // 2, ill=(risk > 0.5).astype(int))


def at_hospitals(frame):
    return frame.assign(hospital=np.array(["east", "north", "west"])[frame["patient"] % 3])


def cohort():
    """Patients to validate on, with a published risk, a new category and a value beyond the training range."""
    frame = at_hospitals(patients(180, 4)).replace("None", "both")
    frame.loc[frame["side"].eq("left").idxmax(), "marker"] = 5.0
    frame["risk"] = 1 / (1 + np.exp(-frame["size"].fillna(0)))
    frame["sex"] = np.where(frame["patient"] % 2, "f", "m")
    return frame


def write_tables(folder):
    patients(120, 1).to_csv(folder / "table.csv", index=False)
    patients(60, 2).replace("None", "both").to_csv(folder / "other.csv", index=False)
    at_hospitals(patients(180, 5)).to_csv(folder / "hospitals.csv", index=False)
    cohort().to_csv(folder / "cohort.csv", index=False)


def explorations(folder):
    table = {"file": str(folder / "table.csv"), "label": "ill", "group": "patient"}
    return {
        "defaults": {"datasets": ["haber"], "engines": ENGINES},
        "hold-outs": QUICK | {"datasets": ["thyroid", table], "split": {"repeats": 2, "validation_fraction": 0.2}},
        "folds": QUICK | {"datasets": ["cleveland", table], "split": {"folds": 3}, "seed": 7},
        "test file": QUICK | {"datasets": [table | {"test_file": str(folder / "other.csv"), "trust": TRUSTED}]},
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
        "further engines": {"datasets": ["thyroid", table], "engines": ["lasso", "enet", "svm", "sgb", "bagging"]},
        "nested search": {
            "datasets": [table],
            "split": {"folds": 2, "inner_folds": 2},
            "search": {"samples": 3},
            "network": {"neurons": {"range": [2, 6]}},
            "engines": {"ffbp": {"epochs": 20}, "logreg": {"l2": {"log": [0.1, 100]}}},
        },
        "sites": {
            "datasets": [table | {"file": str(folder / "hospitals.csv"), "site": "hospital"}],
            "split": {"folds": "sites"},
            "prepare": {"columns": {"some": ["s*"], "every": "all"}, "screen": [1, 3], "gaps": ["fill", "mark"]},
            "engines": ["logreg"],
        },
    }


def stored(run, query):
    with closing(sqlite3.connect(run.path / "run.sqlite")) as connection:
        return connection.execute(query).fetchall()


def digest(blob):
    return hashlib.sha256(blob).hexdigest()[:12] if blob else "-"


def spelled(value):
    """The last digits of a setting that training chose, such as the lasso's penalty, vary by processor."""
    return float(f"{value:.5g}") if isinstance(value, float) else value


def trials(run):
    """Each trial's id, with its settings and digests of its held-out rows and its network's weights."""
    blobs_by_trial = stored(
        run,
        "SELECT validation, test, weights FROM arrays JOIN held_out USING (split) "
        "JOIN splits ON splits.key = split JOIN recipes ON recipes.key = recipe "
        "ORDER BY splits.position, recipes.position",
    )
    results = run.results
    settings = results[[*results.loc[:, "dataset":"status"], "split", "configuration"]]
    found = {}
    for name, row, blobs in zip(results["trial"], settings.to_dict("records"), blobs_by_trial, strict=True):
        words = [f"{key}={spelled(value)}" for key, value in row.items() if pd.notna(value)]
        found[name] = " ".join([*words, *map(digest, blobs)])
    return found


def every_split(run):
    """Each split's id, with a digest of its test rows. The results leave out those of inner folds."""
    rows = stored(run, "SELECT id, test FROM splits JOIN held_out ON key = split ORDER BY position")
    return {name: digest(test) for name, test in rows}


def figures(runs):
    found = {name: run.results["test_auc"].tolist() for name, run in runs.items()}
    for name in ["further engines", "nested search", "sites"]:
        found[f"{name}, Brier score"] = runs[name].results["test_brier"].tolist()
    found["inner folds"] = runs["nested search"].table("choices")["inner_auc"].tolist()
    return found


def printed(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def commands(folder):
    """In the order in which they must run, since some read what others wrote."""
    table, other, run = folder / "table.csv", folder / "other.csv", folder / "hold-outs"
    hospitals, networks, logreg = folder / "hospitals.csv", folder / "networks.model", folder / "logreg.model"
    (folder / "study.yaml").write_text("{datasets: haber, engines: {ffbp: {epochs: 2}}}")
    reading = ["--label", "ill", "--group", "patient"]
    by_site = [*reading, "--site", "hospital"]
    trust = ["--trust", TRUSTED]
    return {
        "data": ["data"],
        "data NAME": ["data", "cleveland"],
        "data TABLE": ["data", table, *reading],
        "data --site": ["data", hospitals, *by_site],
        "explore --dry-run": ["explore", folder / "study.yaml", "--dry-run"],
        "explore": ["explore", folder / "study.yaml", "--out", folder / "again"],
        "status": ["status", run],
        "roc": ["roc", table, *reading, "--score", "size", "--score", "marker", "--by", "ill"],
        "fit": ["fit", table, *reading, *trust, "--test-file", other, "--model", "networks", "--out", networks],
        "fit --site": ["fit", hospitals, *by_site, *trust, "--model", "logreg", "--out", logreg],
        "ensemble": ["ensemble", run, "--dataset", "thyroid", "--out", folder / "thyroid.model"],
        "explain ENSEMBLE": ["explain", networks],
        "explain LINEAR": ["explain", logreg],
        "validate": ["validate", folder / "cohort.csv", *by_site, "--model", logreg, "--risk", "risk", "--by", "sex"],
    }


def keys(value, path=""):
    found = set()
    if isinstance(value, dict):
        for key, item in value.items():
            found.add(f"{path}.{key}")
            found |= keys(item, f"{path}.{key}")
    if isinstance(value, list):
        for item in value:
            found |= keys(item, f"{path}[]")
    return found


def models(folder):
    """One of each kind that `fit` makes. The commands have saved two of them."""
    table = patients(120, 1)
    three_classes = table.drop(columns="patient").dropna(subset="side")
    return {
        "networks": biomedpy.load_model(folder / "networks.model"),
        "logreg": biomedpy.load_model(folder / "logreg.model"),
        "lasso": biomedpy.fit(table, "ill", group="patient", model="lasso", trust=TRUSTED, progress=False),
        "best": biomedpy.fit(table, "ill", group="patient", progress=False),
        "three classes": biomedpy.fit(three_classes, "side", model="logreg", progress=False),
    }


def probabilities(folder, runs, fitted):
    table, other = patients(120, 1).drop(columns="patient"), patients(8, 3)
    network = biomedpy.NetworkClassifier(epochs=5, random_state=0).fit(table.drop(columns="ill"), table["ill"])
    found = {
        "NetworkClassifier": network.predict_proba(other[["size", "side", "marker"]]),
        "ensemble": runs["folds"].ensemble(dataset="table").predict_proba(other),
        "fit": fitted["networks"].predict_proba(other),
    }
    for name in ["best", "logreg", "lasso", "three classes"]:
        found[f"fit {name}"] = fitted[name].predict_proba(other)
    return {name: values[:, 1].tolist() for name, values in found.items()}


def columns(folder, runs, fitted, validation):
    found = {name: list(runs["sampled"].table(name)) for name in TABLES}
    for run, names in FURTHER_TABLES.items():
        for name in names:
            found[f"{name} of {run}"] = list(runs[run].table(name))
    found["results"] = list(runs["defaults"].results)
    for name, run in runs.items():
        found[f"results.csv of {name}"] = list(pd.read_csv(run.path / "results.csv"))
    for name in VALIDATION_TABLES:
        found[f"validation {name}"] = list(validation.table(name))
    for name, model in fitted.items():
        found[f"explain() of {name}"] = list(model.explain())
    predictions = printed("predict", folder / "logreg.model", folder / "other.csv", "--keep", "patient")
    found["predict"] = predictions.splitlines()[0].split(",")
    found["predict three classes"] = list(fitted["three classes"].predictions(folder / "other.csv"))
    return found


def parameters(function):
    return [
        [name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for name, each in inspect.signature(function).parameters.items()
    ]


def members(name, kind):
    """The public methods and properties that the package gives a class."""
    found = {}
    for owner in kind.__mro__:
        for key, member in vars(owner).items():
            if owner.__module__.startswith("biomedpy") and not key.startswith(("_", "set_")):
                found.setdefault(f"{name}.{key}", parameters(member) if inspect.isfunction(member) else [])
    return found


def signatures(instances):
    """Of the public names, and of the attributes of the objects that they return."""
    public = {name: getattr(biomedpy, name) for name in biomedpy.__all__}
    public |= {f"roc.{name}": getattr(biomedpy.roc, name) for name in biomedpy.roc.__all__}
    found = {}
    for name, thing in public.items():
        is_called_by_users = callable(thing) and name not in ("Run", "InputError", "RunError")
        found[name] = parameters(thing) if is_called_by_users else []
        if inspect.isclass(thing):
            found |= members(name, thing)
    for name, instance in instances.items():
        found.setdefault(name, [])
        found |= {f"{name}.{key}": [] for key in getattr(instance, "__dict__", {}) if not key.startswith("_")}
        found |= members(name, type(instance))
    return found


def flags():
    return {
        f"{name} {flag if flag.startswith('-') else place}": [repr(each.default), each.multiple, each.required]
        for name, command in get_command(app).commands.items()
        for place, each in enumerate(command.params)
        for flag in [*each.opts, *each.secondary_opts]
    }


def observe(folder):
    write_tables(folder)
    runs = {name: biomedpy.explore(each, folder / name, progress=False) for name, each in explorations(folder).items()}
    outputs = {name: json.loads(printed(*command, "--json")) for name, command in commands(folder).items()}
    fitted = models(folder)
    validation = biomedpy.validate(cohort(), "ill", model=fitted["lasso"], risk="risk", site="hospital", by="sex")
    outputs["fit three classes"] = fitted["three classes"].estimate
    outputs["explain lasso"] = fitted["lasso"].explanation
    outputs["validate three classes"] = biomedpy.validate(
        patients(60, 2), "side", model=fitted["three classes"]
    ).summary
    outputs["list_engines()"] = biomedpy.list_engines()
    instances = {
        "Run": runs["defaults"],
        "Model": fitted["logreg"],
        "FittedModel": fitted["lasso"],
        "Validation": validation,
        "read_table()": biomedpy.read_table("haber"),
        "analyse_roc()": biomedpy.analyse_roc(patients(60, 2), "ill", "size"),
        "EnsembleClassifier": biomedpy.EnsembleClassifier(),
        "NetworkClassifier": biomedpy.NetworkClassifier(),
    }
    return {
        "trials": {name: trials(run) for name, run in runs.items()}
        | {"inner folds": every_split(runs["nested search"])},
        "figures": figures(runs),
        "columns": columns(folder, runs, fitted, validation),
        "json": {name: sorted(keys(output)) for name, output in outputs.items()},
        "probabilities": probabilities(folder, runs, fitted),
        "signatures": signatures(instances),
        "flags": flags(),
    }


def record(commit):
    with tempfile.TemporaryDirectory() as scratch:
        observed = observe(Path(scratch))
    for path in HERE.glob("*.json"):
        earlier = json.loads(path.read_text())
        for part in ["trials", "figures", "probabilities"]:
            observed[part] = {name: value for name, value in observed[part].items() if name not in earlier[part]}
    with (HERE / f"{commit}.json").open("x") as file:
        print(json.dumps(observed, indent=1), file=file)


if __name__ == "__main__":
    record(sys.argv[1])
