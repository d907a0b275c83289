"""`prepare.columns`: named sets of inputs."""

from collections.abc import Sequence

from biomedpy._utils.hashing import digest
from biomedpy.data.dataset import Dataset
from biomedpy.errors import suggest
from biomedpy.exploration.document import Node
from biomedpy.recipe import ColumnSet, matching

_EXAMPLE = 'columns: {clinical: [age, sex], genes: ["gene_*"], both: all}'


def read_column_sets(section: Node, datasets: Sequence[Dataset]) -> list[ColumnSet]:
    if not isinstance(section.value, dict) or not section.value:
        raise section.error(f"prepare.columns gives each set of inputs a name. Write it like {_EXAMPLE}.")
    return [_column_set(name, node, datasets) for name, node in section.value.items()]


def _column_set(name: str, node: Node, datasets: Sequence[Dataset]) -> ColumnSet:
    if isinstance(node.value, str) and node.value.lower() == "all":
        return ColumnSet(name, None, "", max(len(dataset.features) for dataset in datasets))
    if not node.value:
        raise node.error(f"prepare.columns.{name} is empty. List its columns, or write all.")
    patterns = tuple(item.text(f"each item of prepare.columns.{name}") for item in node.items())
    found = set()
    for dataset in datasets:
        names = [feature.name for feature in dataset.features]
        for item, pattern in zip(node.items(), patterns, strict=True):
            if not matching(pattern, names):
                raise item.error(
                    f"prepare.columns.{name}: {pattern} matches no input of {dataset.name}. The label, the group, the "
                    f"site and columns that were ignored or dropped are no inputs. {suggest(pattern, names)}"
                )
        found.add(tuple(ColumnSet(name, patterns, "").among(names)))
    return ColumnSet(name, patterns, digest(sorted(found)), max(map(len, found)))
