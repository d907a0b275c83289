"""`site` holds out sites, unless the user writes other folds."""

import numpy as np
import pytest
import yaml
from support.dependent_rows import patients
from support.findings import announced

import biomedpy
from biomedpy import InputError
from biomedpy.exploration.reader import read_plan
from biomedpy.resampling.splits import splits_of


def saved(folder, sites, one_class_each=False):
    frame = patients(400, columns=3).assign(centre=np.arange(400) % sites)
    if one_class_each:
        frame["y"] = frame.centre % 2
    frame.to_csv(folder / "table.csv", index=False)
    return folder / "table.csv"


def planned(file, **split):
    return read_plan({"datasets": [{"file": str(file), "label": "y", "site": "centre"}], "engines": "logreg"} | split)


@pytest.mark.parametrize(
    ("split", "design"),
    [
        ({}, {"folds": "sites"}),
        ({"split": {"inner_folds": 3}}, {"folds": "sites"}),
        ({"split": {"folds": 3}}, {"folds": 3}),
        ({"split": {"test_fraction": 0.2}}, {"test_fraction": 0.2}),
    ],
)
def test_an_exploration_holds_out_sites_and_says_so(tmp_path, caplog, split, design):
    assert planned(saved(tmp_path, 4), **split).studies[0].design.given() == design
    assert ("held-out-sites" in [note.code for note in announced(caplog)]) == (design == {"folds": "sites"})


def test_sites_without_every_class_are_not_mixed_unasked(tmp_path):
    with pytest.raises(InputError, match="every class"):
        planned(saved(tmp_path, 10, one_class_each=True))


def test_init_holds_out_each_site_once(tmp_path):
    out = biomedpy.write_exploration(saved(tmp_path, 4), tmp_path / "study.yaml", "y", site="centre")
    assert yaml.safe_load(out.read_text())["split"] == {"folds": "sites", "inner_folds": 3}


@pytest.mark.parametrize(("sites", "one_class_each"), [(50, False), (10, True)])
def test_init_puts_many_or_small_sites_into_folds(tmp_path, sites, one_class_each):
    file = saved(tmp_path, sites, one_class_each)
    (study,) = read_plan(biomedpy.write_exploration(file, tmp_path / "study.yaml", "y", site="centre")).studies
    table = study.dataset.table
    splits = [split.indices(study.dataset, table) for split in splits_of(study.dataset, study.design, 0, 1)]
    assert len(splits) == 5
    assert not any(set(table.sites[rows.train]) & set(table.sites[rows.test]) for rows in splits)


def test_init_refuses_sites_that_cannot_be_held_out(tmp_path):
    with pytest.raises(InputError, match="`ignore`"):
        biomedpy.write_exploration(saved(tmp_path, 2, one_class_each=True), tmp_path / "study.yaml", "y", site="centre")


def test_sites_in_folds_do_not_count_as_patients(tmp_path):
    frame = patients(400, columns=3).assign(centre=np.arange(400) % 40)
    frame["scanner"] = np.where(frame.centre < 3, "old", "new")
    frame["surgeon"] = [f"S{centre // 3 * 2 + centre % 2}" for centre in frame.centre]
    frame.to_csv(tmp_path / "table.csv", index=False)
    file = biomedpy.write_exploration(tmp_path / "table.csv", tmp_path / "study.yaml", "y", site="centre")
    table = read_plan(file).studies[0].dataset.table
    assert [feature.name for feature in table.features] == ["m0", "m1", "m2", "scanner", "surgeon"]
    assert table.groups.tolist() == table.sites.tolist()


def test_the_patients_column_stays_no_input_when_sites_become_the_groups(tmp_path):
    frame = patients(400, columns=3).assign(centre=np.arange(400) // 10, who=np.arange(400) // 2 * 0.5)
    frame.to_csv(tmp_path / "table.csv", index=False)
    file = biomedpy.write_exploration(tmp_path / "table.csv", tmp_path / "study.yaml", "y", site="centre", group="who")
    assert [feature.name for feature in read_plan(file).studies[0].dataset.table.features] == ["m0", "m1", "m2"]
