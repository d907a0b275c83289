"""A test file, against its training table."""

import numpy as np
import pandas as pd
import pytest
from support.findings import refused

from biomedpy import InputError
from biomedpy.data.load import load_apart, load_table
from biomedpy.data.options import TableOptions
from biomedpy.data.verdict import Refusal


def patients(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.lognormal(size=(rows, 6)).round(3)).add_prefix("marker ")
    return frame.assign(
        smoker=random.integers(2, size=rows),
        sex=random.choice(["female", "male"], rows),
        y=random.choice(["a", "b", "c"], rows),
    )


TRAINING = patients(150, 0)
TEST = patients(60, 1)


def load(test, training=TRAINING, **options):
    return load_apart(training, TableOptions.of("y", **options), test)


def test_rows_of_the_training_table_are_left_out():
    table, test = load(pd.concat([TRAINING[:20], TEST], ignore_index=True).iloc[:, ::-1])
    assert test.row_numbers.tolist() == list(range(21, 81))
    assert [note.code for note in table.notes] == ["training-rows-in-test"]


def test_a_row_without_any_input_is_left_out():
    _, test = load(pd.concat([TEST, pd.DataFrame({"y": ["a"]})], ignore_index=True))
    assert len(test.values) == len(TEST)


def test_the_training_table_is_no_test_file():
    with pytest.raises(InputError, match="no row is left"):
        load(TRAINING)


def test_all_faults_come_at_once_and_every_offered_option_works():
    test = TEST.assign(smoker=TEST["smoker"] + 1, sex=TEST["sex"].str[0])
    with pytest.raises(Refusal) as caught:
        load(test)
    by_column = {note.column: note for note in caught.value.notes}
    assert by_column.keys() == {"smoker", "sex"}
    assert by_column["smoker"].remedies[0].options is None  # it would recode the training table too
    table, recoded = load(test, trust=["smoker"], **by_column["sex"].remedies[0].options)
    np.testing.assert_array_equal(table.values, load(TEST)[0].values)
    np.testing.assert_array_equal(recoded.values[:, -1], load(TEST)[1].values[:, -1])


def test_copies_within_the_test_file_are_grouped():
    _, test = load(pd.concat([TEST, TEST], ignore_index=True))
    assert len(np.unique(test.groups)) == len(TEST)


def test_patients_that_were_found_must_be_in_one_file():
    training = TRAINING.assign(patient_id=[f"P{row // 3}" for row in range(150)])
    test = TEST.assign(patient_id=[f"P{45 + row // 3}" for row in range(60)])
    assert refused(load, test, training) == {("training-patients-in-test", "patient_id")}


def test_only_an_exploration_needs_every_class():
    test = TEST[TEST["y"] != "c"]
    assert load(test)[1].classes == ("a", "b", "c")
    with pytest.raises(InputError, match="every class"):
        load_table(TRAINING, TableOptions("y"), test)
