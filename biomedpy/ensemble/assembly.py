"""From a run to a classifier and its estimate."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from biomedpy.analysis.assessment import Assessment, Predictions, assess
from biomedpy.data.prepare import Preparation
from biomedpy.data.table import Feature, Table
from biomedpy.ensemble.importance import importances
from biomedpy.ensemble.rounds import AssessedSelection, SplitScores, fewest_units, select_and_assess
from biomedpy.ensemble.selection import Scored, distinct
from biomedpy.errors import InputError, suggest
from biomedpy.model.member import Floats, Member, pooling_link, trained_member
from biomedpy.model.model import Classifier
from biomedpy.store.reader import StoredRun
from biomedpy.store.records import DatasetRecord, HeldOut

_MAX_SPLITS = 25  # more would make the model larger and no better
_MAX_SCORES = 300_000_000
_IMPORTANCE_ROUNDS = 5
_STUDY = ("features", "correlated", "test_fraction", "folds", "train_size", "prevalence", "test_size")


@dataclass(frozen=True, eq=False)
class Ensemble:
    name: str
    classifier: Classifier
    assessment: Assessment
    method: str
    design: str  # the splits, in words
    sensitivity: float | None  # what the threshold was to reach
    entrants: int
    chosen: pd.DataFrame  # a row per configuration, with the settings that vary and `test_auc`
    importances: Floats | None  # for each feature
    notes: list[str]
    warnings: list[str]  # about the table
    external: Assessment | None = None

    def validated_on(self, values: Floats, labels: np.ndarray, groups: np.ndarray | None) -> "Ensemble":
        chances, threshold = self.classifier.probabilities(values), self.classifier.threshold
        predictions = Predictions(np.arange(len(labels)), labels, groups, chances, threshold)
        return replace(self, external=assess([predictions], crossed=False))


def check_sensitivity(sensitivity: float | None, classes: Sequence[str]) -> None:
    if sensitivity is not None and not 0 < sensitivity <= 1:
        raise InputError(f"`sensitivity` is {sensitivity:g}. Give a share above 0 and up to 1, such as 0.9.")
    if sensitivity is not None and len(classes) > 2:
        raise InputError(
            f"`sensitivity` needs two classes, and there are {len(classes)}. Leave it out, or name the positive ones."
        )


def dataset_name(run: StoredRun, name: str | None) -> str:
    names = list(dict.fromkeys(record.name for record in run.provenance.datasets))
    if name is None and len(names) > 1:
        raise InputError(f"{run.folder}: a model is for one dataset. Give `dataset`, one of {', '.join(names)}.")
    if name is not None and name not in names:
        raise InputError(f"{run.folder}: the run has no dataset {name}. {suggest(name, names)}")
    return names[0] if name is None else name


def build_ensemble(run: StoredRun, name: str, sensitivity: float | None, table: Table | None) -> Ensemble:
    """`table` is the dataset's, if at hand. Only the importances need it."""
    notes: list[str] = []
    trials = _contestants(run, name, notes)
    first = trials.iloc[0]
    record = next(
        record
        for record in run.provenance.datasets
        if record.name == name and all(first[key] == value for key, value in record.settings.items())
    )
    check_sensitivity(sensitivity, record.classes)
    by_split = [own for _, own in trials.groupby("split", sort=False)]
    recipes, folded = by_split[0], pd.notna(first["fold"])
    if trials["test_rows"].sum() * (len(record.classes) if len(record.classes) > 2 else 1) > _MAX_SCORES:
        raise InputError(
            f"{run.folder}: {name} has more held-out scores than the limit of {_MAX_SCORES:,}. "
            "Narrow the exploration's grid, run `explore` on it again (it trains nothing new), and then `ensemble`."
        )
    splits = [_scores(run, own) for own in by_split]
    if not (folded or splits[0].validation) and min(fewest_units(split.test) for split in splits) < 2:
        raise InputError(
            f"{run.folder}: a class has one patient among the test rows, who cannot both choose an ensemble and "
            "judge it. Explore again with split.folds."
        )
    tests = [split.test for split in splits]
    networks, linear = (
        distinct(tests, np.flatnonzero(kind)) for kind in (recipes["hidden"].notna(), recipes["algorithm"] == "logreg")
    )
    selection = select_and_assess(splits, folded, networks, linear, sensitivity)
    choice = selection.choice
    members = [member for own in by_split for member in _members(run, own.iloc[choice.configurations])]
    chosen = recipes.iloc[choice.configurations].set_index("configuration")
    chosen["test_auc"] = trials.groupby("configuration")["test_auc"].mean()
    varying = [*run.axes.study, *(axis for label in chosen["engine"] for axis in run.axes.engines[label])]
    columns = [
        "engine",
        "hidden",
        *(axis for axis in varying if axis not in ("dataset", "validation_fraction", *_STUDY)),
    ]
    return Ensemble(
        name,
        _classifier(record, members, selection),
        selection.assessment,
        selection.method,
        _design(first, len(splits)),
        sensitivity,
        len(networks),
        chosen[[*dict.fromkeys(columns), "test_auc"]],
        _importances(run, by_split, selection, table) if table else None,
        notes,
        record.notes,
    )


