"""What a validation publishes describes no set of one to four patients, even to a reader who solves for it."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.special import expit

from biomedpy import analyse_roc, validate

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

POOL, MISSING = "(rarer values)", "(missing)"
THRESHOLD = 0.3


def scored(rows, random):
    logits = random.normal(random.uniform(-1.5, 0), 1.3, rows)
    return pd.DataFrame({"risk": expit(logits).round(5), "y": (random.random(rows) < expit(logits)).astype(int)})


def with_levels(seed):
    """Levels of any size from one patient up, and often a few missing values."""
    random = np.random.default_rng(seed)
    sizes = np.exp(random.uniform(0, 5.5, random.integers(2, 7))).astype(int)
    sizes[0] += 60
    names = ["alpha", "beta", "gamma", "delta", "epsilon", "zeta"]
    kinds = [*np.repeat(names[: len(sizes)], sizes).tolist(), *[None] * random.choice([0, 0, 1, 3, 8, 40])]
    return scored(len(kinds), random).assign(kind=random.permutation(np.array(kinds, object)))


class Reader:
    """Knows every published count and rate, and solves for the rows of each value, outcome and call."""

    def __init__(self, frame):
        self.cells = frame.assign(kind=frame.kind.fillna(MISSING), called=frame.risk >= THRESHOLD)
        values = sorted(set(self.cells.kind))
        grid = pd.MultiIndex.from_product([values, [0, 1], [False, True]], names=["kind", "y", "called"])
        self.true = self.cells.groupby(["kind", "y", "called"]).size().reindex(grid, fill_value=0).to_numpy()
        self.kind, self.y, self.called = (grid.get_level_values(level).to_numpy() for level in grid.names)
        self.every = np.ones(len(grid), bool)
        self.equations = []

    def learns(self, cells, count):
        if pd.notna(count):
            self.equations.append((cells.astype(float), count))

    def learns_share(self, part, whole, share):
        if pd.notna(share):
            self.equations.append(((part & whole) - share * whole, 0))

    def learns_performance(self, cells, fields):
        ill, called = self.y == 1, self.called.astype(bool)
        self.learns(cells, fields["n"])
        self.learns(cells & ill, fields["events"])
        if fields["observed_expected"] is not None:
            self.learns(cells & ill, round(fields["observed_expected"] * fields["expected"]))
        self.learns(cells & ill & called, fields["true_positives"])
        self.learns(cells & ill & ~called, fields["false_negatives"])
        self.learns(cells & ~ill & called, fields["false_positives"])
        self.learns(cells & ~ill & ~called, fields["true_negatives"])
        self.learns_share(called, cells & ill, fields["sensitivity"])
        self.learns_share(~called, cells & ~ill, fields["specificity"])
        self.learns_share(ill, cells & called, fields["ppv"])
        self.learns_share(~ill, cells & ~called, fields["npv"])

    def works_out(self, cells):
        """Whether every table of whole numbers that fits all equations has the true count in these cells."""
        weights, counts = (np.array(each) for each in zip(*self.equations, strict=True))
        assert weights @ self.true == pytest.approx(counts, abs=1e-6)
        fits = LinearConstraint(weights, counts - 1e-6, counts + 1e-6)
        for sign in 1.0, -1.0:
            solved = milp(sign * cells, constraints=fits, integrality=self.every, bounds=Bounds(0, np.inf))
            if round(sign * solved.fun) != self.true[cells].sum():
                return False
        return True


def cells_of_parts(reader, names):
    """The reader is even told which values lie in each published part."""
    parts = {name: reader.kind == name for name in names}
    unnamed = ~np.isin(reader.kind, list(names))
    if POOL in names:
        parts[POOL] = unnamed
    elif unnamed.any():
        named = [name for name in names if name != MISSING]
        commonest = max(named, key=lambda name: reader.true[parts[name]].sum())
        parts[commonest] = parts[commonest] | unnamed
    return parts


def read_characteristics(reader, table):
    table = table[table.characteristic == "kind"]
    names = [*table.level[table.statistic == "count"]]
    missing = table[table.statistic == "missing"]
    if len(missing) and missing["all"].item() > 0:
        names.append(MISSING)
    parts = cells_of_parts(reader, names) if names else {}
    with_value = ~parts.get(MISSING, ~reader.every)
    for heading, sample in zip(table.columns[3:], [reader.every, reader.y == 0, reader.y == 1], strict=False):
        for level, statistic, value in zip(table.level, table.statistic, table[heading], strict=True):
            if statistic == "count":
                reader.learns(parts[level] & sample, value)
            elif statistic == "percent":
                reader.learns_share(parts[level], with_value & sample, value / 100)
            else:
                reader.learns((reader.kind == MISSING) & sample, value)


def small_counts_worked_out(frame, found):
    reader = Reader(frame)
    fields = found.summary["models"]["risk"]
    reader.learns_performance(reader.every, fields)
    of_the_cohort = list(reader.equations)
    read_characteristics(reader, found.table("characteristics"))
    subgroups = fields["by_subgroup"]["kind"]
    parts = cells_of_parts(reader, subgroups)
    for name, cells in parts.items():
        reader.learns_performance(cells, subgroups[name])

    values = [reader.kind == value for value in set(reader.kind)]
    unshown = [parts[name] for name, subgroup in subgroups.items() if subgroup["true_positives"] is None]
    sets = [*values, *parts.values(), np.any([~reader.every, *unshown], axis=0)]
    kinds = [reader.every, reader.y == 0, reader.y == 1]
    kinds += [(reader.y == y) & (reader.called == called) for y in (0, 1) for called in (False, True)]
    small = {tuple(cells & kind) for cells in sets for kind in kinds if 0 < reader.true[cells & kind].sum() < 5}
    # The cohort's own counts of performance are exempt, wherever its few patients lie.
    exempt = [weights.astype(bool) for weights, count in of_the_cohort if 0 < count < 5]
    small = [cells for cells in map(np.array, small) if not any((cells <= each).all() for each in exempt)]
    return len(small), sum(reader.works_out(cells) for cells in small)


def test_no_small_count_can_be_worked_out_from_all_that_is_published():
    tried = 0
    for seed in range(60):
        frame = with_levels(seed)
        found = validate(frame, "y", risk="risk", by="kind", threshold=THRESHOLD)
        small, worked_out = small_counts_worked_out(frame, found)
        assert worked_out == 0, seed
        tried += small
    assert tried > 300


def test_the_reader_defeats_withholding_the_small_counts_alone(monkeypatch):
    def small_alone(parts, kinds, groups, already):
        counts = pd.crosstab(parts, kinds).to_numpy()
        return already | ((counts > 0) & (counts < 5)).any(axis=1)

    monkeypatch.setattr("biomedpy.data.cases.withholding.withheld_parts", small_alone)
    frame = scored(300, np.random.default_rng(0)).assign(kind=np.resize(["alpha", "beta"], 300))
    frame.loc[[*frame.index[frame.y == 1][:2], *frame.index[frame.y == 0][:20]], "kind"] = "gamma"
    found = validate(frame, "y", risk="risk", by="kind", threshold=THRESHOLD)
    assert small_counts_worked_out(frame, found)[1] > 0


def test_large_subgroups_keep_their_estimates_beside_a_withheld_one(cohort):
    frame = cohort(1500)
    frame.loc[[*frame.index[frame.died == "yes"][:2], *frame.index[frame.died == "no"][:20]], "hospital"] = "small"
    subgroups = validate(frame, "died", risk="score", by="hospital").table("subgroups").set_index("subgroup")
    next_smallest = frame.hospital.value_counts().index[-2]
    assert set(subgroups.index[subgroups.auc.isna()]) == {"small", next_smallest}
    assert subgroups.n.to_dict() == frame.hospital.value_counts().to_dict()


@pytest.mark.parametrize(
    ("rare", "expected"), [(4, {"common": 250, "other": 150}), (6, {"common": 244, "other": 150, POOL: 6})]
)
def test_rare_values_are_pooled_or_join_the_commonest(cohort, rare, expected):
    kinds = [f"Secret{row // 2}" for row in range(rare)] + ["common"] * (250 - rare) + ["other"] * 150
    found = validate(cohort().assign(kind=kinds), "died", risk="score", by="kind")
    counts = found.table("characteristics").query("characteristic == 'kind' and statistic == 'count'")
    assert dict(zip(counts.level, counts["all"], strict=True)) == expected
    assert found.table("subgroups").set_index("subgroup").n.to_dict() == expected


@pytest.mark.parametrize("group", ["patient_id", None])
def test_patients_are_counted_and_not_their_visits(cohort, tmp_path, group):
    random = np.random.default_rng(1)
    patients = cohort(120).assign(
        patient_id=[f"Secret{row:03}" for row in range(120)],
        surname=[f"Secret{chr(97 + row % 26)}{chr(97 + row // 26)}" for row in range(120)],
        nhs_number=random.integers(4_000_000_000, 5_000_000_000, 120),
        illness=["Secret illness"] + ["none known", "asthma"] * 59 + ["asthma"],
        hospital=["tiny"] * 2 + ["east", "west", "north"] * 39 + ["east"],
    )
    visits = pd.concat([patients.assign(marker=random.normal(size=120).round(2)) for _ in range(6)])
    found = validate(visits, "died", risk="score", group=group, site="hospital", by="illness")
    table = found.table("characteristics")
    assert "secret" not in (json.dumps(found.summary) + table.to_csv() + found.text + found._repr_html_()).lower()
    assert not {"patient_id", "surname", "nhs_number"} & set(table.characteristic)
    assert found.summary["models"]["score"]["by_site"]["tiny"]["events"] is None


def test_trust_does_not_publish_an_identifier_that_repeats(cohort):
    frame = cohort(600).assign(patient_id=[f"Secret{row // 6:03}" for row in range(600)])
    found = validate(frame, "died", risk="score", trust="patient_id")
    assert found.summary["n_groups"] is None
    assert "Secret" not in found.table("characteristics").to_csv()


def test_medians_and_quartiles_are_nobodys_values(cohort):
    frame = cohort(401).assign(marker=np.random.default_rng(0).lognormal(size=401).round(4))
    table = validate(frame, "died", risk="score").table("characteristics").query("characteristic == 'marker'")
    quantiles = table.set_index("statistic").loc[["q1", "median", "q3"]].iloc[:, 2:].to_numpy(float)
    assert not np.isin(quantiles, frame.marker).any()
    assert quantiles[:, 0] == pytest.approx(frame.marker.quantile([0.25, 0.5, 0.75]), rel=0.03)


def test_a_mean_does_not_tell_how_many_values_are_missing(cohort):
    frame = cohort().astype({"age": float})
    frame.loc[:2, "age"] = np.nan
    table = validate(frame, "died", risk="score").table("characteristics").query("characteristic == 'age'")
    statistics = table.set_index("statistic")["all"]
    assert np.isnan(statistics["missing"])
    assert statistics["mean"] == round(frame.age.mean(), 1)


def test_a_mean_does_not_tell_the_value_of_a_patient_who_stands_out(cohort):
    frame = cohort().assign(dose=0.0)
    frame.loc[frame.index[frame.died == "no"][:150], "dose"] = np.random.default_rng(0).integers(5, 40, 150)
    frame.loc[frame.index[frame.died == "yes"][0], "dose"] = 17
    table = validate(frame, "died", risk="score").table("characteristics")
    means = table.query("characteristic == 'dose' and statistic == 'mean'").iloc[0, 3:]
    assert means.isna().tolist() == [False, True, True]


@pytest.mark.parametrize("seed", range(15))
def test_a_tiny_sites_outcomes_do_not_follow_from_the_others(seed):
    random = np.random.default_rng(seed)
    sizes = [*random.integers(1, 5, random.integers(1, 3)), *random.integers(6, 120, 5)]
    site = np.repeat(np.arange(len(sizes)), sizes)
    frame = scored(len(site), random).assign(site=[f"site {code}" for code in site])
    frame["region"] = np.array(["coast", "hills", "plain"])[site % 3]
    found = validate(frame, "y", risk="risk", site="site", by="region")

    sites = found.table("sites").set_index("site")
    assert sites.n.tolist() == sizes
    assert sites.loc["site 0"].drop(["model", "n"]).isna().all()
    region_of = frame.groupby("site").region.first()[sites.index]
    sums = [(np.ones(len(sites)), frame.y.sum()), *zip(np.eye(len(sites)), sites.events, strict=True)]
    sums += [(region_of == part.subgroup, part.events) for part in found.table("subgroups").itertuples()]
    weights, counts = (
        np.array(each, float) for each in zip(*(each for each in sums if pd.notna(each[1])), strict=True)
    )
    known = {"constraints": LinearConstraint(weights, counts, counts), "bounds": Bounds(0, sizes)}
    fewest = milp(np.eye(len(sites))[0], **known).fun
    most = -milp(-np.eye(len(sites))[0], **known).fun
    assert most - fewest > 0.99


def test_withheld_sites_are_pooled_as_one(cohort):
    frame = cohort()
    frame.loc[:2, "hospital"] = "tiny"
    next_smallest = frame.hospital.value_counts().index[-2]
    found = validate(frame, "died", risk=["score", "old_score"], site="hospital").summary
    merged = validate(
        frame.replace("tiny", next_smallest), "died", risk=["score", "old_score"], site="hospital"
    ).summary
    assert found["models"]["score"]["withheld_sites"] == merged["models"]["score"]["by_site"][next_smallest]
    assert found["models"]["score"]["pooled"]["auc"] == pytest.approx(merged["models"]["score"]["pooled"]["auc"])
    assert found["comparisons"][0]["across_sites"]["sites"] == 4


def test_a_stray_label_does_not_name_the_negative_class(cohort):
    frame = cohort()
    frame.loc[0, "died"] = "Secret remark"
    found = validate(frame, "died", risk="score", positive="yes")
    assert "Secret" not in json.dumps(found.summary) + found.table("characteristics").to_csv()
    assert "Secret" not in json.dumps(analyse_roc(frame, "died", "score", positive="yes").summary)


def counts_in(fields):
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from counts_in(value)
        elif key.startswith(("n_", "true_", "false_")) and value is not None:
            yield value


@pytest.mark.parametrize("seed", range(8))
def test_rocs_subgroups_show_no_small_count(seed):
    frame = with_levels(seed)
    summary = analyse_roc(frame, "y", "risk", by="kind").summary
    subgroups = summary["subgroups"].values()
    assert sum(subgroup["n"] for subgroup in subgroups) == len(frame)
    assert not [count for count in counts_in(summary["subgroups"]) if 0 < count < 5]
    unshown = summary["n_positive"] - sum(subgroup["n_positive"] or 0 for subgroup in subgroups)
    assert not 0 < unshown < 5
