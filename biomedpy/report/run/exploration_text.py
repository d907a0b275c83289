"""An exploration as its page shows it. That of a user's own table may name folders and cells, and a page may not."""

import sys
from collections.abc import Iterator
from pathlib import PureWindowsPath

import yaml

from biomedpy.data.options import Shape, table_options

HIDDEN = "(hidden)"

_PATHS = ("file", "test_file")
_MERGE = "<<"


def without_folders_and_cells(source: str) -> str:
    """Comments go too, since they may say anything. Options keep their columns."""
    by_column = (Shape.TEXTS_BY_COLUMN, Shape.VALUES_BY_COLUMN)
    of_columns = [name for name, option in table_options().items() if option.shape in by_column]
    documents = [root for root in yaml.compose_all(source, yaml.BaseLoader) if isinstance(root, yaml.MappingNode)]
    for entry in _dataset_entries(documents):
        for key, value in _pairs(entry):
            if key in _PATHS:
                value.value = PureWindowsPath(value.value).name  # which parts folders at either slash
            elif key == "missing":
                _hide(value)
            elif key in of_columns:
                for _, cells in _pairs(value):
                    _hide(cells)
    return yaml.serialize_all(documents, Dumper=yaml.BaseDumper, allow_unicode=True, width=sys.maxsize)


def _dataset_entries(documents: list[yaml.MappingNode]) -> Iterator[yaml.Node]:
    for root in documents:
        for key, section in _pairs(root):
            if key == "datasets":
                yield from _items(section)


def _items(node: yaml.Node) -> list[yaml.Node]:
    """A list's items. Anything else is a list of one."""
    return node.value if isinstance(node, yaml.SequenceNode) else [node]


def _pairs(node: yaml.Node) -> Iterator[tuple[str, yaml.Node]]:
    """A mapping's, with those that it merges from others."""
    if not isinstance(node, yaml.MappingNode):
        return
    for key, value in node.value:
        if key.value == _MERGE:
            for merged in _items(value):
                yield from _pairs(merged)
        else:
            yield key.value, value


def _hide(node: yaml.Node) -> None:
    """In place, so that an alias of it is hidden too."""
    if isinstance(node, yaml.ScalarNode):
        node.value = HIDDEN
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _hide(item)
    else:
        for key, value in node.value:
            _hide(key)
            _hide(value)
