"""The combinations of settings that an engine is trained with."""

import itertools
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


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
