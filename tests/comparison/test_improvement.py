import numpy as np
import pytest
from support.runs import note_codes

from biomedpy.api.run_tables import table
from biomedpy.errors import InputError

ANNEALERS = {"ffsa": {"hidden": ["8", "18"]}, "ffsaroc": {"hidden": ["8", "18"]}}
LEVELS = {("ffsa", "8"): 0.6, ("ffsa", "18"): 0.8, ("ffsaroc", "8"): 0.9, ("ffsaroc", "18"): 0.72}


def level(trial):
    return LEVELS[trial["engine"], trial["hidden"]]


def test_an_increase_is_the_mean_over_pairs_with_the_papers_totals(made):
    rows = table(made(level, {"dataset": ["a", "b"], "test_fraction": [0.3, 0.5]}, ANNEALERS), "improvement")
    assert list(zip(rows["dataset"], rows["test_fraction"], rows["pairs"], strict=True)) == [
        *[(name, fraction, 2) for name in "ab" for fraction in (0.3, 0.5)],
        *[("all", 0.3, 4), ("all", 0.5, 4), ("all", "all", 8)],
    ]
    assert rows["test_increase_mean"].tolist() == pytest.approx([(50 - 10) / 2] * 7)
    assert rows["test_increase_sd"][0] == pytest.approx(np.std([50, -10], ddof=1))
    assert rows.loc[0, ["candidate_test_auc", "baseline_test_auc"]].tolist() == pytest.approx([0.81, 0.7])


def test_by_chooses_the_keys_and_metric_the_values(made):
    rows = table(made(level, {"dataset": ["a", "b"]}, ANNEALERS), "improvement", by=["hidden"], metric="pauc")
    assert rows["hidden"].tolist() == ["8", "18", "all"]
    assert rows["candidate_test_pauc"].tolist() == pytest.approx([0.45, 0.36, 0.405])
    assert rows["train_increase_mean"].isna().all()


def test_a_range_includes_its_upper_edge_and_the_control_bins_by_the_mean(made):
    rows = table(made(level, {}, ANNEALERS), "ranges").set_index("range")
    assert rows["pairs"].tolist() == [1, 0, 0, 0, 1, 0, 0, 2]
    assert rows["test_increase_mean"]["(0.00, 0.60]"] == pytest.approx(50)
    assert rows["control_test_increase_mean"][["(0.70, 0.75]", "(0.75, 0.80]"]].tolist() == pytest.approx([50, -10])


def test_noise_makes_a_trend_in_the_papers_bins_but_not_in_the_control(made):
    random = np.random.default_rng(0)
    run = made(lambda _: random.normal(0.72, 0.06), {}, {"ffsa": {}, "ffsaroc": {}}, repeats=3000)
    rows = table(run, "ranges").set_index("range").loc[["(0.60, 0.65]", "(0.75, 0.80]"]]
    assert rows["test_increase_mean"].diff().iloc[1] < -15
    assert abs(rows["control_test_increase_mean"].diff().iloc[1]) < 3


def test_each_variant_of_an_axis_that_one_side_lacks_is_a_candidate(made):
    engines = {"ffbp": {"hidden": ["3", "5"]}, "ffpso": {"hidden": ["3", "5"], "objective": ["auc", "pauc"]}}
    run = made(lambda trial: 0.5 + 0.1 * (trial.get("objective") == "auc"), {}, engines)
    rows = table(run, "improvement", "engine=ffbp").query("dataset == 'a'")
    assert rows["candidate"].tolist() == ["ffpso (objective=auc)", "ffpso (objective=pauc)"]
    assert rows["test_increase_mean"].tolist() == pytest.approx([20, 0])
    assert rows["pairs"].tolist() == [2, 2]
    assert table(run, "improvement", "engine=ffpso")["candidate"][0] == "ffbp against ffpso (objective=auc)"
    assert table(run, "improvement", "objective=pauc")["pairs"].tolist() == [2, 2]


@pytest.mark.parametrize(
    ("axis", "values", "typed", "names"),
    [
        ("balance", ["none", "oversample", "undersample"], "none", ["oversample", "undersample"]),
        ("select", [None, 10, 5], "none", ["10", "5"]),
        ("prevalence", [0.5, 0.1, 0.01], ".50", ["0.1", "0.01"]),
    ],
)
def test_any_axis_pairs_each_value_with_the_baseline(made, axis, values, typed, names):
    run = made(lambda trial: level(trial) * (1 - values.index(trial[axis]) / 10), {axis: values}, ANNEALERS, repeats=2)
    rows = table(run, "improvement", f"{axis}={typed}").query("dataset == 'a'")
    assert rows["candidate"].tolist() == names
    assert rows["pairs"].tolist() == [8, 8]
    assert rows["test_increase_mean"].tolist() == pytest.approx([-10, -20])


def test_a_failed_trial_takes_its_pair_out_and_a_zero_baseline_has_no_percentage(made):
    run = made(level, {}, ANNEALERS, repeats=2)
    run.results.loc[0, "status"] = "failed"
    run.counts |= {"done": 7, "failed": 1}
    run.results.loc[1, "test_auc"] = 0
    rows = table(run, "improvement")
    assert (rows["pairs"][0], rows["test_increase_mean"][0]) == (3, pytest.approx(-10))
    assert {"missing-trials", "unpaired-trials", "zero-baseline"} <= set(note_codes(rows))


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"name": "improvment"}, "mean improvement"),
        ({"compare": "engine"}, "AXIS=BASELINE"),
        ({"compare": "engine=fsa"}, "mean ffsa"),
        ({"compare": "dataset=a"}, "Use `by='dataset'`"),
        ({"by": ["hiden"]}, "mean hidden"),
        ({"metric": "test_acu"}, "mean test_auc"),
        ({"metric": "validation_auc"}, "no trial"),
        ({"name": "best", "metric": "train_auc"}, "cannot rank"),
        ({"name": "best", "compare": "engine=ffsa"}, "does not apply"),
        ({"name": "imbalance"}, "split.prevalence"),
    ],
)
def test_a_request_that_does_not_apply_gets_a_remedy(made, options, remedy):
    with pytest.raises(InputError, match=remedy):
        table(made(level, {}, ANNEALERS), **({"name": "improvement"} | options))


def test_one_engine_is_offered_another_axis(made):
    with pytest.raises(InputError, match="compare='hidden=8'"):
        table(made(level, {}, {"ffsa": ANNEALERS["ffsa"]}), "improvement")


def test_a_product_of_unshared_axes_is_refused_before_it_is_built(made):
    run = made(lambda _: 0.7, {}, {"ffsa": {"cycles": range(1000)}, "ffbp": {"epochs": range(1000)}})
    with pytest.raises(InputError, match="1,000,000 pairs"):
        table(run, "improvement")
