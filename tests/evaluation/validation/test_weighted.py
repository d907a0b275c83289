"""Validations whose rows are weighted: for censoring, or to a prevalence."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score
from support import cohorts
from support.cohorts import HORIZON, OPTIONS
from support.findings import refused

import biomedpy
from biomedpy import InputError, analyse_roc, validate
from biomedpy.evaluation.validation.incidence import incidence_by_risk
from biomedpy.stats.censoring import FollowUp

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
POINT_ESTIMATES = (
    *("auc", "brier", "calibration_intercept", "calibration_slope", "observed_expected", "expected"),
    *("sensitivity", "specificity", "ppv", "npv", "true_positives", "true_negatives"),
)


def followed(rows=400, **options):
    frame = cohorts.cohort(rows, **options)
    return frame.assign(risk=cohorts.true_risk(frame["marker"]), other=expit(frame["noise"] + frame["marker"]))


def codes(validation):
    return [note.code for note in validation.summary["notes"]]


def curve(fields, name="model"):
    return [point[name] for point in fields["decision_curve"]]


def test_with_nobody_censored_early_the_estimates_are_those_of_the_plain_label():
    frame = followed().query("status == 1 or years >= @HORIZON")
    plain_frame = frame.assign(status=(frame["years"] <= HORIZON).astype(int)).drop(columns="years")
    options = {"risk": ["risk", "other"], "threshold": 0.3}
    timed = validate(frame, **OPTIONS, **options).summary
    plain = validate(plain_frame, "status", **options).summary
    for field in POINT_ESTIMATES:
        assert timed["models"]["risk"][field] == pytest.approx(plain["models"]["risk"][field]), field
    assert curve(timed["models"]["risk"]) == pytest.approx(curve(plain["models"]["risk"]))
    for field in ("auc_difference", "brier_difference"):
        assert timed["comparisons"][0][field] == pytest.approx(plain["comparisons"][0][field])


def test_a_site_whose_follow_up_ends_early_is_not_pooled():
    frame = followed(600).assign(site=np.arange(600) % 4)
    is_cut = (frame["site"] == 3) & (frame["years"] > 2)
    frame.loc[is_cut, ["years", "status"]] = 2, 0
    found = validate(frame, **OPTIONS, risk="risk", site="site", threshold=0.3)
    fields = found.summary["models"]["risk"]
    short = fields["by_site"]["3"]
    assert [short[name] for name in ("auc", "observed_risk", "brier", "sensitivity")] == [None] * 4
    assert short["harrell_c"] > 0.5
    assert fields["pooled"]["observed_expected_sites"] == 3
    assert found.summary["censoring"]["foretold_by"] == ["site"]


@pytest.fixture(scope="module")
def leaky():
    """Its score rises with a late entry, which says nothing of the event."""
    frame = followed(3000, late_entry=True)
    return frame.assign(risk=expit(logit(frame["risk"]) + 2 * frame["late"] - 1))


def true_auc_of_leaky_score():
    random = np.random.default_rng(0)
    risks = cohorts.true_risk(random.normal(size=50_000)).clip(max=0.999)
    return roc_auc_score(random.random(50_000) < risks, logit(risks) + 2 * (np.arange(50_000) % 2))


def test_the_adjusted_auc_leads_where_an_input_foretells_censoring(leaky):
    found = validate(leaky, **OPTIONS, risk="risk")
    fields = found.summary["models"]["risk"]
    truth = true_auc_of_leaky_score()
    assert fields["auc"] > truth + 0.05
    assert fields["adjusted"]["auc"] == pytest.approx(truth, abs=0.025)
    assert found.text.startswith(f"risk: AUC {fields['adjusted']['auc']:.3f}")
    assert found.summary["censoring"]["foretold_by"][0] == "late"
    assert found.table()["weights"].tolist() == ["adjusted", "plain"]


def test_roc_adjusts_for_a_score_that_foretells_censoring(leaky):
    summary = analyse_roc(leaky, **OPTIONS, score="risk").summary
    assert summary["adjusted"]["scores"]["risk"]["auc"] < summary["scores"]["risk"]["auc"] - 0.03


def test_a_column_that_was_recorded_later_is_not_adjusted_for():
    frame = followed()
    found = validate(frame.assign(months=frame["years"] * 12), **OPTIONS, risk="risk")
    assert found.summary["censoring"] is None


def test_incidence_lies_on_a_grid_and_hides_small_numbers_at_risk():
    frame = followed(200).query("years < 6.5")
    table = validate(frame, **OPTIONS, risk="risk").table("incidence")
    assert sorted(set(table["time"])) == pytest.approx(np.linspace(0, HORIZON, 11))
    assert table.query("time == 0")["at_risk"].sum() == len(frame)
    is_hidden = table["at_risk"].isna()
    assert is_hidden.any()
    assert table.loc[is_hidden, "observed"].isna().all()
    assert not table["at_risk"].between(1, 4).any()


def test_a_subgroups_few_censored_rows_are_not_counted_out():
    frame = followed(600)
    is_early = (frame["status"] == 0) & (frame["years"] < HORIZON)
    frame["ward"] = np.where((frame.index % 2 == 0) & (~is_early | (is_early.cumsum() <= 4)), "a", "b")
    ward = validate(frame, **OPTIONS, risk="risk", by="ward", threshold=0.3).summary["models"]["risk"]["by_subgroup"]
    assert ward["ward"]["a"]["auc"] > 0.5
    assert [part["censored_early"] for part in ward["ward"].values()] == [None, None]
    assert ward["ward"]["a"]["true_negatives"] is None


def test_a_time_has_its_figure_its_methods_and_its_columns_of_patients():
    found = validate(followed(competing=0.05), **OPTIONS, positive=1, competing=2, risk="risk")
    assert "Number at risk" in [text.get_text() for text in found.figure("incidence").axes[0].texts]
    assert "Aalen-Johansen" in found.methods
    assert found.table("characteristics").columns[-1] == "Event by 5"


def test_roc_gives_a_subgroup_whose_follow_up_ends_early_no_curve():
    frame = followed(600).assign(ward=np.arange(600) % 2)
    frame.loc[(frame["ward"] == 1) & (frame["years"] > 2), ["years", "status"]] = 2, 0
    subgroups = analyse_roc(frame, **OPTIONS, score="marker", by="ward").summary["subgroups"]
    assert subgroups["1"]["scores"]["marker"] is None
    assert subgroups["0"]["scores"]["marker"]["auc"] > 0.7


@pytest.mark.parametrize("function", [validate, analyse_roc])
def test_a_horizon_beyond_the_follow_up_is_refused(function):
    judged = {"risk" if function is validate else "score": "risk"}
    with pytest.raises(InputError) as refusal:
        function(followed(), **OPTIONS | {"horizon": 1826}, **judged)
    assert [note.code for note in refusal.value.notes] == ["horizon-beyond-follow-up"]


@pytest.fixture(scope="module")
def sampled():
    """As many cases as controls, from a population with 5% of cases. The risks are exact there."""
    random = np.random.default_rng(0)
    case = np.arange(600) % 2
    marker = random.normal(size=600) + 1.2 * case
    return pd.DataFrame({"case": case, "risk": expit(logit(0.05) + 1.2 * (marker - 0.6))})


def test_a_prevalence_gives_the_estimates_of_a_cohort_with_that_share_of_cases(sampled):
    cohort = pd.concat([sampled, *[sampled.query("case == 0")] * 18])
    options = {"risk": "risk", "threshold": 0.05, "duplicates": "keep"}
    weighted = validate(sampled, "case", prevalence=0.05, **options).summary["models"]["risk"]
    counted = validate(cohort, "case", **options).summary["models"]["risk"]
    for field in set(POINT_ESTIMATES) - {"expected", "true_negatives", "calibration_intercept", "calibration_slope"}:
        assert weighted[field] == pytest.approx(counted[field]), field
    assert curve(weighted) == pytest.approx(curve(counted))


def test_a_prevalence_shifts_the_intercept_and_leaves_the_slope_and_the_auc(sampled):
    weighted, plain = (
        validate(sampled, "case", risk="risk", prevalence=share).summary["models"]["risk"] for share in (0.05, None)
    )
    assert weighted["calibration_intercept"] == pytest.approx(plain["calibration_intercept"] + logit(0.05))
    assert weighted["calibration_slope"] == pytest.approx(plain["calibration_slope"])
    assert weighted["auc_ci95"] == plain["auc_ci95"]


def test_without_a_prevalence_the_verdict_names_sampling_by_outcome(sampled):
    assert "`prevalence`" in validate(sampled, "case", risk="risk").text
    assert "`prevalence`" not in validate(sampled, "case", risk="risk", prevalence=0.05).text


@pytest.mark.parametrize("prevalence", [0, 1, 5, "rare", float("nan")])
def test_a_prevalence_is_a_share(sampled, prevalence):
    with pytest.raises(InputError, match="`prevalence`"):
        validate(sampled, "case", risk="risk", prevalence=prevalence)


def test_a_prevalence_does_not_go_with_a_time():
    with pytest.raises(InputError, match="`prevalence`"):
        validate(followed(), **OPTIONS, risk="risk", prevalence=0.1)


def test_only_a_saved_model_that_is_off_is_sent_to_update(cohort, models):
    frame = cohort(800)
    healthier = frame.drop(frame.query("died == 'yes'").index[::3].union(frame.query("died == 'yes'").index[1::3]))
    (note,) = [note for note in validate(healthier, "died", model=models[0]).summary["notes"] if "update" in note.code]
    assert "biomedpy.update" in note.evidence
    assert "update-advised" not in codes(validate(healthier, "died", risk="score"))
    assert "update-advised" not in codes(validate(healthier, "died", model=models[0], apparent=True))


@pytest.fixture(scope="module")
def timed_model():
    return biomedpy.fit(cohorts.cohort(200, seed=9), **OPTIONS, progress=False)


def test_a_model_is_judged_at_its_own_horizon(timed_model):
    frame = followed()
    frame["risk"] = timed_model.predict_proba(frame)[:, 1]
    summary = validate(frame, "status", time="years", model=timed_model, risk="risk").summary
    assert summary["horizon"] == HORIZON
    assert summary["models"]["model"]["brier"] == pytest.approx(summary["models"]["risk"]["brier"])


def test_a_model_with_a_horizon_is_not_validated_without_a_time(timed_model):
    with pytest.raises(InputError, match="`time`"):
        validate(followed(), "status", model=timed_model)


def test_at_an_earlier_horizon_a_model_gives_lower_risks_and_no_threshold(timed_model):
    own, earlier = (
        validate(followed(), **OPTIONS | {"horizon": horizon}, model=timed_model).summary["models"]["model"]
        for horizon in (HORIZON, 2)
    )
    assert earlier["mean_risk"] < 0.7 * own["mean_risk"]
    assert earlier["threshold"] is None


def in_another_unit(scale, name="time"):
    frame = followed()
    return frame.assign(**{name: frame.pop("years") * scale})


@pytest.mark.parametrize("converts_horizon", [False, True])
@pytest.mark.parametrize(("scale", "name"), [(12, "time"), (365, "time"), (1 / 12, "time"), (1, "months")])
def test_times_in_another_unit_than_the_models_are_refused(timed_model, scale, name, converts_horizon):
    horizon = HORIZON * scale if converts_horizon else None
    found = refused(validate, in_another_unit(scale, name), "status", time=name, horizon=horizon, model=timed_model)
    assert found == {("other-time-unit", name)}


@pytest.mark.parametrize(("scale", "code"), [(12, "horizon-beyond-model"), (1 / 12, "horizon-unit")])
def test_a_horizon_in_another_unit_is_refused_whatever_the_times_are_called(timed_model, scale, code):
    options = {"time": "fu_years", "horizon": HORIZON * scale, "model": timed_model}
    assert [code for code, _ in refused(validate, in_another_unit(scale, "fu_years"), "status", **options)] == [code]


def test_a_model_of_competing_events_is_not_validated_where_they_count_as_censored(tmp_path):
    roles = OPTIONS | {"positive": 1}
    biomedpy.fit(
        cohorts.cohort(competing=0.1), **roles, competing=2, model="networks", out=tmp_path / "m", progress=False
    )
    other = cohorts.cohort(400, 1, competing=0.1).replace({"status": {2: 0}})
    assert refused(validate, other, **roles, model=tmp_path / "m") == {("no-competing-events", "years")}
    assert validate(other, **roles, model=tmp_path / "m", trust="years").summary["competing_events"] == 0


def test_a_saved_model_is_updated_only_in_its_own_unit_and_coding(timed_model, tmp_path):
    timed_model.save(tmp_path / "m")
    found = refused(biomedpy.update, tmp_path / "m", in_another_unit(12), "status", time="time")
    assert found == {("other-time-unit", "time")}
    with pytest.raises(InputError, match="`positive='2'`"):
        biomedpy.update(tmp_path / "m", followed().eval("status = status + 1"), "status", time="years")


def test_a_cohort_that_was_followed_for_far_longer_is_ordinary(timed_model):
    frame = followed().rename(columns={"years": "time"})
    frame["time"] = frame["time"].where(frame["time"] <= HORIZON, 20 * frame["time"])
    assert validate(frame, "status", time="time", model=timed_model).summary["n"] == len(frame)
    assert validate(in_another_unit(12), "status", time="time", trust="time", model=timed_model).summary["n"] == 400


def test_the_incidence_of_two_patients_events_has_a_useful_interval():
    time = np.append([0.1, 0.1], np.full(98, HORIZON))
    [group] = incidence_by_risk(FollowUp(time, time < 1, HORIZON), np.full(100, 0.1), np.arange(100) % 50)
    incidence = group.moments[1].incidence
    assert 0.001 < incidence.low < incidence.value == pytest.approx(0.02)
    assert 0.07 < incidence.high < 0.15


@pytest.mark.parametrize("function", [validate, analyse_roc])
@pytest.mark.parametrize(("blank", "code"), [(False, "follow-up-time"), (True, "censored-left-blank")])
def test_a_plain_label_of_censored_rows_is_refused(function, blank, code):
    frame = followed().rename(columns={"years": "follow_up_years", "status": "died"})
    if blank:
        is_short = frame["follow_up_years"] < HORIZON
        frame["died"] = frame["died"].where(is_short, 0).mask(is_short & (frame["died"] == 0))
    with pytest.raises(InputError) as refusal:
        function(frame, "died", **{"risk" if function is validate else "score": "risk"})
    assert [note.code for note in refusal.value.notes] == [code]
