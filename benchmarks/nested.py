"""Nested searches against scikit-learn's, on all cores: python benchmarks/nested.py [foreign networks]

Both sides make the same fits: every configuration on every inner fold, and on every outer one. Each is a whole
process, so our time includes starting, storing and the report.
"""

import sys
import tempfile
from pathlib import Path

import yaml
from measure import BIOMEDPY, run_command

SPLIT = {"folds": 5, "repeats": 2, "inner_folds": 3}
FOREIGN = {
    "sklearn.ensemble.RandomForestClassifier": {"min_samples_leaf": [1, 3, 10, 30], "max_features": [2, 4]},
    "sklearn.ensemble.GradientBoostingClassifier": {"max_depth": [1, 2, 3], "learning_rate": [0.03, 0.1, 0.3]},
    "sklearn.svm.SVC": {"C": [0.1, 1, 10, 100], "gamma": [0.001, 0.01, 0.1]},
}
WIDTHS = [4, 8, 16]
RATES = [0.003, 0.01, 0.03]
PENALTIES = [0.1, 1, 10]
EPOCHS = 300
PEER = """
import pkgutil
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from biomedpy.data.bundled import load_bundled

table = load_bundled("pimadiab")
outer = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
for path, grid in {searches!r}.items():
    model = Pipeline([("fill", SimpleImputer()), ("scale", StandardScaler()), ("last", pkgutil.resolve_name(path)())])
    grid = {{"last__" + name: values for name, values in grid.items()}}
    options = dict(scoring="roc_auc", n_jobs=-1)
    for train, _ in outer.split(table.values, table.labels):
        GridSearchCV(model, grid, cv=3, refit=False, **options).fit(table.values[train], table.labels[train])
    GridSearchCV(model, grid, cv=outer, refit=False, **options).fit(table.values, table.labels)
"""


def seconds(sections, searches):
    """Ours and scikit-learn's."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "warm.yaml").write_text("{datasets: haber, engines: [ffbp]}")
        Path(folder, "study.yaml").write_text(yaml.safe_dump({"datasets": "pimadiab", "split": SPLIT} | sections))
        run_command([*BIOMEDPY, "explore", "warm.yaml"], cwd=folder)
        ours = run_command([*BIOMEDPY, "explore", "study.yaml"], cwd=folder)
        theirs = run_command([sys.executable, "-c", PEER.format(searches=searches)], cwd=folder)
        return ours.wall, theirs.wall


def foreign():
    engines = {path.rpartition(".")[2]: {"estimator": path, "params": grid} for path, grid in FOREIGN.items()}
    ours, theirs = seconds({"engines": engines}, FOREIGN)
    return f"{ours:.1f} s against {theirs:.1f} s: {ours / theirs:.2f} times as long"


def networks():
    """Full batches on both sides, which is MLPClassifier's quickest epoch, and no early stop."""
    ffbp = {
        "optimizer": "adam",
        "objective": "cross_entropy",
        "learning_rate": RATES,
        "l2": PENALTIES,
        "epochs": EPOCHS,
    }
    peer = {
        "hidden_layer_sizes": WIDTHS,
        "learning_rate_init": RATES,
        "alpha": PENALTIES,
        "max_iter": [EPOCHS],
        "n_iter_no_change": [EPOCHS],
        "batch_size": [1000],
        "activation": ["tanh"],
        "shuffle": [False],
    }
    sections = {"network": {"neurons": WIDTHS, "activation": "tanh"}, "engines": {"ffbp": ffbp}}
    ours, theirs = seconds(sections, {"sklearn.neural_network.MLPClassifier": peer})
    return f"{ours:.1f} s against {theirs:.1f} s: {theirs / ours:.1f} times as fast"


if __name__ == "__main__":
    benchmarks = {"foreign": foreign, "networks": networks}
    for name in sys.argv[1:] or benchmarks:
        print(name, benchmarks[name](), flush=True)
