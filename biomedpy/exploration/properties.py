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


def is_properties(text: str) -> bool:
    return bool(re.search(r"^[ \t]*explore\.[\w.]+[ \t]*[=:]", text, re.MULTILINE | re.IGNORECASE))


def parse_properties(text: str, file: str) -> tuple[Node, Node | None]:
    """The tree, and the number of inputs that the file expects, which YAML has no key for."""

    def branch(value: Any, like: Node | None = None) -> Node:
        return Node(value, file, like.line if like else 1)

    entries: dict[str, Node] = {}
    seen: dict[str, Node] = {}
    for key, node in _entries(text, file):
        if (first := seen.setdefault(_meaning(key), node)) is not node:
            raise node.error(f"explore.{key} is given twice, here and on line {first.line}. Keep one.")
        entries[key] = node
    for key in ("trainingsets", "trainengines"):
        if key not in entries:
            raise branch(None).error(f"explore.{key} is missing. Add it.")
    datasets, inputs, listed = (
        entries.pop("trainingsets"),
        entries.pop("neurons.input", None),
        entries.pop("trainengines"),
    )
    engines: dict[str, dict[str, Node]] = {item.text("an engine").lower(): {} for item in listed.items()}
    network = {"outputs": entries.pop("neurons.output")} if "neurons.output" in entries else {}
    layers, training = {}, {}
    for key, node in entries.items():
        owner, _, rest = key.partition(".")
        if match := re.fullmatch(r"neurons\.layer\.0*(\d{1,2})", key):
            layers[match[1]] = node
        elif key.replace("_", "") in _SETTINGS:
            training[_SETTINGS[key.replace("_", "")]] = node
        elif owner in ENGINES and rest.replace("_", "") in _SETTINGS:
            if not (users := [name for name in engines if _inherits(name, owner)]):
                raise node.error(f"explore.{key} is for an engine that trainengines lacks. Remove it, or add {owner}.")
            for name in users:
                if name == owner or f"{name}.{rest}" not in entries:
                    engines[name][_SETTINGS[rest.replace("_", "")]] = node
        else:
            known = [*_STRUCTURE, *_SETTINGS, *(f"{engine}.{name}" for engine in engines for name in _SETTINGS)]
            raise node.error(f"explore.{key} is not a known key. {suggest(key, known)}")
    if layers:
        first = next(iter(layers.values()))
        network |= {
            "layers": branch([branch(str(n + 1), first) for n in range(len(layers))], first),
            "neurons": branch(layers, first),
        }
    tree = {
        "datasets": datasets,
        "engines": branch({name: branch(settings, listed) for name, settings in engines.items()}, listed),
        "training": branch(training),
        "prepare": branch({"scale": branch("none")}),  # this and tanh are Encog's defaults
    }
    if any(ENGINES[name].has_network for name in engines if name in ENGINES):
        tree["network"] = branch(network | {"activation": branch("tanh")})
    return branch(tree), inputs


def _inherits(name: str, owner: str) -> bool:
    """ffsaroc is ffsa with another error, and Biomedtk gives it ffsa's settings."""
    return name.startswith(owner) and name in ENGINES and ENGINES[name].train is ENGINES[owner].train


def _meaning(key: str) -> str:
    """The same for all spellings of a key, such as stop.epochs and epochs, or layer.01 and layer.1."""
    key = re.sub(r"_|(?<=\.)0+", "", key)
    owner, _, rest = key.partition(".")
    return f"{owner}.{_SETTINGS.get(rest, rest)}" if owner in ENGINES else _SETTINGS.get(key, key)


def _entries(text: str, file: str) -> Iterator[tuple[str, Node]]:
    pending, start = "", 0
    for number, line in enumerate([*text.splitlines(), ""], 1):
        line = line.strip()
        if not pending and (not line or line[0] in "#!"):
            continue
        pending, start = pending + line, start if pending else number
        if pending.endswith("\\"):
            pending = pending[:-1]
            continue
        if not (match := re.fullmatch(r"explore\.([\w.]+)\s*[=:\s]\s*(.+)", pending, re.IGNORECASE)):
            raise Node(None, file, start).error("expected a line like `explore.stop.epochs = 200`.")
        yield match[1].lower(), Node([Node(part.strip(), file, start) for part in match[2].split(":")], file, start)
        pending = ""
