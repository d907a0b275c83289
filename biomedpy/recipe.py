"""One value for each preparation, network and training setting: all that tells two trials of a split apart."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple


class Prepare(NamedTuple):
    """What is fitted on a split's training rows. Recipes that agree on it share the prepared rows."""

    scale: str = "standard"
    select: int | None = None


class Topology(NamedTuple):
    hidden: str  # such as 18x8, or linear
    outputs: int | None = None
    activation: str = "sigmoid"

    def sizes(self, inputs: int, classes: int) -> tuple[int, ...]:
        return inputs, *_widths(self.hidden), self.outputs or (1 if classes == 2 else classes)


@lru_cache(maxsize=4096)
def _widths(hidden: str) -> tuple[int, ...]:
    return () if hidden == "linear" else tuple(map(int, hidden.split("x")))


@dataclass(frozen=True)
class Recipe:
    label: str
    algorithm: str
    prepare: Prepare
    balance: str
    network: Topology | None
    settings: Mapping[str, Any]  # the engine's
    device: str = "cpu"

    def __getitem__(self, setting: str) -> Any:
        return self.settings[setting]

    def flat(self) -> dict[str, Any]:
        """As the store keeps it, and as its id hashes it."""
        identity = {"engine": self.label, "algorithm": self.algorithm, "device": self.device}
        network = self.network._asdict() if self.network else {}
        return {**identity, **self.prepare._asdict(), **network, **self.settings, "balance": self.balance}

    @classmethod
    def from_flat(cls, flat: Mapping[str, Any]) -> "Recipe":
        rest = dict(flat)
        label, algorithm, balance, device = map(rest.pop, ("engine", "algorithm", "balance", "device"))
        prepare = Prepare(*map(rest.pop, Prepare._fields))
        network = Topology(*map(rest.pop, Topology._fields)) if rest.keys() >= {*Topology._fields} else None
        return cls(label, algorithm, prepare, balance, network, rest, device)

    @property
    def family(self) -> tuple[Any, ...]:
        """Equal for recipes that differ in `balance` alone, whose trials may be twins."""
        return self.label, self.prepare, self.network, self.settings
