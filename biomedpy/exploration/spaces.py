"""The combinations of settings that an engine is trained with: all of them, or a sample."""

import itertools
import math
import random
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from biomedpy._utils.hashing import seed_from

_DRAWS_PER_SAMPLE = 64  # after which a space counts as used up


def evenly(seed: int, name: str) -> Iterator[float]:
    """Numbers from 0 to 1, of which the first 2^k fall one into each of 2^k equal parts.

    The order within each doubling is random, and differs by `name`, so settings do not move together.
    """
    chance = random.Random(seed_from(seed, "search", name))  # only `random()` is the same in every Python
    points = [chance.random()]
    yield points[0]
    while True:
        parts = 2 * len(points)
        for empty in sorted((int(point * parts) ^ 1 for point in points), key=lambda _: chance.random()):
            points.append((empty + chance.random()) / parts)
            yield points[-1]


class Drawn(ABC):
    """A setting's values, where there are too many to list."""

    @abstractmethod
    def draws(self, seed: int, name: str) -> Iterator[Any]: ...


Values = list[Any] | Drawn


def draws(values: Values, seed: int, name: str) -> Iterator[Any]:
    """Draw number i depends on nothing but these arguments and i."""
    if isinstance(values, Drawn):
        return values.draws(seed, name)
    if len(values) == 1:
        return itertools.repeat(values[0])
    return (values[int(share * len(values))] for share in evenly(seed, name))


@dataclass(frozen=True)
class Range(Drawn):
    low: float  # whole ends give whole numbers
    high: float
    log: bool

    def draws(self, seed: int, name: str) -> Iterator[Any]:
        whole = isinstance(self.low, int)
        low, high = (self.low - 0.5, self.high + 0.5) if whole else (self.low, self.high)
        for share in evenly(seed, name):
            value = low ** (1 - share) * high**share if self.log else low * (1 - share) + high * share
            # Three digits are readable, and hide the last bit of a power, which differs between systems.
            scale = min(value, high - low) if self.log else high - low
            rounded = round(value) if whole else round(value, 2 - math.floor(math.log10(scale))) + 0.0
            yield min(max(rounded, self.low), self.high)


@dataclass(frozen=True)
class Product:
    """Every combination of the settings' values, listed lazily."""

    values: dict[str, list[Any]]

    @property
    def size(self) -> int:
        return math.prod(map(len, self.values.values()))

    @property
    def axes(self) -> tuple[str, ...]:
        return tuple(name for name, values in self.values.items() if len(values) > 1)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.values, values, strict=True)) for values in itertools.product(*self.values.values()))

    def example(self, chance: random.Random) -> dict[str, Any]:
        return {name: chance.choice(values) for name, values in self.values.items()}


@dataclass(frozen=True)
class Sampled:
    """The first `samples` different combinations that are drawn. More samples therefore keep the earlier ones."""

    given: dict[str, Values]
    samples: int
    seed: int

    @cached_property
    def _points(self) -> list[dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        drawn = zip(*(draws(values, self.seed, name) for name, values in self.given.items()), strict=True)
        for number, values in enumerate(drawn, 1):
            found.setdefault(repr(values), dict(zip(self.given, values, strict=True)))
            if len(found) == self.samples or number > _DRAWS_PER_SAMPLE * len(found):
                break
        return list(found.values())

    @cached_property
    def values(self) -> dict[str, list[Any]]:
        """Those that were drawn."""
        found = {name: [*{repr(point[name]): point[name] for point in self}.values()] for name in self.given}
        return {name: sorted(each) if name in self.ranges else each for name, each in found.items()}

    @cached_property
    def ranges(self) -> dict[str, Range]:
        return {name: values for name, values in self.given.items() if isinstance(values, Range)}

    @property
    def size(self) -> int:
        return len(self._points)

    @property
    def axes(self) -> tuple[str, ...]:
        return Product(self.values).axes

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self._points)

    def example(self, chance: random.Random) -> dict[str, Any]:
        return chance.choice(self._points)


Space = Product | Sampled
