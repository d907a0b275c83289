"""One value for each preparation, network and training setting: all that tells two trials of a split apart."""

import fnmatch
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple


class ColumnSet(NamedTuple):
    name: str
    patterns: tuple[str, ...] | None  # None for all
    found: str  # stands for the features that match, which the table's fingerprint does not settle
    size: int = 0  # the most that match in any dataset

    def among(self, names: Sequence[str]) -> list[int]:
        if self.patterns is None:
            return list(range(len(names)))
        return sorted({column for pattern in self.patterns for column in matching(pattern, names)})


def matching(pattern: str, names: Sequence[str]) -> list[int]:
    """`*` is the only wildcard, since brackets and question marks occur in names. Case counts only if it has to."""
    if pattern in names:
        return [names.index(pattern)]
    wildcard = re.compile(fnmatch.translate(re.sub(r"[?[]", r"[\g<0>]", pattern)), re.IGNORECASE)
    return [column for column, name in enumerate(names) if wildcard.match(name)]


class Prepare(NamedTuple):
    """What is fitted on a split's training rows. Recipes that agree on it share the prepared rows."""

    scale: str = "standard"
    select: int | None = None
    columns: ColumnSet | None = None
    screen: int | None = None
    gaps: str = "fill"

    def flat(self) -> dict[str, Any]:
        """Beyond the first two, only what is in use."""
        later = {name: value for name, value in self._asdict().items() if value != self._field_defaults[name]}
        named = {"columns": self.columns.name, "_columns": self.columns[1:]} if self.columns else {}
        return {"scale": self.scale, "select": self.select} | later | named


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
    code: Any = field(default=None, compare=False)  # a user's estimator, which travels to workers and is never stored

    def __getitem__(self, setting: str) -> Any:
        return self.settings[setting]

    def flat(self) -> dict[str, Any]:
        """As the store keeps it, and as its id hashes it. The results leave out names that start with `_`."""
        identity = {"engine": self.label, "algorithm": self.algorithm, "device": "cpu"}  # stored ids hash the device
        network = self.network._asdict() if self.network else {}
        return {**identity, **self.prepare.flat(), **network, **self.settings, "balance": self.balance}

    @classmethod
    def from_flat(cls, flat: Mapping[str, Any]) -> "Recipe":
        rest = dict(flat)
        label, algorithm, balance = map(rest.pop, ("engine", "algorithm", "balance"))
        rest.pop("device", None)
        if "_columns" in rest:
            patterns, *others = rest.pop("_columns")
            rest["columns"] = ColumnSet(rest["columns"], patterns and tuple(patterns), *others)
        prepare = Prepare(**{name: rest.pop(name) for name in Prepare._fields if name in rest})
        network = Topology(*map(rest.pop, Topology._fields)) if rest.keys() >= {*Topology._fields} else None
        return cls(label, algorithm, prepare, balance, network, rest)

    @property
    def family(self) -> tuple[Any, ...]:
        """Equal for recipes that differ in `balance` alone, whose trials may be twins."""
        return (
            self.label,
            self.prepare,
            self.network,
            self.settings,
            [*map(type, self.settings.values())],
        )  # 1 is not 1.0
