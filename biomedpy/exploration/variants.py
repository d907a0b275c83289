"""The `engines` and `training` sections."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from biomedpy.engines import ENGINES
from biomedpy.engines.estimator import KEY
from biomedpy.errors import suggest
from biomedpy.exploration.classifiers import UserCode, read_classifier
from biomedpy.exploration.document import Node
from biomedpy.exploration.revisions import current_revisions
from biomedpy.exploration.spaces import Product, Sampled, Space, Values
from biomedpy.exploration.topologies import read_network
from biomedpy.exploration.values import searched
from biomedpy.recipe import Recipe


@dataclass(frozen=True)
class Variant:
    """An engine under its label, with the alternatives of each of its network and training settings."""

    label: str
    algorithm: str
    space: Space
    node: Node
    code: UserCode | None = None

    def recipe(self, prepare: dict[str, Any], settings: dict[str, Any]) -> Recipe:
        identity = {"engine": self.label, "algorithm": self.algorithm}
        code = {"_code": self.code.identify(settings)} if self.code else {}
        flat = identity | prepare | settings | code
        return Recipe.from_flat(flat | current_revisions(flat))


class Sampling(NamedTuple):
    samples: int | None = None
    seed: int = 0
    shared: Mapping[str, Values] = MappingProxyType({})  # ranges of `prepare`, which are drawn with each engine's own

    def space(self, values: dict[str, Values], label: str, node: Node) -> Space:
        values = {**values, **self.shared}
        listed = Product({name: each for name, each in values.items() if isinstance(each, list)})
        drawn = [name for name in values if name not in listed.values]
        if self.samples is not None and (drawn or listed.size > self.samples):
            return Sampled(values, self.samples, self.seed)
        if drawn:
            raise node.error(
                f"{label} has a range for {drawn[0].removeprefix('param_')}, so say how many configurations to draw. "
                "Add the line `search: {samples: 30}`."
            )
        return listed


_FULL = Sampling()


def read_variants(
    engines: Node, training: Node, network: Node, search: Sampling = _FULL, folder: Path = Path()
) -> list[Variant]:
    entries = [_entry(label, node) for label, node in _labelled(engines).items()]
    algorithms = list(dict.fromkeys(algorithm for _, algorithm, _, _ in entries))
    shared = training.mapping("training")
    _check_keys(shared, algorithms, "training")
    alike = [
        name for _, name, given, _ in entries if "objective" not in given and "objective" in ENGINES[name].settings
    ]
    for first, second in combinations(dict.fromkeys(alike) if "objective" in shared else (), 2):
        if ENGINES[first].train is ENGINES[second].train:
            raise shared["objective"].error(
                f"training.objective would make {first} and {second} the same, as they differ in nothing else. "
                f"Set it for one engine: engines: {{{first}: {{}}, {second}: {{objective: pauc}}}}."
            )
    if network.value and not any(ENGINES[algorithm].has_network for algorithm in algorithms):
        raise network.error(f"network is not used by {_either(algorithms)}. Remove it, or add an engine such as ffbp.")
    topology = read_network(network)

    variants = []
    for label, algorithm, given, node in entries:
        code, values = None, dict(topology) if ENGINES[algorithm].has_network else {}
        if KEY in given:
            code, values = read_classifier(given, label, folder)
        else:
            _check_keys(given, [algorithm], f"engines.{label}")
        for name, setting in ENGINES[algorithm].settings.items():
            where = f"engines.{label}.{name}" if name in given else f"training.{name} (for {label})"
            values[name] = searched(given.get(name, shared.get(name)), where, setting)
        variants.append(Variant(label, algorithm, search.space(values, label, node), node, code))
    return variants


def _labelled(engines: Node) -> dict[str, Node]:
    """A mapping, or a list whose items are names or mappings."""
    labelled: dict[str, Node] = {}
    for item in engines.items():
        found = item.value
        if not isinstance(found, dict):
            found = {item.text("an engine"): Node(None, item.file, item.line)}
        for label, node in found.items():
            if label in labelled:
                raise node.error(f"engines lists {label} twice. Remove one, or label it: other: {{engine: {label}}}.")
            labelled[label] = node
    if not labelled:
        raise engines.error(f"engines is empty. Choose from {', '.join(ENGINES)}.")
    return labelled


def _entry(label: str, node: Node) -> tuple[str, str, dict[str, Node], Node]:
    given = dict(node.mapping(f"engines.{label}"))
    if KEY in given:
        for key in given.keys() - {KEY, "params"}:
            raise given[key].error(f"engines.{label} takes estimator and params, and no {key}. Move it under params.")
        return label, KEY, given, node
    named = given.pop("engine", None)
    algorithm = (named.text("engine") if named else label).lower()
    if algorithm == KEY or ("params" in given and algorithm not in ENGINES):
        raise node.error(f"engines.{label} needs `estimator:` under it, with a classifier's import path.")
    if algorithm not in ENGINES:
        variant = " A label of your own needs `engine:` or `estimator:` under it." if given and not named else ""
        raise (named or node).error(f"{algorithm} is not an engine. {suggest(algorithm, ENGINES)}{variant}")
    if label in ENGINES and label != algorithm and ENGINES[label].has_network:  # the papers' tables go by these labels
        raise node.error(f"the label {label} is another engine's name. Choose a label of your own.")
    return label if named else algorithm, algorithm, given, node


def _check_keys(keys: dict[str, Node], algorithms: list[str], section: str) -> None:
    known = dict.fromkeys(name for algorithm in algorithms for name in ENGINES[algorithm].settings)
    for key, node in keys.items():
        if key not in known:
            misplaced = key in ("layers", "neurons", "hidden", "outputs", "activation")
            remedy = suggest(key, known) if known else "Give it under an estimator's params."
            remedy = "It belongs under network." if misplaced else remedy
            raise node.error(f"{section}.{key} is not a setting of {_either(algorithms)}. {remedy}")


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
