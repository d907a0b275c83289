"""Rows that are not independent are found, and the warning's remedy works. Rows that coincide are left alone."""

import ast
import re

import numpy as np
import pandas as pd
import pytest

import biomedpy
from biomedpy._utils.notes import Severity
from biomedpy.data.load import load_table
from biomedpy.data.options import TableOptions


def patients(count, each=1, spread=0.1, columns=8, seed=0):
    """Pure noise. A patient's rows share a label, and differ by `spread`."""
    random, who = np.random.default_rng(seed), np.arange(count * each) // each
    values = random.normal(size=(count, columns))[who] + spread * random.normal(size=(len(who), columns))
    return pd.DataFrame(values.round(2)).add_prefix("m").assign(y=(random.permutation(count) % 2)[who])


def load(frame, test_file=None, **options):
    return load_table(frame, TableOptions.of("y", **options), test_file)


def dependent(frame, test_file=None, **options):
    return [note for note in load(frame, test_file, **options).notes if note.severity == Severity.GRAVE]


def found(notes):
    return [(note.code, note.column) for note in notes]


@pytest.mark.parametrize(("count", "columns", "copies"), [(40, 14, 80), (60, 2, 12), (500, 4, 10)])
def test_copies_are_counted_and_can_be_dropped_grouped_or_kept(count, columns, copies):
    distinct = patients(count, columns=columns)
    frame = pd.concat([distinct, distinct.iloc[np.arange(copies) % count]], ignore_index=True)
    frame.insert(0, "record_id", frame.index + 100)  # a copy may have an ID of its own
    note = load(frame).notes[0]
    assert (note.code, note.severity) == ("copied-rows", Severity.GRAVE)
    assert f"{copies} of the {len(frame)}" in note
    np.testing.assert_array_equal(load(frame, duplicates="drop").values, load(distinct).values)
    assert load(frame, duplicates="group").groups.tolist() == [*range(count), *np.arange(copies) % count]
    assert len(load(frame, duplicates="keep").labels) == len(frame)
    assert load(distinct, duplicates="drop").notes[0].code == "no-copies"
    assert not any(dependent(frame, duplicates=choice) for choice in ("keep", "drop", "group"))


def test_copies_join_the_patients_that_share_them():
    frame = patients(30).assign(who=np.arange(30) // 3)
    frame = pd.concat([frame, frame.iloc[[0, 1]], frame.iloc[[3, 4]].assign(who=9)], ignore_index=True)
    assert "2 of the 34" in dependent(frame, group="who")[0]  # a copy within a patient does no harm
    groups = load(frame, group="who", duplicates="group").groups
    assert groups[3] == groups[27] == groups[33]
    assert len(set(groups)) == 9


def test_rows_that_coincide_are_no_copies():
    for seed in range(24):
        random = np.random.default_rng(seed)
        rows, columns = random.choice([40, 200, 800]), random.choice([2, 5, 10, 30])
        latent = random.uniform(0, 3) * random.normal(size=(rows, 1)) + random.normal(size=(rows, columns))
        frame = pd.DataFrame(np.digitize(latent, np.sort(random.normal(size=random.integers(1, 5))))).add_prefix("q")
        if seed % 4 == 0:
            frame = pd.get_dummies(frame.iloc[:, :5].astype(str)).astype(int)
        assert not dependent(frame.assign(y=np.arange(rows) % 2, code=[f"H{row % 3}-{row}" for row in range(rows)]))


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
@pytest.mark.parametrize("spread", [0.1, 5])
def test_replicates_get_a_pattern_that_finds_their_subjects(name, form, spread):
    frame = patients(30, 4, spread)
    frame[name] = [form.format(who=row // 4 + 1, at=row % 4 + 1, letter="abcd"[row % 4]) for row in frame.index]
    (note,) = dependent(frame)
    assert (note.code, note.column) == ("replicate-ids", name)
    assert "30 subjects" in note
    assert frame[name][0] in note.evidence
    assert frame[name][0] not in note
    options = {key: ast.literal_eval(value) for key, value in re.findall(r"`(\w+)=('[^`]+')`", note)}
    assert pd.factorize(load(frame, **options).groups)[0].tolist() == (frame.index // 4).tolist()
    assert not dependent(frame, **options)


@pytest.mark.parametrize(
    ("name", "count", "is_input"),
    [
        ("patient_id", 10, False),
        ("MouseNo", 4, False),
        ("animal", 6, False),
        ("SubjID", 40, False),
        ("Tier", 12, True),
        ("lot_id", 8, True),
    ],
)
def test_a_repeated_id_is_named(name, count, is_input):
    frame = patients(count, 6).assign(**{name: np.arange(count * 6) // 6 + 1})
    table = load(frame)
    assert found(table.notes[:1]) == [("alike-subjects" if is_input else "repeated-id", name)]
    assert f"group='{name}'" in table.notes[0]
    assert (name in [feature.name for feature in table.features]) == is_input
    assert dependent(frame, ignore=name)
    assert not dependent(frame, group=name)


def test_replicates_without_any_id_are_noticed():
    assert found(dependent(patients(30, 3))) == [("near-copies", None)]
    assert not dependent(patients(90))


def test_a_group_that_is_too_fine_is_noticed():
    frame = patients(20, 4).assign(eye=np.arange(80) // 2, patient=np.arange(80) // 4)
    assert found(dependent(frame, group="eye")) == [("repeated-id", "patient")]


def test_sites_kinds_and_dates_are_no_patients():
    rows = np.arange(240)
    frame = patients(240).assign(hospital_id=rows % 15, donor=np.take(["living", "deceased", "none"], rows % 3))
    frame = frame.assign(
        case=rows % 2,
        patient=rows % 3 + 1,
        sample_no=rows % 6,
        PAT=np.sin(rows),
        seen=pd.date_range("2020", periods=240).astype(str),
    )
    assert not dependent(frame)
    assert {"donor", "case", "patient", "sample_no", "PAT"} < {feature.name for feature in load(frame).features}


def test_a_test_file_is_checked_and_treated_alike():
    test = pd.concat([patients(20, seed=1)] * 2)
    (note,) = dependent(patients(40), test)
    assert note.code == "copied-rows"
    assert re.match("DataFrame: .*20 of the 40", note)
    assert load(patients(40), test, duplicates="drop").test_rows == 20
    assert len(set(load(patients(40), test, duplicates="group").groups)) == 60


def test_roc_says_so_beside_its_estimates():
    frame = patients(20, 6).assign(subject=[f"P{row // 6}" for row in range(120)])
    assert '"subject" repeats' in biomedpy.analyse_roc(frame, "y", "m0").text
    assert '"subject" repeats' not in biomedpy.analyse_roc(frame, "y", "m0", group="subject").text
    tripled = pd.concat([patients(40)] * 3)
    assert "80 of the 120" in biomedpy.analyse_roc(tripled, "y", "m0").text
    dropped, plain = (biomedpy.analyse_roc(each, "y", "m0", duplicates="drop") for each in (tripled, patients(40)))
    assert dropped.summary["scores"] == plain.summary["scores"]
