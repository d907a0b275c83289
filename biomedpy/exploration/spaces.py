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
    generator = random.Random(seed_from(seed, "search", name))  # only `random()` is the same in every Python
    points = [generator.random()]
    yield points[0]
    while True:
        parts = 2 * len(points)
        empty_parts = [int(point * parts) ^ 1 for point in points]  # the other half of each point's old part
        for empty in sorted(empty_parts, key=lambda _: generator.random()):
            points.append((empty + generator.random()) / parts)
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
        is_whole = isinstance(self.low, int)
        low, high = (self.low - 0.5, self.high + 0.5) if is_whole else (self.low, self.high)
        for share in evenly(seed, name):
            if self.log:
                value = low ** (1 - share) * high**share
                scale = min(value, high - low)
            else:
                value = low * (1 - share) + high * share
                scale = high - low
            rounded = round(value) if is_whole else _three_digits(value, scale)
            yield min(max(rounded, self.low), self.high)


def _three_digits(value: float, scale: float) -> float:
    """They are readable, and hide the last bit of a power, which differs between systems."""
    return round(value, 2 - math.floor(math.log10(scale))) + 0.0  # never -0.0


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

    def example(self, generator: random.Random) -> dict[str, Any]:
        return {name: generator.choice(values) for name, values in self.values.items()}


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
        values = {}
        for name in self.given:
            by_spelling = {repr(point[name]): point[name] for point in self}  # 1 is not 1.0
            drawn = list(by_spelling.values())
            values[name] = sorted(drawn) if name in self.ranges else drawn
        return values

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

    def example(self, generator: random.Random) -> dict[str, Any]:
        return generator.choice(self._points)


Space = Product | Sampled
