"""Which of a run's trials can compete for a model."""

from typing import Any

import pandas as pd

from biomedpy.data.dataset import SIMULATION
from biomedpy.data.designs import SPLIT_KEYS
from biomedpy.engines import Traits, traits
from biomedpy.errors import InputError
from biomedpy.store.reader import StoredRun

_MAX_SPLITS = 25  # more would make the model larger and no better


def entrants(run: StoredRun, name: str, notes: list[str]) -> pd.DataFrame:
    """The trials of one way to split the dataset, with the same configurations in the same order on every split."""
    trials = run.results[(run.results["dataset"] == name) & (run.results["status"] == "ok")]
    first = trials.drop_duplicates("configuration")
    known = [traits(trial.recipe) for trial in run.trials(list(first["trial"])) if trial]
    trials = trials.join(pd.DataFrame(known, first["configuration"], Traits._fields), on="configuration")
    trials["predictor"] = trials["predictor"].where(trials["predictor"] == "network")
    if trials["predictor"].isna().all():
        raise InputError(
            f"{run.folder}: {name} has no trained feedforward network, and a run keeps the weights of no other kind. "
            "Add an engine such as ffbp or ffsaroc, or let `explore` finish."
        )
    if others := sorted(set(trials.loc[trials["predictor"].isna() & ~trials["baseline"], "engine"])):
        notes.append(f"A run keeps no weights of {', '.join(others)}, so only its feedforward networks competed.")
    # A simulated set's scores come from weights, which logistic regression does not leave.
    is_real = not any(record.simulated for record in run.provenance.datasets if record.name == name)
    trials = _one_study(trials[trials["predictor"].notna() | (trials["baseline"] & is_real)], notes)

    # An unfinished run lacks its last splits, and a repeat that lacks a fold cannot be cross-validated.
    folds = int(trials["folds"].iloc[0]) if trials["fold"].notna().any() else 1
    networks = trials[trials["predictor"].notna()]
    whole = networks.groupby(["repeat", "configuration"]).size().eq(folds).groupby("repeat").sum()
    repeats = whole.index[(whole > 0) & (2 * whole > whole.max())]
    if len(repeats) * folds > _MAX_SPLITS and len(repeats) > 1:
        repeats = repeats[: max(1, _MAX_SPLITS // folds)]
        notes.append(f"Only the first {len(repeats)} of the repeats were used, as more would add little but size.")
    trials = trials[trials["repeat"].isin(repeats)]
    complete = trials[trials.groupby("configuration")["trial"].transform("size") == len(repeats) * folds]
    if complete["predictor"].isna().all():
        raise InputError(
            f"{run.folder}: no network of {name} has been trained on every split. `biomedpy status {run.folder}` "
            "shows what failed, and `biomedpy explore` trains what is missing."
        )
    if run.counts["done"] < run.counts["trials"]:
        notes.append("Some of the run's trials are missing or failed. Only configurations with every split competed.")
    return complete


def _one_study(trials: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Chosen by its design and never by its results, which would flatter the estimate."""
    axes = [axis for axis in (*SIMULATION, *SPLIT_KEYS) if axis in trials]
    studies = [study for _, study in trials.groupby(axes, sort=False, dropna=False)] if axes else [trials]

    def merit(study: pd.DataFrame) -> tuple[Any, ...]:
        first = study.iloc[0]
        return study["predictor"].notna().any(), first[["fold", "validation_auc"]].notna().any(), first["train_rows"]

    study = max(studies, key=merit)
    first = study.iloc[0]
    if len(studies) > 1:
        settings = ", ".join(f"{axis} {first[axis]:g}" for axis in axes if trials[axis].nunique(dropna=False) > 1)
        notes.append(
            f"The run has {len(studies)} designs. This model is from the first with most training rows: {settings}."
        )
    if pd.notna(first.get("train_size")):
        notes.append(
            "The run sampled its rows at set prevalences. Probabilities hold at that of the rows that chose the "
            "ensemble, and predictive values at that of the test rows."
        )
    return study