def _contestants(run: StoredRun, name: str, notes: list[str]) -> pd.DataFrame:
    """The trials of one way to split the dataset, with the same configurations in the same order on every split."""
    trials = run.results[(run.results["dataset"] == name) & (run.results["status"] == "ok")]
    if trials["hidden"].isna().all():
        raise InputError(
            f"{run.folder}: {name} has no trained feedforward network, and a run keeps the weights of no other kind. "
            "Add an engine such as ffbp or ffsaroc, or let `explore` finish."
        )
    if others := sorted(set(trials.loc[trials["hidden"].isna() & (trials["algorithm"] != "logreg"), "engine"])):
        notes.append(f"A run keeps no weights of {', '.join(others)}, so only its feedforward networks competed.")
    # A simulated set's scores come from weights, which logistic regression does not leave.
    is_real = not any(record.simulated for record in run.provenance.datasets if record.name == name)
    trials = _one_study(trials[trials["hidden"].notna() | (trials["algorithm"].eq("logreg") & is_real)], notes)

    # An unfinished run lacks its last splits, and a repeat that lacks a fold cannot be cross-validated.
    folds = int(trials["folds"].iloc[0]) if trials["fold"].notna().any() else 1
    networks = trials[trials["hidden"].notna()]
    whole = networks.groupby(["repeat", "configuration"]).size().eq(folds).groupby("repeat").sum()
    repeats = whole.index[(whole > 0) & (2 * whole > whole.max())]
    if len(repeats) * folds > _MAX_SPLITS and len(repeats) > 1:
        repeats = repeats[: max(1, _MAX_SPLITS // folds)]
        notes.append(f"Only the first {len(repeats)} of the repeats were used, as more would add little but size.")
    trials = trials[trials["repeat"].isin(repeats)]
    complete = trials[trials.groupby("configuration")["trial"].transform("size") == len(repeats) * folds]
    if complete["hidden"].isna().all():
        raise InputError(
            f"{run.folder}: no network of {name} has been trained on every split. `biomedpy status {run.folder}` "
            "shows what failed, and `biomedpy explore` trains what is missing."
        )
    if run.counts["done"] < run.counts["trials"]:
        notes.append("Some of the run's trials are missing or failed. Only configurations with every split competed.")
    return complete


def _one_study(trials: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Chosen by its design and never by its results, which would flatter the estimate."""
    axes = [axis for axis in (*_STUDY, "validation_fraction") if axis in trials]
    studies = [own for _, own in trials.groupby(axes, sort=False, dropna=False)] if axes else [trials]

    def merit(study: pd.DataFrame) -> tuple[Any, ...]:
        first = study.iloc[0]
        return study["hidden"].notna().any(), first[["fold", "validation_auc"]].notna().any(), first["train_rows"]

    study = max(studies, key=merit)
    first = study.iloc[0]
    if len(studies) > 1:
        own = ", ".join(f"{axis} {first[axis]:g}" for axis in axes if trials[axis].nunique(dropna=False) > 1)
        notes.append(
            f"The run has {len(studies)} designs. This model is from the first with most training rows: {own}."
        )
    if pd.notna(first.get("train_size")):
        notes.append(
            "The run sampled its rows at set prevalences. Probabilities hold at that of the rows that chose the "
            "ensemble, and predictive values at that of the test rows."
        )
    return study


def _scores(run: StoredRun, trials: pd.DataFrame) -> SplitScores:
    parts: list[list[HeldOut]] = [[], []]
    log_odds: list[list[np.ndarray]] = [[], []]
    for name, trial in zip(trials["trial"], run.trials(list(trials["trial"])), strict=True):
        assert trial
        link = pooling_link(trial.recipe, trial.links)
        for part, held in enumerate((trial.validation, trial.test or run.held_out([name])[0])):
            if held:
                parts[part] = [held]
                log_odds[part].append((held.scores * link[:, 0] + link[:, 1]).astype(np.float32))
    validation, test = (
        Scored(held[0].rows, held[0].labels, held[0].groups, np.array(own)) if held else None
        for held, own in zip(parts, log_odds, strict=True)
    )
    assert test
    return SplitScores(int(trials["repeat"].iloc[0]), validation, test)


def _members(run: StoredRun, trials: pd.DataFrame) -> list[Member]:
    shared = cache(lambda fields: Preparation(**json.loads(fields)))
    return [
        trained_member(trial.recipe, shared(json.dumps(trial.preparation)), trial.weights, trial.links)
        for trial in run.trials(list(trials["trial"]))
        if trial and trial.weights is not None
    ]


def _classifier(record: DatasetRecord, members: list[Member], selection: AssessedSelection) -> Classifier:
    features = tuple(
        Feature(own["name"], None if own["levels"] is None else tuple(own["levels"])) for own in record.features
    )
    reading = record.options.get("header", True), tuple(record.options.get("missing", ()))
    return Classifier(
        features, tuple(record.classes), members, selection.choice.link, selection.choice.threshold, *reading
    )


def _importances(run: StoredRun, by_split: list[pd.DataFrame], selection: AssessedSelection, table: Table) -> Floats:
    sets = []
    for (split, _, judged), choice in selection.rounds[:_IMPORTANCE_ROUNDS]:
        values = table.values[table.row_numbers.searchsorted(judged.rows)]
        sets.append((_members(run, by_split[split].iloc[choice.configurations]), values, judged.labels))
    return importances(sets, len(table.classes))


def _design(first: pd.Series, splits: int) -> str:
    if pd.isna(first["fold"]):
        return "one hold-out" if splits == 1 else f"{splits} hold-outs"
    repeats = splits // int(first["folds"])
    return f"{first['folds']:.0f}-fold cross-validation" + (f" with {repeats} repeats" if repeats > 1 else "")
