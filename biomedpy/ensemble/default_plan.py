"""The exploration behind `fit` and EnsembleClassifier. It depends on the table's size alone."""

import json
import math
from pathlib import Path
from typing import Any

import yaml

from biomedpy.data.dataset import Dataset
from biomedpy.data.designs import Design
from biomedpy.data.splits import most_folds
from biomedpy.exploration.document import from_python
from biomedpy.exploration.plan import Plan, Study
from biomedpy.exploration.reader import read_prepare
from biomedpy.exploration.variants import read_variants

HEADING = "# The exploration of biomedpy fit.\n"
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


def plan_of(dataset: Dataset, seed: int, sections: dict[str, Any], source: str = "", name: str = "settings") -> Plan:
    """Checks the sections of an exploration, for a table that is already read. `name` is theirs in messages."""
    prepare, network, engines = (from_python(sections.get(key), name) for key in ("prepare", "network", "engines"))
    variants = read_variants(engines, from_python(None, name), network)
    split, rows = sections.get("split", {}), len(dataset.table.labels) if dataset.table else 0
    held_out = rows // split["folds"] if split.get("folds") else 0
    study = Study(dataset, Design.of(split), rows - held_out, held_out)
    return Plan(dataset.name, seed, source, [study], split.get("repeats", 1), read_prepare(prepare), variants)


def built_in_plan(dataset: Dataset, seed: int, baseline: bool = False) -> Plan:
    """Its design has no folds if a class is too small for two."""
    assert dataset.table
    sections = sections_for(len(dataset.table.labels), dataset.inputs)
    folds = most_folds(dataset, seed, sections["split"]["repeats"])
    sections["split"] = sections["split"] | {"folds": folds} if folds else {}
    if baseline:
        sections["engines"]["logreg"] = {}
    options = json.loads(json.dumps(dataset.options.given())) if dataset.options else {}  # with lists for tuples
    entry = {"file": str(Path(dataset.table.source).absolute())} | options
    document = {"name": dataset.name, "seed": seed, "datasets": [entry], **sections}
    source = HEADING + yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True)
    return plan_of(dataset, seed, sections, source)
