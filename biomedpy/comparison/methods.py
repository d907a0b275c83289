"""The table `methods`, which is a run's answer: each tuned method's AUC, its calibration and its lead."""

import numpy as np
import pandas as pd

from biomedpy._utils.notes import Note
from biomedpy.comparison.baseline import baseline_name
from biomedpy.comparison.choosing import TIE_DECIMALS, Choices
from biomedpy.comparison.chosen_predictions import Method, each_method, has_natural_prevalence, rarest_class
from biomedpy.comparison.edges import edge_notes
from biomedpy.comparison.frames import cell_numbers, distinct
from biomedpy.comparison.grid import Grid, remark
from biomedpy.comparison.method_estimates import (
    auc_estimate,
    calibration_columns,
    columns_of,
    has_selected_sites,
    mean_over_splits,
    split_values,
)
from biomedpy.comparison.method_names import engine_names
from biomedpy.comparison.reading import Reading
from biomedpy.comparison.tuning import differences
from biomedpy.outcomes.metrics import METRIC, METRICS
from biomedpy.resampling.designs import BySite, Dependence

ARTIFICIAL_PREVALENCE = Note(
    "artificial-prevalence",
    "The training or test rows were sampled to a set prevalence, which moves observed / expected from 1.",
)
BALANCING_UNDONE = "balancing-undone"
HEADINGS = {
    "engine": "method",
    "test_auc": "AUC",
    "test_brier": "Brier",
    "observed_expected": "O/E",
    "calibration_slope": "slope",
    "test_ap": "average precision",
    "test_log_loss": "log loss",
    "test_c": "Harrell's C",
    "p_value": "p",
}

_SELECTED_SITES = Note(
    "selected-sites",
    f"The risks are not judged, because {BySite.SELECTED}. For calibration at new sites, give split `folds: 5`, and "
    "make the dataset's `group` its `site`.",
)
_MOVED_BY_PREVALENCE = ("test_brier", "test_ap", "test_log_loss")
_ALL_BUT_BALANCED = 0.9  # the rarest class's size, over the commonest's
_ESTIMATES = ["test_auc", "test_auc_low", "test_auc_high", "test_brier", "observed_expected", "calibration_slope"]
_TESTS = ["difference", "ci_low", "ci_high", "p_value"]
_DETAILS = [
    "p_unadjusted",
    "observed_expected_low",
    "observed_expected_high",
    "calibration_slope_low",
    "calibration_slope_high",
    "mean_risk",
    "observed_risk",
    "test_ap",
    "test_log_loss",
]


def methods(choices: Choices, baseline: str) -> pd.DataFrame:
    grid, keys, metric = choices.grid, choices.keys, choices.metric
    metrics = distinct([*_MOVED_BY_PREVALENCE, *grid.trials.filter(["test_c"]), metric])
    searches = choices.chosen.drop_duplicates("search").reset_index(drop=True)

    rows = []
    recalibrated = []
    are_sites_selected = False
    for method, dependence in zip(each_method(choices), grid.dependences(searches["position"]), strict=True):
        is_selected = has_selected_sites(grid, method)
        given = [name for name in metrics if not is_selected or name == metric or name not in _MOVED_BY_PREVALENCE]
        rows.append(_estimates(grid, method, given, dependence))
        recalibrated += _engines_that_undo_balancing(grid, method)
        are_sites_selected |= is_selected
    table = pd.concat([searches[[*keys, "method"]], pd.DataFrame(rows, dtype=float)], axis=1)

    test_notes: list[Note] = []
    compared = differences(choices, baseline)
    if compared is not None:
        tests, test_notes = compared
        tests = tests[[*keys, "candidate", *_TESTS, "p_unadjusted"]].rename(columns={"candidate": "method"})
        table = table.merge(tests, on=[*keys, "method"], how="left")

    best_first = (-METRICS[metric].sign * table[metric]).round(TIE_DECIMALS)
    table = table.iloc[np.lexsort((best_first, cell_numbers(table, keys)))]
    table = table.rename(columns={"method": choices.axis})
    table = table.reindex(columns=distinct([*keys, choices.axis, *_ESTIMATES, *_TESTS, *_DETAILS, *metrics]))

    notes = [*_meaning(choices, baseline, compared is not None), *choices.notes, *test_notes]
    if not all(has_natural_prevalence(grid, position) for position in searches["position"]):
        notes.append(ARTIFICIAL_PREVALENCE)
    if are_sites_selected and grid.is_complete:
        notes.append(_SELECTED_SITES)
    if recalibrated:
        text = f"The scores of {', '.join(distinct(recalibrated))} only rank, so its risks hide what balancing does."
        notes.append(remark(BALANCING_UNDONE, text))
    table = grid.noted(table, [*notes, *edge_notes(choices)])
    table.attrs["reading"] = _reading(choices, table, baseline if compared is not None else None)
    return table


def _estimates(grid: Grid, method: Method, metrics: list[str], dependence: Dependence) -> dict[str, float | None]:
    auc = auc_estimate(grid, method, split_values(grid, method, METRIC), dependence)
    means = {name: mean_over_splits(method, split_values(grid, method, name)) for name in metrics}
    return means | columns_of(METRIC, auc) | calibration_columns(grid, method, auc, dependence)


def _engines_that_undo_balancing(grid: Grid, method: Method) -> list[str]:
    """Any other engine's own link differs from its calibration by the offset that balancing gives."""
    counts = method.dataset.counts
    if "balance" not in grid.study or not method.sets or not counts or min(counts) > _ALL_BUT_BALANCED * max(counts):
        return []
    is_balanced = grid.trials["balance"].iloc[method.positions].to_numpy() != "none"
    has_one_link = [np.array_equal(each.probabilities, each.calibrated) for each in method.sets]
    return list(grid.trials["engine"].iloc[method.positions[is_balanced & np.array(has_one_link)]])


def _meaning(choices: Choices, baseline: str, has_differences: bool) -> list[Note]:
    notes = [
        remark(
            "methods",
            "On each split, each method takes its best configuration, chosen without the judging rows. Its metrics "
            "are means over the splits. Observed / expected (O/E) and the calibration slope pool all splits' rows, "
            "and are 1 for right risks.",
        )
    ]
    if any(rarest_class(dataset) is not None for dataset in choices.grid.run.provenance.datasets):
        text = "Of several classes, the AUC is the mean of each against the rest, and calibration is the rarest's."
        notes.append(remark("several-classes", text))
    if has_differences:
        label = METRICS[choices.metric].label
        text = (
            f"The difference is a method's {label} less that of the baseline, {baseline_name(choices.axis, baseline)}."
        )
        notes.append(remark("tuned-difference", text))
    return notes


def _reading(choices: Choices, table: pd.DataFrame, baseline: str | None) -> Reading:
    axis, metric = choices.axis, choices.metric
    columns = [axis, "test_auc", "test_auc_low", "test_auc_high"]
    if metric != METRIC:
        columns.append(metric)
    columns += _TESTS
    if axis == "balance" and "observed_risk" in table:
        columns.append("mean_risk")
    columns += ["observed_expected", "calibration_slope", "test_brier"]
    compared = HEADINGS.get(metric, METRICS[metric].label.removeprefix("test "))
    return Reading(
        columns=distinct(columns),
        optional=[] if metric == "test_brier" else ["test_brier"],
        sections=[key for key in choices.keys if key == "engine" or table[key].nunique(dropna=False) > 1],
        headings=HEADINGS | {"difference": f"{compared} difference"},
        names=engine_names(choices.grid),
        baseline=None if baseline is None else (axis, baseline),
    )
