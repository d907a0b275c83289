"""New cases as a cohort, against what is remembered of the training rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import betabinom

from biomedpy._utils.notes import Severity
from biomedpy.data.cases.encoding import encode_cases, frame_features
from biomedpy.data.cells.reading import Reading
from biomedpy.data.checks.cohort.chance import FALSE_REFUSALS, chance_of_so_many
from biomedpy.data.checks.cohort.seen import Column, seen_in
from biomedpy.data.checks.cohort.units import other_units
from biomedpy.data.columns.tally import Tally
from biomedpy.data.table import Feature


def hospital(rows, seed, sicker=0.0):
    """`sicker` moves every column by about so many standard deviations."""
    random = np.random.default_rng(seed)

    def normal():
        return random.normal(sicker, size=rows)

    return pd.DataFrame(
        {
            "age": (58 + 12 * normal()).round(),
            "weight": (78 * np.exp(0.2 * normal())).round(1),
            "creatinine": np.exp(0.3 * normal()).round(2),
            "crp": (12 * np.exp(normal())).round(1),
            "ejection": np.clip(55 - 8 * normal(), 5, 80).round(),
            "temperature": (37 + 0.6 * normal()).round(1),
            "excess": (-3 * normal()).round(1),
            "diabetes": (normal() > 0.3).astype(int),
            "grade": np.digitize(normal(), [-0.5, 0.3, 1]),
            "admissions": random.poisson(np.exp(0.6 * sicker), rows),
            "smoking": np.array(["never", "former", "current"])[np.digitize(normal(), [0, 0.8])],
            "sex": random.choice(["female", "male"], rows),
        }
    )


TRAINING = hospital(300, seed=0)
NEW = hospital(120, seed=1)


def checked(new, training=TRAINING, **options):
    features, values = frame_features(training)
    return encode_cases(Reading().new_cases(new, features, options), features, seen_in(features, values, None))


def refusals(new, training=TRAINING, **options):
    return [note for note in checked(new, training, **options)[1] if note.severity == Severity.REFUSAL]


def found(notes):
    return {(note.code, note.column) for note in notes}


def with_some(name, value, rows=6):
    return NEW.assign(**{name: NEW[name].astype(object).mask(NEW.index < rows, value)})


RECODED = [
    ("shifted-codes", "diabetes", {0: 1, 1: 2}),
    ("shifted-codes", "diabetes", {0: -1}),
    ("shifted-codes", "grade", {0: 1, 1: 2, 2: 3, 3: 4}),
    ("shifted-codes", "grade", {0: 10, 1: 20, 2: 30, 3: 40}),
    ("respelled-levels", "sex", {"female": "F", "male": "M"}),
    ("respelled-levels", "sex", {"female": "woman"}),
    ("respelled-levels", "smoking", {"never": "non-smoker", "former": "ex-smoker", "current": "smoker"}),
    ("respelled-levels", "smoking", {"former": "quit"}),
]


@pytest.mark.parametrize(("code", "name", "changes"), RECODED)
def test_other_codes_are_refused_and_the_first_remedy_restores_them(code, name, changes):
    new = NEW.assign(**{name: NEW[name].map(lambda value: changes.get(value, value))})
    [refusal] = refusals(new)
    assert (refusal.code, refusal.column) == (code, name)
    np.testing.assert_array_equal(checked(new, **refusal.remedies[0].options)[0], checked(NEW)[0])


@pytest.mark.parametrize("words", [{0: "No", 1: "Yes"}, {0: 0, 1: True}])
def test_no_and_yes_are_zero_and_one(words):
    new = NEW.assign(diabetes=[words[code] for code in NEW["diabetes"]])
    np.testing.assert_array_equal(checked(new)[0], checked(NEW)[0])


def test_one_for_yes_and_two_for_no_is_the_likelier_reading_of_a_rare_condition():
    training = TRAINING.assign(diabetes=(TRAINING["grade"] == 3).astype(int))
    [refusal] = refusals(NEW.assign(diabetes=np.where(NEW["grade"] == 3, 1, 2)), training)
    assert refusal.remedies[0].options == {"recode": {"diabetes": {"2": "0"}}}


def test_shifted_codes_of_a_category_move_together():
    training = TRAINING.assign(grade=TRAINING["grade"].astype(str))
    [refusal] = refusals(NEW.assign(grade=NEW["grade"] + 1), training)
    assert refusal.remedies[0].options == {"recode": {"grade": {"1": "0", "2": "1", "3": "2", "4": "3"}}}


FAULTY = [
    ("other-unit", "creatinine", NEW.assign(creatinine=NEW["creatinine"] * 88.4)),
    ("other-unit", "crp", NEW.assign(crp=NEW["crp"] / 10)),
    ("other-unit", "crp", NEW.assign(crp=NEW["crp"] * 1000)),
    ("other-unit", "ejection", NEW.assign(ejection=NEW["ejection"] / 100)),
    ("other-unit", "temperature", NEW.assign(temperature=NEW["temperature"] * 1.8 + 32)),
    ("other-unit", "weight", NEW.assign(weight=NEW["weight"] * 2.205)),
    ("other-unit", "age", NEW.assign(age=NEW["age"] * 12)),
    ("other-unit", "excess", NEW.assign(excess=NEW["excess"] * 1000)),
    ("other-unit", "creatinine", NEW.assign(creatinine=NEW["creatinine"] * np.where(NEW.index < 30, 88.4, 1))),
    ("new-missing-code", "weight", with_some("weight", 999, rows=1)),
    ("new-missing-code", "weight", with_some("weight", 0)),
    ("new-missing-code", "crp", with_some("crp", -1)),
    ("new-missing-code", "excess", with_some("excess", -99)),
    ("new-missing-code", "diabetes", with_some("diabetes", 9)),
    ("respelled-levels", "sex", with_some("sex", "M", rows=30)),
    ("unmeasurable-result", "crp", with_some("crp", "above range")),
    ("text-for-numbers", "diabetes", NEW.assign(diabetes=NEW["diabetes"].map({0: "healthy", 1: "type two"}))),
    ("text-for-numbers", "diabetes", NEW.assign(diabetes=NEW["diabetes"].map({0: "No", 1: "Type 2"}))),
    ("text-for-numbers", "diabetes", NEW.assign(diabetes=NEW["diabetes"].map({1: "x"}))),
    ("text-for-numbers", "grade", NEW.assign(grade=NEW["grade"].astype(object).replace({2: "2a"}))),
    ("other-unit", "creatinine", NEW.assign(creatinine=NEW["creatinine"] * 88.4).head(1)),
    ("other-unit", "ejection", NEW.assign(ejection=NEW["ejection"] / 100).head(3)),
    ("shifted-codes", "diabetes", NEW.assign(diabetes=NEW["diabetes"] + 1).head(8)),
    ("shifted-codes", "diabetes", NEW.assign(diabetes=2).head(1)),
    ("empty-feature", "crp", NEW.assign(crp=np.nan)),
    ("empty-feature", "sex", NEW.assign(sex=None)),
]


@pytest.mark.parametrize(("code", "name", "new"), FAULTY)
def test_a_faulty_column_is_refused_and_every_remedy_lifts_that(code, name, new):
    [refusal] = refusals(new)
    assert (refusal.code, refusal.column) == (code, name)
    offered = [remedy.options for remedy in refusal.remedies if remedy.options]
    assert offered
    for options in offered:
        assert refusals(new, **options) == []


def test_codes_without_a_result_are_missing():
    assert refusals(with_some("grade", "not assessed", rows=30)) == []


def test_stages_in_digits_are_paired_with_their_numerals():
    def staged(frame, stages):
        return frame.assign(stage=np.array(stages)[frame["grade"]])

    [refusal] = refusals(staged(NEW, ["3", "1", "2b", "4"]), staged(TRAINING, ["III", "I", "IIb", "IV"]))
    assert refusal.remedies[0].options == {"recode": {"stage": {"1": "I", "2b": "IIb", "3": "III", "4": "IV"}}}


@pytest.mark.parametrize("draw", ["lognormal", "uniform", "exponential", "standard_cauchy", "normal"])
def test_no_single_case_seems_to_have_another_unit_by_chance(draw):
    values = np.abs(getattr(np.random.default_rng(0), draw)(size=(5100, 4)))
    features = [Feature(name) for name in "abcd"]
    seen = seen_in(features, values[:100], None)
    for place, profile in seen.profiles.items():
        extremes = np.sort(values[100:, place])[[1, -2]]
        columns = [Column("a", each, Tally.of(each), profile, FALSE_REFUSALS / 4) for each in extremes[:, None]]
        assert other_units(columns, [seen.ranges[place]] * 2) == []


def test_a_code_for_unknown_hides_no_other_fault():
    new = NEW.assign(grade=(NEW["grade"] + 1).mask(NEW.index < 8, 99))
    assert found(refusals(new)) == {("new-missing-code", "grade"), ("shifted-codes", "grade")}


def test_another_unit_is_found_among_sicker_patients():
    new = hospital(120, seed=2, sicker=1)
    assert found(refusals(new.assign(creatinine=new["creatinine"] * 88.4))) == {("other-unit", "creatinine")}


@pytest.mark.parametrize("sicker", [-1, 0, 1, 2])
@pytest.mark.parametrize("rows", [1, 3, 12, 60, 1000])
def test_other_patients_are_not_refused(sicker, rows):
    assert [note for seed in range(3) for note in refusals(hospital(rows, seed + 5, sicker))] == []


@pytest.mark.parametrize("rows", [1, 5, 10, 30])
@pytest.mark.parametrize("name", ["age", "crp", "admissions"])
def test_the_most_extreme_patients_are_not_refused(name, rows):
    assert refusals(hospital(1000, seed=3).nlargest(rows, name)) == []


@pytest.mark.parametrize("ones", [1, 40, 120])
def test_a_column_that_was_all_zero_may_have_ones(ones):
    assert checked(NEW.assign(diabetes=(NEW.index < ones).astype(int)), TRAINING.assign(diabetes=0))[1] == []


def test_a_column_that_was_mostly_empty_may_be_empty():
    training = TRAINING.assign(crp=TRAINING["crp"].where(TRAINING.index < 15))
    assert refusals(NEW.assign(crp=np.nan), training) == []


def test_weak_evidence_takes_three_lines_and_quotes_no_cell():
    random = np.random.default_rng(0)
    markers = pd.DataFrame(random.lognormal(sigma=2, size=(420, 300))).add_prefix("marker ")
    training = pd.concat([TRAINING, markers[:300]], axis=1)
    new = pd.concat([with_some("sex", "intersex", rows=1), markers[300:].reset_index(drop=True)], axis=1)
    new["crp"] = with_some("crp", "haemolysed", rows=1)["crp"]
    _, notes = checked(new, training)
    assert [note.code for note in notes] == ["words-as-missing", "unseen-category", "outside-training-range"]
    assert "intersex" not in " ".join(notes)
    assert "intersex" in notes[1].evidence


def test_no_value_of_under_five_patients_is_remembered():
    random = np.random.default_rng(0)
    patients = np.repeat(np.arange(60, dtype=np.int32), 6)
    frame = pd.DataFrame({"marker": random.lognormal(size=60), "code": [7, 7, *random.integers(2, size=58)]})
    features, values = frame_features(frame.iloc[patients])
    seen = seen_in(features, values, patients)
    assert seen.profiles[1].codes == (0, 1)
    assert seen.ranges[1] == (0, 1)
    assert not np.isin(seen.ranges[0], frame["marker"]).any()


def test_the_chance_of_a_count_is_the_beta_binomials():
    assert chance_of_so_many(12, 50, 0.1, 200) == pytest.approx(betabinom.sf(11, 50, 21, 181))
