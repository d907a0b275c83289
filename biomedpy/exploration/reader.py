"""From a file, a bundled study's name or a dict to a checked plan."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from biomedpy._utils.files import bundled_folder, read_text
from biomedpy._utils.settings import Setting, whole
from biomedpy.data.dataset import Dataset
from biomedpy.data.table import Table
from biomedpy.engines import ENGINES
from biomedpy.engines.base import Shape
from biomedpy.engines.network import weight_count
from biomedpy.errors import InputError, suggest
from biomedpy.exploration.column_sets import read_column_sets
from biomedpy.exploration.document import FOR_A_TABLE, MAX_BYTES, Node, from_python, parse_yaml, to_yaml
from biomedpy.exploration.plan import PREPARE, Plan, Study
from biomedpy.exploration.properties import is_properties, parse_properties
from biomedpy.exploration.sources import read_sources
from biomedpy.exploration.spaces import Product, Values
from biomedpy.exploration.split_section import read_designs
from biomedpy.exploration.values import searched, single
from biomedpy.exploration.variants import Sampling, Variant, read_variants
from biomedpy.resampling.splits import splits_of

MAX_TRIALS = 10**8
MAX_WEIGHTS = 10**6
MAX_NUMBERS_HELD = 5 * 10**8  # by one trial's swarm or population, or its inputs

_SECTIONS = ("name", "seed", "datasets", "split", "prepare", "search", "network", "engines", "training")
_SEED = Setting(0, whole(0, 2**63), "where every random stream starts")
_SAMPLES = Setting(None, whole(1, 100_000), "the most configurations of each engine")


def bundled_explorations() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled_folder("explorations").glob("*.yaml"))}


def read_plan(exploration: str | os.PathLike[str] | Mapping[str, Any]) -> Plan:
    if isinstance(exploration, Mapping):
        root = from_python(exploration, "exploration")
        return _plan(root, "exploration", to_yaml(root), Path())
    if not isinstance(exploration, str | os.PathLike):
        raise InputError("An exploration is a file, a study's name or a dict. A DataFrame goes in a dataset's `file`.")
    path = _find(Path(exploration))
    text = read_text(path, MAX_BYTES)
    if not (path.suffix == ".properties" or is_properties(text)):
        return _plan(parse_yaml(text, str(path)), path.stem, text, path.parent)
    root, inputs = parse_properties(text, str(path))
    plan = _plan(root, path.stem, text, path.parent)
    for dataset in plan.datasets:
        if inputs and str(len(dataset.features)) not in [item.value for item in inputs.items()]:
            raise inputs.error(
                f"{dataset.name} has {len(dataset.features)} inputs. Correct explore.neurons.input, or remove it."
            )
    return plan


def warn_about(name: str, table: Table | None) -> None:
    for note in table.notes if table else ():
        logging.getLogger("biomedpy").warning("%s: %s", name, note)


def _find(path: Path) -> Path:
    bundled = bundled_explorations()
    if path.is_file():
        return path
    if str(path) in bundled:
        return bundled[str(path)]
    raise InputError(
        f"{path}: there is no such file. Check the path, or name a bundled study. {suggest(path.stem, bundled)}"
    )


def _plan(root: Node, default_name: str, source: str, folder: Path) -> Plan:
    if isinstance(root.value, str) and root.value:
        raise root.error(f"an exploration is made of `key: value` lines, with a space after each colon. {FOR_A_TABLE}")
    keys = root.mapping("an exploration", _SECTIONS)
    for required, example in (("datasets", "[haber]"), ("engines", "[ffsa, ffsaroc]")):
        if required not in keys:
            raise root.error(f"{required} is missing. Add a line such as `{required}: {example}`.")

    def section(name: str) -> Node:
        return keys.get(name) or Node(None, root.file, root.line)

    name = keys["name"].text("name") if "name" in keys else default_name
    seed = single(keys["seed"], "seed", _SEED) if "seed" in keys else 0
    search = section("search").mapping("search", ["samples"])
    samples = single(search["samples"], "search.samples", _SAMPLES) if "samples" in search else None
    preparing = _prepare_values(section("prepare"))
    drawn = {key: values for key, values in preparing.items() if not isinstance(values, list)}
    variants = read_variants(
        keys["engines"], section("training"), section("network"), Sampling(samples, seed, drawn), folder
    )
    sources = read_sources(keys["datasets"], folder)
    datasets = [source.dataset for source in sources]
    prepare = read_prepare(section("prepare"), datasets)
    designs, repeats, inner_folds = read_designs(section("split"), sources)

    studies = [Study(dataset, design, 0, 0) for dataset, ways in zip(datasets, designs, strict=True) for design in ways]
    plan = Plan(name, seed, source, studies, repeats, prepare, variants, inner_folds=inner_folds)
    if plan.trials > MAX_TRIALS:
        raise root.error(f"this grid has {plan.trials:,} trials, and the limit is {MAX_TRIALS:,}. List fewer values.")
    for variant in variants:
        if "oversample" in prepare.values["balance"] and variant.code and not variant.code.takes_weights:
            raise variant.node.error(
                f"balance: oversample weights the rows, and {variant.label}'s fit takes no sample_weight. "
                "Use undersample, or a pipeline with a sampler of its own."
            )
        for dataset in datasets:
            _check_select(variant.space.values.get("select", prepare.values["select"]), dataset, section("prepare"))
            _check_network(variant, dataset, section("network"))
    plan = replace(plan, studies=[_sized(study, plan, section("split")) for study in studies])
    for dataset in plan.datasets:
        warn_about(dataset.name, dataset.table)
        for note in plan.notes(dataset):
            logging.getLogger("biomedpy").warning("%s: %s", dataset.name, note)
    return plan


def _prepare_values(section: Node) -> dict[str, Values]:
    keys = section.mapping("prepare", [*PREPARE, "columns"])
    return {key: searched(keys.get(key), f"prepare.{key}", setting) for key, setting in PREPARE.items()}


def read_prepare(section: Node, datasets: Sequence[Dataset] = ()) -> Product:
    """A range is left to the engines' searches."""
    values = {key: each if isinstance(each, list) else [None] for key, each in _prepare_values(section).items()}
    columns = section.mapping("prepare").get("columns")
    return Product(values | ({"columns": read_column_sets(columns, datasets)} if columns else {}))


