"""Each awkward table is refused with its place, or gets a plain statement of what was left out."""

import json

import numpy as np
import pandas as pd
import pytest

import biomedpy
from biomedpy import InputError, validate
from biomedpy.data.table import DEPENDENT_ROWS
from biomedpy.model.file import write_model

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def checked(table, label="died", **options):
    """The first model's fields, and the notes."""
    found = validate(table, label, **({} if "model" in options else {"risk": "score"}) | options)
    json.dumps(found.summary, allow_nan=False)
    assert not {"nan", "None", "inf"} & set(f"{found.text} {found.methods}".replace("(", " ").replace(")", " ").split())
    return next(iter(found.summary["models"].values())), " ".join(found.summary["notes"])


@pytest.mark.parametrize("risk", [37.5, -0.2, 1.0001])
def test_a_risk_outside_0_to_1_is_refused(cohort, tmp_path, risk):
    frame = cohort()
    frame.loc[7, "score"] = risk
    frame.to_csv(path := tmp_path / "other.csv", index=False)
    with pytest.raises(InputError, match=rf'other.csv, line 9, column "score": "{risk}".*percentages.*biomedpy roc'):
        validate(path, "died", risk="score", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_percent_signs_and_decimal_commas_give_the_clean_figures(cohort, tmp_path):
    frame = cohort()
    written = frame.assign(score=[f"{100 * risk:.4f} %".replace(".", ",") for risk in frame.score])
    written.to_csv(path := tmp_path / "other.csv", sep=";", decimal=",", index=False)
    assert checked(path)[0]["calibration_slope"] == pytest.approx(checked(frame)[0]["calibration_slope"], abs=1e-12)


def test_rows_without_an_outcome_or_a_risk_are_counted_and_left_out_for_all(cohort):
    frame = cohort()
    frame.loc[:2, "died"], frame.loc[2:6, "old_score"] = None, np.nan
    found, clean = (validate(each, "died", risk=["score", "old_score"]).summary for each in (frame, frame[7:]))
    assert (found["n"], found["n_dropped"], found["models"]) == (393, 7, clean["models"])
    assert found["notes"][:2] == [
        "Left out 3 rows without an outcome (rows 1, 2, 3).",
        'Left out 5 rows without a risk in "old_score" (rows 3, 4, 5, 6, 7).',
    ]


def test_risks_of_0_and_1_leave_only_the_logistic_fits(cohort):
    frame = cohort()
    frame.loc[:2, ["score", "died"]] = [[0, "no"], [0, "yes"], [1, "yes"]]
    (found, notes), (rest, _) = checked(frame), checked(frame[3:])
    assert (found["n"], found["calibration_slope"]) == (400, rest["calibration_slope"])
    assert found["brier"] == pytest.approx((397 * rest["brier"] + 1) / 400)
    assert checked(frame, missing=0)[0] == found
    assert "leave out 3 rows. The outcome proved 1 of them wrong." in notes


@pytest.mark.parametrize(
    ("risks", "note"),
    [
        (lambda truth: 0.3, "no calibration slope or calibration curve, because every row has the same risk"),
        (lambda truth: 0.0, "no observed / expected, because every risk is 0"),
        (lambda truth: 0.2 + 0.5 * truth, "because the risks separate the outcomes perfectly"),
        (lambda truth: 0.7 - 0.5 * truth, "The AUC is below chance"),
        (lambda truth: np.roll(truth, 1) * 1.0, "If these are predicted classes"),
    ],
)
def test_degenerate_risks_are_explained(cohort, risks, note):
    frame = cohort().assign(score=lambda frame: risks(frame.died == "yes"))
    found, notes = checked(frame, site="hospital", by="sex", threshold=0.5)
    assert found["calibration_slope"] is None
    assert note in notes


def test_a_site_with_one_class_is_named_and_left_out_of_the_pooling(cohort):
    frame = cohort()
    frame.loc[frame.hospital == "west", "died"] = "no"
    (found, notes), (rest, _) = (checked(each, site="hospital") for each in (frame, frame[frame.hospital != "west"]))
    assert found["by_site"]["west"]["auc"] is None and found["by_site"]["west"]["observed_expected"] == 0
    assert found["pooled"] | {"left_out": {}} == rest["pooled"]
    assert 'Site "west" is left out of the pooled AUC' in notes and "because no row had the event" in notes


def test_a_separated_site_still_counts_where_it_can(cohort):
    frame = cohort()
    west = frame.hospital == "west"
    frame.loc[west, "died"] = np.where(frame.score[west] > 0.5, "yes", "no")
    found, notes = checked(frame, site="hospital")
    assert [found["pooled"][f"{name}_sites"] for name in ("auc", "calibration_slope", "observed_expected")] == [3, 3, 4]
    assert "which makes the slope infinite" in notes and "logit infinite" in notes


def test_too_few_sites(cohort):
    two, notes = checked(cohort().query("hospital < 'o'"), site="hospital")
    assert two["pooled"]["auc"] and two["pooled"]["auc_prediction95"] is None and "needs three sites" in notes
    one, notes = checked(cohort().query("hospital == 'east'"), site="hospital")
    assert one["pooled"]["auc"] is None and "only one site" in notes


def test_spellings_of_a_site_are_one_site_and_a_gap_is_none(cohort):
    frame = cohort()
    messy = frame.assign(hospital=frame.hospital.mask(frame.index % 5 == 0, frame.hospital.str.upper() + " "))
    found, notes = checked(messy, site="hospital")
    assert found == checked(frame, site="hospital")[0] and "and 3 other spellings likewise" in notes
    messy.loc[:3, "hospital"] = ["", "NA", None, "?"]
    found, notes = checked(messy, site="hospital")
    assert (found["n"], found["pooled"]) == (400, checked(frame[4:], site="hospital")[0]["pooled"])
    assert "no site for 4 rows (rows 1, 2, 3, 4)" in notes


def test_a_patient_in_two_sites_is_refused(cohort):
    frame = cohort().assign(patient=range(400))
    frame.loc[[4, 9], ["patient", "hospital"]] = [[4, "east"], [4, "west"]]
    with pytest.raises(
        InputError, match='row 10, column "hospital": this patient is at "west" here, and at "east" on row 5'
    ):
        validate(frame, "died", risk="score", site="hospital", group="patient")


def test_labels_that_the_model_does_not_know_are_named(cohort, models):
    frame = cohort()
    clean = checked(frame, model=models[0])[0]
    assert checked(frame.assign(died=(frame.died == "yes") * 1), model=models[0])[0] == clean
    worded = frame.assign(died=frame.died.map({"yes": "dead", "no": "alive"}))
    with pytest.raises(
        InputError, match=r'"alive" \(\d+\), "dead" \(\d+\), which died.model does not know.*`positive`'
    ):
        validate(worded, "died", model=models[0])
    found, notes = checked(worded, model=models[0], positive="dead")
    assert found == clean and 'its risk is taken as that of "dead"' in notes
    frame.loc[0, "died"] = "lost"
    with pytest.raises(InputError, match=r'"lost" \(1\)'):
        validate(frame, "died", model=models[0])
    assert checked(frame, model=models[0], missing="lost")[0]["n"] == 399


def test_a_class_that_joins_labels_knows_each(cohort, tmp_path):
    frame = cohort()
    network = biomedpy.NetworkClassifier("ffbp", random_state=0)
    network.fit(frame[["marker"]], np.where(frame.stage == "I", "I", "II or III")).save(path := tmp_path / "late.model")
    assert checked(frame, "stage", model=path)[0]["events"] == (frame.stage != "I").sum()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what to validate"),
        ({"risk": "scor"}, "Did you mean score"),
        ({"risk": "sex"}, "is not a number"),
        ({"risk": ["score", "SCORE"]}, "twice as `risk`"),
        ({"risk": ["score"] * 21}, "the limit is 20"),
        ({"risk": np.full(400, 0.5)}, "not its values"),
        ({"risk": "score", "threshold": 20}, "such as 0.2 for 20%"),
        ({"risk": "score", "threshold": float("nan")}, "from 0 to 1"),
        ({"risk": "score", "subject": "other"}, "no `model` or `risk`"),
        ({"risk": "score", "site": "marker"}, "`site` is the hospital"),
        ({"risk": "score", "site": "hospital", "group": "hospital"}, "both `group` and `site`"),
        ({"risk": "score", "by": "age"}, "Band a measurement"),
        ({"risk": "score", "by": "died"}, "is the label"),
        ({"risk": "score", "label": "stage"}, "holds 3 classes"),
        ({"model": [0, 0]}, "given twice"),
        ({"model": [0], "positive": "no"}, 'gives the risk of "yes"'),
        ({"model": [1], "label": "stage", "risk": "score"}, "Name that outcome with `positive`"),
        ({"model": [1], "label": "stage", "threshold": 0.5}, "Name that outcome with `positive`"),
        ({"model": [1], "positive": "yes"}, "which stage.model does not know"),
        ({"model": [0, 1]}, "Validate them apart"),
    ],
)
def test_a_wrong_request_is_refused(cohort, models, options, message):
    options = {"label": "died"} | options | {"model": [models[at] for at in options.get("model", [])]}
    with pytest.raises(InputError, match=message):
        validate(cohort(), **options)


