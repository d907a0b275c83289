"""From a run to a classifier and its estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from biomedpy._utils.arrays import Floats
from biomedpy.data.cells.cells import Source
from biomedpy.data.dataset import DATA, Dataset
from biomedpy.data.table import Feature, Table
from biomedpy.engines import traits
from biomedpy.ensemble.candidates import candidate_trials
from biomedpy.ensemble.equations import FinalFit
from biomedpy.ensemble.importance import importances, partial_dependence
from biomedpy.ensemble.pool import CandidatePool
from biomedpy.ensemble.refitting import Refitter, trained_on
from biomedpy.ensemble.rounds import AssessedSelection, fewest_units, select_and_assess
from biomedpy.ensemble.selection import Choice, choose, unchanged
from biomedpy.errors import InputError, suggest
from biomedpy.evaluation.assessment import Assessment, assess
from biomedpy.model.classifier import Classifier
from biomedpy.model.explanation import EnsembleExplanation, MemberGroup
from biomedpy.outcomes.classes import Classes
from biomedpy.outcomes.predictions import Predictions
from biomedpy.resampling.designs import SPLIT_KEYS
from biomedpy.roc import Estimate
from biomedpy.stats.calibration import Calibration, calibration
from biomedpy.store.reader import StoredRun
from biomedpy.store.records import DatasetRecord

_MAX_SCORES = 300_000_000
_IMPORTANCE_ROUNDS = 5


@dataclass(frozen=True, eq=False)
class Ensemble:
    name: str
    classifier: Classifier
    assessment: Assessment
    method: str  # how the estimate was made, with {} for what was chosen
    design: str  # the splits, in words
    sensitivity: float | None  # what the threshold was to reach
    candidates: int
    chosen: pd.DataFrame  # a row per configuration, with the settings that vary, `weight` and `test_auc`
    importances: Floats | None  # for each feature
    notes: list[str]
    warnings: list[str]  # about the table
    external: Assessment | None = None
    calibrations: Sequence[Calibration] = ()  # on the external rows, for each column of probabilities

    def validated_on(self, values: Floats, labels: np.ndarray, groups: np.ndarray | None) -> "Ensemble":
        chances, threshold = self.classifier.probabilities(values), self.classifier.threshold
        predictions = Predictions(
            np.arange(len(labels)), Classes(labels, self.classifier.classes), groups, chances, threshold=threshold
        )
        each = [calibration(*column, groups) for column in zip(predictions.truth.T, chances.T, strict=True)]
        return replace(self, external=assess([predictions], crossed=False), calibrations=each)


def check_sensitivity(sensitivity: float | None, classes: Sequence[str]) -> None:
    if sensitivity is not None and not 0 < sensitivity <= 1:
        raise InputError(f"`sensitivity` is {sensitivity:g}. Give a share above 0 and up to 1, such as 0.9.")
    if sensitivity is not None and len(classes) > 2:
        raise InputError(
            f"`sensitivity` needs two classes, and there are {len(classes)}. Leave it out, or name the positive ones."
        )


def _dataset_name(run: StoredRun, name: str | None) -> str:
    names = list(dict.fromkeys(record.name for record in run.provenance.datasets))
    if name is None and len(names) > 1:
        raise InputError(f"{run.folder}: a model is for one dataset. Give `dataset`, one of {', '.join(names)}.")
    if name is not None and name not in names:
        raise InputError(f"{run.folder}: the run has no dataset {name}. {suggest(name, names)}")
    return names[0] if name is None else name


def build_ensemble(
    run: StoredRun, name: str | None, sensitivity: float | None, source: Table | Source | None,
    engine: str | None = None, whole: FinalFit | None = None,
) -> Ensemble:  # fmt: skip
    """`source` is the dataset's, if at hand. With `whole`, that is the model, and `engine`'s trials only judge it."""
    name = _dataset_name(run, name)
    notes: list[str] = []
    record = next(record for record in run.provenance.datasets if record.name == name)
    check_sensitivity(sensitivity, record.classes)
    table = source if isinstance(source, Table) else trained_on(record, source)
    try:
        trials = candidate_trials(run, name, engine, source is not None, notes)
    except InputError:
        if table is None or source is not None:
            raise
        trials = candidate_trials(run, name, engine, True, notes)  # a bundled set is at hand, and the run kept nothing
    by_split = [of_split for _, of_split in trials.groupby("split", sort=False)]
    pool = _pool(run, record := run.provenance.dataset(first := trials.iloc[0]), by_split, table)
    splits, folded = pool.splits, pd.notna(first["fold"])
    if not (folded or splits[0].validation) and min(fewest_units(split.test) for split in splits) < 2:
        raise InputError(
            f"{run.folder}: a class has one patient among the test rows, who cannot both choose an ensemble and "
            "judge it. Explore again with split.folds."
        )
    members, simple = (pool.distinct(np.flatnonzero(by_split[0][role])) for role in ("member", "baseline"))
    sites = [str(of_split["site"].iloc[0]) for of_split in by_split] if pd.notna(first.get("site")) else None
    chooser = unchanged if whole else partial(choose, families=pool.families)
    selection = select_and_assess(splits, folded, members, simple, sensitivity, chooser, sites)
    choice, assessment = selection.choice, selection.assessment
    if np.array_equal(members, simple):  # the model is the simple one
        assessment = replace(assessment, baseline=assessment.auc, lead=Estimate(0.0, 0.0, 0.0), is_baseline=True)
    chosen = _chosen(run, trials, by_split[0], choice)
    lost = _importances(pool, selection, table) if table else None
    if whole:
        about = pool.features, pool.classes, [whole.member], choice.link, choice.threshold
        classifier = Classifier(*about, explanation=whole.equation)
    else:
        classifier = _explained(pool, choice, chosen, table, lost)
    classifier = classifier.with_ranges(table.values) if table else classifier
    design = _design(first, len(splits), sites)
    return Ensemble(
        name, classifier.reading_like(record.options), assessment, selection.method, design, sensitivity,
        len(members), chosen, lost, notes, list(record.notes),
    )  # fmt: skip


def _pool(run: StoredRun, record: DatasetRecord, by_split: list[pd.DataFrame], table: Table | None) -> CandidatePool:
    columns = len(record.classes) if len(record.classes) > 2 else 1
    if sum(of_split["test_rows"].sum() for of_split in by_split) * columns > _MAX_SCORES:
        raise InputError(
            f"{run.folder}: {record.name} has more held-out scores than the limit of {_MAX_SCORES:,}. "
            "Narrow the exploration's grid, run `explore` on it again (it trains nothing new), and then `ensemble`."
        )
    ids = [of_split["trial"].to_numpy() for of_split in by_split]
    return CandidatePool(
        tuple(Feature(each["name"], each["levels"] and tuple(each["levels"])) for each in record.features),
        tuple(record.classes),
        [trial.recipe for trial in run.trials(ids[0]) if trial],
        [int(of_split["repeat"].iloc[0]) for of_split in by_split],
        lambda split, configurations: filter(None, run.trials(ids[split][configurations])),
        Refitter(Dataset(record.name, table)) if table else None,
    )


def _chosen(run: StoredRun, trials: pd.DataFrame, recipes: pd.DataFrame, choice: Choice) -> pd.DataFrame:
    chosen = recipes.iloc[choice.configurations].set_index("configuration")
    chosen["weight"], chosen["test_auc"] = choice.shares, trials.groupby("configuration")["test_auc"].mean()
    varying = [*run.axes.study, *(axis for label in chosen["engine"] for axis in run.axes.engines[label])]
    columns = ["engine", "hidden", *(axis for axis in varying if axis not in (*DATA, *SPLIT_KEYS))]
    return chosen.reindex(columns=[*dict.fromkeys(columns), "weight", "test_auc"]).dropna(axis=1, how="all")


def _explained(
    pool: CandidatePool, choice: Choice, chosen: pd.DataFrame, table: Table | None, lost: Floats | None
) -> Classifier:
    def plain(value: Any) -> Any:
        return value if isinstance(value, str | int | float) else str(value)

    classifier, blend = pool.classifier(choice), EnsembleExplanation(members=[])
    for at, row in zip(choice.configurations, chosen.drop(columns="test_auc").to_dict("records"), strict=True):
        about = {
            "kind": traits(pool.recipes[at]).predictor,
            "engine": row.pop("engine"),
            "weight": row.pop("weight"),
        }
        settings = {name: plain(value) for name, value in row.items() if value is not None and value == value}
        blend.members.append(MemberGroup(settings=settings, count=len(pool.repeats), **about))
    if table and lost is not None:
        blend.importances = dict(zip((each.name for each in pool.features), lost.tolist(), strict=True))
        blend.partial_dependence = partial_dependence(classifier, table.values, lost)
    return replace(classifier, explanation=blend)


def _importances(pool: CandidatePool, selection: AssessedSelection, table: Table) -> Floats:
    sets = []
    for (split, _, judged), choice in selection.rounds[:_IMPORTANCE_ROUNDS]:
        values = table.values[table.row_numbers.searchsorted(judged.rows)]
        sets.append((pool.members(split, choice), values, judged.labels))
    return importances(sets, len(table.classes))


def _design(first: pd.Series, splits: int, sites: Sequence[str] | None) -> str:
    if sites:
        return f"leaving out each of {len(set(sites))} sites in turn"
    if pd.isna(first["fold"]):
        return "one hold-out" if splits == 1 else f"{splits} hold-outs"
    repeats = splits // (folds := int(first["folds"]))
    return f"{folds}-fold cross-validation" + (f" with {repeats} repeats" if repeats > 1 else "")
