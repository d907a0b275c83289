"""Rows that are not independent are grouped unasked. Rows that coincide are left alone."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from support.dependent_rows import findings, in_order, inputs_of, load, patients, remedy_of
from support.findings import refused

import biomedpy
from biomedpy._utils.notes import Severity


def with_new_labels(frame):
    """They vary within a patient."""
    return frame.assign(y=np.random.default_rng(1).integers(2, size=len(frame)))


def visits(count, each, seed=0):
    """Without an ID. The baseline values stay, and the markers are new at each visit."""
    random = np.random.default_rng(seed)
    baseline = pd.DataFrame(
        {
            "age": random.integers(30, 90, count),
            "sex": random.integers(2, size=count),
            "height": random.normal(170, 9, count).round(),
            "weight": random.normal(80, 12, count).round(1),
        }
    )
    markers = patients(count, each, spread=5, columns=4, seed=seed)
    return pd.concat([baseline.iloc[markers.index // each].reset_index(drop=True), markers], axis=1)


@pytest.mark.parametrize(("count", "columns", "copies"), [(40, 14, 80), (60, 2, 12), (500, 4, 10), (200, 8, 3)])
def test_copies_are_grouped_unless_they_are_dropped_or_kept(count, columns, copies):
    distinct = patients(count, columns=columns)
    frame = pd.concat([distinct, distinct.iloc[np.arange(copies) % count]], ignore_index=True)
    frame.insert(0, "record_id", frame.index + 100)  # a copy may have an ID of its own
    table = load(frame)
    assert (table.notes[0].code, table.notes[0].severity) == ("copied-rows", Severity.ACTION)
    assert table.groups.tolist() == [*range(count), *np.arange(copies) % count]
    assert load(frame, duplicates="group").groups.tolist() == table.groups.tolist()
    np.testing.assert_array_equal(load(frame, duplicates="drop").values, load(distinct).values)
    assert load(frame, duplicates="keep").groups is None
    assert load(distinct, duplicates="drop").notes[0].code == "no-copies"


def test_copies_with_other_labels_are_grouped_too():
    assert in_order(load(with_new_labels(patients(50, 2, spread=0))).groups) == (np.arange(100) // 2).tolist()


def test_a_coarse_table_that_is_there_twice_is_grouped():
    once = pd.DataFrame(np.random.default_rng(0).integers(2, size=(150, 10))).add_prefix("q")
    once = once.rename(columns={"q9": "y"})
    groups = load(pd.concat([once, once])).groups
    assert groups[:150].tolist() == groups[150:].tolist()


def test_copies_join_the_patients_that_share_them():
    frame = patients(30).assign(who=np.arange(30) // 3)
    assert not findings(pd.concat([frame, frame.iloc[[0, 1]]]), group="who")  # within a patient, they do no harm
    groups = load(pd.concat([frame, frame.iloc[[3, 4]].assign(who=9)]), group="who").groups
    assert groups[3] == groups[27] == groups[31]
    assert len(set(groups)) == 9


def test_rows_that_coincide_are_no_copies():
    for seed in range(24):
        random = np.random.default_rng(seed)
        rows, columns = random.choice([40, 200, 800]), random.choice([2, 5, 10, 30])
        latent = random.uniform(0, 3) * random.normal(size=(rows, 1)) + random.normal(size=(rows, columns))
        frame = pd.DataFrame(np.digitize(latent, np.sort(random.normal(size=random.integers(1, 5))))).add_prefix("q")
        if seed % 4 == 0:
            frame = pd.get_dummies(frame.iloc[:, :5].astype(str)).astype(int)
        assert not findings(frame.assign(y=np.arange(rows) % 2, code=[f"H{row % 3}-{row}" for row in range(rows)]))


@pytest.mark.parametrize("columns", [["risk"], ["age", "risk"], ["age", "sex", "stage", "risk"]])
def test_a_risk_from_few_categories_makes_no_copies(columns):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers([30, 0, 1], [90, 2, 5], (400, 3)), columns=["age", "sex", "stage"])
    frame["risk"] = 1 / (1 + np.exp(7 - 0.05 * frame.age - 0.4 * frame.sex - 0.31 * frame.stage))
    assert not findings(frame[columns].assign(y=(random.uniform(size=400) < frame.risk).astype(int)))


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("sample_id", "{who}_{at}"),
        ("Probe", "M{who:03}-r{at}"),
        ("scan", "rep{at}/S{who}"),
        ("file", "visit_S{who}_{at}"),
        ("tube", "T{who}{letter}"),
        ("sample_id", "{who}.{at}"),
        ("well", "A{who} left {at}"),
    ],
)
@pytest.mark.parametrize(("spread", "labels_vary"), [(0.1, False), (5, False), (1, True)])
def test_replicates_are_grouped_by_a_part_of_their_id(name, form, spread, labels_vary):
    frame = patients(30, 4, spread)
    frame[name] = [form.format(who=row // 4 + 1, at=row % 4 + 1, letter="abcd"[row % 4]) for row in frame.index]
    table = load(with_new_labels(frame) if labels_vary else frame)
    (note,) = table.notes
    assert (note.code, note.column) == ("replicate-ids", name)
    assert frame[name][0] in note.evidence
    assert frame[name][0] not in note
    assert in_order(table.groups) == (frame.index // 4).tolist()


@pytest.mark.parametrize(
    ("name", "count", "code"),
    [
        ("patient_id", 10, "repeated-id"),
        ("MouseNo", 4, "repeated-id"),
        ("animal", 6, "repeated-id"),
        ("SubjID", 40, "repeated-id"),
        ("Tier", 12, "alike-subjects"),
        ("lot_id", 8, "alike-subjects"),
    ],
)
def test_a_repeated_id_groups_the_rows_and_is_no_input(name, count, code):
    frame = patients(count, 6).assign(**{name: np.arange(count * 6) // 6 + 1})
    table = load(frame)
    assert [(note.code, note.column) for note in table.notes if note.column == name] == [(code, name)]
    assert in_order(table.groups) == (frame.index // 6).tolist()
    assert name not in inputs_of(table)
    assert findings(frame, ignore=name) == [(code, name)]
    assert not findings(frame, group=name)
    assert load(frame, trust=name).groups is None


@pytest.mark.parametrize(("spread", "labels_vary"), [(1, True), (10, False)])
def test_an_id_of_any_name_is_known_by_its_rows_or_by_their_labels(spread, labels_vary):
    frame = patients(60, 4, spread).assign(Kennung=np.arange(240) // 4 + 1001).sample(frac=1, random_state=0)
    assert findings(with_new_labels(frame) if labels_vary else frame) == [("alike-subjects", "Kennung")]


@pytest.mark.parametrize(
    ("count", "each", "columns"), [(30, 3, 8), (60, 2, 5), (10, 9, 6), (10, 30, 8), (20, 3, 300), (900, 2, 8)]
)
def test_near_copies_without_any_id_are_clustered(count, each, columns):
    frame = patients(count, each, 0.05, columns)
    table = load(frame)
    assert [note.code for note in table.notes] == ["near-copies"]
    assert (table.groups.reshape(count, each).std(axis=1) == 0).mean() > 0.98
    assert len(set(table.groups)) > 0.7 * count
    assert load(frame, duplicates="keep").groups is None


def test_a_few_near_copies_are_found():
    frame = patients(200, 2, 0.03, columns=10).drop(range(41, 400, 2))
    groups = load(frame).groups
    assert groups[:40:2].tolist() == groups[1:40:2].tolist()
    assert len(set(groups)) > 190


def test_visits_are_known_by_their_baseline_values_which_stay_inputs():
    table = load(visits(80, 4))
    assert in_order(table.groups) == (np.arange(320) // 4).tolist()
    assert len(table.features) == 8


@pytest.mark.parametrize(
    "noise",
    [
        lambda seed: patients(40, 3, spread=0, seed=seed),
        lambda seed: patients(60, 3, spread=0.2, seed=seed),
        lambda seed: patients(60, 4, spread=0.5, columns=14, seed=seed),
        lambda seed: patients(150, seed=seed).sample(150, replace=True, random_state=seed),
        lambda seed: visits(60, 4, seed),
    ],
    ids=["copies", "replicates", "overlapping", "resampled", "visits"],
)
def test_the_nearest_neighbour_learns_nothing_from_grouped_noise(noise):
    aucs = []
    for seed in range(10):
        table = load(noise(seed))
        values = (table.values - table.values.mean(axis=0)) / table.values.std(axis=0)
        folds = GroupKFold(4).split(values, groups=table.groups)
        aucs += list(cross_val_score(KNeighborsClassifier(1), values, table.labels, cv=folds, scoring="roc_auc"))
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.06)


def test_a_group_that_is_too_fine_is_merged():
    frame = patients(20, 4).assign(eye=np.arange(80) // 2, patient=np.arange(80) // 4)
    assert in_order(load(frame, group="eye").groups) == frame.patient.tolist()


def test_a_number_within_each_patient_does_not_join_them():
    frame = patients(20, 6).assign(sample_id=np.arange(120) % 6 + 1, patient_id=np.arange(120) // 6)
    assert in_order(load(frame).groups) == frame.patient_id.tolist()


def test_patients_across_the_users_groups_are_refused():
    frame = patients(20, 6).assign(batch=np.arange(120) % 6, patient_id=np.arange(120) // 6)
    assert refused(load, frame, group="batch") == {("patients-across-groups", "patient_id")}
    assert len(set(load(frame, **remedy_of(frame, "patients-across-groups", group="batch")).groups)) == 20


def test_sites_kinds_and_dates_are_no_patients():
    rows = np.arange(240)
    frame = patients(240).assign(hospital_id=rows % 15, donor=np.take(["living", "deceased", "none"], rows % 3))
    frame = frame.assign(
        case=rows % 2,
        patient=rows % 3 + 1,
        sample_no=rows % 6,
        PAT=np.sin(rows).round(2),
        seen=pd.date_range("2020", periods=240).astype(str),
    )
    assert not findings(frame)
    assert not findings(frame, ignore="PAT")
    assert {"donor", "case", "patient", "sample_no", "PAT"} < set(inputs_of(load(frame)))


@pytest.mark.parametrize("name", ["hospital", "Klinik"])
def test_ten_hospitals_that_differ_are_no_patients(name):
    frame = with_new_labels(patients(10, 18, spread=1))
    frame = frame.assign(**{name: frame.index // 18 + 1}, code=[f"H{row // 18}-{row}" for row in frame.index])
    assert not findings(frame)


def test_a_strong_grade_is_no_subject():
    random = np.random.default_rng(0)
    severity = random.uniform(0, 20, 200)
    frame = pd.DataFrame(severity[:, None] + random.normal(size=(200, 6))).add_prefix("m")
    frame = frame.assign(grade=severity.round(), y=(severity > 10).astype(int))
    assert biomedpy.read_table(frame, "y").summary["groups"] is None


def test_one_patient_for_a_whole_class_is_refused():
    frame = patients(6, 10).assign(patient_id=np.arange(60) // 10, y=(np.arange(60) < 10).astype(int))
    assert ("too-few-groups", None) in refused(load, frame)
    assert ("too-few-groups", None) not in findings(frame, **remedy_of(frame, "too-few-groups"))


def test_sites_that_number_their_own_patients_share_none():
    frame = patients(120).assign(patient_id=np.arange(120) % 30, centre=np.arange(120) // 30)
    assert load(frame, site="centre").groups is None


def test_a_few_copies_at_another_site_are_held_out_with_the_first():
    frame = patients(120).assign(centre=np.arange(120) // 30)
    table = load(pd.concat([frame, frame.head(5).assign(centre=3)]), site="centre")
    assert "moved-to-first-site" in [note.code for note in table.notes]
    assert table.sites[-5:].tolist() == [0] * 5


def test_patients_at_every_site_are_refused():
    frame = patients(40, 3).assign(patient_id=np.arange(120) // 3, centre=np.arange(120) % 3)
    assert refused(load, frame, site="centre") == {("groups-across-sites", None)}
    assert load(frame, **remedy_of(frame, "groups-across-sites", site="centre")).groups is None


def test_a_test_file_is_treated_alike():
    test = pd.concat([patients(20, seed=1)] * 2)
    assert load(patients(40), test, duplicates="drop").test_rows == 20
    assert len(set(load(patients(40), test, duplicates="group").groups)) == 60


def test_roc_takes_the_patient_for_its_unit():
    frame = patients(20, 6).assign(subject=[f"P{row // 6:02}" for row in range(120)])
    found = biomedpy.analyse_roc(frame, "y", "m0")
    assert found.summary["scores"] == biomedpy.analyse_roc(frame, "y", "m0", group="subject").summary["scores"]
    dropped = biomedpy.analyse_roc(pd.concat([patients(40)] * 3), "y", "m0", duplicates="drop")
    assert dropped.summary["scores"] == biomedpy.analyse_roc(patients(40), "y", "m0").summary["scores"]
