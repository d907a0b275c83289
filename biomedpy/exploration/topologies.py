"""The `network` section."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, cast

from biomedpy._utils.settings import Setting, whole
from biomedpy.exploration.document import Node
from biomedpy.exploration.spaces import Drawn, Range, Values, draws
from biomedpy.exploration.values import alternatives, distinct, is_range, listed, searched, single

MAX_LAYERS = 32
MAX_NEURONS = 10_000
MAX_TOPOLOGIES = 1_000_000

_LAYERS = Setting(1, whole(0, MAX_LAYERS), "how many hidden layers")
_NEURONS = Setting(8, whole(1, MAX_NEURONS), "neurons in a hidden layer")
NETWORK = {
    "outputs": Setting(None, whole(1, 1000), "1 or 2 for two classes, else one per class"),
    "activation": Setting("sigmoid", Literal["sigmoid", "tanh", "relu"], "of the hidden neurons"),
}


@dataclass(frozen=True)
class _Topologies(Drawn):
    depths: Values
    widths: list[Values]

    def draws(self, seed: int, name: str) -> Iterator[str]:
        layers = (draws(values, seed, f"neurons {number}") for number, values in enumerate(self.widths, 1))
        return (
            _name(widths[:depth]) for depth, *widths in zip(draws(self.depths, seed, "layers"), *layers, strict=True)
        )


def read_network(section: Node) -> dict[str, Values]:
    keys = section.mapping("network", ["layers", "neurons", "hidden", *NETWORK])
    if "hidden" not in keys:
        hidden = _combinations(keys)
    elif "layers" in keys or "neurons" in keys:
        raise keys["hidden"].error("network.hidden gives whole topologies. Use either it, or layers and neurons.")
    else:
        topologies = [_exact(item) for item in listed(keys["hidden"], "network.hidden")]
        hidden = distinct(topologies, keys["hidden"], "network.hidden")
    others = {name: alternatives(keys.get(name), f"network.{name}", setting) for name, setting in NETWORK.items()}
    return {"hidden": hidden, **others}


def _name(widths: Any) -> str:
    return "x".join(map(str, widths)) or "linear"


def _exact(node: Node) -> str:
    if is_range(node):
        raise node.error("network.hidden lists whole topologies. Give the range to network.neurons.")
    layers = node.items()
    if not isinstance(node.value, list):
        text = node.text("network.hidden").lower()
        if text == "linear":
            return text
        if not re.fullmatch(r"\d+( ?x ?\d+)*", text):
            raise node.error(f"network.hidden cannot be {text}. Write a topology like 8, 18x8 or linear.")
        layers = [Node(width, node.file, node.line) for width in text.split("x")]
    if len(layers) > MAX_LAYERS:
        raise node.error(f"network.hidden has {len(layers)} layers, and the limit is {MAX_LAYERS}.")
    return _name(single(layer, "a layer of network.hidden", _NEURONS) for layer in layers)


def _combinations(keys: dict[str, Node]) -> Values:
    depths = searched(keys.get("layers"), "network.layers", _LAYERS)
    deepest = int(depths.high) if isinstance(depths, Range) else max(cast(list[int], depths))
    widths = _widths(keys.get("neurons"), deepest)
    lists = [values for values in widths if isinstance(values, list)]
    if isinstance(depths, Drawn) or len(lists) < len(widths):
        return _Topologies(depths, widths)
    count = sum(math.prod(map(len, lists[:depth])) for depth in depths)
    if count > MAX_TOPOLOGIES:
        raise keys["neurons"].error(
            f"this makes {count:,} topologies, and the limit is {MAX_TOPOLOGIES:,}. List fewer layers or widths."
        )
    return [_name(topology) for depth in depths for topology in itertools.product(*lists[:depth])]


def _widths(neurons: Node | None, deepest: int) -> list[Values]:
    """For each layer."""
    is_by_layer = neurons is not None and isinstance(neurons.value, dict) and not is_range(neurons)
    if neurons is None or not is_by_layer:
        return [searched(neurons, "network.neurons", _NEURONS)] * deepest
    numbers = [str(layer) for layer in range(1, deepest + 1)]
    for number, node in neurons.value.items():
        if number not in numbers:
            raise node.error(f"network.neurons has a layer {number}, but network.layers ends at {deepest}. Change one.")
    for number in numbers:
        if number not in neurons.value:
            raise neurons.error(f"network.neurons lacks layer {number}. Add it, or lower network.layers.")
    return [searched(neurons.value[number], "network.neurons", _NEURONS) for number in numbers]
