"""Times to an event as people write them, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from support.cohorts import HORIZON, OPTIONS, cohort, true_risk
from support.findings import refused

import biomedpy
from biomedpy.cli.table_text import describe_table
from biomedpy.data.cells.cells import read_cells
from biomedpy.data.checks.plain_labels import censored_rows
from biomedpy.data.checks.trends import codes_taken_for_a_trend
from biomedpy.data.columns.roles import find_roles
from biomedpy.data.columns.status import Coding
from biomedpy.data.columns.survival import read_survival
from biomedpy.data.load import load_table
from biomedpy.data.options import TableOptions
from biomedpy.data.verdict import Refusal
from biomedpy.errors import InputError
from biomedpy.outcomes.metrics import measure
from biomedpy.outcomes.predictions import Predictions

FRAME = cohort(300)
STATUS, YEARS = FRAME["status"], FRAME["years"]
IN_DAYS = FRAME.assign(years=np.ceil(YEARS * 365.25)).rename(columns={"years": "t"})


def loaded(frame, test_file=None, **options):
    return load_table(frame, TableOptions.of(**OPTIONS | options), test_file)


def plain(frame, **options):
    return load_table(frame, TableOptions.of("status", **options))


def with_cell(column, cell, row=6):
    return FRAME.assign(**{column: FRAME[column].astype(object).mask(FRAME.index == row, cell)})


def only_refusal(function, *arguments, **options):
    with pytest.raises(Refusal) as caught:
        function(*arguments, **options)
    [note] = caught.value.notes
    return note


@pytest.mark.parametrize(
    "cells",
    [
        YEARS.map("{} years".format),
        YEARS.map("{:.4f}y".format),
        YEARS.map("{:.4f}".format).str.replace(".", ","),
        YEARS.astype(str) + np.where(STATUS == 0, "+", ""),
        pd.to_timedelta(YEARS, "D"),
    ],
)
def test_a_time_is_read_as_it_is_written(cells):
    table = loaded(FRAME.assign(t=cells).drop(columns="years"), time="t")
    assert table.outcome.time == pytest.approx(YEARS.to_numpy())
    assert [feature.name for feature in table.features] == ["marker", "noise"]


@pytest.mark.parametrize(
    ("words", "options"),
    [
        (("alive", "Dead"), {}),
        (("censored", "relapse"), {}),
        (("0:LIVING", "1:DECEASED"), {}),
        ((False, True), {}),
        ((1, 2), {"positive": 2}),
        ((1, 0), {"positive": 0}),
    ],
)
def test_a_status_is_read_as_it_is_written(words, options):
    table = loaded(FRAME.assign(status=np.take(words, STATUS)), **options)
    assert table.outcome.labels.tolist() == STATUS.tolist()


def test_several_words_for_censored_are_one_status():
    status = np.where(STATUS, "died", np.where(FRAME.index % 2, "alive", "Lost to follow-up"))
    outcome = loaded(FRAME.assign(status=status)).outcome
    assert outcome.labels.tolist() == STATUS.tolist()
    assert outcome.classes == ("censored", "died")  # a word may be one patient's, and a model would quote it


def test_a_test_file_may_have_its_own_word_for_censored():
    other = cohort(200, seed=1)
    words = np.where(other["status"], "died", np.where(other.index % 2, "alive", "withdrew"))
    table = loaded(FRAME.assign(status=np.where(STATUS, "died", "alive")), other.assign(status=words))
    assert table.outcome.labels[len(FRAME) :].tolist() == other["status"].tolist()


def statuses(name, values, known=None, **options):
    cells = read_cells(FRAME.assign(status=values).rename(columns={"status": name}))
    return read_survival(cells, cells.find(name), TableOptions.of(**OPTIONS | options), known).labels.tolist()


@pytest.mark.parametrize("name", ["censorship", "OSCENS", "cens1", "censura", "Survived5y", "survival", "s (1=alive)"])
def test_a_name_that_may_mark_the_censored_leaves_the_event_open(name):
    with pytest.raises(InputError, match="name leaves open"):
        statuses(name, STATUS)


@pytest.mark.parametrize("name", ["status (0=alive, 1=dead)", "event (censored: 0)", "uncensored", "survival_event"])
def test_a_name_that_leaves_no_doubt_is_ordinary(name):
    assert statuses(name, STATUS) == STATUS.tolist()


@pytest.mark.parametrize(
    ("name", "values", "known", "event"),
    [
        ("status", STATUS + 1, Coding(("0", "1"), "status"), 2),
        ("status", STATUS + 1, Coding(("0", "1", "2"), "status"), 2),
        ("status", 2 - STATUS, Coding(("0", "1", "2"), "status"), 1),
        ("censored", 1 - STATUS, Coding(("0", "1"), "status"), 0),
        ("censored", 1 - STATUS, Coding(("0", "1"), None), 0),
        ("died", STATUS, Coding(("1", "0"), "CNSR"), 1),
    ],
)
def test_a_models_codes_are_not_taken_for_those_of_another_coding(name, values, known, event):
    with pytest.raises(InputError, match=f"may not mean.*`positive='{event}'`"):
        statuses(name, values, known)
    assert statuses(name, values, known, positive=event) == STATUS.tolist()


@pytest.mark.parametrize(
    ("name", "values", "known"),
    [
        ("cnsr", 1 - STATUS, Coding(("1", "0"), "CNSR")),
        ("died", STATUS, Coding(("0", "1"), "status")),
        ("status", STATUS, Coding(("1", "2"), "status")),
        ("state", np.where(STATUS, "DOD", "well"), Coding(("NED", "DOD"), "status")),
    ],
)
def test_a_coding_that_is_plain_beside_a_models_is_ordinary(name, values, known):
    assert statuses(name, values, known) == STATUS.tolist()


def test_a_table_without_censoring_is_ordinary():
    assert loaded(FRAME.assign(status=1)).outcome.weights.tolist() == [1] * len(FRAME)


def test_times_of_zero_are_no_missing_values():
    assert loaded(with_cell("years", 0), missing=0).outcome.time[6] == 0


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (-2, "negative"),
        (None, "missing"),
        ("unknown", "not a number"),
        ("<1", "not a number"),
        ("3 months", "not in years"),
        ("2021-03-04", "date"),
        (9999, "code"),
    ],
)
def test_a_bad_time_is_refused_at_its_place(cell, cause):
    with pytest.raises(InputError, match=f'row 7, column "years".*{cause}'):
        loaded(with_cell("years", cell))


def test_an_open_time_is_refused_for_an_event():
    with pytest.raises(InputError, match="not censored"):
        loaded(with_cell("years", ">2", row=STATUS.argmax()))


DATES = pd.Timestamp("2015-01-01") + pd.to_timedelta(IN_DAYS["t"], "D")


@pytest.mark.parametrize(
    "cells", [DATES, DATES.dt.strftime("%d/%m/%Y"), DATES.dt.strftime("%Y%m%d"), 42_005 + IN_DAYS["t"], DATES.dt.year]
)
def test_dates_are_no_durations(cells):
    with pytest.raises(InputError, match="needs durations"):
        loaded(FRAME.assign(years=cells))


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (FRAME.assign(status=STATUS + 1), {}, "`positive='2'`"),
        (FRAME.rename(columns={"status": "CNSR"}), {"label": "CNSR"}, "`positive='0'`"),
        (cohort(competing=0.1), {}, "`competing`"),
        (cohort(competing=0.1), {"positive": 1}, r"`competing=\['2'\]`"),
        (FRAME.assign(status=np.where(STATUS, "Died", "Discharged home")), {"positive": "Died"}, "`competing="),
        (FRAME.assign(status=np.where(STATUS, "Relapse", "other death")), {"positive": "relapse"}, "`competing="),
        (FRAME, {"competing": 2}, "never holds"),
        (FRAME, {"positive": 1, "competing": 1}, "both"),
        (FRAME, {"label": "years", "time": "status"}, "wrong way round"),
        (FRAME, {"horizon": None}, "give `horizon`"),
        (FRAME, {"horizon": 0}, "above 0"),
        (FRAME, {"horizon": "24 months"}, "`horizon=2`"),
        (FRAME, {"time": None, "horizon": None, "competing": 1}, "Give `time`"),
        (FRAME.assign(years=YEARS.where(STATUS == 1)), {}, "censored row needs one"),
    ],
)
def test_a_doubtful_outcome_is_refused_with_its_remedy(frame, options, words):
    with pytest.raises(InputError, match=words):
        loaded(frame, **options)


@pytest.mark.parametrize(
    ("word", "options", "classes"),
    [
        ("Discharged", {"competing": "Discharged"}, ("censored", "Died", "Discharged")),
        ("Discharged", {"recode": {"status": {"Discharged": "censored"}}}, ("censored", "Died")),
        ("not dead", {}, ("not dead", "Died")),
        ("transplant-free", {}, ("transplant-free", "Died")),
    ],
)
def test_a_second_status_is_censored_unless_it_ends_the_risk(word, options, classes):
    frame = FRAME.assign(status=np.where(STATUS, "Died", word))
    assert loaded(frame, positive="Died", **options).outcome.classes == classes


def test_a_models_classes_name_the_statuses_of_new_cases():
    cells = read_cells(cohort(competing=0.1).eval("status = status + 1"))
    outcome = read_survival(cells, cells.find("status"), TableOptions.of(**OPTIONS), Coding(("1", "2", "3"), "status"))
    assert outcome.labels.tolist() == cohort(competing=0.1)["status"].tolist()


@pytest.mark.parametrize("is_blank", [STATUS == 0, (STATUS == 0) & (YEARS < HORIZON)])
def test_blank_statuses_that_are_censored_are_not_dropped(is_blank):
    frame = FRAME.assign(status=STATUS.mask(is_blank))
    with pytest.raises(InputError, match="`recode"):
        loaded(frame)
    assert loaded(frame, recode={"status": {"": 0}}).outcome.labels.tolist() == STATUS.tolist()


def test_a_few_blank_statuses_are_dropped():
    assert len(loaded(with_cell("status", None)).outcome) == len(FRAME) - 1


@pytest.mark.parametrize(
    ("frame", "options", "code", "offer"),
    [
        (FRAME, {"horizon": 14.5}, "horizon-beyond-follow-up", None),
        (FRAME, {"horizon": 1826}, "horizon-beyond-follow-up", 5),
        (FRAME, {"horizon": 60}, "horizon-beyond-follow-up", 5),
        (IN_DAYS, {"time": "t", "horizon": 5}, "too-few-events", 1826),
        (IN_DAYS.assign(t=IN_DAYS["t"].mask(FRAME.index < 40, 2)), {"time": "t", "horizon": 5}, "horizon-unit", 1826),
        (FRAME.assign(os_months=12 * YEARS).drop(columns="years"), {"time": "os_months"}, "horizon-unit", 60),
        (FRAME, {"horizon": 0.05}, "too-few-events", None),
    ],
)
def test_a_horizon_that_does_not_work_is_refused_with_one_that_does(frame, options, code, offer):
    note = only_refusal(loaded, frame, **options)
    offered = float(note.remedies[0].text.partition("`horizon=")[2].rstrip("`."))
    assert note.code == code
    assert offered == (offer or offered)
    assert loaded(frame, **options | {"horizon": offered}).outcome.horizon == offered


def test_data_shows_a_table_whose_horizon_is_refused():
    table = biomedpy.read_table(FRAME, **OPTIONS | {"horizon": 60})
    assert table.summary["follow_up"]["observed_risk"] is None
    assert [note.code for note in table.warnings] == ["horizon-beyond-follow-up"]


def test_data_shows_a_table_without_any_follow_up():
    table = biomedpy.read_table(cohort(600).assign(years=0), **OPTIONS)
    assert [note.code for note in table.warnings] == ["horizon-beyond-follow-up"]


def test_data_says_what_is_known_at_the_horizon():
    table = biomedpy.read_table(FRAME, **OPTIONS)
    follow_up = table.summary["follow_up"]
    assert follow_up["censored_early"] == ((STATUS == 0) & (YEARS < HORIZON)).sum()
    assert follow_up["observed_risk"] == pytest.approx(true_risk(FRAME["marker"]).mean(), abs=0.05)
    assert f"{follow_up['observed_risk']:.1%}" in describe_table("", table.summary)
    assert table.times.tolist() == YEARS.tolist()


@pytest.mark.parametrize(("competing", "baseline"), [(0, "cox"), (0.1, "logreg")])
def test_init_writes_a_study_with_a_baseline_that_suits(tmp_path, competing, baseline):
    cohort(competing=competing).to_csv(tmp_path / "cohort.csv", index=False)
    options = OPTIONS | ({"competing": 2} if competing else {})
    study = biomedpy.write_exploration(tmp_path / "cohort.csv", tmp_path / "study.yaml", **options)
    assert next(iter(biomedpy.dry_run(study)["engines"])) == baseline


# Other columns


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ((YEARS * 12).round(), "time-leak"),
        (np.minimum(YEARS, np.random.default_rng(1).exponential(4, len(FRAME)).round(3)), "time-leak"),
        (np.where(STATUS, "cancer", "none"), "label-leak"),
        (((STATUS == 1) & (YEARS <= HORIZON)).astype(int), "label-leak"),
    ],
)
def test_an_input_that_gives_the_outcome_away_is_refused(values, code):
    assert refused(loaded, FRAME.assign(x=values)) == {(code, "x")}


def test_a_copy_of_the_competing_event_is_refused():
    frame = cohort(competing=0.1)
    flagged = frame.assign(died=(frame["status"] == 2).astype(int))
    assert refused(loaded, flagged, positive=1, competing=2) == {("label-leak", "died")}


def test_the_age_at_the_end_of_follow_up_is_refused_beside_that_at_its_start():
    age = pd.Series(np.random.default_rng(0).normal(60, 12, len(FRAME)).round(1))
    frame = FRAME.assign(age=age.mask(FRAME.index % 10 == 0), x=(age + YEARS).round(1))
    assert refused(loaded, frame) == {("time-leak", "x")}
    unrelated = YEARS.sample(frac=1, random_state=0).to_numpy()
    assert len(loaded(frame.assign(x=(age + unrelated).round(1))).features) == 4


def test_a_rare_finding_in_the_one_late_event_is_no_leak():
    is_late = FRAME.index == STATUS.argmax()
    frame = FRAME.assign(years=np.where(STATUS, 1 + is_late, 6), x=(is_late | (FRAME.index % 9 == 0) & (STATUS == 0)))
    assert "x" in [feature.name for feature in loaded(frame.astype({"x": int})).features]


def test_the_follow_up_that_was_planned_is_no_leak():
    random = np.random.default_rng(0)
    planned, event = random.uniform(2, 10, 600).round(2), random.exponential(15, 600).round(2)
    frame = pd.DataFrame({"followup_years": planned, "years": np.minimum(planned, event), "status": event < planned})
    assert [note.code for note in loaded(frame).notes] == ["censoring-foretold"]


def test_an_input_that_foretells_censoring_gets_no_credit_for_it():
    random = np.random.default_rng(0)
    entry, event = random.uniform(0, 10, 3000).round(2), random.exponential(12, 3000)
    frame = pd.DataFrame({"entry": entry, "years": np.minimum(10 - entry, event), "status": event < 10 - entry})
    outcome = loaded(frame).outcome
    by_entry = Predictions(frame.index, outcome, None, entry[:, None])
    assert measure("test_auc", Predictions(frame.index, outcome.with_own_weights(), None, entry[:, None])) > 0.6
    assert measure("test_auc", by_entry) == pytest.approx(0.5, abs=0.05)


def test_stretches_of_follow_up_are_refused():
    first = FRAME.assign(patient=FRAME.index, start=0.0, years=(YEARS / 2).round(4), status=0)
    second = FRAME.assign(patient=FRAME.index, start=first["years"])
    assert refused(loaded, pd.concat([first, second]), group="patient") == {("start-stop-rows", "start")}


def test_a_duplicate_has_the_same_time_too():
    coarse = FRAME.assign(marker=FRAME["marker"] > 0, noise=FRAME["noise"] > 0).drop_duplicates()
    assert len(loaded(pd.concat([coarse, coarse[:10]]), duplicates="drop").outcome) == len(coarse)


def test_codes_are_judged_by_their_hazards_and_not_by_their_censoring():
    frame = cohort(3000)
    code = frame.index % 3
    cut_short = frame.assign(code=code, status=frame["status"] * ((code != 1) | (frame["years"] < 1)))
    cut_short["years"] = np.where(code == 1, np.minimum(frame["years"], 1), frame["years"])
    riskier = frame.assign(code=code, years=np.where(code == 1, frame["years"] / 3, frame["years"]))
    assert codes_taken_for_a_trend(loaded(cut_short)) == []
    assert [note.column for note in codes_taken_for_a_trend(loaded(riskier))] == ["code"]


def test_a_test_file_has_its_own_times_and_weights():
    other = cohort(200, seed=1)
    outcome = loaded(FRAME, other).outcome.take(slice(len(FRAME), None))
    assert outcome.time.tolist() == other["years"].tolist()
    assert outcome.weights == pytest.approx(outcome.with_own_weights().weights)


def test_a_test_file_in_another_unit_is_refused():
    other = cohort(200, seed=1)
    assert refused(loaded, FRAME, other.assign(years=other["years"] * 12)) == {("other-time-unit", "years")}


def test_a_test_file_that_counts_competing_events_as_censored_is_refused():
    other = cohort(400, 1, competing=0.1).replace({"status": {2: 0}})
    assert refused(loaded, cohort(competing=0.1), other, positive=1, competing=2) == {("no-competing-events", "years")}


def test_a_test_file_that_was_followed_for_far_longer_is_ordinary():
    early = FRAME.assign(years=YEARS.clip(upper=1), status=STATUS * (YEARS <= 1))
    assert loaded(early, cohort(300, seed=1), horizon=1).test_rows == 300


def test_a_test_files_blank_censored_rows_are_not_dropped():
    other = cohort(200, seed=1)
    with pytest.raises(InputError, match="`recode"):
        loaded(FRAME, other.assign(status=other["status"].where(other["status"] == 1)))


def test_a_test_files_time_is_found_by_its_name():
    other = cohort(200, seed=1)
    assert loaded(FRAME, other.iloc[:, ::-1], time=3).outcome.time[len(FRAME) :].tolist() == other["years"].tolist()


def test_a_statistical_files_codes_name_the_statuses(tmp_path):
    frame = cohort(competing=0.1)
    frame.to_stata(tmp_path / "t.dta", write_index=False, value_labels={"status": {0: "Well", 1: "Ill", 2: "Gone"}})
    outcome = loaded(tmp_path / "t.dta", competing=2).outcome
    assert outcome.classes == ("Well", "Ill", "Gone")
    assert outcome.labels.tolist() == frame["status"].tolist()


# A plain label


@pytest.mark.parametrize("name", ["time", "followup_years"])
def test_a_plain_label_is_pointed_to_its_time(name):
    frame = FRAME.rename(columns={"years": name})
    note = only_refusal(plain, frame)
    assert note.code == "follow-up-time"
    assert plain(frame, **note.remedies[0].options).outcome.kind == "survival"


def test_a_time_is_known_by_its_shape_when_patients_entered_over_years():
    random = np.random.default_rng(0)
    event, end = random.weibull(0.6, 800) * 3000, random.uniform(300, 2000, 800)
    frame = pd.DataFrame({"v1": random.normal(size=800), "v2": np.minimum(event, end).round(), "status": event < end})
    assert refused(plain, frame) == {("follow-up-time", "v2")}


BY_HORIZON = ((STATUS == 1) & (YEARS <= HORIZON)).astype(int).mask((STATUS == 0) & (YEARS < HORIZON))


@pytest.mark.parametrize(
    ("labels", "name", "options"),
    [(BY_HORIZON, "v7", {}), (BY_HORIZON, "v7", {"ignore": "v7"}), (STATUS.where(STATUS == 1), "time", {})],
)
def test_censored_rows_that_were_left_blank_are_pointed_to_the_time(labels, name, options):
    frame = FRAME.assign(status=labels).rename(columns={"years": name})
    note = only_refusal(plain, frame, **options)
    assert (note.code, note.column) == ("censored-left-blank", name)
    assert len(plain(frame, **options, **note.remedies[0].options).outcome) == len(frame)


def test_labels_that_are_blank_by_accident_are_no_censoring():
    frame = FRAME.assign(status=STATUS.mask(FRAME.index % 7 == 0))
    assert [note.code for note in plain(frame, ignore="years").notes] == ["unlabelled-rows"]


@pytest.mark.parametrize(
    ("frame", "codes"),
    [
        (FRAME, ["follow-up-time"]),
        (FRAME.assign(status=BY_HORIZON), ["censored-left-blank"]),
        (FRAME.assign(status=BY_HORIZON).dropna(), []),
    ],
)
def test_ready_made_scores_are_refused_only_if_some_rows_were_censored(frame, codes):
    cells, options = read_cells(frame.rename(columns={"years": "time"})), TableOptions("status")
    assert [note.code for note in censored_rows(cells, find_roles(cells, options, ["marker"]), options)] == codes
