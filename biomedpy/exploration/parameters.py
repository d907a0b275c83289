"""An estimator's `params`. No setting of ours says what they mean, so they keep the types that they were written in."""

import re
from typing import Any

import numpy as np

from biomedpy.exploration.document import Node
from biomedpy.exploration.spaces import Values
from biomedpy.exploration.values import distinct, is_range, read_range

_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_LONGEST_NUMBER = 100  # characters
_NUMBER = re.compile(r"[-+]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?\.inf|\.nan", re.IGNORECASE)


def read_parameters(section: Node, name: str) -> dict[str, Values]:
    return {key: _values(node, f"{name}.{key}") for key, node in section.mapping(name).items()}


def _values(node: Node, name: str) -> Values:
    if is_range(node):
        return read_range(node, name, _typed)
    if node.value == [] and not isinstance(node.original, tuple):
        raise node.error(f"{name} is an empty list. Give a value, or remove the line. A list as the value is [[]].")
    for item in node.items():
        if is_range(item):
            raise item.error(f"{name} has a range inside a list. Give one range, or list values.")
    # From Python, a tuple is one value, as in hidden_layer_sizes=(10, 10).
    values = [node.original] if isinstance(node.original, tuple) else list(map(_typed, node.items()))
    distinct([repr(value) for value in values if isinstance(value, str | int | float | None)], node, name)
    return values


def _typed(node: Node) -> Any:
    if node.line is None:
        return node.original.item() if isinstance(node.original, np.generic) else node.original
    if isinstance(node.value, list):
        return list(map(_typed, node.value))
    if isinstance(node.value, dict):
        return {_scalar(key): _typed(child) for key, child in node.value.items()}
    return node.value if node.value is None or node.quoted else _scalar(node.value)


def _scalar(text: str) -> Any:
    if text == "None":
        return None
    if len(text) > _LONGEST_NUMBER or not _NUMBER.fullmatch(text):
        return _WORDS.get(text.lower(), text)
    if re.fullmatch(r"[-+]?[\d_]+", text):
        return int(text)
    return float(re.sub(r"\.(?=[iInN])", "", text))  # YAML writes .inf and .nan
