"""Biomedtk's properties files, translated into the tree that a YAML file gives."""

import re
from collections.abc import Iterator
from typing import Any

from biomedpy.engines import ENGINES
from biomedpy.errors import suggest
from biomedpy.exploration.document import Node

_ALIASES = {"stop.epochs": "epochs", "stop.error": "stop_error", "learnrate": "learning_rate"}
_SETTINGS = {name.replace("_", ""): name for engine in ENGINES.values() for name in engine.settings} | _ALIASES
_STRUCTURE = ("trainingsets", "trainengines", "neurons.input", "neurons.output", "neurons.layer.01")
_LAYER = re.compile(r"neurons\.layer\.0*(\d{1,2})")
_LINE = re.compile(r"explore\.([\w.]+)\s*[=:\s]\s*(.+)", re.IGNORECASE)

Entries = dict[str, Node]  # by key, without `explore.`


def is_properties(text: str) -> bool:
    return bool(re.search(r"^[ \t]*explore\.[\w.]+[ \t]*[=:]", text, re.MULTILINE | re.IGNORECASE))


def parse_properties(text: str, file: str) -> tuple[Node, Node | None]:
    """The tree, and the number of inputs that the file expects, which YAML has no key for."""
    top = Node(None, file, 1)
    entries = _distinct_entries(text, file)
    for key in ("trainingsets", "trainengines"):
        if key not in entries:
            raise top.error(f"explore.{key} is missing. Add it.")
    datasets = entries.pop("trainingsets")
    listed_engines = entries.pop("trainengines")
    inputs = entries.pop("neurons.input", None)
    network = _take_network(entries)
    names = [item.text("an engine").lower() for item in listed_engines.items()]
    training, engines = _settings(entries, names)

    tree = {
        "datasets": datasets,
        "engines": _at(listed_engines, {name: _at(listed_engines, own) for name, own in engines.items()}),
        "training": _at(top, training),
        "prepare": _at(top, {"scale": _at(top, "none")}),  # this and tanh are Encog's defaults
    }
    if any(ENGINES[name].has_network for name in names if name in ENGINES):
        tree["network"] = _at(top, network | {"activation": _at(top, "tanh")})
    return _at(top, tree), inputs


def _at(place: Node, value: Any) -> Node:
    return Node(value, place.file, place.line)


def _take_network(entries: Entries) -> Entries:
    """Removes the keys of the topology, and gives them as the `network` section."""
    network = {}
    if "neurons.output" in entries:
        network["outputs"] = entries.pop("neurons.output")
    layers = {}
    for key in list(entries):
        match = _LAYER.fullmatch(key)
        if match:
            layers[match[1]] = entries.pop(key)
    if layers:
        first = next(iter(layers.values()))
        network["layers"] = _at(first, [_at(first, str(depth)) for depth in range(1, len(layers) + 1)])
        network["neurons"] = _at(first, layers)
    return network


def _settings(entries: Entries, names: list[str]) -> tuple[Entries, dict[str, Entries]]:
    """Those that all engines share, and each one's own."""
    shared: Entries = {}
    own: dict[str, Entries] = {name: {} for name in names}
    for key, node in entries.items():
        owner, _, rest = key.partition(".")
        if _setting(key):
            shared[_setting(key)] = node
        elif owner in ENGINES and _setting(rest):
            users = [name for name in names if _inherits(name, owner)]
            if not users:
                raise node.error(f"explore.{key} is for an engine that trainengines lacks. Remove it, or add {owner}.")
            for name in users:
                if name == owner or f"{name}.{rest}" not in entries:
                    own[name][_setting(rest)] = node
        else:
            known = [*_STRUCTURE, *_SETTINGS, *(f"{name}.{setting}" for name in names for setting in _SETTINGS)]
            raise node.error(f"explore.{key} is not a known key. {suggest(key, known)}")
    return shared, own


def _setting(key: str) -> str:
    """Our name for it, or "" if it is none."""
    return _SETTINGS.get(key.replace("_", ""), "")


def _inherits(name: str, owner: str) -> bool:
    """ffsaroc is ffsa with another error, and Biomedtk gives it ffsa's settings."""
    return name.startswith(owner) and name in ENGINES and ENGINES[name].train is ENGINES[owner].train


def _distinct_entries(text: str, file: str) -> Entries:
    entries: Entries = {}
    by_meaning: Entries = {}
    for key, node in _entries(text, file):
        first = by_meaning.setdefault(_meaning(key), node)
        if first is not node:
            raise node.error(f"explore.{key} is given twice, here and on line {first.line}. Keep one.")
        entries[key] = node
    return entries


def _meaning(key: str) -> str:
    """The same for all spellings of a key, such as stop.epochs and epochs, or layer.01 and layer.1."""
    key = re.sub(r"_|(?<=\.)0+", "", key)
    owner, _, rest = key.partition(".")
    return f"{owner}.{_SETTINGS.get(rest, rest)}" if owner in ENGINES else _SETTINGS.get(key, key)


def _entries(text: str, file: str) -> Iterator[tuple[str, Node]]:
    """A colon separates a key's alternatives."""
    for number, line in _logical_lines(text):
        match = _LINE.fullmatch(line)
        if not match:
            raise Node(None, file, number).error("expected a line like `explore.stop.epochs = 200`.")
        alternatives = [Node(part.strip(), file, number) for part in match[2].split(":")]
        yield match[1].lower(), Node(alternatives, file, number)


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each with the number of its first line. A backslash continues a line, and # or ! starts a comment."""
    pending, start = "", 0
    for number, line in enumerate([*text.splitlines(), ""], 1):
        line = line.strip()
        if not pending:
            if not line or line.startswith(("#", "!")):
                continue
            start = number
        pending += line
        if pending.endswith("\\"):
            pending = pending[:-1]
        else:
            yield start, pending
            pending = ""
