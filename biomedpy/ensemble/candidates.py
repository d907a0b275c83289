"""Which of a run's trials can compete for a model."""

from typing import Any

import pandas as pd

from biomedpy.data.dataset import SIMULATION
from biomedpy.engines import Traits, traits
from biomedpy.errors import InputError, suggest
from biomedpy.predictors.network import Feedforward
from biomedpy.resampling.designs import SPLIT_KEYS
from biomedpy.store.reader import StoredRun

_MAX_SPLITS = 25  # more would make the model larger and no better


def candidate_trials(run: StoredRun, name: str, engine: str | None, can_refit: bool, notes: list[str]) -> pd.DataFrame:
    """The trials of one way to split the dataset, with the same configurations in the same order on every split.

    Its column `member` tells those that compete from those that only make the baseline.
    """
    trials = run.results[(run.results["dataset"] == name) & (run.results["status"] == "ok")]
    first = trials.drop_duplicates("configuration")
    known = [traits(trial.recipe) for trial in run.trials(list(first["trial"])) if trial]
    trials = trials.join(pd.DataFrame(known, first["configuration"], Traits._fields), on="configuration")
    if engine is not None and engine not in run.axes.engines:
        raise InputError(f"{run.folder}: the run has no engine {engine}. {suggest(engine, run.axes.engines)}")
    # A simulated set's scores are not stored, and only a network gives them again.
    is_real = not any(record.simulated for record in run.provenance.datasets if record.name == name)
    wanted = trials if engine is None else trials[trials["engine"] == engine]
    members, reasons = _members(run, wanted, is_real, can_refit)
    if members.empty:
        why = " ".join(reasons) or "Let `explore` finish, or see `biomedpy status` for what failed."
        raise InputError(f"{run.folder}: {name} has no trained model to save. {why}")
    notes += reasons
    trials = trials.assign(member=trials.index.isin(members.index))
    trials = _one_study(trials[trials["member"] | (trials["baseline"] & is_real)], notes)

    # An unfinished run lacks its last splits, and a repeat that lacks a fold cannot be cross-validated.
    stated: Any = pd.to_numeric(trials["folds"], errors="coerce").max() if "folds" in trials else None
    folds = int(stated) if pd.notna(stated) else max(1, trials["fold"].nunique())
    whole = trials[trials["member"]].groupby(["repeat", "configuration"]).size().eq(folds).groupby("repeat").sum()
    repeats = whole.index[(whole > 0) & (2 * whole > whole.max())]
    if len(repeats) * folds > _MAX_SPLITS and len(repeats) > 1:
        repeats = repeats[: max(1, _MAX_SPLITS // folds)]
        notes.append(f"Only the first {len(repeats)} of the repeats were used, as more would add little but size.")
    trials = trials[trials["repeat"].isin(repeats)]
    complete = trials[trials.groupby("configuration")["trial"].transform("size") == len(repeats) * folds]
    if not complete["member"].any() or (folds == 1 and trials["fold"].notna().any()):
        raise InputError(
            f"{run.folder}: no model of {name} has been trained on every split. `biomedpy status {run.folder}` "
            "shows what failed, and `biomedpy explore` trains what is missing."
        )
    if run.counts["done"] < run.counts["trials"]:
        notes.append("Some of the run's trials are missing or failed. Only configurations with every split competed.")
    return complete


def _members(run: StoredRun, trials: pd.DataFrame, is_real: bool, can_refit: bool) -> tuple[pd.DataFrame, list[str]]:
    """The trials whose models can be had, and a sentence for each kind of engine that is left out."""
    reasons, is_network = [], trials["predictor"] == Feedforward.kind
    if unsaved := _labels(trials[trials["predictor"].isna()]):
        reasons.append(
            f"{', '.join(unsaved)} cannot be saved in a model file, and did not compete. In Python, the run's "
            f"best_settings({unsaved[0]!r}) gives the settings to fit it with."
        )
    others = trials[trials["predictor"].notna() & ~is_network]
    if not is_real:
        lacking = others
        reason = "On a simulated set only networks compete, so {} did not."
    else:
        ids = [] if can_refit else list(others["trial"])
        lost = [name for name, trial in zip(ids, run.trials(ids), strict=True) if not (trial and trial.predictor)]
        lacking = others[others["configuration"].isin(others.loc[others["trial"].isin(lost), "configuration"])]
        reason = "The run did not keep the models of {}, so they did not compete. Give `table` to fit them again."
    reasons += [reason.format(", ".join(_labels(lacking)))] * (not lacking.empty)
    return trials[trials["predictor"].notna()].drop(index=lacking.index), reasons


def _labels(trials: pd.DataFrame) -> list[str]:
    return sorted(set(trials["engine"]))


def _one_study(trials: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Chosen by its design and never by its results, which would flatter the estimate."""
    axes = [axis for axis in (*SIMULATION, *SPLIT_KEYS) if axis in trials]
    studies = [study for _, study in trials.groupby(axes, sort=False, dropna=False)] if axes else [trials]

    def merit(study: pd.DataFrame) -> tuple[Any, ...]:
        first = study.iloc[0]
        return study["member"].any(), first[["fold", "validation_auc"]].notna().any(), first["train_rows"]

    study = max(studies, key=merit)
    first = study.iloc[0]
    if len(studies) > 1:
        settings = ", ".join(
            f"{axis} {first[axis]}".removesuffix(".0") for axis in axes if trials[axis].nunique(dropna=False) > 1
        )
        notes.append(
            f"The run has {len(studies)} designs. This model is from the first with most training rows: {settings}."
        )
    if pd.notna(first.get("train_size")):
        notes.append(
            "The run sampled its rows at set prevalences. Probabilities hold at that of the rows that chose the "
            "ensemble, and predictive values at that of the test rows."
        )
    return study
