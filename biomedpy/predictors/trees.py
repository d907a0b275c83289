"""A sum of decision trees: a forest's class shares, or boosting's logits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PositiveInt

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.predictors.base import Graph, Numbers, Predictor, State, class_scores, class_scores_in_onnx, require

LEAF = -1  # in place of an input
_WALKS_AT_ONCE = 2**15  # of one row through one tree; so many stay in the processor's cache
_MANY_ROWS = 4000  # from which a call's cost vanishes beside a column's
_ONNX_FLOAT, _ONNX_DOUBLE = 1, 11  # TensorProto's codes


class Tree(NamedTuple):
    """As a library holds it: by node, the root first and each child after its parent."""

    tested: NDArray[Any]  # the input, or LEAF
    thresholds: Floats  # a row goes left if its input is at most this
    children: NDArray[Any]  # (node, 2)
    values: Floats  # (node, width)


def share_log_odds(sums: Floats, floor: float) -> Floats:
    shares = np.clip(sums, 0, 1)
    return np.log(shares + floor) - np.log(1 - shares + floor)


class _Description(BaseModel):
    trees: PositiveInt
    width: PositiveInt
    floor: Annotated[float, Field(gt=0, le=1)] | None


@dataclass(frozen=True, eq=False)
class Trees(Predictor):
    """A leaf holds a value for every column of scores, or else one value, and the trees take the columns in turn."""

    input_count: int
    sizes: NDArray[np.int32]  # each tree's nodes
    tested: NDArray[np.int32]  # this and the next three are Tree's, end to end
    thresholds: NDArray[np.float32]
    children: NDArray[np.int32]
    values: NDArray[np.float32]
    start: Floats  # (column,) what the sums begin with
    floor: float | None  # with it, the sums are probabilities, and this keeps their log-odds finite
    kind = "trees"

    @classmethod
    def of(cls, inputs: int, trees: Sequence[Tree], start: Floats, floor: float | None = None) -> Self:
        tested, exact, children, values = map(np.concatenate, zip(*trees, strict=True))
        # Inputs are float32, so the nearest float32 at or below a threshold divides them as it does.
        thresholds = np.clip(exact, np.finfo(np.float32).min, np.finfo(np.float32).max).astype(np.float32)
        thresholds = np.where(thresholds > exact, np.nextafter(thresholds, np.float32(-np.inf)), thresholds)
        is_leaf, sizes = tested == LEAF, np.array([len(tree.tested) for tree in trees], np.int32)
        thresholds[is_leaf], children[is_leaf], values[~is_leaf] = 0, 0, 0  # unused, and zeros compress
        arrays = tested.astype(np.int32), thresholds, children.astype(np.int32), values.astype(np.float32)
        return cls(inputs, sizes, *arrays, np.asarray(start, np.float64), floor)

    @property
    def inputs(self) -> int:
        return self.input_count

    @property
    def used_inputs(self) -> Indices:
        return np.flatnonzero(np.bincount(self.tested[self.tested != LEAF]))

    @cached_property
    def _roots(self) -> Indices:
        return np.cumsum(self.sizes, dtype=np.intp) - self.sizes

    @cached_property
    def _next(self) -> Indices:
        """Node n's children among all nodes, at 2n and 2n + 1."""
        return (self.children + np.repeat(self._roots, self.sizes)[:, None]).ravel()

    def scores(self, inputs: Floats) -> Floats:
        if len(inputs) >= _MANY_ROWS and self.sizes.max() <= 256:
            return self._from_sums(self._sums_by_node(inputs))
        blocks = np.array_split(inputs, 1 + len(inputs) * len(self.sizes) // _WALKS_AT_ONCE)
        return self._from_sums(np.vstack([self._sums(self._leaves(block.astype(np.float32))) for block in blocks]))

    def with_replaced(self, inputs: Floats, donors: Floats) -> Callable[[Indices], Floats]:
        """Only the walks that met a replaced input are taken again, so a wide table costs no more per feature."""
        rows = inputs.astype(np.float32)
        met: list[tuple[Indices, Indices]] = []
        leaves = self._leaves(rows, met=met)
        sums, walks = self._sums(leaves), np.concatenate([walking for walking, _ in met])
        order = np.argsort(tested := np.concatenate([tested for _, tested in met]), kind="stable")
        walks, starts = walks[order], np.searchsorted(tested[order], np.arange(self.inputs + 1))
        width = self.values.shape[1]

        def scores(at: Indices) -> Floats:
            is_changed = np.zeros(len(leaves), bool)
            for each in at:
                is_changed[walks[starts[each] : starts[each + 1]]] = True
            again = np.flatnonzero(is_changed)
            rows[:, at] = donors[:, at]
            change = self.values[self._leaves(rows, again)].astype(np.float64) - self.values[leaves[again]]
            rows[:, at] = inputs[:, at]
            row, tree = np.divmod(again[:, None], len(self.sizes))
            cells = row * sums.shape[1] + (tree * width + np.arange(width)) % sums.shape[1]
            return self._from_sums(sums + np.bincount(cells.ravel(), change.ravel(), sums.size).reshape(sums.shape))

        return scores

    def _leaves(self, rows: NDArray[np.float32], walks: Indices | None = None, met: Any = None) -> Indices:
        """Where walks end. Walk w takes row w // trees through tree w % trees. `met` collects the tests on the way."""
        row, tree = np.divmod(np.arange(len(rows) * len(self.sizes)) if walks is None else walks, len(self.sizes))
        nodes, offsets, cells = self._roots[tree], row * rows.shape[1], rows.ravel()
        leaves, walking = nodes.copy(), np.arange(len(nodes))
        while True:
            tested = self.tested.take(nodes)
            if len(inner := np.flatnonzero(tested != LEAF)) < len(nodes):
                leaves[walking] = nodes
                walking, nodes, offsets, tested = walking[inner], nodes[inner], offsets[inner], tested[inner]
            if met is not None:
                met.append((walking.astype(np.int32), tested))
            if not len(nodes):
                return leaves
            nodes = self._next.take(2 * nodes + (cells.take(offsets + tested) > self.thresholds.take(nodes)))

    def _sums_by_node(self, inputs: Floats) -> Floats:
        """For small trees, putting every test to every row beats walking: whole columns, and a byte for each leaf."""
        columns, width = np.ascontiguousarray(inputs.T, np.float32), self.values.shape[1]
        sums, tested, children = np.zeros((len(inputs), len(self.start))), self.tested.tolist(), self.children.tolist()
        for tree, (root, size) in enumerate(zip(self._roots.tolist(), self.sizes.tolist(), strict=True)):
            ends: list[Any] = list(np.arange(size, dtype=np.uint8)[:, None])  # the leaf that each node leads to
            for node in reversed(range(root, root + size)):
                if tested[node] != LEAF:
                    left, right = (ends[child] for child in children[node])
                    goes_right = (columns[tested[node]] > self.thresholds[node]).view(np.uint8)
                    ends[node - root] = left + goes_right * (right - left)  # exact, as bytes wrap around
            first = tree * width % len(self.start)
            sums[:, first : first + width] += self.values[root : root + size].astype(np.float64).take(ends[0], axis=0)
        return sums + self.start

    def _sums(self, leaves: Indices) -> Floats:
        rounds = len(self.sizes) * self.values.shape[1] // len(self.start)
        each = self.values.take(leaves, axis=0).reshape(-1, rounds, len(self.start))
        return each.sum(axis=1, dtype=np.float64) + self.start

    def _from_sums(self, sums: Floats) -> Floats:
        return class_scores(sums.T, softmax=True).T if self.floor is None else share_log_odds(sums, self.floor)

    def state(self) -> State:
        description = {"trees": len(self.sizes), "width": self.values.shape[1], "floor": self.floor}
        arrays = self.sizes, self.tested, self.thresholds, self.children, self.values, self.start
        return description, [array.ravel() for array in arrays]

    @classmethod
    def restore(cls, description: dict[str, Any], weights: Numbers, inputs: int, classes: int) -> Self:
        trees, width, floor = dict(_Description.model_validate(description)).values()
        columns, sizes = 1 if classes == 2 else classes, weights.take(trees, np.int32)
        require((sizes > 0).all() and (width == columns or (width == 1 and trees % columns == 0)))
        nodes = int(sizes.sum(dtype=np.int64))
        tested, thresholds = weights.take(nodes, np.int32), weights.take(nodes, np.float32)
        children = weights.take(2 * nodes, np.int32).reshape(nodes, 2)
        values = weights.take(nodes * width, np.float32).reshape(nodes, width)
        restored = cls(inputs, sizes, tested, thresholds, children, values, weights.take(columns), floor)
        # A child follows its parent within their tree, so every walk ends, and no node has two parents.
        inner = np.flatnonzero(tested != LEAF)[:, None]
        below, ends = restored._next.reshape(nodes, 2)[inner[:, 0]], np.repeat(restored._roots + sizes, sizes)
        require(((tested >= LEAF) & (tested < inputs)).all() and ((inner < below) & (below < ends[inner])).all())
        require(below.size == nodes - trees and np.bincount(below.ravel(), minlength=1).max() <= 1)
        return restored

    def to_onnx(self, graph: Graph, inputs: str) -> str:
        rows, columns = graph("Cast", inputs, to=_ONNX_FLOAT), len(self.start)
        sums = graph("Add", self._sums_in_onnx(graph, rows), self.start)
        if self.floor is None:
            return class_scores_in_onnx(graph, sums, columns, softmax=True)
        shares = graph("Min", graph("Max", sums, 0.0), 1.0)
        sides = graph("Add", shares, self.floor), graph("Sub", 1 + self.floor, shares)
        return graph("Log", graph("Div", *sides))

    def _sums_in_onnx(self, graph: Graph, rows: str) -> str:
        """ONNX's trees add in float32. So each value is a coarse part, whose sums are exact, and a small rest."""
        tree = np.repeat(np.arange(len(self.sizes)), self.sizes)
        node, is_leaf = np.arange(len(tree)) - self._roots[tree], self.tested == LEAF
        columns, width = len(self.start), self.values.shape[1]
        largest = np.maximum.reduceat(np.abs(self.values).max(axis=1), self._roots).sum(dtype=np.float64)
        step = 2.0 ** (np.ceil(np.log2(max(largest, 1e-9))) - 22)
        values = self.values[is_leaf].astype(np.float64)
        coarse = np.round(values / step) * step
        targets = (tree[is_leaf, None] * width + np.arange(width)) % columns
        both = graph(
            "TreeEnsembleRegressor",
            rows,
            domain="ai.onnx.ml",
            n_targets=2 * columns,
            nodes_treeids=tree.tolist(),
            nodes_nodeids=node.tolist(),
            nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
            nodes_featureids=np.maximum(self.tested, 0).tolist(),
            nodes_values=self.thresholds.tolist(),
            nodes_truenodeids=self.children[:, 0].tolist(),
            nodes_falsenodeids=self.children[:, 1].tolist(),
            target_treeids=np.repeat(tree[is_leaf], 2 * width).tolist(),
            target_nodeids=np.repeat(node[is_leaf], 2 * width).tolist(),
            target_ids=np.hstack([targets, targets + columns]).ravel().tolist(),
            target_weights=np.hstack([coarse, values - coarse]).ravel().tolist(),
        )
        return graph("MatMul", graph("Cast", both, to=_ONNX_DOUBLE), np.tile(np.eye(columns), (2, 1)))
