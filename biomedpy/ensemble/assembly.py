"""From a run to a classifier and its estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from biomedpy.analysis.assessment import Assessment, Predictions, assess
from biomedpy.data.bundled import BUNDLED, load_bundled
from biomedpy.data.cells import Source
from biomedpy.data.dataset import DATA, Dataset
from biomedpy.data.designs import SPLIT_KEYS
from biomedpy.data.load import load_table
from biomedpy.data.table import Feature, Floats, Table, TableOptions
from biomedpy.ensemble.contest import Contest
from biomedpy.ensemble.entrants import entrants
from biomedpy.ensemble.importance import importances
from biomedpy.ensemble.rounds import AssessedSelection, fewest_units, select_and_assess
from biomedpy.errors import InputError, suggest
from biomedpy.model.classifier import Classifier
from biomedpy.store.reader import StoredRun
from biomedpy.store.records import DatasetRecord

_MAX_SCORES = 300_000_000
_IMPORTANCE_ROUNDS = 5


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


def _dataset_name(run: StoredRun, name: str | None) -> str:
    names = list(dict.fromkeys(record.name for record in run.provenance.datasets))
    if name is None and len(names) > 1:
        raise InputError(f"{run.folder}: a model is for one dataset. Give `dataset`, one of {', '.join(names)}.")
    if name is not None and name not in names:
        raise InputError(f"{run.folder}: the run has no dataset {name}. {suggest(name, names)}")
    return names[0] if name is None else name


def build_ensemble(
    run: StoredRun, name: str | None, sensitivity: float | None, source: Table | Source | None
) -> Ensemble:
    """`source` is the dataset's, if at hand. Only the importances need it."""
    notes: list[str] = []
    trials = entrants(run, name := _dataset_name(run, name), notes)
    first = trials.iloc[0]
    record = run.provenance.dataset(first)
    check_sensitivity(sensitivity, record.classes)
    table = source if isinstance(source, Table) else _trained_on(record, source)
    by_split = [of_split for _, of_split in trials.groupby("split", sort=False)]
    recipes, folded = by_split[0], pd.notna(first["fold"])
    if trials["test_rows"].sum() * (len(record.classes) if len(record.classes) > 2 else 1) > _MAX_SCORES:
        raise InputError(
            f"{run.folder}: {name} has more held-out scores than the limit of {_MAX_SCORES:,}. "
            "Narrow the exploration's grid, run `explore` on it again (it trains nothing new), and then `ensemble`."
        )
    ids = [of_split["trial"].to_numpy() for of_split in by_split]
    contest = Contest(
        tuple(Feature(each["name"], each["levels"] and tuple(each["levels"])) for each in record.features),
        tuple(record.classes),
        [trial.recipe for trial in run.trials(ids[0]) if trial],
        [int(of_split["repeat"].iloc[0]) for of_split in by_split],
        lambda split, configurations: filter(None, run.trials(ids[split][configurations])),
    )
    splits = contest.splits
    if not (folded or splits[0].validation) and min(fewest_units(split.test) for split in splits) < 2:
        raise InputError(
            f"{run.folder}: a class has one patient among the test rows, who cannot both choose an ensemble and "
            "judge it. Explore again with split.folds."
        )
    networks = contest.having("predictor")
    selection = select_and_assess(splits, folded, networks, contest.having("baseline"), sensitivity)
    choice = selection.choice
    chosen = recipes.iloc[choice.configurations].set_index("configuration")
    chosen["test_auc"] = trials.groupby("configuration")["test_auc"].mean()
    varying = [*run.axes.study, *(axis for label in chosen["engine"] for axis in run.axes.engines[label])]
    columns = ["engine", "hidden", *(axis for axis in varying if axis not in (*DATA, *SPLIT_KEYS))]
    return Ensemble(
        name,
        contest.classifier(choice).reading_like(record.options),
        selection.assessment,
        selection.method,
        _design(first, len(splits)),
        sensitivity,
        len(networks),
        chosen[[*dict.fromkeys(columns), "test_auc"]],
        _importances(contest, selection, table) if table else None,
        notes,
        record.notes,
    )


def _trained_on(record: DatasetRecord, source: Source | None) -> Table | None:
    table = None
    if source is not None and record.options:
        table = load_table(source, TableOptions.of(**record.options))
    elif source is None and record.name in BUNDLED:
        table = load_bundled(record.name)
    if table and Dataset(record.name, table).fingerprint == record.fingerprint:
        return table
    if source is not None:
        raise InputError(
            f"{table.source if table else '`table`'}: this is not the table that {record.name} was trained and tested "
            "on, or it has changed since. Give that file, or leave out `table`."
        )
    return None


def _importances(contest: Contest, selection: AssessedSelection, table: Table) -> Floats:
    sets = []
    for (split, _, judged), choice in selection.rounds[:_IMPORTANCE_ROUNDS]:
        values = table.values[table.row_numbers.searchsorted(judged.rows)]
        sets.append((contest.members(split, choice), values, judged.labels))
    return importances(sets, len(table.classes))


def _design(first: pd.Series, splits: int) -> str:
    if pd.isna(first["fold"]):
        return "one hold-out" if splits == 1 else f"{splits} hold-outs"
    repeats = splits // int(first["folds"])
    return f"{first['folds']:.0f}-fold cross-validation" + (f" with {repeats} repeats" if repeats > 1 else "")
