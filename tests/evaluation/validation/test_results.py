"""The numbers of a validation, against other ways to reach them."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss, confusion_matrix, roc_auc_score

import biomedpy
from biomedpy import roc, validate

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_a_model_gives_what_its_predictions_give_as_a_column(cohort, models):
    frame, model = cohort(), biomedpy.load_model(models[0])
    frame["predicted"] = model.predict_proba(frame)[:, 1]
    found = validate(frame, "died", model=model, site="hospital").summary["models"]["died.model"]
    column = validate(frame, "died", risk="predicted", site="hospital", threshold=model.threshold).summary
    assert found | {"outside_training": None} == column["models"]["predicted"]
    truth = frame.died == "yes"
    assert found["auc"] == pytest.approx(roc_auc_score(truth, frame.predicted))
    assert found["brier"] == pytest.approx(brier_score_loss(truth, frame.predicted))
    counts = [found[f"{name}s"] for name in ("true_negative", "false_positive", "false_negative", "true_positive")]
    assert counts == confusion_matrix(frame.died, model.predict(frame)).ravel().tolist()
    assert found["sensitivity_ci95"] == pytest.approx(
        stats.binomtest(counts[3], truth.sum()).proportion_ci(0.95, "wilson")
    )


def test_a_risk_that_equals_a_threshold_is_treated():
    frame = pd.DataFrame({"risk": np.arange(1, 100).repeat(2) / 100, "y": [0, 1] * 99})
    found = validate(frame, "y", risk="risk", threshold=0.3).summary["models"]["risk"]
    assert found["true_positives"] == 70
    for point in [*found["decision_curve"], found["net_benefit_at_threshold"]]:
        treated, odds = 100 - max(np.ceil(round(100 * point["threshold"], 6)), 1), 1 / (1 / point["threshold"] - 1)
        assert point["model"] == pytest.approx(treated * (1 - odds) / 198)


def test_others_are_compared_with_the_subject(cohort):
    frame = cohort()
    truth = frame.died == "yes"
    found = validate(frame, "died", risk=["old_score", "score"], subject="score", site="hospital")
    (pair,) = found.summary["comparisons"]
    assert [pair["first"], pair["second"]] == list(found.summary["models"]) == ["score", "old_score"]
    assert pair["auc_p_value"] == roc.compare_auc(truth, frame.score, frame.old_score).p
    errors = stats.ttest_rel((frame.score - truth) ** 2, (frame.old_score - truth) ** 2)
    assert [pair["brier_p_value"], *pair["brier_difference_ci95"]] == pytest.approx(
        [errors.pvalue, *errors.confidence_interval()]
    )
    sites = [site for _, site in frame.groupby("hospital")]
    areas = stats.ttest_rel(
        *([roc_auc_score(site.died, site[name]) for site in sites] for name in ("score", "old_score"))
    )
    assert pair["across_sites"]["auc_p_value"] == pytest.approx(areas.pvalue)
    assert "AUC is higher" in found.text


def test_a_subgroup_has_the_estimates_of_its_rows_alone(cohort):
    frame = cohort(800)
    frame.loc[:149, "sex"] = None
    found = validate(frame, "died", risk="score", by=["sex", "hospital"], threshold=0.4).summary["models"]["score"]
    assert list(found["by_subgroup"]["sex"]) == ["female", "male", "(missing)"]
    for name, rows in ("male", frame.sex == "male"), ("(missing)", frame.sex.isna()):
        alone = validate(frame[rows], "died", risk="score", threshold=0.4).summary["models"]["score"]
        assert found["by_subgroup"]["sex"][name].items() <= alone.items()


def intervals(fields, path=""):
    for name, value in fields.items() if isinstance(fields, dict) else enumerate(fields):
        if str(name).endswith("_ci95") and name != "observed_ci95":
            yield f"{path}/{name}", value[1] - value[0]
        elif isinstance(value, dict | list):
            yield from intervals(value, f"{path}/{name}")


def test_with_groups_copying_rows_narrows_no_interval(cohort):
    frame = cohort(1200).assign(patient=range(1200))
    options = {"risk": ["score", "old_score"], "site": "hospital", "by": "sex", "threshold": 0.4}
    once = dict(intervals(validate(frame, "died", **options).summary))
    thrice = pd.concat([frame.assign(visit=visit) for visit in range(3)])
    copied = validate(thrice, "died", group="patient", **options).summary
    assert (copied["n"], copied["n_groups"], len(once)) == (3600, 1200, 123)
    assert dict(intervals(copied)) == pytest.approx(once, rel=0.15)


def test_groups_of_one_row_change_nothing(cohort):
    frame = cohort().assign(patient=range(400))
    grouped = validate(frame, "died", risk="score", group="patient").summary
    assert grouped["models"] == validate(frame, "died", risk="score").summary["models"]
    assert grouped["notes"][0].code == "groups-of-one"


def test_several_classes_are_each_judged_against_the_rest(cohort, models):
    frame = cohort()
    probabilities = biomedpy.load_model(models[1]).predict_proba(frame)
    summary = validate(frame, "stage", model=models[1], site="hospital").summary
    found = summary["models"]["stage.model"]
    assert (summary["events"], summary["classes"]) == (None, frame.stage.value_counts().to_dict())
    assert found["auc"] == pytest.approx(roc_auc_score(frame.stage, probabilities, multi_class="ovr"))
    assert found["brier"] == pytest.approx(brier_score_loss(frame.stage, probabilities))
    for at, (name, fields) in enumerate(found["by_class"].items()):
        alone = validate(
            frame.assign(p=probabilities[:, at]), "stage", positive=name, risk="p", site="hospital"
        ).summary
        for key in "auc", "calibration_slope_ci95", "pooled", "net_benefit":
            assert fields[key] == alone["models"]["p"][key]
        assert fields["sensitivity"] == np.mean(probabilities.argmax(axis=1)[frame.stage == name] == at)


def test_positive_adds_up_some_of_a_models_classes(cohort, models):
    frame = cohort()
    frame["late"] = biomedpy.load_model(models[1]).predict_proba(frame)[:, 1:].sum(axis=1)
    found = validate(frame, "stage", positive=["II", "III"], model=models[1], risk="late").summary
    assert found["events"] == (frame.stage != "I").sum()
    assert found["comparisons"][0]["brier_difference"] == pytest.approx(0, abs=1e-15)


def test_a_class_that_the_table_lacks_is_named(cohort, models):
    found = validate(cohort().query("stage != 'II'"), "stage", model=models[1]).summary
    assert found["models"]["stage.model"]["by_class"]["II"]["auc"] is None
    assert ("no-estimate", "II") in [(note.code, note.partition(":")[0]) for note in found["notes"]]
    json.dumps(found, allow_nan=False)


def test_inputs_outside_the_training_are_counted(cohort, models):
    frame = cohort().assign(age=lambda frame: frame.age.clip(45, 75), marker=lambda frame: frame.marker.clip(-1.5, 1.5))
    assert validate(frame, "died", model=models[0]).summary["models"]["died.model"]["outside_training"] == []
    frame.loc[:6, "age"], frame.loc[7:8, "age"], frame.loc[:2, "sex"] = 85, 18, "other"
    found = validate(frame, "died", model=models[0])
    table = found.table("outside_training").set_index("feature")
    assert table.loc["age", ["training_min", "training_max", "below", "above"]].tolist() == [40, 79, 2, 7]
    assert table.loc["sex", "new_category"] == 3
    assert table["rows"].to_dict() == {"age": 9, "sex": 3}
    assert "outside-training" in [note.code for note in found.summary["notes"]]


def test_the_order_of_the_rows_changes_nothing(cohort):
    frame, options = cohort(), {"risk": "score", "site": "hospital", "by": "sex"}
    tables = [validate(each, "died", **options) for each in (frame, frame.sample(frac=1, random_state=0))]
    for name in "performance", "sites", "pooled", "subgroups", "calibration", "characteristics":
        pd.testing.assert_frame_equal(*(each.table(name) for each in tables), atol=1e-9)


@pytest.mark.parametrize(
    ("shift", "factor", "verdict"),
    [
        (0, 1, "show no fault, with"),
        (1, 1, "too high on average"),
        (-1, 1, "too low on average"),
        (0, 2, "too extreme (slope 0."),
        (0, 0.5, "too moderate"),
        (0, -1, "the wrong way round"),
    ],
)
def test_the_answer_names_the_fault(cohort, shift, factor, verdict):
    frame = cohort(2000, seed=1).assign(score=lambda frame: expit(shift + factor * logit(frame.score)))
    assert verdict in " ".join(validate(frame, "died", risk="score").text.split())