def test_one_class_is_refused(cohort, models):
    frame = cohort()
    with pytest.raises(InputError, match='every row is "no"'):
        validate(frame.assign(died="no"), "died", model=models[0])
    with pytest.raises(InputError, match='every row with an outcome and a risk is "no"'):
        validate(frame.assign(score=frame.score.mask(frame.died == "yes")), "died", risk="score")


def test_few_events_are_said_to_be_imprecise(cohort):
    assert "imprecise" in checked(cohort(200))[1]
    assert "imprecise" not in checked(cohort(400))[1]


@pytest.mark.parametrize("seed", range(40))
def test_any_tiny_table_gives_figures_or_their_reasons(seed):
    random = np.random.default_rng(seed)
    rows = random.integers(4, 25)
    frame = pd.DataFrame(random.choice([0, 1e-300, 0.1, 0.3, 0.5, 1 - 1e-16, 1], (rows, 2)), columns=["score", "other"])
    frame = frame.assign(died=np.r_[0, 1, random.random(rows - 2) < 0.3], patient=np.arange(rows) // 2)
    frame["site"] = frame.patient % random.integers(1, min(rows // 2, 4) + 1)
    group = "patient" if seed % 2 else None
    found, notes = checked(frame, risk=["score", "other"], site="site", by="site", group=group, threshold=seed % 3 / 2)
    for fields in found, *found["by_site"].values():
        for name in "auc", "calibration_intercept", "calibration_slope", "observed_expected", "ppv":
            assert (fields[name] is None) == (name in fields["undefined"])
        assert all(reason in notes for reason in fields["undefined"].values())


def test_repeated_rows_are_flagged_beside_the_figures_or_dropped_or_grouped(cohort):
    frame = cohort()
    twice = pd.concat([frame, frame])
    found = validate(twice, "died", risk="score")
    assert DEPENDENT_ROWS in found.text.split("\n\n")[0] and "treated as independent" in found.methods
    assert checked(twice, duplicates="drop")[0] == checked(frame)[0]
    assert "Left out as duplicates: 400." in validate(twice, "died", risk="score", duplicates="drop").methods
    assert checked(twice, duplicates="group", site="hospital")[0]["n_groups"] == 400


def test_a_model_applies_the_options_that_it_remembers(cohort, models, tmp_path):
    frame, model = cohort(), biomedpy.load_model(models[0])
    frame.loc[:9, "age"], frame.loc[10:19, "marker"] = np.nan, -3
    messy = frame.astype({"marker": object}).fillna({"age": 0}).replace({"marker": {-3: "Not detected"}})
    messy["died"] = messy.died.replace("yes", "dead")
    options = {"missing_in": "age=0", "recode": ["marker:Not detected=-3", "died:dead=yes"]}
    write_model(model._classifier.reading_like(options), path := tmp_path / "died.model")
    clean = checked(frame, model=model)[0]
    assert checked(messy, model=path)[0] == checked(messy, model=model, **options)[0] == clean


def test_a_models_own_training_rows_are_recognised(cohort, tmp_path):
    def measured(seed):
        random = np.random.default_rng(seed)
        return cohort(200, seed).assign(
            urea=random.lognormal(2, 0.4, 200).round(1), pulse=random.normal(80, 12, 200).round()
        )

    frame, network = measured(0), biomedpy.NetworkClassifier("ffbp", random_state=0)
    network.fit(frame[["age", "urea", "pulse", "marker"]], frame.died).save(path := tmp_path / "own.model")
    assert "Warning: own.model seems to have been trained" in validate(frame, "died", model=path).text
    assert not any(checked(measured(seed), model=path)[0]["seems_trained_here"] for seed in range(1, 10))
