"""Whether a candidate differs from the baseline by more than the luck of the splits."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from biomedpy.comparison.bootstrap import DRAWS, Bootstrap
from biomedpy.comparison.grid import Grid, cells, summarise
from biomedpy.comparison.pairs import Pairs
from biomedpy.errors import InputError, argument
from biomedpy.outcomes.metrics import METRICS
from biomedpy.resampling.designs import Dependence
from biomedpy.stats.significance import holm, t_test

CORRECTED, PLAIN, SHARED, BY_SITE, UNTESTED = "corrected t", "paired t", "t + bootstrap", "paired t by site", "none"
_TESTS = {
    Dependence.OVERLAPPING: CORRECTED,
    Dependence.INDEPENDENT: PLAIN,
    Dependence.SAME_TEST_ROWS: SHARED,
    Dependence.SITES: BY_SITE,
}
_RESAMPLED_PAIRS = 50
_EXPLAINED = {
    CORRECTED: "corrected t: Nadeau and Bengio's test, which allows for the rows that the splits have in common.",
    PLAIN: "paired t: simulated training sets are independent. The result is for the one simulated test set.",
    SHARED: "t + bootstrap: every repeat has the same test rows, so their sampling error, from a bootstrap, is added "
    "to that of the repeats. The result is for classifiers trained from this table's other rows.",
    BY_SITE: "paired t by site: each held-out site gives one difference. The sites' training sets overlap, which the "
    "test does not allow for.",
    UNTESTED: "With one split there is no p-value: its pairs share their test rows, so they are not independent "
    "evidence. Set split.repeats (10 or more) or split.folds.",
}


def require_test_rows(metric: str) -> None:
    if not metric.startswith("test_"):
        raise InputError(
            f"{argument('metric', metric)}: only test rows give a sound test. Use a metric such as test_auc."
        )


def paired(pairs: Pairs, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    require_test_rows(metric)
    # Splits of different datasets, or into different numbers of folds, are no sample of one thing.
    keys = list(dict.fromkeys(["dataset", *pairs.keys(by), *(["folds"] if "folds" in pairs.grid.study else [])]))
    frame = pairs.labelled(list(dict.fromkeys([*keys, "repeat", "fold"])))
    table, notes = across_splits(
        pairs.grid, frame.assign(level=pairs.ours(metric), base=pairs.theirs(metric)), keys, metric
    )
    meaning = (
        f"The difference is the candidate's {METRICS[metric].label} less the baseline's, averaged within each split "
        'and then across splits. It compares averages over the grid; the table "tuned" compares methods at their best.'
    )
    return pairs.grid.noted(table, [*pairs.caveats(keys), meaning, *notes])


def across_splits(grid: Grid, frame: pd.DataFrame, keys: list[str], metric: str) -> tuple[pd.DataFrame, list[str]]:
    """Tests each candidate within each combination of `keys`.

    A row of `frame` is a pair: `candidate`, `repeat` and `fold`, its trials `ours` and `theirs`, and their figures
    `level` and `base`.
    """
    ours, theirs = frame["ours"].to_numpy(), frame["theirs"].to_numpy()
    trained, tested = (grid.trials[name].to_numpy(float) for name in ("train_rows", "test_rows"))
    frame = frame.assign(
        ratio=tested[ours] / np.minimum(trained[ours], trained[theirs]), row=cells(frame, [*keys, "candidate"])
    )
    if "site" in grid.trials:  # a repeat is no new site
        frame["repeat"] = frame["repeat"].mask(grid.trials["site"].notna().to_numpy()[ours], 1)
    frame["difference"] = frame["level"] - frame["base"]
    frame = frame.dropna(subset="difference")
    means = {name: (name, "mean") for name in ("level", "base", "difference")}
    splits = summarise(
        frame,
        ["row", *keys, "candidate", "repeat", "fold"],
        **means,
        ratio=("ratio", "max"),
        pairs=("ours", "size"),
        example=("ours", "first"),
    )
    rows = summarise(
        splits,
        ["row", *keys, "candidate"],
        splits=("pairs", "size"),
        pairs=("pairs", "sum"),
        **means,
        variance=("difference", "var"),
        ratio=("ratio", "mean"),
        example=("example", "first"),
    )
    test = np.where(rows["splits"] > 1, [_TESTS[each] for each in grid.dependences(rows["example"])], UNTESTED)
    variance = rows["variance"] * (1 / rows["splits"] + np.where(test == CORRECTED, rows["ratio"], 0))
    shared = np.zeros(len(rows)), np.ones(len(rows))
    members = frame.groupby("row").indices
    for position in np.flatnonzero(test == SHARED):
        links = frame.iloc[members[rows["row"].iloc[position]]]
        shared[0][position], shared[1][position] = _test_set_variance(grid, links, metric)
    p_value, margin = t_test(rows["difference"], (variance, rows["splits"] - 1), shared)

    table = rows[[*keys, "candidate", "splits", "pairs", "level", "base", "difference"]].assign(
        ci_low=rows["difference"] - margin,
        ci_high=rows["difference"] + margin,
        p_value=holm(p_value),
        p_unadjusted=p_value,
        test=test,
    )
    notes = [text for name, text in _EXPLAINED.items() if name in test]
    if (tests := np.count_nonzero(~np.isnan(p_value))) > 1:
        notes.append(f"p_value has Holm's correction for these {tests:,} tests. The 95% intervals are not adjusted.")
    if np.isnan(p_value[test != UNTESTED]).any():
        notes.append("A difference that is the same on every split has no variance to test it by. Add repeats.")
    return table.rename(columns={"level": f"candidate_{metric}", "base": f"baseline_{metric}"}), notes


def _test_set_variance(grid: Grid, links: pd.DataFrame, metric: str) -> tuple[float, float]:
    """The variance of the mean difference over resampled test rows, and its degrees of freedom."""
    if len(links) > _RESAMPLED_PAIRS:  # Fewer pairs average out less noise, so this errs towards caution.
        links = links.sample(_RESAMPLED_PAIRS, random_state=0)
    share = 1 / links.groupby("repeat")["ours"].transform("size") / links["repeat"].nunique()
    weight = pd.concat([share.groupby(links["ours"]).sum(), -share.groupby(links["theirs"]).sum()])
    trials = grid.trials.iloc[weight.index]
    examples = grid.held_out(list(trials.groupby(cells(trials, grid.study))["trial"].first()))
    if examples is None:
        return np.nan, 1
    bootstrap, difference = Bootstrap(examples), np.zeros(DRAWS)
    each = grid.each_held_out([[trial] for trial in trials["trial"]], len(examples[0].rows))
    for tested, factor in zip(each, weight, strict=True):
        difference += factor * (bootstrap.inside(tested, metric) if tested else np.nan)
    usable = difference[~np.isnan(difference)]
    if len(usable) < 2 or bootstrap.units < 2:
        return np.nan, 1
    return usable.var(ddof=1) * bootstrap.units / (bootstrap.units - 1), bootstrap.units - 1
