"""Sampled search, an estimator's parameters, and named sets of columns, as they are read."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import biomedpy
from biomedpy.errors import InputError
from biomedpy.exploration.plan import recipe_id
from biomedpy.exploration.reader import read_plan

HEAD = "datasets: [haber]\n"
TREE = "sklearn.tree.DecisionTreeClassifier"


@pytest.fixture
def read(tmp_path):
    def plan(text):
        (tmp_path / "study.yaml").write_text(text if "datasets" in text else HEAD + text)
        return read_plan(tmp_path / "study.yaml")

    return plan


def drawn(plan, label=None):
    return pd.DataFrame([recipe.flat() for recipe in plan.recipes() if label in (None, recipe.label)])


def test_draws_spread_evenly_and_independently(read):
    ranges = (
        "learning_rate: {log: [1e-4, 1]}, momentum: {range: [0, 0.8]}, epochs: {range: [1, 8]}, optimizer: [sgd, adam]"
    )
    found = drawn(read(f"search: {{samples: 256}}\nengines: {{ffbp: {{{ranges}}}}}"))
    for values, ends in (np.log10(found["learning_rate"]), (-4, 0)), (found["momentum"], (0, 0.8)):
        assert np.ptp(np.histogram(values, 8, ends)[0]) <= 2  # rounding may move one across an edge
    assert found["epochs"].value_counts().to_dict() == dict.fromkeys(range(1, 9), 32)
    assert (found["optimizer"] == "sgd").sum() == 128
    assert abs(spearmanr(found["learning_rate"], found["momentum"])[0]) < 0.2


def test_more_samples_keep_the_earlier_ones_and_shared_settings_pair(read):
    text = "network: {layers: [1, 2], neurons: {log: [2, 30]}}\ntraining: {epochs: {range: [5, 500]}}\n"
    text += "prepare: {select: {range: [1, 3]}}\nengines: {ffsa: {}, ffbp: {l2: {log: [0.1, 9]}}}\n"
    few, many = (read(text + f"search: {{samples: {count}}}") for count in (7, 20))
    assert (few.recipe_count, many.recipe_count) == (14, 40)
    assert set(map(recipe_id, few.recipes())) < set(map(recipe_id, many.recipes()))
    shared = ["hidden", "epochs", "select"]
    assert drawn(many, "ffsa")[shared].equals(drawn(many, "ffbp")[shared]) and drawn(many)["select"].nunique() == 3
    assert not drawn(read(text + "search: {samples: 7}\nseed: 1")).equals(drawn(few))


@pytest.mark.parametrize(("values", "count"), [("[1, 2, 3]", 3), ("{range: [1, 4]}", 4), (str([*range(1, 30)]), 10)])
def test_a_small_space_is_used_up_without_copies(read, values, count):
    found = drawn(read(f"search: {{samples: 10}}\nengines: {{ffsa: {{epochs: {values}}}}}"))
    assert len(found) == found["epochs"].nunique() == count


def test_parameters_keep_their_types(read, tmp_path):
    (tmp_path / "anything.py").write_text(
        "class Any:\n  def __init__(self, a=0, algorithm=0): ...\n"
        "  def fit(self, x, y): ...\n  def predict_proba(self, x): ..."
    )
    listed = """[1, 1.0, 1e-4, null, true, "1", "true", auto, "a:b", 010, [10, 10], {0: 1.5}, .inf]"""
    plan = read(f"engines: {{mine: {{estimator: anything.Any, params: {{a: {listed}, algorithm: x}}}}}}")
    expected = [1, 1.0, 0.0001, None, True, "1", "true", "auto", "a:b", 10, "[10, 10]", "{0: 1.5}", "inf"]
    assert repr([recipe["param_a"] for recipe in plan.recipes()]) == repr(expected)
    assert len(set(map(recipe_id, plan.recipes()))) == 13
    assert not any(first.differs_only_in_balance(second) for first, second in combinations(plan.recipes(), 2))


def test_the_id_follows_the_users_source_and_what_that_imports(read, tmp_path):
    def ids(limit, depths="[1]"):
        (tmp_path / "helper.py").write_text(f"LIMIT = {limit}")
        return [
            *map(
                recipe_id, read(f"engines: {{a: {{estimator: local.Mine, params: {{max_depth: {depths}}}}}}}").recipes()
            )
        ]

    (tmp_path / "local.py").write_text(
        "from sklearn.tree import DecisionTreeClassifier as Mine\ndef f():\n import helper"
    )
    assert ids(1) == ids(1, "[1, 2]")[:1] != ids(2)


def test_the_id_follows_a_packages_version_and_an_objects_content(monkeypatch):
    import sklearn
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer
    from sklearn.svm import SVC

    from biomedpy.engines.user_modules import version_of

    def identity(estimator):
        version_of.cache_clear()
        return recipe_id(next(read_plan({"datasets": "haber", "engines": {"a": {"estimator": estimator}}}).recipes()))

    def pipeline(power, cost=1):
        return make_pipeline(FunctionTransformer(lambda x: x**power), SVC(C=cost))

    assert len({identity(pipeline(1)), identity(pipeline(1)), identity(pipeline(2)), identity(pipeline(1, 2))}) == 3
    before = identity("sklearn.svm.SVC")
    with monkeypatch.context() as patched:
        patched.setattr(sklearn, "__version__", "99")
        assert identity("sklearn.svm.SVC") != before
    assert identity("sklearn.svm.SVC") == before


def test_an_id_follows_what_a_librarys_factory_was_given_and_a_folder_named_like_a_library(tmp_path, monkeypatch):
    from biomedpy.engines.identity import Fingerprint

    installed, own = tmp_path / "site-packages", tmp_path / "project"
    for folder, name in ((installed, "theirs"), (own, "mine")):
        (folder / "shared_name").mkdir(parents=True)
        (folder / "shared_name" / f"{name}.py").write_text("def factory(power):\n    return lambda x: x**power\n")
    monkeypatch.syspath_prepend(own)
    monkeypatch.syspath_prepend(installed)
    from shared_name import mine, theirs

    assert Fingerprint().describe(theirs.factory(1)) == Fingerprint().describe(theirs.factory(1))
    assert Fingerprint().describe(theirs.factory(1)) != Fingerprint().describe(theirs.factory(2))
    survey = Fingerprint()
    survey.describe([mine.factory, theirs.factory])
    assert survey.modules == {mine}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("engines:\n a:\n  estimator: sklearn.svm.SCV", ":4: sklearn.svm has no SCV. Did you mean SVC?"),
        ("engines: {a: {estimator: sklearn.ensembel.X}}", "Did you mean ensemble?"),
        ("engines: {a: {estimator: nowhere.X}}", "pip install nowhere"),
        ("engines: {a: {estimator: SVC}}", "whole import path"),
        ("engines: {a: {estimator: subprocess.Popen, params: {args: ls}}}", "is not a classifier"),
        ("engines: {a: {estimator: pandas.ExcelWriter}}", "is not a classifier"),
        ("engines: {a: {estimator: sklearn.svm.SVR}}", "is not a classifier"),
        ("engines: {a: {estimator: sklearn.mixture.GaussianMixture}}", "is not a classifier"),
        ("engines: {a: {estimator: sklearn.pipeline.Pipeline}}", "pass an instance from Python"),
        ("engines: {a: {estimator: broken.X}}", "broken cannot be imported: ZeroDivisionError"),
        (f"engines:\n a:\n  estimator: {TREE}\n  params:\n   max_dept: 3", ":6: max_dept is not a parameter"),
        (f"engines: {{a: {{estimator: {TREE}, params: {{criterion: [gini, ginni]}}}}}}", "refuses criterion = 'ginni'"),
        (f"engines: {{a: {{estimator: {TREE}, max_depth: 3}}}}", "Move it under params"),
        ("engines: {a: {params: {C: 1}}}", "needs `estimator:`"),
        (
            "prepare: {balance: oversample}\nengines: {a: {estimator: sklearn.neighbors.KNeighborsClassifier}}",
            "sample_weight",
        ),
        (
            "search: {samples: 3}\nengines: {svm: {cost: {log: [10, 0.1]}}}",
            ":3: engines.svm.cost's range goes from 10 to 0.1",
        ),
        ("search: {samples: 3}\nengines: {logreg: {l2: {log: [0, 1]}}}", "must start above 0"),
        ("search: {samples: 3}\nengines: {svm: {kernel: {range: [rbf, poly]}}}", "must be numbers"),
        ("search: {samples: 3}\nengines: {svm: {cost: {log: [1, 2, 3]}}}", "one pair of ends"),
        ("engines: {svm: {cost: {log: [1, 2]}}}", "search: {samples: 30}"),
        ("split: {folds: {range: [2, 3]}}\nengines: svm", "cannot be drawn from a range"),
        ("split: {inner_folds: 70}\nengines: svm", "too few training rows for 70 inner folds"),
        ("split: {folds: sites}\nengines: svm", "Add `site: COLUMN`"),
        (
            "engines: svm\nprepare:\n columns:\n  a:\n  - age\n  - gene_*",
            ":7: prepare.columns.a: gene_* matches no input",
        ),
        ("engines: svm\nprepare: {columns: [age]}", "gives each set of inputs a name"),
    ],
)
def test_bad_input_is_refused_with_its_line(read, tmp_path, text, message):
    (tmp_path / "broken.py").write_text("1 / 0")
    with pytest.raises(InputError, match=r"study\.yaml:\d") as error:
        read(text)
    assert message in str(error.value)


def test_a_released_file_may_use_a_new_engines_name_as_its_label(read):
    assert next(read("engines: {lasso: {engine: logreg}}").recipes()).algorithm == "logreg"


def test_a_dry_run_counts_and_prices_the_inner_trials():
    study = {"datasets": "pimadiab", "engines": {"ffsa": {"epochs": [100, 200]}}}
    flat, nested = (biomedpy.dry_run(study | {"split": {"folds": 5} | more}) for more in ({}, {"inner_folds": 4}))
    assert (flat["trials"], nested["trials"], nested["inner_trials"]) == (10, 50, 40)
    assert 3 < nested["estimated_cpu_seconds"] / flat["estimated_cpu_seconds"] < 5


def test_renaming_a_column_into_a_set_changes_the_sets_trials():
    def ids(names):
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=names).assign(y=[0, 1] * 20)
        study = {"datasets": {"file": table, "label": "y"}, "engines": "logreg"}
        return [
            *map(recipe_id, read_plan(study | {"prepare": {"columns": {"genes": "GENE[1]*", "both": "all"}}}).recipes())
        ]

    before, after = ids(["gene[1]a", "gen[1]b", "age"]), ids(["gene[1]a", "gene[1]b", "age"])
    assert before[0] != after[0] and before[1] == after[1]
