import hashlib

import numpy as np
import pytest

from biomedpy._utils.files import bundled_folder
from biomedpy._utils.notes import Severity
from biomedpy.data.bundled import BUNDLED, load_bundled
from biomedpy.data.load import inspect_table, load_table
from biomedpy.data.options import TableOptions
from biomedpy.errors import InputError

FOLDER = bundled_folder("datasets")
SHA256 = {
    "SPECTF.test": "467a65c81e14a71c029fa58bf9350ecdf28ff072303b99a832e8606e193a3882",
    "SPECTF.train": "9c837e4fd4b7931d9be5304989e39f284f35f767518ffd4dfd42a6a519a9f30c",
    "breast-cancer-wisconsin.data": "402c585309c399237740f635ef9919dc512cca12cbeb20de5e563a4593f22b64",
    "bupa.data": "a166a3e7a6f4dc41aaaedc59a107e57d8adcaeb8821f0873d756982f1ea74c92",
    "haberman.data": "b4b7a32586a5668f9f4d6dc8be9d1bc8cd4822523affb1f6b5bfc350681ef3e2",
    "mammographic_masses.data": "072051c896fb14f8f25c64eed30ba1333290af41e6c9ffad4e1ca573daa865a8",
    "mammography.csv": "7d3dea3f075f30bbdbb8980e7725684059b4fe3d0f850fadd0f635f6993d8730",
    "new-thyroid.data": "0760039b928ecba5170f377b8fd96caaf55ed26f9861511c52f81395a9d8227a",
    "pima-indians-diabetes.data": "06f5b7c2cd7bca686fda4f92eab5f61e7ff6426a9acefa2e3dda04fc54293cf5",
    "processed.cleveland.data": "a74b7efa387bc9d108d7d0115d831fe9b414b29ae7124f331b622b4efa0427c8",
    "wdbc.data": "d606af411f3e5be8a317a5a8b652b425aaf0ff38ca683d5327ffff94c3695f4a",
}
# Features, rows per class, missing cells, and how a user would describe the raw file.
FACTS = {
    "haber": (3, [225, 81], 0, {"label": "4", "positive": ("2",)}),
    "liver": (6, [145, 200], 0, {"label": "7", "positive": ("2",)}),
    "mmass": (5, [516, 445], 162, {"label": "6"}),
    "pimadiab": (8, [500, 268], 0, {"label": "9"}),
    "spectf": (44, [55, 212], 0, {"label": "1"}),
    "wdbc": (30, [357, 212], 0, {"label": "2", "positive": ("M",), "ignore": ("1",)}),
    "wisconsin": (9, [458, 241], 16, {"label": "11", "positive": ("4",), "ignore": ("1",)}),
    "thyroid": (5, [150, 35, 30], 0, {"label": "1"}),
    "cleveland": (13, [164, 139], 6, {"label": "14", "positive": tuple("1234"), "categorical": ("3", "7", "11", "13")}),
    "mammography": (6, [10923, 260], 0, {"label": "7", "positive": ("'1'",)}),
}
FAIR_NOTES = {"liver": [("copied-rows", None)]}


def test_the_files_are_unchanged():
    files = {file for about in BUNDLED.values() for file in about.files}
    assert {file: hashlib.sha256((FOLDER / file).read_bytes()).hexdigest() for file in files} == SHA256


@pytest.mark.parametrize("name", BUNDLED)
def test_a_set_has_its_published_counts_and_equals_its_file_read_as_a_users_table(name):
    features, counts, missing, options = FACTS[name]
    table = load_bundled(name)
    assert table.values.shape == (sum(counts), features)
    assert np.bincount(table.labels).tolist() == counts
    assert np.isnan(table.values).sum() == missing

    first, *second = (FOLDER / file for file in BUNDLED[name].files)
    given = TableOptions(header=False, **options)
    raw = load_table(first, given, *second) if second else inspect_table(first, given)  # which pools no level
    np.testing.assert_array_equal(raw.values, table.values)
    np.testing.assert_array_equal(raw.labels, table.labels)
    # No false alarm on real data. SPECTF's second file does hold values far below all of the first's.
    said = [note for note in raw.notes if note.severity > Severity.REMARK]
    found = [(note.code, note.column) for note in said if not (second and note.code == "outside-training-range")]
    assert found == FAIR_NOTES.get(name, [])


def test_liver_always_says_that_its_label_is_no_diagnosis():
    assert [note.code for note in load_bundled("liver").notes] == ["label-is-no-diagnosis"]


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean pimadiab"):
        load_bundled("pima-diab")
