"""A classifier as one ONNX graph, from raw values to the prediction, in double precision."""

import json
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from biomedpy._utils.arrays import Floats
from biomedpy.data.table import MISSING
from biomedpy.model.classifier import Classifier
from biomedpy.model.member import by_preparation
from biomedpy.prepare.preparation import Preparation
from biomedpy.version import __version__

_OPSETS = {"": 18, "ai.onnx.ml": 2}
_IR_VERSION = 8  # of the ONNX release that has these; a later one would shut out older runtimes
_LARGEST = float(np.finfo(np.float32).max)


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Adds a node. An input is another node's name, or a constant."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def linked(self, scores: str, link: Floats) -> str:
        return self("Add", self("Mul", scores, link[:, 0]), link[:, 1])


def to_onnx(classifier: Classifier) -> ModelProto:
    """docs/reference/models.md describes the inputs and outputs."""
    graph, features = _Graph(), classifier.features
    numeric = [column for column, feature in enumerate(features) if feature.levels is None]
    categorical = [column for column, feature in enumerate(features) if feature.levels is not None]
    codes = [_codes(graph, place, features[column].levels or ()) for place, column in enumerate(categorical)]
    all_codes = graph("Concat", *codes, axis=1) if codes else ""
    places = {column: place for kind in (numeric, categorical) for place, column in enumerate(kind)}

    total = ""
    for group in by_preparation(classifier.members):
        inputs = _prepared(graph, group[0].preparation, places, all_codes)
        for member in group:
            log_odds = graph.linked(member.predictor.to_onnx(graph, inputs), member.link * member.weight)
            total = graph("Add", total, log_odds) if total else log_odds
    log_odds = graph.linked(graph("Div", total, sum(each.weight for each in classifier.members)), classifier.link)
    each = graph("Reciprocal", graph("Add", graph("Exp", graph("Min", graph("Neg", log_odds), 600.0)), 1.0))
    if classifier.threshold is None:
        graph("Div", each, graph("ReduceSum", each, [1]), output="probabilities")
        called = graph("ArgMax", each, axis=1, keepdims=0)
    else:
        graph("Concat", graph("Sub", 1.0, each), each, axis=1, output="probabilities")
        is_positive = graph("GreaterOrEqual", graph("Reshape", each, [-1]), classifier.threshold)
        called = graph("Cast", is_positive, to=TensorProto.INT64)
    graph("Gather", np.array(classifier.classes, dtype=object), called, output="prediction")

    kinds = {"numbers": (TensorProto.DOUBLE, numeric), "categories": (TensorProto.STRING, categorical)}
    given = [helper.make_tensor_value_info(name, kind, ["rows", len(at)]) for name, (kind, at) in kinds.items() if at]
    outputs = [
        helper.make_tensor_value_info("probabilities", TensorProto.DOUBLE, ["rows", len(classifier.classes)]),
        helper.make_tensor_value_info("prediction", TensorProto.STRING, ["rows"]),
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "ensemble", given, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="biomedpy",
        producer_version=__version__,
    )
    about: dict[str, Any] = {name: [features[column].name for column in at] for name, (_, at) in kinds.items()}
    about["levels"] = {features[column].name: features[column].levels for column in categorical}
    about |= {"classes": classifier.classes, "threshold": classifier.threshold}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in about.items()})
    return model


def _codes(graph: _Graph, place: int, levels: tuple[str, ...]) -> str:
    column = graph("Gather", "categories", [place], axis=1)
    mapping = {"keys_strings": ["", *levels], "values_int64s": [MISSING, *range(len(levels))], "default_int64": -1}
    return graph("LabelEncoder", column, domain="ai.onnx.ml", **mapping)  # type: ignore[arg-type]


def _prepared(graph: _Graph, preparation: Preparation, places: dict[int, int], codes: str) -> str:
    parts = []
    if preparation.numeric:
        numbers = graph("Gather", "numbers", [places[column] for column in preparation.numeric], axis=1)
        numbers = graph("Where", graph("Equal", numbers, numbers), numbers, preparation.fill)  # NaN equals nothing
        if preparation.scale == "rank":
            numbers = _ranked(graph, numbers, preparation)
        elif preparation.scale != "none":
            numbers = graph("Div", graph("Sub", numbers, preparation.center), preparation.spread)
        numbers = graph("Min", graph("Max", numbers, -_LARGEST), _LARGEST)
        if preparation.scale == "clipped":
            squares = graph("Div", graph("Mul", numbers, numbers), 9.0)
            numbers = graph("Div", numbers, graph("Sqrt", graph("Add", squares, 1.0)))
        parts.append(numbers)
    if preparation.levels:
        coded = graph("Gather", codes, [places[column] for column, _ in preparation.levels], axis=1)
        matches = graph("Equal", coded, [level for _, level in preparation.levels])
        parts.append(graph("Cast", matches, to=TensorProto.DOUBLE))
    if preparation.gaps:
        numbers = graph("Gather", "numbers", [places[column] for column in preparation.gaps], axis=1)
        parts.append(graph("Cast", graph("Not", graph("Equal", numbers, numbers)), to=TensorProto.DOUBLE))
    return graph("Concat", *parts, axis=1)


def _ranked(graph: _Graph, numbers: str, preparation: Preparation) -> str:
    """numpy's interp: a binary search in one flat table of every feature's knots, then a straight line."""
    width = 1 << max(2, *(len(each) - 1 for each in preparation.knots)).bit_length()
    knots, ranks, slopes = np.zeros((3, len(preparation.knots), width))
    knots[:] = np.inf
    for row, (own_knots, own_ranks) in enumerate(zip(preparation.knots, preparation.ranks, strict=True)):
        knots[row, : len(own_knots)], ranks[row, : len(own_knots)] = own_knots, own_ranks
        slopes[row, : len(own_knots) - 1] = np.diff(own_ranks) / np.diff(own_knots)
    numbers = graph("Min", graph("Max", numbers, knots[:, 0]), [each[-1] for each in preparation.knots])
    flat_knots = graph("Identity", knots.ravel())
    found: Any = np.arange(len(knots)) * width
    while width := width // 2:
        further = graph("Add", found, width)
        found = graph("Where", graph("LessOrEqual", graph("Gather", flat_knots, further), numbers), further, found)
    beyond = graph("Sub", numbers, graph("Gather", flat_knots, found))
    return graph(
        "Add", graph("Gather", ranks.ravel(), found), graph("Mul", graph("Gather", slopes.ravel(), found), beyond)
    )
