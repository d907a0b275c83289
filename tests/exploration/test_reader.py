import re

import pandas as pd
import pytest

from biomedpy import InputError
from biomedpy.cli.run_commands import explore
from biomedpy.exploration.plan import recipe_id
from biomedpy.exploration.reader import bundled_explorations, read_plan

HEAD = "datasets: [haber]\nengines: [ffsa, ffsaroc]\n"
ALIAS_BOMB = "0: &0 [" + "x, " * 10 + "]\n" + "".join(f"{n + 1}: &{n + 1} [{f'*{n}, ' * 10}]\n" for n in range(9))
PROPERTIES = """
explore.neurons.input      = 3
explore.neurons.output   = 2
explore.neurons.layer.01 = 8:18
explore.neurons.layer.02 = 8:18
explore.neurons.layer.03 = 3:8
explore.trainingsets     = haber-30:haber-50
explore.trainengines     = ffsa:ffsaroc
explore.stop.epochs      = 200
explore.stop.error       = 0.0001
explore.starttemp        = 10:20
explore.ffsa.endtemp     = 2
explore.ffsa.cycles      = 100
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", name="study.yaml"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_plan(tmp_path / name)

    return read


def trial_ids(plan):
    recipes = [recipe_id(recipe) for recipe in plan.recipes()]
    return {(split.id(study.dataset), recipe) for study, split in plan.splits() for recipe in recipes}


@pytest.mark.parametrize("name", bundled_explorations())
def test_bundled_studies_have_the_size_that_they_state(name):
    plan = read_plan(name)
    assert f"{plan.trials:,} trials" in plan.source
    assert len(trial_ids(plan)) == plan.trials
    assert name in explore.__doc__


@pytest.mark.parametrize(
    ("text", "setting", "values"),
    [
        ("network: {neurons: 8:18}", "hidden", ["8", "18"]),
        ("network:\n  neurons: 010", "hidden", ["10"]),
        ("network: {layers: [0, 2], neurons: [3, 4]}", "hidden", ["linear", "3x3", "3x4", "4x3", "4x4"]),
        ("network: {hidden: [8, 18X8, Linear, [4, 2]]}", "hidden", ["8", "18x8", "linear", "4x2"]),
        ("network: {activation: ReLU}", "activation", ["relu"]),
        ("training:\n  start_temp: 10:20", "start_temp", [10, 20]),
        ("training: {stop_error: [1e-4, none]}", "stop_error", [0.0001, None]),
        ("training: {epochs: 1e3}", "epochs", [1000]),
    ],
)
def test_values_mean_what_their_author_meant(read, text, setting, values):
    assert read(HEAD + text).variants[0].space.values[setting] == values


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("training:\n  start_tmp: 3", 4, "not a setting of ffsa or ffsaroc. Did you mean start_temp?"),
        ("training:\n  learning_rate: 3", 4, "not a setting of ffsa or ffsaroc"),
        ("training:\n  neurons: 3", 4, "belongs under network"),
        ("traning: {}", 3, "Did you mean training?"),
        ("training:\n  epochs:\n    - 5\n    - -1", 6, "cannot be -1. It must be greater than or equal to 1"),
        ("training:\n  epochs: 2.5", 4, "cannot be 2.5"),
        ("training:\n  step: nan", 4, "finite"),
        ("training:\n  step: 0,5", 4, "Write decimals with a point"),
        ("training:\n  step:", 4, "needs a single value"),
        ("training:\n  step: []", 4, "empty list"),
        ("training:\n  step: [1, 1.0]", 4, "twice"),
        ("training:\n  epochs: 5\n  epochs: 6", 5, "given twice, here and on line 4"),
        ("training:\n  objective: auc", 4, "would make ffsa and ffsaroc the same"),
        ("training:\n  epochs:5", 3, "a space after each colon"),
        ("training:\n\tepochs: 5", 4, "not tabs"),
        ("training: [1, 2\nseed: 3", 4, "broken YAML"),
        ("seed: !!python/object/apply:os.getcwd []", 3, "tags are not supported"),
        ("seed: 1\n---\nseed: 2", 5, "second YAML document"),
        ("seed: [1, 2]", 3, "one value"),
        ("seed: \x00", 3, "not plain text"),
        ("split: {test_fraction: 30}", 3, "less than 1"),
        ("split:\n  test_fraction: 0.3\n  folds: 5", 5, "Keep one"),
        ("split: {prevalence: 0.1}", 3, "goes with train_size"),
        ("split: {train_size: 50}", 3, "needs test_size"),
        ("prepare: {scale: standardize}", 3, "Did you mean standard?"),
        ("training: {stop_error: [0,001]}", 3, "lists 0,001 as two values"),
        ("prepare: {select: 4}", 3, "haber has 3 features"),
        ("network: {outputs: 3}", 3, "Use 1 or 2"),
        ("network: {hidden: 18-8}", 3, "like 8, 18x8 or linear"),
        ("network: {hidden: 8, layers: 2}", 3, "either"),
        ("network: {layers: 2, neurons: {1: 8}}", 3, "lacks layer 2"),
        ("network: {hidden: 2000x2000}", 3, "the limit is 1,000,000"),
        ("network: {layers: 30, neurons: [1, 2, 3]}", 3, "topologies, and the limit"),
        ("split: {repeats: 99999999}", 1, "199,999,998 trials, and the limit"),
        ("seed: " + "[" * 100_000, 3, "deeper than the limit"),
        (ALIAS_BOMB, 7, "aliases expanded"),
        ("a: &a [*a]", 3, "no finished anchor"),
    ],
    ids=lambda value: str(value)[:30],
)  # fmt: skip
def test_a_mistake_is_named_with_its_line(read, text, line, message):
    with pytest.raises(InputError, match=rf"study\.yaml:{line}: .*{re.escape(message)}"):
        read(HEAD + text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "datasets is missing"),
        ("datasets: [habre]\nengines: ffsa", "Did you mean haber?"),
        ("datasets: [haber, haber]\nengines: ffsa", "two datasets are called haber"),
        ("datasets: [{file: gone.csv, label: y}]\nengines: ffsa", "there is no file"),
        ("datasets: [{simulate: gaussian}]\nengines: ffsa", "Give split a train_size"),
        ("datasets: haber\nengines: [ffsaa]", "Did you mean ffsa?"),
        ("datasets: haber\nengines: {slow: {epochs: 5}}", "needs `engine:`"),
        ("datasets: haber\nengines: {ffbp: {objective: pauc}}", "cannot be pauc"),
        ("network: {neurons: 3}\ndatasets: haber\nengines: logreg", "not used by logreg"),
        ("engines: ffpso\ndatasets: haber\nnetwork: {hidden: 500x500}", "Lower neurons, particles"),
        ("split: {train_size: 9, prevalence: 0.5, test_size: 9}\ndatasets: thyroid\nengines: som", "needs two classes"),
    ],
)
def test_impossible_datasets_and_engines_are_refused(read, text, message):
    with pytest.raises(InputError, match=rf"study\.yaml:\d: .*{re.escape(message)}"):
        read(text)


def test_a_missing_file_suggests_a_bundled_study():
    with pytest.raises(InputError, match=r"no such file.*Did you mean uci-annealing"):
        read_plan("uci-anealing")


def test_a_setting_multiplies_only_the_engines_that_use_it(read):
    plan = read(
        "datasets: haber\nnetwork: {neurons: [2, 3]}\ntraining: {cycles: [1, 2, 3], epochs: 7}\n"
        "engines:\n  ffsa: &quick {epochs: 9}\n  slow: {<<: *quick, engine: ffsa, cycles: 50}\n  ffbp:\n  logreg:"
    )
    recipes = pd.DataFrame(recipe.flat() for recipe in plan.recipes()).fillna({"epochs": 0})
    expected = {("ffsa", 9): 6, ("slow", 9): 2, ("ffbp", 7): 2, ("logreg", 0): 1}
    assert recipes.groupby(["engine", "epochs"]).size().to_dict() == expected
    assert plan.trials == 11


def test_a_larger_grid_keeps_every_trial(read):
    larger = (
        "datasets: [thyroid, haber]\nengines: [ffbp, ffsaroc, ffsa]\ntraining: {start_temp: [5, 10]}\n"
        "split: {test_fraction: [0.5, 0.3], repeats: 2, validation_fraction: [0, 0.2]}\nnetwork: {layers: [2, 1]}"
    )
    assert trial_ids(read(HEAD)) < trial_ids(read(larger))
    assert trial_ids(read(HEAD)) < trial_ids(read(HEAD + "network: {outputs: [1, 2]}"))
    assert not trial_ids(read(HEAD)) & trial_ids(read(HEAD + "seed: 1"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(read, tmp_path, encoding):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "año.csv").write_text(
        "x,ok\n" + "".join(f"{i % 7},{['yes', 'no'][i % 3 == 0]}\n" for i in range(60))
    )
    text = "datasets:\r\n  - file: data\\año.csv\r\n    label: ok\r\n    positive: no\r\nengines: ffbp\r\n"
    [dataset] = read(text, encoding).datasets
    assert (dataset.name, dataset.classes, dataset.table.labels.sum()) == ("año", ("yes", "no"), 20)


def test_changed_data_makes_other_trials():
    frame = pd.DataFrame({"x": [i % 7 * 1.0 for i in range(40)], "y": [0, 1] * 20})
    plans = [
        read_plan({"datasets": {"file": f, "label": "y"}, "engines": "ffbp"})
        for f in (frame, frame.copy(), frame.replace(6.0, 6.5))
    ]
    assert trial_ids(plans[0]) == trial_ids(plans[1]) != trial_ids(plans[2])


def test_a_bundled_set_can_be_made_binary():
    [dataset] = read_plan(
        {"datasets": {"name": "thyroid", "positive": [2, 3], "ignore": "t4"}, "engines": "rb"}
    ).datasets
    assert (dataset.classes, dataset.table.labels.sum(), len(dataset.features)) == (("1", "2 or 3"), 65, 4)


def test_the_papers_properties_file_is_the_haber_part_of_its_study(read):
    plan = read(PROPERTIES.replace("\n", "\r\n"), name="haber.txt")
    assert plan.trials == 112
    assert trial_ids(plan) < trial_ids(read_plan("uci-annealing"))


def test_ffsa_properties_reach_ffsaroc(read):
    plan = read(PROPERTIES.replace("cycles      = 100", "cycles = 5:\\\n  6"), name="a.properties")
    assert [variant.space.values["cycles"] for variant in plan.variants] == [[5, 6], [5, 6]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("input      = 3", "input = 4", ":2: haber has 3 inputs"),
        ("neurons.input      = 3", "epochs = 5", "stop.epochs is given twice"),
        ("input      = 3", "layer.1 = 5", "layer.01 is given twice"),
        ("starttemp", "startemp", ":11: .*Did you mean starttemp"),
    ],
)
def test_mistakes_in_properties_have_their_line(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(PROPERTIES.replace(old, new), name="a.properties")


def test_pandas_objects_are_lists_and_a_table_is_no_exploration(read):
    frame = pd.DataFrame({"a": range(20), "b": range(20), "c": [0.5, 1.5] * 10, "y": [0, 0, 1, 1] * 5})
    for ignore in (frame.columns[:2], {"a", "b"}):
        plan = read_plan({"datasets": [{"file": frame, "label": "y", "ignore": ignore}], "engines": "ffsa"})
        assert [feature.name for feature in plan.datasets[0].features] == ["c"]
    with pytest.raises(InputError, match="DataFrame goes in"):
        read_plan(frame)
    with pytest.raises(InputError, match="biomedpy init"):
        read(frame.to_csv(index=False))
