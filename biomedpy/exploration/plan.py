"""An exploration's grid: every split crossed with every recipe. Nothing here lists the whole of it in memory."""

import itertools
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from biomedpy.data.dataset import DATA, Dataset
from biomedpy.data.designs import SPLIT_KEYS, Design
from biomedpy.data.splits import Split, splits_of
from biomedpy.engines import ENGINES
from biomedpy.engines.base import Shape
from biomedpy.engines.network import weight_count
from biomedpy.exploration.spaces import Product
from biomedpy.exploration.topologies import NETWORK
from biomedpy.exploration.variants import Variant
from biomedpy.hashing import digest
from biomedpy.recipe import Recipe
from biomedpy.settings import Setting, whole
from biomedpy.version import NUMERICS_VERSION

PREPARE = {
    "scale": Setting("standard", Literal["standard", "clipped", "minmax", "rank", "none"], "of the numeric features"),
    "balance": Setting("none", Literal["none", "oversample", "undersample"], "of the training rows' classes"),
    "select": Setting(None, whole(1, 10**6), "how many features to keep"),
    "screen": Setting(None, whole(1, 10**6), "how many features to keep first, each on its own merit"),
    "gaps": Setting("fill", Literal["fill", "mark"], "mark adds an input for each feature that often has gaps"),
}

_SAMPLED_RECIPES = 200
_TRIAL_OVERHEAD_SECONDS = 3e-4
_TRIAL_OVERHEAD_BYTES = 600  # in the store and in results.csv


@dataclass(frozen=True)
class Study:
    """A dataset with one way to split it."""

    dataset: Dataset
    design: Design
    train_rows: int
    held_out_rows: int

    @property
    def settings(self) -> dict[str, Any]:
        return {"dataset": self.dataset.name, **self.dataset.settings, **self.design.given()}

    def shape(self, recipe: Recipe) -> Shape:
        inputs, features = self.dataset.inputs, len(self.dataset.features)
        kept = math.ceil(
            inputs * min(recipe.prepare.select or features, recipe.prepare.screen or features, features) / features
        )
        return Shape(self.train_rows, kept, len(self.dataset.classes))

    def seconds(self, recipe: Recipe) -> float:
        """A rough estimate of a trial's CPU time."""
        scoring = _TRIAL_OVERHEAD_SECONDS + 1e-7 * (self.train_rows + self.held_out_rows)
        return scoring + ENGINES[recipe.algorithm].seconds(recipe, self.shape(recipe))

    def stored_bytes(self, recipe: Recipe) -> int:
        classes = len(self.dataset.classes)
        scores = self.held_out_rows * (1 if classes == 2 else classes) if self.dataset.table else 0
        weights = weight_count(recipe, self.shape(recipe)) if recipe.network else 0
        return _TRIAL_OVERHEAD_BYTES + 4 * (scores + weights)


def recipe_id(recipe: Recipe) -> str:
    """Defaults are left out, so a setting that a later release adds changes no id."""
    defaults = {**PREPARE, **NETWORK, **ENGINES[recipe.algorithm].settings}
    flat = recipe.flat()
    chosen = {name: value for name, value in flat.items() if name not in defaults or value != defaults[name].default}
    if chosen.get("outputs") == 1:  # the default wherever it is allowed
        del chosen["outputs"]
    return "r" + digest(NUMERICS_VERSION, chosen)


@dataclass(frozen=True)
class Plan:
    name: str
    seed: int
    source: str  # the file's text
    studies: list[Study]
    repeats: int
    prepare: Product
    variants: list[Variant]
    keep_large: bool = False  # see TrainingInput

    @cached_property
    def datasets(self) -> list[Dataset]:
        return list(dict.fromkeys(study.dataset for study in self.studies))

    def variant_recipes(self, variant: Variant) -> int:
        return self.prepare.size * variant.space.size

    @cached_property
    def recipe_count(self) -> int:
        return sum(map(self.variant_recipes, self.variants))

    def split_count(self, study: Study) -> int:
        return self.repeats * len(study.design.test.fold_numbers(study.dataset.table))

    @property
    def configurations(self) -> int:
        return len(self.studies) * self.recipe_count

    @property
    def trials(self) -> int:
        return sum(map(self.split_count, self.studies)) * self.recipe_count

    def splits(self) -> Iterator[tuple[Study, Split]]:
        for study in self.studies:
            for split in splits_of(study.dataset, study.design, self.seed, self.repeats):
                yield study, split

    def recipes(self) -> Iterator[Recipe]:
        """Recipes that share a preparation come together, and `balance` changes fastest, so that twins do too."""
        shared = Product({name: self.prepare.values[name] for name in self.prepare.values if name != "balance"})
        for prepare, variant in itertools.product(shared, self.variants):
            for settings in variant.space:
                for balance in self.prepare.values["balance"]:
                    yield variant.recipe(prepare | {"balance": balance}, settings)

    def study_values(self) -> dict[str, list[Any]]:
        """The values of every data, split and preparation setting."""
        settings = [study.settings for study in self.studies]
        values = {name: list(dict.fromkeys(each.get(name) for each in settings)) for name in (*DATA, *SPLIT_KEYS)}
        later = {name: found for name, found in self.prepare.values.items() if found != [PREPARE[name].default]}
        first = {name: self.prepare.values[name] for name in ("scale", "balance", "select")}
        return {name: found for name, found in values.items() if found != [None]} | first | later

    @cached_property
    def estimate(self) -> tuple[float, float]:
        """CPU seconds and stored bytes, from a sample of the grid."""
        chance, seconds, size = random.Random(0), 0.0, 0.0
        draws = max(2, _SAMPLED_RECIPES // len(self.studies))
        for study, variant in itertools.product(self.studies, self.variants):
            weight = self.split_count(study) * self.variant_recipes(variant) / draws
            for _ in range(draws):
                recipe = variant.recipe(self.prepare.example(chance), variant.space.example(chance))
                seconds += weight * study.seconds(recipe)
                size += weight * study.stored_bytes(recipe)
        return seconds, size