def _check_select(values: list[int | None], dataset: Dataset, section: Node) -> None:
    if (kept := max(select or 0 for select in values)) > len(dataset.features):
        raise section.value["select"].error(
            f"select is {kept}, but {dataset.name} has {len(dataset.features)} features. Lower it."
        )


def _sized(study: Study, plan: Plan, section: Node) -> Study:
    dataset = study.dataset
    # Without groups, every repeat has the same class counts.
    grouped = dataset.table is not None and dataset.table.groups is not None
    sizes = []
    for split in splits_of(dataset, study.design, plan.seed, plan.repeats if grouped else 1):
        sizes.append(split.check(dataset))
        if plan.inner_folds and (name := split.class_without_inner_rows(dataset, plan.inner_folds)) is not None:
            raise section.value["inner_folds"].error(
                f'class "{name}" of {dataset.name} has too few training {"patients" if grouped else "rows"} for '
                f"{plan.inner_folds} inner folds. Lower inner_folds, or remove it."
            )
    check_size(dataset)
    return Study(dataset, study.design, *sizes[0])


def check_size(dataset: Dataset) -> None:
    if dataset.table and (cells := len(dataset.table.outcome.labels) * dataset.inputs) > MAX_NUMBERS_HELD:
        raise InputError(
            f"{dataset.table.source}: with an input per category, it has {cells:,} values, and the limit is "
            f"{MAX_NUMBERS_HELD:,}. Ignore the columns with the most categories."
        )


def _check_network(variant: Variant, dataset: Dataset, section: Node) -> None:
    if not ENGINES[variant.algorithm].has_network:
        return
    classes = len(dataset.classes)
    for outputs in set(variant.space.values["outputs"]) - {None, classes, 1 if classes == 2 else None}:
        raise section.value["outputs"].error(
            f"network.outputs is {outputs}, but {dataset.name} has {classes} classes. "
            f"Use {'1 or 2' if classes == 2 else classes}, or remove it."
        )
    largest = {name: max(values, key=lambda value: value or 0) for name, values in variant.space.values.items()}
    shape = Shape(0, dataset.inputs, classes)
    for hidden in variant.space.values["hidden"]:
        recipe = variant.recipe(dict.fromkeys(PREPARE), largest | {"hidden": hidden})
        if (weights := weight_count(recipe, shape)) > MAX_WEIGHTS:
            raise section.error(
                f"the {hidden} network has {weights:,} weights on {dataset.name}, and the limit is {MAX_WEIGHTS:,}. "
                "Use fewer neurons."
            )
        if (held := ENGINES[variant.algorithm].numbers_held(recipe, shape)) > MAX_NUMBERS_HELD:
            raise variant.node.error(
                f"{variant.label} would hold {4e-9 * held:,.0f} GB for the {hidden} network on {dataset.name}, and the "
                f"limit is {4e-9 * MAX_NUMBERS_HELD:.0f} GB. Lower neurons, particles or population."
            )
