"""The `network` section."""

import itertools
import math
import re
from typing import Any, Literal

from biomedpy.exploration.document import Node
from biomedpy.exploration.values import alternatives, distinct, listed, single
from biomedpy.settings import Setting, whole

MAX_LAYERS = 32
MAX_NEURONS = 10_000
MAX_TOPOLOGIES = 1_000_000

_LAYERS = Setting(1, whole(0, MAX_LAYERS), "how many hidden layers")
_NEURONS = Setting(8, whole(1, MAX_NEURONS), "neurons in a hidden layer")
NETWORK = {
    "outputs": Setting(None, whole(1, 1000), "1 or 2 for two classes, else one per class"),
    "activation": Setting("sigmoid", Literal["sigmoid", "tanh", "relu"], "of the hidden neurons"),
}


def read_network(section: Node) -> dict[str, list[Any]]:
    keys = section.mapping("network", ["layers", "neurons", "hidden", *NETWORK])
    if "hidden" not in keys:
        hidden = _combinations(keys)
    elif "layers" in keys or "neurons" in keys:
        raise keys["hidden"].error("network.hidden gives whole topologies. Use either it, or layers and neurons.")
    else:
        hidden = distinct(
            [_exact(item) for item in listed(keys["hidden"], "network.hidden")], keys["hidden"], "network.hidden"
        )
    return {"hidden": hidden} | {
        name: alternatives(keys.get(name), f"network.{name}", NETWORK[name]) for name in NETWORK
    }


def _name(widths: Any) -> str:
    return "x".join(map(str, widths)) or "linear"


def _exact(node: Node) -> str:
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


def _combinations(keys: dict[str, Node]) -> list[str]:
    depths, neurons = alternatives(keys.get("layers"), "network.layers", _LAYERS), keys.get("neurons")
    if neurons and isinstance(neurons.value, dict):
        numbers = [str(layer + 1) for layer in range(max(depths))]
        for number, node in neurons.value.items():
            if number not in numbers:
                raise node.error(
                    f"network.neurons has a layer {number}, but network.layers ends at {max(depths)}. Change one."
                )
        if absent := [number for number in numbers if number not in neurons.value]:
            raise neurons.error(f"network.neurons lacks layer {absent[0]}. Add it, or lower network.layers.")
        widths = [alternatives(neurons.value[number], "network.neurons", _NEURONS) for number in numbers]
    else:
        widths = [alternatives(neurons, "network.neurons", _NEURONS)] * max(depths)
    if (count := sum(math.prod(map(len, widths[:depth])) for depth in depths)) > MAX_TOPOLOGIES:
        raise keys["neurons"].error(
            f"this makes {count:,} topologies, and the limit is {MAX_TOPOLOGIES:,}. List fewer layers or widths."
        )
    return [_name(topology) for depth in depths for topology in itertools.product(*widths[:depth])]
