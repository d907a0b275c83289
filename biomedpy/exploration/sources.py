"""The `datasets` section: bundled sets, users' tables and simulations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from biomedpy._utils.arguments import as_key, respelled
from biomedpy._utils.settings import Setting, whole
from biomedpy.data.bundled import BUNDLED, load_bundled
from biomedpy.data.dataset import Dataset
from biomedpy.data.load import load_table
from biomedpy.data.options import Option, Shape, TableOptions, table_options
from biomedpy.data.simulate import Gaussian
from biomedpy.data.table import Table
from biomedpy.data.verdict import Refusal
from biomedpy.errors import suggest
from biomedpy.exploration.document import Node
from biomedpy.exploration.values import alternatives, single
from biomedpy.outcomes.classes import Classes

_SIMULATION = {
    "simulate": Setting("gaussian", Literal["gaussian"], "the distribution"),
    "features": Setting(5, whole(1, 1000), "how many features"),
    "correlated": Setting(False, bool, "whether features correlate in blocks of five"),
}


@dataclass(frozen=True)
class Source:
    dataset: Dataset
    node: Node
    test_fractions: tuple[float, ...] = ()  # from names such as haber-30


def read_sources(section: Node, folder: Path) -> list[Source]:
    sources: dict[Any, Source] = {}
    refusals = []
    for entry in section.items():
        try:
            found = list(_entry(entry, folder))
        except Refusal as refusal:  # the other tables' come with it
            refusals.append(refusal)
            continue
        for source in found:
            key = source.dataset.name, *source.dataset.settings.values()
            sources[key] = _merged(sources[key], source) if key in sources else source
    if refusals:
        message = "\n".join(respelled(str(refusal), as_key) for refusal in refusals)
        notes = [note for refusal in refusals for note in refusal.notes]
        raise Refusal(f"{message}\nThose keys go under the dataset, in {section.place}.", notes)
    if not sources:
        raise section.error("datasets is empty. List a bundled set such as haber, or a table of your own.")
    return list(sources.values())


def _merged(earlier: Source, source: Source) -> Source:
    """One dataset may be named twice only with different test fractions, as haber-30 and haber-50."""
    fractions = earlier.test_fractions + source.test_fractions
    if not (earlier.test_fractions and source.test_fractions) or len(set(fractions)) < len(fractions):
        name = source.dataset.name
        raise source.node.error(f"two datasets are called {name}. Remove one, or give it a `name` of its own.")
    return replace(earlier, test_fractions=fractions)


def _entry(entry: Node, folder: Path) -> Iterator[Source]:
    if not isinstance(entry.value, dict):
        yield _named(entry)
    elif "simulate" in entry.value:
        yield from _simulated(entry)
    else:
        keys = entry.mapping("a dataset", ["name", "file", "label", *table_options(), "test_file", "simulate"])
        if "file" in keys:
            yield Source(_own_table(entry, keys, folder), entry)
        elif "name" in keys and keys.keys() <= {"name", "positive", "ignore"}:
            yield Source(_bundled(entry, keys["name"].text("name"), keys), entry)
        else:
            raise entry.error("this dataset needs `file`, the path of its table.")


def _named(entry: Node) -> Source:
    """A bundled set. Biomedtk's haber-30 also sets the percentage of test rows."""
    name = entry.text("a dataset")
    with_percent = re.fullmatch(r"(\w+)-([1-9]\d?)", name)
    if with_percent:
        return Source(_bundled(entry, with_percent[1], {}), entry, (int(with_percent[2]) / 100,))
    return Source(_bundled(entry, name, {}), entry)


def _simulated(entry: Node) -> Iterator[Source]:
    keys = entry.mapping("a simulated dataset", ["name", *_SIMULATION])
    values = {name: alternatives(keys.get(name), name, setting) for name, setting in _SIMULATION.items()}
    name = keys["name"].text("name") if "name" in keys else "gaussian"
    for features in values["features"]:
        for correlated in values["correlated"]:
            yield Source(Dataset(name, Gaussian(features, correlated)), entry)


