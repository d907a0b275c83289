"""The sets of a matched study are no input, and stay whole."""

import numpy as np
import pytest
from support.dependent_rows import findings, in_order, inputs_of, load, patients


def matched(name, controls, cases=1, count=60):
    """Matched on age. Each set has one of the numbers of `controls`."""
    random = np.random.default_rng(0)
    sizes = cases + random.choice(controls, count)
    sets = np.repeat(np.arange(count), sizes)
    y = np.concatenate([np.arange(size) < cases for size in sizes]).astype(int)
    frame = patients(len(sets), columns=3).assign(age=random.integers(30, 90, count)[sets], y=y, **{name: sets + 1})
    return frame.sample(frac=1, random_state=0)


@pytest.mark.parametrize("name", ["matched_set", "subclass", "pair_id", "case_id", "Gruppe"])
@pytest.mark.parametrize("controls", [[1], [4], [1, 2, 3]])
def test_sets_are_found_by_their_cases(name, controls):
    frame = matched(name, controls)
    table = load(frame)
    assert findings(frame) == [("matched-sets", name)]
    assert in_order(table.groups) == in_order(frame[name])
    assert inputs_of(table) == ["m0", "m1", "m2", "age"]


def test_sets_may_be_words_lack_members_or_have_several_cases():
    frame = matched("block", [2])
    assert findings(frame.assign(block=frame.block.map("S{}".format)).iloc[8:]) == [("matched-sets", "block")]
    assert findings(matched("stratum", [2], cases=2)) == [("matched-sets", "stratum")]


def test_sets_are_known_as_the_group_too_and_may_be_trusted():
    frame = matched("pair", [1])
    assert findings(frame, group="pair") == [("matched-sets", "pair")]
    assert not findings(frame, trust="pair")


def test_a_patient_before_and_after_is_no_set():
    assert findings(matched("patient_id", [1])) == [("repeated-id", "patient_id")]


def test_what_was_matched_on_stays_an_input():
    assert not findings(matched("pair", [1], count=30).drop(columns="pair"))
