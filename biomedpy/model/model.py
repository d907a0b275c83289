"""The Python interface to a saved model."""

import csv
import json
import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy._utils.outputs import check_output, check_table_output, write_table, writing
from biomedpy._utils.text import spreadsheet_cell
from biomedpy.data.cells.cells import Source
from biomedpy.data.options import texts
from biomedpy.errors import InputError
from biomedpy.model.classifier import Classifier, calls, for_every_class
from biomedpy.model.explanation import EnsembleExplanation, Explanation, composition
from biomedpy.model.file import read_model

_PRODUCER = b"\x12\x08biomedpy"  # an ONNX file's second field, with its tag and length


def load_model(path: str | os.PathLike[str]) -> "Model":
    """Opens a saved model. It runs no code.

    Args:
        path: A file that `fit`, `ensemble` or an estimator's `save` wrote.

    Returns:
        The model, with `predict`, `predict_proba`, `predictions`, `explain`, `export` and more.

    Example:
        >>> import biomedpy
        >>> biomedpy.load_model("died.model").classes
        ('0', '1')
    """
    return Model(read_model(Path(path)), [path])


class Model:
    """What `load_model` returns. A table is a DataFrame or a file's path, or an array with the columns in `features`.

    Example:
        >>> import biomedpy
        >>> biomedpy.load_model("died.model").features
        ('age', 'marker', 'stage', 'hospital')
    """

    _inputs: Sequence[Path] = ()  # never written over
    _labels: NDArray[Any] | None = None  # the classes as a DataFrame had them

    def __init__(self, classifier: Classifier, inputs: Sequence[Any] = ()) -> None:
        self._classifier = classifier
        self._inputs = [Path(each).absolute() for each in inputs if isinstance(each, str | os.PathLike)]

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels, in the order of `predict_proba`'s columns. Of two, the second is the positive one."""
        return self._classifier.classes if self._labels is None else tuple(self._labels.tolist())

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that a table needs."""
        return tuple(feature.name for feature in self._classifier.features)

    @property
    def threshold(self) -> float | None:
        """The lowest probability that `predict` calls positive. None for several classes: the likeliest wins."""
        return self._classifier.threshold

    def predict_proba(self, table: Any) -> Floats:
        """Calibrated probabilities.

        Args:
            table: New cases, or one as a dict.

        Returns:
            A row for each case, and a column for each of `classes`.

        Example:
            >>> import biomedpy
            >>> biomedpy.load_model("died.model").predict_proba("patients.csv").shape
            (200, 2)
        """
        classifier = self._classifier
        return for_every_class(classifier.probabilities(classifier.encode(classifier.read(self._source(table)))))

    def predict(self, table: Any) -> NDArray[Any]:
        """The class of each case, by `threshold`.

        Args:
            table: New cases, or one as a dict.

        Returns:
            One of `classes` for each. A model that `fit` made from a DataFrame gives that frame's own type. Any other
            gives text, even for labels such as 0 and 1, and so does every model that was loaded from a file.

        Example:
            >>> import biomedpy
            >>> biomedpy.load_model("died.model").predict({"age": 85, "marker": 3.1, "stage": 3, "hospital": "east"})
            array(['1'], dtype=object)
        """
        labels = np.array(self.classes, dtype=object) if self._labels is None else self._labels
        return labels[calls(self.predict_proba(table), self.threshold)]

    def predictions(
        self, table: Any, keep: Sequence[str] = (), *, out: str | os.PathLike[str] | None = None, force: bool = False,
        sheet: str | None = None, **options: Any,
    ) -> pd.DataFrame:  # fmt: skip
        """The table that `biomedpy predict` writes.

        Args:
            table: New cases.
            keep: Columns to copy, as text, such as an ID.
            out: A .csv or .xlsx file to write it to.
            force: Whether `out` may replace a file that is not earlier predictions. An input is never replaced.
            sheet: Of a workbook.
            **options: How to read it, where that is not as in training, such as `header` or more `missing` values.

        Returns:
            The kept columns, `prediction`, and `probability` or, for several classes, `probability_CLASS` for each.

        Example:
            >>> import biomedpy
            >>> list(biomedpy.load_model("died.model").predictions("patients.csv", keep=["age"]))
            ['age', 'prediction', 'probability']
        """
        classifier = self._classifier
        cells, classes = classifier.read(self._source(table), sheet, **options), classifier.classes
        if out is not None:
            inputs = [*self._inputs, table]
            check_table_output(Path(out), inputs, lambda start: _is_predictions(start, cells.names), force)
        kept = [cells.find(column, "kept") for column in texts(keep)]
        chances = classifier.probabilities(classifier.encode(cells))
        names = ["probability"] if len(classes) == 2 else [f"probability_{name}" for name in classes]
        ours = {"prediction": np.take(classes, calls(chances, self.threshold))} | dict(
            zip(names, chances.T, strict=True)
        )
        frame = pd.DataFrame(
            {cells.names[at] + "_kept" * (cells.names[at] in ours): cells.text(at) for at in kept} | ours
        )
        if out is not None:
            write_table(frame, Path(out))
        return frame

    @property
    def explanation(self) -> dict[str, Any]:
        """What `biomedpy explain` prints as JSON: a linear model's equation, or what an ensemble is and relies on."""
        return self._explanation.as_json()

    def explain(self) -> pd.DataFrame:
        """The model as a table. `explanation` has all the rest.

        Returns:
            Of a linear model, the intercept and a row for each term: `feature`, `level`, `coefficient`, `odds_ratio`
            and, without a penalty, its interval `ci_low` to `ci_high` and a `p_value`. With several classes, `class`
            comes first. Of an ensemble, each `feature` and its `importance`, highest first.

        Example:
            >>> import biomedpy
            >>> list(biomedpy.load_model("died.model").explain())
            ['feature', 'importance']
        """
        return self._explanation.frame(self.features)

    @property
    def _explanation(self) -> Explanation:
        return self._classifier.explanation or EnsembleExplanation.of(self._classifier.members)

    def export(self, onnx: str | os.PathLike[str], force: bool = False) -> dict[str, list[str]]:
        """Writes the model as ONNX, with its preparation, calibration and threshold.

        Args:
            onnx: The file to write.
            force: Whether to replace a file that is not an earlier export.

        Returns:
            The graph's inputs, each with its columns in order.

        Example:
            >>> import biomedpy
            >>> biomedpy.load_model("died.model").export("died.onnx")
            {'numbers': ['age', 'marker', 'stage'], 'categories': ['hospital']}
        """
        if find_spec("onnx") is None:
            raise InputError("Exporting needs the onnx package. Install it with: pip install onnx")
        from biomedpy.model.onnx_export import to_onnx

        check_output(Path(onnx), self._inputs, lambda start: start.startswith(_PRODUCER, 2), force)
        exported = to_onnx(self._classifier)
        with writing(Path(onnx)) as partial:
            partial.write_bytes(exported.SerializeToString())
        about = {entry.key: json.loads(entry.value) for entry in exported.metadata_props}
        return {given.name: about[given.name] for given in exported.graph.input}

    def _source(self, table: Any) -> Source:
        if isinstance(table, str | os.PathLike):
            return table
        if isinstance(table, pd.Series | dict) and all(np.ndim(value) == 0 for _, value in table.items()):
            table = [dict(table.items())]
        elif not isinstance(table, pd.DataFrame | dict | list) and np.ndim(table) != 2:
            raise InputError("A table has rows and columns. Give a DataFrame, a file's path or a 2-D array.")
        frame = pd.DataFrame(table)
        is_unnamed = frame.columns.dtype.kind == "i" and not set(self.features) <= set(map(str, frame.columns))
        return frame.set_axis([""] * frame.shape[1], axis=1) if is_unnamed else frame

    def __repr__(self) -> str:
        return f"<Model of {composition(self._classifier.members)}: {len(self.features)} features, {self.classes}>"


def _is_predictions(start: bytes, copied: tuple[str, ...]) -> bool:
    """Not if the user has since added a column, which the table could not supply again."""
    names = next(csv.reader(start.decode(errors="replace").splitlines()[:1]))
    known = {"prediction", *map(spreadsheet_cell, copied)}
    others = [name for name in names if name.removesuffix("_kept") not in known]
    return "prediction" in names and bool(others) and all(name.startswith("probability") for name in others)