def _option_value(node: Node, name: str, option: Option) -> Any:
    match option.shape:
        case Shape.TEXT if option.choices:
            return single(node, name, Setting(option.choices[0], Literal[option.choices], option.help))
        case Shape.TEXT:
            return node.text(name)
        case Shape.SWITCH:
            return single(node, name, Setting(False, bool, option.help))
        case Shape.TEXTS:
            return _texts(node, name)
        case Shape.TEXTS_BY_COLUMN:
            columns = node.mapping(f"{name}, as in {{glucose: [0]}},")
            return {column: _texts(words, column) for column, words in columns.items()}
        case Shape.VALUES_BY_COLUMN:
            what = f"{name}, as in {{load: {{Not detected: 0}}}},"
            return {column: _values(words.mapping(what)) for column, words in node.mapping(what).items()}


def _texts(node: Node | None, name: str) -> tuple[str, ...]:
    if node is None or node.value is None:
        return ()
    items = node.items()
    if name == "missing":  # an empty cell and `null` are missing anyway
        items = [item for item in items if item.value not in (None, "")]
    return tuple(item.text(f"each item of {name}") for item in items)


def _values(words: dict[str, Node]) -> dict[str, str]:
    """A word without a value becomes missing."""
    return {word: "" if value.value in (None, "") else value.text(word) for word, value in words.items()}


def _source(node: Node, key: str, folder: Path) -> Path | pd.DataFrame:
    if isinstance(node.value, pd.DataFrame):
        return node.value
    path = folder / Path(node.text(key).replace("\\", "/")).expanduser()
    if not path.is_file():
        raise node.error(
            f"there is no file {path}. Check its name; a relative path starts at the exploration's folder."
        )
    return path


def _own_table(entry: Node, keys: dict[str, Node], folder: Path) -> Dataset:
    if "label" not in keys:
        raise entry.error("this dataset needs `label`, the column that holds the class.")
    given = {name: _option_value(keys[name], name, option) for name, option in table_options().items() if name in keys}
    options = TableOptions.of(keys["label"].text("label"), **given)
    source = _source(keys["file"], "file", folder)
    test_file = _source(keys["test_file"], "test_file", folder) if "test_file" in keys else None
    default_name = source.stem if isinstance(source, Path) else "table"
    name = keys["name"].text("name") if "name" in keys else default_name
    table = load_table(source, options, test_file)
    files = tuple(str(path.absolute()) for path in (source, test_file) if isinstance(path, Path))
    return Dataset(name, table, table.options, files)


def _bundled(entry: Node, name: str, keys: dict[str, Node]) -> Dataset:
    if name.lower() not in BUNDLED:
        raise entry.error(
            f"{name} is not a bundled dataset. {suggest(name, BUNDLED)} "
            "For a table of your own, write {file: PATH, label: COLUMN}."
        )
    table = load_bundled(name.lower())
    ignored, positive = _texts(keys.get("ignore"), "ignore"), _texts(keys.get("positive"), "positive")
    if ignored:
        table = _without(table, ignored, keys["ignore"])
    if positive:
        table = _made_binary(table, positive, keys["positive"])
    return Dataset(name.lower(), table)


def _without(table: Table, ignored: tuple[str, ...], node: Node) -> Table:
    names = [feature.name for feature in table.features]
    for name in ignored:
        if name not in names:
            raise node.error(f"{table.source} has no column {name}. {suggest(name, names)}")
    kept = [column for column, name in enumerate(names) if name not in ignored]
    if not kept:
        raise node.error(f"this ignores every column of {table.source}. Keep at least one.")
    return replace(table, features=tuple(table.features[column] for column in kept), values=table.values[:, kept])


def _made_binary(table: Table, positive: tuple[str, ...], node: Node) -> Table:
    if not set(positive) < set(table.classes):
        raise node.error(f"positive must name some, but not all, of the classes {', '.join(table.classes)}.")
    is_positive = np.isin(table.classes, positive)
    classes = tuple(" or ".join(np.array(table.classes)[side]) for side in (~is_positive, is_positive))
    return replace(table, outcome=Classes(is_positive[table.labels].astype(np.int32), classes))
