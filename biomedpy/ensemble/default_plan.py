"""The exploration behind `fit` and EnsembleClassifier. It depends on `model` and the table's size alone."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from biomedpy.data.dataset import Dataset
from biomedpy.errors import InputError, suggest
from biomedpy.exploration.document import from_python
from biomedpy.exploration.plan import Plan, Study
from biomedpy.exploration.reader import read_prepare
from biomedpy.exploration.variants import read_variants
from biomedpy.resampling.designs import SITES, Design
from biomedpy.resampling.splits import most_folds

HEADING = "# The exploration of biomedpy fit.\n"
MODELS = {"best": None, "networks": "ffbp", "logreg": "logreg", "lasso": "lasso"}  # with the engine of their members
_LINEAR: dict[str, Any] = {"logreg": {"l2": 0}, "lasso": {}}
_SCREENED = 1000  # a table with more features is screened
_BATCH = 512
_ROWS_SEEN = 600_000  # over all epochs of mini-batches


def sections_for(rows: int, inputs: int) -> dict[str, Any]:
    """Small tables get small networks and more repeats; large ones get width, depth and mini-batches."""
    training: dict[str, Any] = {"objective": "cross_entropy", "optimizer": "adam", "init_range": 0.5}
    if rows < 2000:
        hidden, repeats = ["linear", "16"], 2 if rows * inputs < 100_000 else 1
        training |= {"l2": [0.2, 0.7, 2.5, 10], "epochs": 150, "learning_rate": 0.03}
    else:
        hidden, repeats = ["linear", "32", "24x12"], 1
        training |= {"init_range": 0.2, "epochs": min(150, max(10, math.ceil(_ROWS_SEEN / rows)))}
        if rows < 20_000:
            training |= {"l2": [0.5, 4, 20], "batch_size": max(_BATCH, rows // 20), "learning_rate": 0.015}
        else:  # shuffling the rows costs most here, so few epochs with many small steps
            training |= {"l2": [1, 20], "batch_size": _BATCH, "learning_rate": 0.005}
    return {
        "split": {"repeats": repeats},
        "prepare": {"scale": ["clipped", "rank"]},
        "network": {"hidden": hidden, "activation": ["tanh", "relu"]},
        "engines": {"ffbp": training},
    }


def mixed_sections(rows: int, inputs: int, features: int, classes: int) -> dict[str, Any]:
    """A few well-penalised models of each kind. The costly ones join only where they can add something."""
    networks = sections_for(rows, inputs)
    training, hidden = networks["engines"]["ffbp"], [each for each in networks["network"]["hidden"] if each != "linear"]
    engines: dict[str, Any] = {
        "ffbp": training | {"l2": [6, 15] if rows < 2000 else [1, 4, 15] if rows < 20_000 else training["l2"]},
        "logreg": {"l2": [3, 12, 50] if rows < 20_000 else 3},
        "sgb": {"row_share": min(0.6, round(4000 / rows, 3))},
    }
    if rows < max(2000, 100 * inputs):
        engines["enet"] = {}
    if rows < 10_000:
        engines["bagging"] = {"trees": 40, "splits": ["best", "random"]}
    if rows >= 3000:  # enough to show fine interactions, which need deep trees
        deep = {"max_depth": "none", "leaves": 40, "min_leaf": 5, "leaf_penalty": 1, "column_share": 0.6}
        engines["boosting"] = {"trees": max(40, 300 // classes), "shrinkage": 0.15, **deep}
    return {
        "split": {"repeats": 1},
        "prepare": {"scale": "rank", "gaps": "mark"} | ({"screen": [30, 300]} if features > _SCREENED else {}),
        "network": {"hidden": hidden, "activation": "relu"},
        "engines": engines,
    }


def sections_of(model: str, dataset: Dataset) -> dict[str, Any]:
    assert dataset.table
    rows = len(dataset.table.labels)
    if model == "best":
        return mixed_sections(rows, dataset.inputs, len(dataset.features), len(dataset.classes))
    if model == "networks":
        return sections_for(rows, dataset.inputs)
    repeats = 2 if rows * dataset.inputs < 100_000 else 1
    return {"split": {"repeats": repeats}, "engines": {model: _LINEAR[model]}}


def check_model(model: Any) -> None:
    if not isinstance(model, str) or model not in MODELS:
        raise InputError(f"`model` cannot be {model}. {suggest(str(model), MODELS)}")


def plan_of(dataset: Dataset, seed: int, sections: dict[str, Any], source: str = "", name: str = "settings") -> Plan:
    """Checks the sections of an exploration, for a table that is already read. `name` is theirs in messages."""
    prepare, network, engines = (from_python(sections.get(key), name) for key in ("prepare", "network", "engines"))
    variants = read_variants(engines, from_python(None, name), network)
    split, rows = sections.get("split", {}), len(dataset.table.labels) if dataset.table else 0
    folds = len((design := Design.of(split)).test.fold_numbers(dataset.table))
    held_out = rows // folds if folds > 1 else 0
    study = Study(dataset, design, rows - held_out, held_out)
    return Plan(dataset.name, seed, source, [study], split.get("repeats", 1), read_prepare(prepare), variants)


def built_in_plan(dataset: Dataset, seed: int, model: str, baseline: bool = False) -> Plan:
    """Its design has no folds if a class is too small for two."""
    assert dataset.table
    sections = sections_of(model, dataset)
    if dataset.table.sites is not None:
        sections["split"] = {"folds": SITES}
    else:
        folds = most_folds(dataset, seed, sections["split"]["repeats"])
        sections["split"] = sections["split"] | {"folds": folds} if folds else {}
    if baseline:
        sections["engines"].setdefault("logreg", {})
    options = json.loads(json.dumps(dataset.options.given())) if dataset.options else {}  # with lists for tuples
    entry = {"file": str(Path(dataset.table.source).absolute())} | options
    document = {"name": dataset.name, "seed": seed, "datasets": [entry], **sections}
    source = HEADING + yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True)
    return replace(plan_of(dataset, seed, sections, source), keep_large=True)
