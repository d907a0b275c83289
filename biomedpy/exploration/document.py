"""A settings file as a tree of text that remembers its lines.

Nothing is converted while reading. YAML's own rules would make 498 of `8:18`, false of the label `no` and
text of `1e-4`, so each value is converted later, by the setting that it belongs to.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import yaml

from biomedpy.errors import InputError, suggest

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000  # with aliases expanded

FOR_A_TABLE = "If it is a table, `biomedpy init` writes an exploration for it."
_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass(frozen=True, eq=False)
class Node:
    value: Any  # text, None, a list of nodes, a dict of nodes, or a DataFrame
    file: str
    line: int | None
    size: int = 1
    quoted: bool = False
    original: Any = None  # what a Python caller gave

    @property
    def place(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {message}")

    def mapping(self, what: str, keys: Collection[str] | None = None) -> dict[str, "Node"]:
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            raise self.error(f"{what} must be made of `key: value` lines, with a space after each colon.")
        for key, child in self.value.items():
            if keys is not None and key not in keys:
                raise child.error(f"{key} is not a key of {what}. {suggest(key, keys)}")
        return self.value

    def items(self) -> list["Node"]:
        """A list's items. Anything else is a list of one."""
        return self.value if isinstance(self.value, list) else [self]

    def text(self, what: str) -> str:
        if not isinstance(self.value, str) or not self.value:
            raise self.error(f"{what} needs a single value.")
        return self.value


def parse_yaml(text: str, file: str) -> Node:
    try:
        return _Builder(text, file).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        context = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
        raise InputError(f"{file}:{line}: broken YAML: {error.problem}{context}. {_hint(error)}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"{file}:{line}: this is not plain text. Save it as UTF-8. {FOR_A_TABLE}") from None


def _hint(error: yaml.MarkedYAMLError) -> str:
    """From the characters at the place of the error."""
    mark = error.problem_mark
    if mark is not None and mark.buffer is not None:
        if mark.buffer[mark.pointer] == "\t":
            return "Indent with spaces, not tabs."
        if "\\" in mark.buffer[max(mark.pointer - 2, 0) : mark.pointer]:
            return "Put a Windows path or a pattern in single quotes."
    return "Check indentation, brackets and quotes."


class _Builder:
    def __init__(self, text: str, file: str) -> None:
        self._events: Iterator[Any] = yaml.parse(text, Loader=yaml.BaseLoader)
        self._file = file
        self._anchors: dict[str, Node] = {}

    def document(self) -> Node:
        root = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), 0)
                if root and node.value is not None:
                    raise node.error("a second YAML document starts here. Remove the `---` above it.")
                root = root or node
        return root or Node(None, self._file, 1)

    def _node(self, event: Any, depth: int) -> Node:
        node = Node(None, self._file, event.start_mark.line + 1)
        if depth > MAX_DEPTH:
            raise node.error(f"the nesting is deeper than the limit of {MAX_DEPTH} levels.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise node.error(f"*{event.anchor} refers to no finished anchor. If it is text, put it in quotes.")
            return self._anchors[event.anchor]
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise node.error("YAML tags are not supported. Remove the tag, or put text that starts with ! in quotes.")
        if isinstance(event, yaml.ScalarEvent):
            is_null = not event.style and event.value in _NULLS
            node = replace(node, value=None if is_null else event.value, quoted=bool(event.style or event.tag))
        else:
            node = self._collection(node, isinstance(event, yaml.MappingStartEvent), depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _collection(self, node: Node, is_mapping: bool, depth: int) -> Node:
        children, size = [], 1
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                break
            children.append(self._node(event, depth + 1))
            size += children[-1].size
            if size > MAX_VALUES:
                raise node.error(f"with its aliases expanded, this holds more than the limit of {MAX_VALUES:,} values.")
        return replace(node, value=_pairs(children) if is_mapping else children, size=size)


def _pairs(children: list[Node]) -> dict[str, Node]:
    pairs: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        name = key.text("a key")
        if name in pairs:
            raise key.error(
                f"{name} is given twice, here and on line {pairs[name].line}. Keep one; a list gives alternatives."
            )
        pairs[name] = replace(value, line=key.line)
    if "<<" in pairs:
        for merged in reversed(pairs.pop("<<").items()):
            pairs = merged.mapping("what << merges") | pairs
    return pairs


def from_python(value: Any, file: str, depth: int = 0) -> Node:
    """The tree that a file with the same content would give."""
    node = Node(value, file, None, original=value)
    if depth > MAX_DEPTH:
        raise node.error(f"the nesting is deeper than the limit of {MAX_DEPTH} levels.")
    if value is None or isinstance(value, pd.DataFrame):
        return node
    if isinstance(value, Mapping):
        return replace(node, value={str(key): from_python(item, file, depth + 1) for key, item in value.items()})
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple | range | np.ndarray | pd.Index | pd.Series):
        return replace(node, value=[from_python(item, file, depth + 1) for item in value])
    if not isinstance(value, type):
        with suppress(Exception):  # an estimator's text may fail, which its own check will explain
            return replace(node, value=str(value))
        value = type(value)
    return replace(node, value=f"{value.__module__}.{value.__qualname__}")


def to_yaml(node: Node) -> str:
    def plain(node: Node) -> Any:
        if isinstance(node.value, dict):
            return {key: plain(child) for key, child in node.value.items()}
        if isinstance(node.value, list):
            return [plain(child) for child in node.value]
        return "(a DataFrame)" if isinstance(node.value, pd.DataFrame) else node.value

    return yaml.safe_dump(plain(node), sort_keys=False, default_flow_style=None, allow_unicode=True)
