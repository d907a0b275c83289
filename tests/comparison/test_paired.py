"""Each simulation puts many independent studies into one run, as its datasets, and reads their unadjusted p-values."""

import numpy as np
import pytest
from scipy import stats
from support.runs import note_codes

from biomedpy.api.run_tables import table
from biomedpy.stats.significance import holm

ENGINES = {"ffsa": {}, "ffsaroc": {}}


def differences(run):
    means = run.results.groupby(["engine", "repeat"])["test_auc"].mean()
    return (means["ffsaroc"] - means["ffsa"]).to_numpy()


def test_it_averages_within_a_split_and_applies_nadeau_and_bengios_correction(made):
    random = np.random.default_rng(0)
    run = made(lambda _: random.uniform(0.6, 0.8), {}, {name: {"hidden": ["3", "8"]} for name in ENGINES}, repeats=6)
    row, per_split = table(run, "paired").iloc[0], differences(run)
    aucs = run.results.pivot_table("test_auc", "repeat", "engine")
    z = ((aucs.mean() - 0.5) / np.sqrt(aucs.var() * (1 / 6 + 30 / 70))).max()
    error = np.sqrt(per_split.var(ddof=1) * (1 / 6 + 30 / 70) * (1 + (3.5 / z) ** 2))
    assert (row["splits"], row["pairs"]) == (6, 12)
    assert row["p_value"] == pytest.approx(2 * stats.t.sf(abs(per_split.mean()) / error, 5))
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(stats.t.interval(0.95, 5, per_split.mean(), error))


def test_simulated_draws_get_the_plain_paired_test(made):
    random = np.random.default_rng(0)
    run = made(lambda _: random.uniform(0.6, 0.8), {"dataset": ["gaussian"]}, ENGINES, repeats=9, train_size=100)
    assert table(run, "paired")["p_value"][0] == pytest.approx(stats.ttest_1samp(differences(run), 0).pvalue)


def test_one_split_gives_no_p_value_however_many_pairs_it_has(made):
    random = np.random.default_rng(0)
    rows = table(
        made(lambda _: random.uniform(0.6, 0.8), {}, {name: {"cycles": range(30)} for name in ENGINES}), "paired"
    )
    assert rows[["ci_low", "ci_high", "p_value"]].isna().all(axis=None)
    assert "one-split" in note_codes(rows)


@pytest.mark.parametrize(("gain", "p_value"), [(0, 1), (0.1, np.nan)])
def test_a_constant_difference_is_never_significant(made, gain, p_value):
    run = made(lambda trial: 0.7 + gain * (trial["engine"] == "ffsaroc"), {}, ENGINES, repeats=3)
    np.testing.assert_equal(table(run, "paired")["p_value"][0], p_value)


def test_holms_correction_is_monotone_and_skips_missing_values():
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03, 0.5])), [0.09, np.nan, 0.04, 0.09, 0.5])


def learner(random, tested, studies, size, test_rows, groups=None, signal=0.6):
    """Each engine fits a linear rule to features of its own, which are as informative as the other's."""
    labels = np.arange(size) % 2
    patients = np.arange(size) if groups is None else groups
    data = {
        (study, engine): random.normal(size=(size, 3))[patients] + signal * labels[:, None]
        for study in studies
        for engine in ENGINES
    }

    def outcome(trial):
        features, test = data[trial["dataset"], trial["engine"]], test_rows(trial)
        train = np.setdiff1d(np.arange(size), test, assume_unique=True)
        direction = (2 * labels[train] - 1) @ features[train]
        results = tested(test, labels[test], features[test] @ direction, None if groups is None else groups[test])
        return results | {"train_rows": len(train)}

    return outcome


@pytest.mark.parametrize("folds", [None, 5])
def test_with_no_true_difference_resplitting_rejects_about_one_time_in_twenty(made, tested, folds):
    random, studies = np.random.default_rng(1), [str(number) for number in range(300)]
    orders = [np.argsort(random.random(50)) for _ in range(11)]

    def test_rows(trial):
        order = orders[trial["repeat"]]
        chosen = order[trial["fold"] - 1 :: 5] if folds else order[:15]
        return np.r_[2 * chosen, 2 * chosen + 1]

    run = made(
        learner(random, tested, studies, 100, test_rows), {"dataset": studies}, ENGINES, 2 if folds else 10, folds
    )
    rows = table(run, "paired")
    assert 0 < (rows["p_unadjusted"] < 0.05).mean() < 0.08
    assert not (rows["p_value"] < 0.05).any()
    scores = run.results["test_auc"].to_numpy().reshape(2, 300, 10)
    assert (stats.ttest_rel(*scores, axis=1).pvalue < 0.05).mean() > 0.15, "the uncorrected test would pass too"


@pytest.mark.parametrize("by_site", [False, True], ids=["repeated folds", "sites"])
def test_a_pattern_in_the_noise_is_not_taken_for_a_difference(made, tested, by_site):
    random, studies = np.random.default_rng(4), [str(number) for number in range(300)]
    orders = [np.argsort(random.random(60)) for _ in range(4)]
    repeats = 1 if by_site else 3

    def test_rows(trial):
        chosen = orders[trial["repeat"]][trial["fold"] - 1 :: 10]
        return np.r_[2 * chosen, 2 * chosen + 1]

    on_noise = learner(random, tested, studies, 120, test_rows, signal=0)
    run = made(on_noise, {"dataset": studies}, ENGINES, repeats, folds=10)
    if by_site:
        run.results = run.results.assign(folds="sites", site=run.results["fold"].astype(str))
    assert (table(run, "paired")["p_unadjusted"] < 0.05).mean() <= 0.07

    candidate, baseline = run.results["test_auc"].to_numpy().reshape(2, 300, -1)
    splits = 10 * repeats
    overlap = 0 if by_site else 1 / 9
    errors = np.sqrt((candidate - baseline).var(axis=1, ddof=1) * (1 / splits + overlap))
    unwidened = 2 * stats.t.sf(np.abs((candidate - baseline).mean(axis=1)) / errors, splits - 1)
    assert (unwidened < 0.05).mean() > 0.07, "the test would pass without widening too"


@pytest.mark.parametrize("groups", [None, np.arange(2000) // 8 * 2 + np.arange(2000) % 2], ids=["rows", "groups"])
def test_a_shared_test_sets_own_luck_is_not_taken_for_a_difference(made, tested, groups):
    random, studies = np.random.default_rng(2), [str(number) for number in range(100)]
    # The test takes the training table as given, so it must be large for the two rules to be equally good.
    exact = learner(random, tested, studies, 2000, lambda _: np.arange(160), groups)
    rows = table(made(exact, {"dataset": studies}, ENGINES, repeats=2, train_size=1840), "paired")
    assert set(rows["test"]) == {"t + bootstrap"}
    assert 0 < (rows["p_unadjusted"] < 0.05).mean() < 0.1


@pytest.mark.parametrize(("gain", "low", "high"), [(0, 0.02, 0.08), (0.02, 0.95, 1)])
def test_in_the_simulated_design_it_holds_its_level_and_finds_a_gain_of_002(made, gain, low, high):
    random = np.random.default_rng(3)
    run = made(
        lambda trial: random.normal(0.85, 0.02) + gain * (trial["engine"] == "ffsaroc"),
        {"dataset": ["gaussian"], "features": range(200)},
        ENGINES,
        repeats=50,
        train_size=100,
    )
    assert low <= (table(run, "paired")["p_unadjusted"] < 0.05).mean() <= high
