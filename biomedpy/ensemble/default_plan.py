"""The plan behind `fit` and the estimators, for a table that is already read."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter

from biomedpy._utils.notes import Note
from biomedpy._utils.settings import Setting
from biomedpy.data.dataset import Dataset
from biomedpy.engines import ENGINES
from biomedpy.ensemble.default_settings import Section, Settings, settings_for
from biomedpy.ensemble.hazard_settings import hazard_settings, simple_engine
from biomedpy.ensemble.site_groups import with_sites_grouped
from biomedpy.errors import InputError, suggest
from biomedpy.exploration.document import Node
from biomedpy.exploration.plan import PREPARE, Plan, Study
from biomedpy.exploration.spaces import Product
from biomedpy.exploration.topologies import NETWORK
from biomedpy.exploration.unpenalised import with_columns_found
from biomedpy.exploration.variants import Variant
from biomedpy.outcomes.survival import Survival
from biomedpy.recipe import Terms
from biomedpy.resampling.designs import SITES, BySite, Design, KFold, Remainder, TestFile
from biomedpy.resampling.feasibility import most_folds
from biomedpy.resampling.splits import Split

HEADING = "# The exploration of biomedpy fit.\n"
# With the engine of their members.
MODELS = {"best": None, "networks": "ffbp", "logreg": "logreg", "firth": "firth", "lasso": "lasso", "cox": "cox"}
ALL_ROWS = Design(TestFile(), Remainder())  # without a test file, every row trains

_BY_SITE = Design(BySite(), Remainder())


@dataclass(frozen=True)
class _PlanWithSites(Plan):
    """The usual folds build the model, and a second study holds out the sites to judge it. That one is not repeated."""

    site_notes: tuple[Note, ...] = ()  # on the sites themselves, which the dataset may have in groups

    def split_count(self, study: Study) -> int:
        count = super().split_count(study)
        return count // self.repeats if study.design == _BY_SITE else count

    def splits(self) -> Iterator[tuple[Study, Split]]:
        return ((study, split) for study, split in super().splits() if study.design != _BY_SITE or split.repeat == 1)

    def notes(self, dataset: Dataset) -> list[Note]:
        return list(self.site_notes)


def check_model(model: Any) -> None:
    if not isinstance(model, str) or model not in MODELS:
        raise InputError(f"`model` cannot be {model}. {suggest(str(model), MODELS)}")


def built_in_plan(
    dataset: Dataset,
    seed: int,
    model: str,
    baseline: bool = False,
    terms: Terms | None = None,
    unpenalised: tuple[str, ...] = (),
) -> Plan:
    """Its design is ALL_ROWS if a class is too small for two folds. `baseline` adds the simple model."""
    settings = _settings(model, dataset, unpenalised)
    simple = _simple_engine(dataset)
    if baseline and simple not in settings.engines:
        settings = replace(settings, engines=settings.engines | {simple: {}})
    design = _design(dataset, seed, settings.repeats)
    if not isinstance(design.test, KFold):  # only folds differ from repeat to repeat
        settings = replace(settings, repeats=1)
    plan = plan_of(dataset, seed, _prepare(settings, terms), _variants(settings), design, settings.repeats)
    plan = replace(plan, source=_as_exploration(dataset, seed, design, settings, terms), keep_large=True)
    assert dataset.table
    return plan if dataset.table.sites is None or design == ALL_ROWS else _with_sites(plan)


def _with_sites(plan: Plan) -> Plan:
    [study] = plan.studies
    table = study.dataset.table
    assert table
    dataset = replace(study.dataset, source=with_sites_grouped(table))
    notes = BySite().left_out(table, are_grouped=dataset.table is not table)
    parts = {field.name: getattr(plan, field.name) for field in fields(plan)}
    parts["studies"] = [_study(dataset, study.design), _study(dataset, _BY_SITE)]
    return _PlanWithSites(**parts, site_notes=tuple(notes))


def plan_on_all_rows(
    dataset: Dataset, seed: int, model: str, terms: Terms | None, unpenalised: tuple[str, ...]
) -> Plan:
    settings = _settings(model, dataset, unpenalised)
    return plan_of(dataset, seed, _prepare(settings, terms), _variants(settings))


def _simple_engine(dataset: Dataset) -> str:
    assert dataset.table
    outcome = dataset.table.outcome
    return simple_engine(outcome) if isinstance(outcome, Survival) else "logreg"


def _settings(model: str, dataset: Dataset, unpenalised: tuple[str, ...]) -> Settings:
    assert dataset.table
    if isinstance(dataset.table.outcome, Survival) and model in ("best", "networks"):
        return hazard_settings(model, dataset, dataset.table.outcome)
    settings = settings_for(model, dataset)
    if not unpenalised:
        return settings
    return replace(settings, engines={model: settings.engines[model] | {"unpenalised": unpenalised}})


def plan_of(
    dataset: Dataset, seed: int, prepare: Product, variants: list[Variant], design: Design = ALL_ROWS, repeats: int = 1
) -> Plan:
    studies = [_study(dataset, design)]
    variants = with_columns_found(variants, [dataset])
    return Plan(dataset.name, seed, source="", studies=studies, repeats=repeats, prepare=prepare, variants=variants)


def _study(dataset: Dataset, design: Design) -> Study:
    assert dataset.table
    rows = len(dataset.table.outcome)
    folds = len(design.test.fold_numbers(dataset.table))
    held_out_rows = rows // folds if folds > 1 else 0
    return Study(dataset, design, train_rows=rows - held_out_rows, held_out_rows=held_out_rows)


def _design(dataset: Dataset, seed: int, repeats: int) -> Design:
    folds = most_folds(dataset, seed, repeats)
    return ALL_ROWS if folds is None else Design(KFold(folds), Remainder())


def _prepare(settings: Settings, terms: Terms | None) -> Product:
    alternatives = _alternatives(settings.prepare, PREPARE)
    if terms:
        alternatives["terms"] = [terms]
    return Product(alternatives)


def _variants(settings: Settings) -> list[Variant]:
    variants = []
    for label, section in settings.engines.items():
        algorithm = section.get("engine", label)
        engine = ENGINES[algorithm]
        values = _alternatives(section, engine.settings)
        if engine.has_network:
            values = {"hidden": settings.network["hidden"]} | _alternatives(settings.network, NETWORK) | values
        variants.append(Variant(label, algorithm, space=Product(values), node=Node(None, "fit", None)))
    return variants


def _alternatives(section: Section, declared: Mapping[str, Setting]) -> dict[str, list[Any]]:
    """Every declared setting's values. Each has its setting's type, since a trial's id tells 3 from 3.0."""
    alternatives = {}
    for name, setting in declared.items():
        if name in section:
            values = section[name] if isinstance(section[name], list) else [section[name]]
            typed = TypeAdapter(setting.kind)
            alternatives[name] = [None if value is None else typed.validate_python(value) for value in values]
        else:
            alternatives[name] = [setting.default]
    return alternatives


def _as_exploration(dataset: Dataset, seed: int, design: Design, settings: Settings, terms: Terms | None) -> str:
    """The file with which `explore` trains the same trials. A kept run shows it.

    With sites it trains more, since `explore` holds out each one singly and in every repeat.
    """
    assert dataset.table
    options = dataset.options.given() if dataset.options else {}
    entry = {"file": str(Path(dataset.table.source).absolute())} | json.loads(json.dumps(options))  # tuples as lists
    split = design.given()
    if isinstance(design.test, KFold):
        split = {"repeats": settings.repeats} | split
        if dataset.table.sites is not None:
            split["folds"] = [design.test.folds, SITES]
    document = {"name": dataset.name, "seed": seed, "datasets": [entry], "split": split}
    prepare = settings.prepare | (terms.as_lists() if terms else {})
    if prepare:
        document["prepare"] = prepare
    if settings.network:
        document["network"] = settings.network
    document["engines"] = {
        engine: {name: "none" if value is None else value for name, value in section.items()}
        for engine, section in settings.engines.items()
    }
    return HEADING + yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True)
