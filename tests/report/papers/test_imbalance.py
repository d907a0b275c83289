import numpy as np
import pytest
from scipy import stats

from biomedpy.api.run_tables import table
from biomedpy.comparison.effects import effects
from biomedpy.comparison.grid import Grid

ENGINES = {"ffbp": {}, "ffpso": {"objective": ["auc", "pauc"]}}
STUDY = {
    "dataset": ["gaussian"],
    "features": [5, 20],
    "correlated": [False, True],
    "train_size": [100, 1000],
    "prevalence": [0.01, 0.2, 0.5],
    "balance": ["none", "oversample", "undersample"],
}


def as_published(trial):
    """Results that agree with every claim. A swarm is useless on the measure that it did not seek."""
    rarity = 0.5 - trial["prevalence"]
    value = 0.9 - 0.2 * rarity + (trial["repeat"] - 2) * (0.001 + rarity / 100)
    value -= 0.1 * (trial["balance"] == "undersample")
    if trial["engine"] == "ffpso":
        value -= 0.01 + rarity / 10 + trial.get("features", 0) / 1000 + 1 / trial["train_size"]
    elif trial["balance"] == "oversample":
        value += 0.01 if trial.get("features", 5) == 5 else -0.01
    return {
        "test_auc": 0.99 if trial.get("objective") == "pauc" else value,
        "test_pauc": 0.99 if trial.get("objective") == "auc" else value / 2,
    }


def verdicts(run):
    return table(run, "claims").groupby("claim")["claim_verdict"].first().tolist()


def test_the_p_value_is_welchs_against_the_balanced_twin(made):
    random = np.random.default_rng(0)
    study = {"prevalence": [0.1, 0.5], "balance": ["none", "oversample"]}
    run = made(lambda trial: random.normal(0.8, 0.01 / trial["prevalence"]), study, ENGINES, repeats=5, train_size=100)
    rows = table(run, "imbalance")
    assert len(rows) == 12
    assert set(rows["repeats"]) == {5}
    samples = run.results["test_auc"].to_numpy().reshape(12, 5)
    low, balanced = (samples[rows["prevalence"] == value] for value in (0.1, 0.5))
    expected = stats.ttest_ind(low, balanced, axis=1, equal_var=False).pvalue
    np.testing.assert_allclose(rows["p_value"][rows["prevalence"] == 0.1], expected)
    np.testing.assert_allclose(rows["test_auc_sd"], samples.std(axis=1, ddof=1))
    assert rows["p_value"][rows["prevalence"] == 0.5].isna().all()


def test_results_like_the_papers_support_its_claims_in_every_cell(made):
    run = made(as_published, STUDY, ENGINES, repeats=3)
    rows = table(run, "claims")
    assert verdicts(run) == ["holds"] * 5 + ["not testable"]
    assert rows["auc_cells"].tolist() == [16, 16, 12, 6, 6, 4, 16, 2, 2] * 2 + [0]
    assert (rows["auc_agree"] == rows["auc_cells"]).all()
    assert (rows["pauc_agree"] == rows["auc_cells"]).all()


def test_claims_follow_the_numbers(made):
    def contrary(trial):
        return {name: value if trial["correlated"] else 1 - value for name, value in as_published(trial).items()}

    # The spread still grows, so half of claim 1 stands.
    assert verdicts(made(contrary, STUDY, ENGINES, repeats=3)) == ["mixed", *["fails"] * 3, "holds", "not testable"]


def test_claims_without_their_cells_are_not_testable(made):
    study = {"prevalence": [0.1, 0.5], "balance": ["none", "oversample"]}
    run = made(as_published, study, {"ffbp": {}}, train_size=100)
    assert verdicts(run) == ["not testable"] * 5 + ["holds"]


def test_an_effect_compares_like_with_like(made):
    def outcome(trial):
        return (
            0.5 + 0.3 * (trial["engine"] == "logreg") + 0.1 * (trial["scale"] == "rank") + trial.get("cycles", 0) / 100
        )

    run = made(outcome, {"scale": ["none", "rank"]}, {"ffsa": {"cycles": [1, 3]}, "logreg": {}})
    assert effects(Grid(run))["effect"].tolist() == pytest.approx([-0.14, 0.14, -0.05, 0.05, -0.01, 0.01])
