"""Names a trial of a user's estimator that runs far longer than its peers, since it may never end."""

import logging
from collections import Counter

from biomedpy._utils.text import duration
from biomedpy.data.dataset import Dataset
from biomedpy.engines.estimator import PREFIX
from biomedpy.execution.cluster.batching import Batch, Pace
from biomedpy.recipe import Recipe
from biomedpy.resampling.splits import Split

logger = logging.getLogger("biomedpy")

_TIMES_LONGER = 10  # than the longest trial of that estimator that has ended on that dataset
_SECONDS_WITHOUT_PEERS = 30
_NAMED_PER_ENGINE = 5


class Stragglers:
    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._named: set[tuple[Dataset, int]] = set()  # a configuration is named once, whatever its splits
        self._named_by_label: Counter[str] = Counter()

    def consider(self, batch: Batch, split_key: int, recipe_key: int, seconds: float) -> None:
        """Of a trial in that batch, which has run for so long."""
        [trials] = [each for each in batch.splits if each.split_key == split_key]
        recipe = dict(trials.recipes)[recipe_key]
        if (batch.dataset, recipe_key) in self._named or self._named_by_label[recipe.label] >= _NAMED_PER_ENGINE:
            return
        longest = self._pace.longest_seconds(batch.dataset, recipe.label)
        if longest is None:
            patience = float(_SECONDS_WITHOUT_PEERS)
            peers = "none of its trials there has ended yet"
        else:
            patience = _TIMES_LONGER * longest
            peers = f"its other trials there took {duration(longest)} at most"
        if seconds <= patience:
            return
        self._named.add((batch.dataset, recipe_key))
        self._named_by_label[recipe.label] += 1
        if recipe.code and recipe.code.time_limit:
            advice = (
                "Its time_limit starts only with training: look for a hang in an import, or in a thread of its own."
            )
        else:
            advice = f"To stop such trials, add time_limit, in seconds, under engines.{recipe.label}."
        logger.warning(
            "A trial of %s has run for %s on %s (%s), and %s. Still waiting. %s",
            _configuration(recipe),
            duration(seconds),
            batch.dataset.name,
            _place(trials.split),
            peers,
            advice,
        )


def _configuration(recipe: Recipe) -> str:
    parameters = [
        f"{name.removeprefix(PREFIX)} = {value}" for name, value in recipe.settings.items() if name.startswith(PREFIX)
    ]
    return f"{recipe.label} with {', '.join(parameters)}" if parameters else recipe.label


def _place(split: Split) -> str:
    parts = [f"repeat {split.repeat}"]
    if split.fold:
        parts.append(f"fold {split.fold}")
    if split.inner:
        parts.append(f"inner fold {split.inner[0]}")
    return ", ".join(parts)
