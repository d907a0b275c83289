"""The `split` section."""

import math

from biomedpy._utils.settings import Setting, whole
from biomedpy.exploration.document import Node
from biomedpy.exploration.sources import Source
from biomedpy.exploration.spaces import Product
from biomedpy.exploration.values import alternatives, single
from biomedpy.resampling.designs import SITES, SPLIT_KEYS, BySite, Design, keys_of_test_rows

MAX_DESIGNS = 10_000
MAX_SIMULATED_CELLS = 10**8

_REPEATS = Setting(1, whole(1, 10**8), "how many times to split afresh")
_INNER_FOLDS = Setting(None, whole(2, 100), "the folds of each split's training rows that choose a configuration")


def read_designs(section: Node, sources: list[Source]) -> tuple[list[list[Design]], int, int | None]:
    """Each source's ways to split, the repeats, and the inner folds."""
    keys = section.mapping("split", [*SPLIT_KEYS, "repeats", "inner_folds"])
    values = {name: alternatives(keys.get(name), f"split.{name}", key.setting) for name, key in SPLIT_KEYS.items()}
    given = {name: keys[name] for name in SPLIT_KEYS if values[name] != [None]}
    if (count := math.prod(map(len, values.values()))) > MAX_DESIGNS:
        raise section.error(f"split makes {count:,} combinations, and the limit is {MAX_DESIGNS:,}. List fewer values.")
    for name in given.keys() - {"validation_fraction", "prevalence"}:
        if None in values[name]:
            raise given[name].error(f"split.{name} cannot have none among its values. Remove it from the list.")
    if len(ways := _ways(given)) > 1:
        raise given[ways[1]].error(f"split has both {ways[0]} and {ways[1]}. Keep one.")
    for name in ("prevalence", "test_size"):
        if name in given and "train_size" not in given:
            raise given[name].error(f"split.{name} goes with train_size. Add that, or remove this.")
    if "train_size" in given and any(values["validation_fraction"]):
        raise given["validation_fraction"].error(
            "with train_size, the validation set is as large as the training set. "
            "Remove validation_fraction, or make it 0 for no validation set."
        )
    if all(_has_test_file(source) or source.test_fractions for source in sources):
        for name in given.keys() & keys_of_test_rows():
            raise given[name].error(f"split.{name} has no effect, as every dataset names its own test rows. Remove it.")
    repeats = single(keys["repeats"], "split.repeats", _REPEATS) if "repeats" in keys else 1
    inner = single(keys["inner_folds"], "split.inner_folds", _INNER_FOLDS) if "inner_folds" in keys else None
    return [_designs(source, values, given) for source in sources], repeats, inner


def _check_sites(source: Source, node: Node) -> None:
    name, table = source.dataset.name, source.dataset.table
    if table is None or table.sites is None:
        raise node.error(f"folds: sites needs the column of the sites. Add `site: COLUMN` to the dataset {name}.")
    if (tested := len(BySite().fold_numbers(table))) < 2:
        raise node.error(
            f"folds: sites needs two sites that have every class, and {name} has {tested}. "
            "Merge small sites, or give folds a number."
        )


def _ways(given: dict[str, Node]) -> list[str]:
    """The keys that exclude each other."""
    return [name for name in given if name == "train_size" or (SPLIT_KEYS[name].test_rows and name != "test_size")]


def _has_test_file(source: Source) -> bool:
    return bool(source.dataset.table and source.dataset.table.test_rows)


def _designs(source: Source, values: dict[str, list], given: dict[str, Node]) -> list[Design]:
    dataset = source.dataset
    if source.test_fractions:
        if ways := set(_ways(given)) - {"test_fraction"}:
            raise source.node.error(
                f"this name sets a test fraction, but split has {ways.pop()}. Write {dataset.name}."
            )
        values = values | {"test_fraction": list(source.test_fractions)}
    elif _has_test_file(source):
        values = values | {name: [None] for name in keys_of_test_rows()}
    elif "train_size" in given:
        if "test_size" not in given:
            raise given["train_size"].error(
                "split.train_size needs test_size, the rows of a balanced test set. Add it."
            )
    elif dataset.table is None:
        raise source.node.error("a simulated dataset has no size of its own. Give split a train_size and a test_size.")
    elif not given.keys() & keys_of_test_rows():
        values = values | {"test_fraction": [0.3]}
    if SITES in values["folds"]:
        _check_sites(source, given["folds"])
    if "prevalence" in given and len(dataset.classes) > 2:
        raise given["prevalence"].error(
            f"prevalence needs two classes, and {dataset.name} has {len(dataset.classes)}. Name its `positive` ones."
        )
    if dataset.table is None:
        cells = len(dataset.features) * (2 * max(values["train_size"]) + max(values["test_size"]))
        if cells > MAX_SIMULATED_CELLS:
            raise source.node.error(
                f"this draws {cells:,} values at once; the limit is {MAX_SIMULATED_CELLS:,}. Use fewer rows."
            )
    return list(dict.fromkeys(map(Design.of, Product(values))))
