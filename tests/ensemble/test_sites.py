"""Sites judge the procedure, and all rows build the model."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit
from sklearn.metrics import auc

from biomedpy import InputError, explore, fit, open_run, write_exploration

pytestmark = pytest.mark.usefixtures("unsaved_figures")


def hospitals(sizes):
    random = np.random.default_rng(0)
    site = np.repeat(np.arange(len(sizes)), sizes)
    frame = pd.DataFrame(random.normal(size=(len(site), 3)), columns=["a", "b", "c"])
    ill = random.random(len(site)) < expit(1.3 * frame["a"] - 0.3)
    return frame.assign(hospital=[f"H{number}" for number in site], y=ill.astype(int)).sample(frac=1, random_state=0)


def fitted(frame, **options):
    return fit(frame, "y", progress=False, **options)


def codes(model):
    return [note.code for note in model.estimate["notes"]]


@pytest.mark.parametrize("model", ["best", "logreg"])
def test_the_model_and_its_rates_are_those_without_sites(model, small_recipe):
    frame = hospitals([400, 20, 20])
    with_sites = fitted(frame, site="hospital", model=model)
    without = fitted(frame, ignore="hospital", model=model)
    np.testing.assert_array_equal(with_sites.predict_proba(frame), without.predict_proba(frame))
    for key in ("threshold", "members", "sensitivity_ci95", "specificity", "brier"):
        assert with_sites.estimate[key] == without.estimate[key], key
    assert with_sites.estimate["same_sites"]["auc"] == without.estimate["auc"]
    assert with_sites.estimate["new_sites"]["auc"] == with_sites.estimate["auc"]


def test_each_curve_has_the_area_that_its_label_says():
    axes = fitted(hospitals([400, 14, 14]), site="hospital", model="logreg").figure().axes[0]
    labelled = [line for line in axes.lines if "AUC" in line.get_label()]
    said = [float(re.search(r"AUC ([\d.]+)", line.get_label())[1]) for line in labelled]
    assert len(said) == 2
    assert [auc(*line.get_data()) for line in labelled] == pytest.approx(said, abs=0.005)


def test_many_sites_are_held_out_in_groups_and_each_has_its_auc(tmp_path):
    frame = hospitals([25] * 40)
    frame.loc[frame["hospital"] == "H0", "y"] = 0
    frame.to_csv(tmp_path / "t.csv", index=False)
    model = fitted(tmp_path / "t.csv", site="hospital", model="logreg", run=tmp_path / "run")
    run = open_run(tmp_path / "run")
    assert len(run.results) == 20
    assert set(model.estimate["sites"]) == set(frame["hospital"]) - {"H0"}
    assert {site["rows"] for site in model.estimate["sites"].values()} == {25}
    assert codes(model).count("untested-sites") == 1
    assert "in 10 groups" in " ".join(model.text.split())
    assert run.ensemble(table=tmp_path / "t.csv").estimate["sites"].keys() == model.estimate["sites"].keys()


def explored(table, folds, folder):
    dataset = {"name": "t", "file": table, "label": "y", "site": "hospital"}
    plan = {"datasets": [dataset], "split": {"folds": folds}, "engines": {"logreg": {}, "sgb": {"trees": 5}}}
    return explore(plan, folder, progress=False)


def test_a_run_of_sites_alone_gives_the_model_of_one_with_folds_too(tmp_path):
    frame = hospitals([120, 30, 30])
    frame.to_csv(tmp_path / "t.csv", index=False)
    alone = explored(str(tmp_path / "t.csv"), "sites", tmp_path / "alone").ensemble()
    both = explored(frame, [5, "sites"], tmp_path / "both").ensemble(table=frame)
    np.testing.assert_allclose(alone.predict_proba(frame), both.predict_proba(frame))
    for key in ("threshold", "auc", "auc_ci95", "calibration_slope"):
        assert alone.estimate[key] == pytest.approx(both.estimate[key]), key


def test_a_run_of_sites_alone_needs_its_table(tmp_path):
    frame = hospitals([60, 60, 60])
    run = explored(frame, "sites", tmp_path / "run")
    with pytest.raises(InputError, match="`table`"):
        run.ensemble()
    model = run.ensemble(table=frame, engine="logreg")
    assert model.estimate["members"] == 5
    assert "not-one-equation" in codes(model)


def with_sites_that_lack_events():
    frame = hospitals([40] * 8)
    frame.loc[frame["hospital"].isin(["H0", "H1", "H2"]), "y"] = 0
    return frame


def test_sites_without_events_count_in_the_calibration_at_new_sites():
    """The other five have 1.6 times the table's share of events."""
    model = fitted(with_sites_that_lack_events(), site="hospital", model="logreg")
    assert model.estimate["new_sites"]["observed_expected"] == pytest.approx(1, abs=0.1)
    assert set(model.estimate["sites"]) == {"H3", "H4", "H5", "H6", "H7"}
    assert {site["rows"] for site in model.estimate["sites"].values()} == {40}
    assert "8 sites, in 5 groups" in " ".join(model.text.split())


def test_a_site_that_lacks_one_of_three_classes_has_no_auc():
    frame = hospitals([60] * 4)
    frame.loc[(frame["b"] > 0.7) & (frame["hospital"] != "H0"), "y"] = 2
    assert set(fitted(frame, site="hospital", model="logreg").estimate["sites"]) == {"H1", "H2", "H3"}


def test_a_run_judges_no_risks_at_sites_that_were_selected_by_their_events(tmp_path):
    frame = with_sites_that_lack_events()
    run = explored(frame, "sites", tmp_path)
    assert [axes.get_title() for axes in run.figure("methods").axes] == ["Discrimination"]
    methods = run.table("methods")
    assert methods[["observed_expected", "calibration_slope", "test_brier", "test_ap"]].isna().all(axis=None)
    assert "selected-sites" in [note.code for note in methods.attrs["notes"]]
    assert run.table("methods", metric="brier")["test_brier"].notna().all()
    assert run.ensemble(table=frame).estimate["new_sites"]["observed_expected"] is None


def test_init_holds_out_every_row_where_sites_lack_events(tmp_path):
    with_sites_that_lack_events().to_csv(tmp_path / "t.csv", index=False)
    write_exploration(tmp_path / "t.csv", tmp_path / "study.yaml", "y", site="hospital")
    study = yaml.safe_load((tmp_path / "study.yaml").read_text()) | {"engines": "logreg"}
    del study["search"], study["network"]
    study["datasets"][0]["file"] = str(tmp_path / "t.csv")
    [method] = explore(study, tmp_path / "run", progress=False).table("methods").to_dict("records")
    assert study["datasets"][0]["group"] == "hospital"
    assert method["observed_expected"] == pytest.approx(1, abs=0.1)
