"""Cuts the missing trials into batches, lazily."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from biomedpy.data.dataset import Dataset
from biomedpy.execution.worker import SplitTrials
from biomedpy.exploration.plan import Plan
from biomedpy.store.writer import RunWriter

MAX_TRIALS = 1000
_MAX_BYTES = 16_000_000  # of results
_TINY_SECONDS = 5e-4


@dataclass
class Batch:
    """One Dask task: trials on one dataset, and on one split unless the splits are too quick for a task each."""

    dataset: Dataset
    splits: list[SplitTrials] = field(default_factory=list)
    trials: int = 0
    seconds: float = 0.0  # estimated
    losses: int = 0  # workers that died or left under it
    alone: bool = False  # its workers kept dying, so nothing else may run beside it

    @property
    def is_tiny(self) -> bool:
        """Whether its trials spend more time in Python than in kernels."""
        return self.seconds < _TINY_SECONDS * self.trials

    def singles(self) -> list["Batch"]:
        return [
            Batch(self.dataset, [trials._replace(recipes=[recipe])], 1, self.seconds / self.trials)
            for trials in self.splits
            for recipe in trials.recipes
        ]


def batch_seconds(threads: int, seconds_left: float) -> float:
    """Longer on a large cluster, to spare the scheduler, and shorter near the end, so that workers finish together."""
    longest = min(max(threads / 10, 2), 30)
    return min(max(seconds_left / (8 * max(threads, 1)), 0.05), longest)


def missing_batches(plan: Plan, writer: RunWriter, target_seconds: Callable[[], float]) -> Iterator[Batch]:
    batch, size, target = Batch(plan.datasets[0]), 0, target_seconds()
    has_twins = len(plan.prepare.values["balance"]) > 1
    for position, (study, split) in enumerate(plan.splits()):
        key, family = writer.split_key(position), None
        for recipe_key, recipe in writer.missing(key):
            is_twin = has_twins and family == (family := recipe.family)  # these must stay together
            seconds = study.seconds(recipe)
            full = batch.seconds + seconds > target or batch.trials >= MAX_TRIALS or size > _MAX_BYTES
            if batch.dataset is not study.dataset or (full and not is_twin):
                if batch.trials:
                    yield batch
                batch, size, target = Batch(study.dataset), 0, target_seconds()
            if not batch.splits or batch.splits[-1].split_key != key:
                batch.splits.append(SplitTrials(key, split, [], plan.keep_large))
            batch.splits[-1].recipes.append((recipe_key, recipe))
            batch.trials += 1
            batch.seconds += seconds
            size += study.stored_bytes(recipe)
    if batch.trials:
        yield batch
