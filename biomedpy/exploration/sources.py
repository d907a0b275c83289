"""The `datasets` section: bundled sets, users' tables and simulations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from biomedpy._utils.settings import Setting, whole
from biomedpy.data.bundled import BUNDLED, load_bundled
from biomedpy.data.dataset import Dataset
from biomedpy.data.load import load_table
from biomedpy.data.options import TableOptions
from biomedpy.data.simulate import Gaussian
from biomedpy.data.table import Table
from biomedpy.errors import suggest
from biomedpy.exploration.document import Node
from biomedpy.exploration.values import alternatives, single
from biomedpy.outcomes import outcome_options
from biomedpy.outcomes.classes import Classes

_LISTS = ("positive", "ignore", "only", "categorical", "missing", "numeric")
_TEXTS = ("label", "group", "group_pattern", "sheet", "site", "encoding")
_CHOICES = {
    "header": Setting(True, bool, "whether the first row has the names"),
    "transpose": Setting(False, bool, "whether the cases are in columns"),
    "duplicates": Setting("keep", Literal["keep", "drop", "group"], "what to do with rows that repeat another"),
}
_TABLE_KEYS = ("name", "file", *_TEXTS, *_LISTS, *_CHOICES, "missing_in", "recode", "test_file")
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
    for entry in section.items():
        for source in _entry(entry, folder):
            key = source.dataset.name, *source.dataset.settings.values()
            if earlier := sources.get(key):
                fractions = earlier.test_fractions + source.test_fractions
                if not (earlier.test_fractions and source.test_fractions) or len(set(fractions)) < len(fractions):
                    raise entry.error(f"two datasets are called {key[0]}. Remove one, or give it a `name` of its own.")
                source = replace(earlier, test_fractions=fractions)
            sources[key] = source
    if not sources:
        raise section.error("datasets is empty. List a bundled set such as haber, or a table of your own.")
    return list(sources.values())


def _entry(entry: Node, folder: Path) -> Iterator[Source]:
    if not isinstance(entry.value, dict):
        name = entry.text("a dataset")
        name, percent = match.groups() if (match := re.fullmatch(r"(\w+)-([1-9]\d?)", name)) else (name, None)
        yield Source(_bundled(entry, name, {}), entry, (int(percent) / 100,) if percent else ())
    elif "simulate" in entry.value:
        keys = entry.mapping("a simulated dataset", ["name", *_SIMULATION])
        values = {name: alternatives(keys.get(name), name, setting) for name, setting in _SIMULATION.items()}
        name = keys["name"].text("name") if "name" in keys else "gaussian"
        for features in values["features"]:
            for correlated in values["correlated"]:
                yield Source(Dataset(name, Gaussian(features, correlated)), entry)
    else:
        keys = entry.mapping("a dataset", [*_TABLE_KEYS, *outcome_options(), "simulate"])
        if "file" in keys:
            yield Source(_own_table(entry, keys, folder), entry)
        elif "name" in keys and keys.keys() <= {"name", "positive", "ignore"}:
            yield Source(_bundled(entry, keys["name"].text("name"), keys), entry)
        else:
            raise entry.error("this dataset needs `file`, the path of its table.")


def _texts(keys: dict[str, Node], key: str) -> tuple[str, ...]:
    items = keys[key].items() if key in keys and keys[key].value is not None else []
    if key == "missing":  # an empty cell and `null` are missing anyway
        items = [item for item in items if item.value not in (None, "")]
    return tuple(item.text(f"each item of {key}") for item in items)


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
    given: dict[str, Any] = {key: keys[key].text(key) for key in _TEXTS if key in keys}
    given |= {key: _texts(keys, key) for key in _LISTS}
    given |= {key: single(keys[key], key, setting) for key, setting in _CHOICES.items() if key in keys}
    if "missing_in" in keys:
        columns = keys["missing_in"].mapping("missing_in, as in {glucose: [0]},")
        given["missing_in"] = {column: _texts(columns, column) for column in columns}
    if "recode" in keys:
        columns = keys["recode"].mapping(what := "recode, as in {load: {Not detected: 0}},")
        given["recode"] = {column: _values(words.mapping(what)) for column, words in columns.items()}
    given["outcome"] = {key: keys[key].text(key) for key in outcome_options() if key in keys}
    options, source = TableOptions(**given), _source(keys["file"], "file", folder)
    test_file = _source(keys["test_file"], "test_file", folder) if "test_file" in keys else None
    name = keys["name"].text("name") if "name" in keys else source.stem if isinstance(source, Path) else "table"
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
    if ignored := _texts(keys, "ignore"):
        table = _without(table, ignored, keys["ignore"])
    if positive := _texts(keys, "positive"):
        table = _made_binary(table, positive, keys["positive"])
    return Dataset(name.lower(), table)


def _without(table: Table, ignored: tuple[str, ...], node: Node) -> Table:
    names = [feature.name for feature in table.features]
    for name in ignored:
        if name not in names:
            raise node.error(f"{table.source} has no column {name}. {suggest(name, names)}")
    if not (kept := [column for column, name in enumerate(names) if name not in ignored]):
        raise node.error(f"this ignores every column of {table.source}. Keep at least one.")
    return replace(table, features=tuple(table.features[column] for column in kept), values=table.values[:, kept])


def _made_binary(table: Table, positive: tuple[str, ...], node: Node) -> Table:
    if not set(positive) < set(table.classes):
        raise node.error(f"positive must name some, but not all, of the classes {', '.join(table.classes)}.")
    is_positive = np.isin(table.classes, positive)
    classes = tuple(" or ".join(np.array(table.classes)[side]) for side in (~is_positive, is_positive))
    return replace(table, outcome=Classes(is_positive[table.labels].astype(np.int32), classes))
