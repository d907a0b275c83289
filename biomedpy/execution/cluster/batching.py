"""Cuts the missing trials into batches, lazily."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from biomedpy.data.dataset import Dataset
from biomedpy.engines import ENGINES
from biomedpy.execution.local.processes import TINY_SECONDS, is_small, threads_would_queue
from biomedpy.execution.worker import SplitTrials
from biomedpy.exploration.plan import Plan
from biomedpy.store.rows import BatchResult
from biomedpy.store.writer import RunWriter

MAX_TRIALS = 1000
_MAX_BYTES = 16_000_000  # of results


@dataclass
class Batch:
    """One Dask task: trials on one dataset, and on one split unless the splits are too quick for a task each."""

    dataset: Dataset
    splits: list[SplitTrials] = field(default_factory=list)
    trials: int = 0
    seconds: float = 0.0  # estimated
    losses: int = 0  # workers that died or left under it
    alone: bool = False  # its workers kept dying, so nothing else may run beside it
    has_code: bool = False  # a user's, which must run in a child process
    holds_gil: bool = False  # so it is quicker in one

    @property
    def is_tiny(self) -> bool:
        """Whether its trials spend more time in Python than in kernels."""
        return self.seconds < TINY_SECONDS * self.trials

    def singles(self) -> list["Batch"]:
        return [
            replace(
                self, splits=[trials._replace(recipes=[recipe])], trials=1, seconds=self.seconds / self.trials, losses=0
            )
            for trials in self.splits
            for recipe in trials.recipes
        ]


class Pace:
    """How long users' estimators really take. Until one has been timed, each of its trials is a batch."""

    def __init__(self) -> None:
        self._seconds: dict[tuple[Dataset, str], float] = {}
        self._measured = self._estimated = 1.0

    @property
    def ratio(self) -> float:
        """Of measured to estimated time."""
        return self._measured / self._estimated

    def seconds(self, dataset: Dataset, label: str) -> float:
        return self._seconds.get((dataset, label), math.inf)

    def observe(self, batch: Batch, batch_result: BatchResult) -> None:
        if batch.has_code:
            labels = {key: recipe.label for trials in batch.splits for key, recipe in trials.recipes}
            for key, seconds in batch_result.timings():
                earlier = self._seconds.get(timed := (batch.dataset, labels[key]), seconds)
                self._seconds[timed] = earlier + (seconds - earlier) / 8
                self._measured += seconds
            self._estimated += batch.seconds


def batch_seconds(threads: int, seconds_left: float) -> float:
    """Longer on a large cluster, to spare the scheduler, and shorter near the end, so that workers finish together."""
    longest = min(max(threads / 10, 2), 30)
    return min(max(seconds_left / (8 * max(threads, 1)), 0.05), longest)


def missing_batches(plan: Plan, writer: RunWriter, target_seconds: Callable[[], float], pace: Pace) -> Iterator[Batch]:
    batch, size, room = Batch(plan.datasets[0]), 0, target_seconds()
    has_twins, wants_processes = len(plan.prepare.values["balance"]) > 1, threads_would_queue(plan)
    for position, (study, split) in enumerate(plan.splits()):
        key, previous, sized = writer.split_key(position), None, study.cut(split.inner[1]) if split.inner else study
        for recipe_key, recipe in writer.missing(key):
            is_twin = has_twins and previous is not None and recipe.differs_only_in_balance(previous)
            previous = recipe
            recipe, seconds = plan.with_code(recipe), sized.seconds(recipe)
            expected = pace.seconds(study.dataset, recipe.label) if recipe.code else seconds
            full = expected > room or batch.trials >= MAX_TRIALS or size > _MAX_BYTES
            if batch.dataset is not study.dataset or (full and not is_twin):
                if batch.trials:
                    yield batch
                batch, size, room = Batch(study.dataset), 0, target_seconds()
            if not batch.splits or batch.splits[-1].split_key != key:
                batch.splits.append(SplitTrials(key, split, [], plan.keep_large))
            batch.splits[-1].recipes.append((recipe_key, recipe))
            batch.trials += 1
            batch.seconds += seconds
            batch.has_code |= recipe.code is not None
            batch.holds_gil |= wants_processes and (
                seconds < TINY_SECONDS or (ENGINES[recipe.algorithm].holds_gil and is_small(study))
            )
            size, room = size + sized.stored_bytes(recipe), room - expected
    if batch.trials:
        yield batch
