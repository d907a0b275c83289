"""`validate`: how frozen models and published risks do on other patients."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from biomedpy.data.cells.cells import Source
from biomedpy.data.options import texts
from biomedpy.data.table import DEPENDENT_ROWS
from biomedpy.errors import InputError, suggest
from biomedpy.evaluation.validation.cohort import Cohort, read_cohort
from biomedpy.evaluation.validation.summary import summarise
from biomedpy.evaluation.validation.tables import tables_of
from biomedpy.model.model import Model, load_model
from biomedpy.report.templates import fill
from biomedpy.report.validation import text as validation_text
from biomedpy.report.validation.cautions import cautions
from biomedpy.report.validation.folder import check_folder, write_folder
from biomedpy.report.validation.methods import methods

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from biomedpy.report.validation.figures import CaptionedFigure

PathLike = str | os.PathLike[str]
Given = Model | PathLike

MAX_MODELS = 20

_thread_pools = cache(ThreadpoolController)  # finding them takes longer than a small validation


def validate(
    table: Source, label: str, *, model: Given | Sequence[Given] | Mapping[str, Given] | None = None,
    risk: str | Sequence[str] | None = None, site: str | None = None, by: str | Sequence[str] | None = None,
    threshold: float | None = None, subject: str | None = None, out: PathLike | None = None, force: bool = False,
    **options: Any,
) -> "Validation":  # fmt: skip
    """Judges models, or columns of risks, on a table with known outcomes. Nothing is trained or recalibrated.

    Args:
        table: A file's path or a DataFrame.
        label: The column of the outcome.
        model: A model's file, or what `fit` or `load_model` returned. Several are a list, or a dict by name.
        risk: One or more columns of predicted risks, from 0 to 1.
        site: The hospital's column. Each site gets its own figures, and those are pooled.
        by: One or more columns whose subgroups get their own figures.
        threshold: The lowest risk that is called positive. By default a model's own, and none for a column.
        subject: The name of the one that the others are compared with. By default the first model, or the first risk.
        out: A folder to save the page, the figures and the tables in.
        force: Whether `out` may replace files that are not an earlier validation's. An input is never replaced.
        **options: How to read the table, as in `read_table`, such as `positive` and `group`.

    Returns:
        The validation, with `summary`, `text`, `methods`, `table(name)`, `figure(name)` and `save(folder)`.

    Example:
        >>> import biomedpy
        >>> result = biomedpy.validate("patients.csv", label="died", model="died.model", site="hospital")
        >>> result.summary["models"]["died.model"]["pooled"]["auc"] > 0.7
        True
    """
    _check_kinds(table, label=label, risk=risk, site=site, by=by)
    models, risks = _models(model), texts(risk)
    if not 0 < (count := len(models) + len(risks)) <= MAX_MODELS:
        raise InputError(
            f"There are {count} models and risks, and the limit is {MAX_MODELS}. Choose fewer."
            if count
            else "Say what to validate: a saved `model`, or a `risk` column of the table."
        )
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise InputError(f"`threshold` is a risk from 0 to 1, such as 0.2 for 20%, and not {threshold!r}.")
    inputs = [Path(table).absolute()] if isinstance(table, str | os.PathLike) else []
    inputs += [path for each in models.values() for path in each._inputs]
    if out is not None:
        check_folder(Path(out), inputs, force)
    classifiers = {name: each._classifier for name, each in models.items()}
    cut = None if threshold is None else float(threshold)
    with _thread_pools().limit(limits=1):  # the matrices are narrow, so more threads only spin
        cohort = read_cohort(table, label, options | {"site": site}, classifiers, risks, texts(by), cut)
        validation = Validation(cohort if subject is None else _led_by(subject, cohort, [*models, *risks]), inputs)
        if out is not None:
            validation.save(out, force)
    return validation


class Validation:
    """What `validate` returns.

    Attributes:
        summary: What `biomedpy validate` prints as JSON: `n`, `events`, `models`, `comparisons`, `notes` and more.
        text: The same for reading.
        methods: A paragraph that states what was done.

    Example:
        >>> import biomedpy
        >>> result = biomedpy.validate("patients.csv", label="died", model="died.model")
        >>> result.summary["n"], "DeLong" in result.methods
        (200, True)
    """

    def __init__(self, cohort: Cohort, inputs: Sequence[Path]) -> None:
        self._cohort, self._inputs, self.summary = cohort, inputs, summarise(cohort)
        notes = dict.fromkeys([*cohort.notes, *cautions(cohort, self.summary)])
        self.summary["notes"] = sorted(notes, key=lambda note: not note.startswith(DEPENDENT_ROWS))
        self.text, self.methods = validation_text.as_text(self.summary), methods(cohort, self.summary)

    def table(self, name: str = "performance") -> pd.DataFrame:
        """One of the tables that `save` writes.

        Args:
            name: `performance`, `calibration`, `net_benefit` or `characteristics`; and where they apply,
                `comparisons`, `sites`, `pooled`, `subgroups` or `outside_training`.

        Returns:
            The figures, unrounded. An interval is NAME_low and NAME_high.

        Example:
            >>> import biomedpy
            >>> result = biomedpy.validate("patients.csv", label="died", model="died.model", site="hospital")
            >>> result.table("sites")["site"].tolist()
            ['east', 'north', 'south', 'west']
        """
        if name == "characteristics":
            return self._cohort.characteristics()
        if name not in (tables := tables_of(self.summary)):
            raise InputError(f'This validation has no table "{name}". {suggest(name, [*tables, "characteristics"])}')
        return tables[name]

    def figure(self, name: str = "calibration") -> "Figure":
        """A new matplotlib Figure, which is yours to change and save. Your back end and style stay as they are.

        Args:
            name: `roc`, `calibration` or `decision`; `forest` with sites, and `subgroups` with those. The last two
                show the first model or class, `forest-2` the second, and so on. The others go on so after nine panels.

        Returns:
            The figure.

        Example:
            >>> import biomedpy
            >>> result = biomedpy.validate("patients.csv", label="died", model="died.model")
            >>> result.figure("calibration").axes[0].get_xlabel()
            'Predicted risk'
        """
        from biomedpy.report.plots.style import styled

        if name not in self._drawings:
            raise InputError(f'This validation has no figure "{name}". {suggest(name, self._drawings)}')
        with styled():
            return self._drawings[name]().figure

    def save(self, folder: PathLike, force: bool = False) -> Path:
        """Writes the page, the figures, the tables and the methods paragraph.

        Args:
            folder: Where. It is made if need be, and an earlier validation in it is replaced.
            force: Whether to replace other files of the same names, or edited ones. An input is never replaced.

        Returns:
            The page's path.

        Example:
            >>> import biomedpy
            >>> biomedpy.validate("patients.csv", label="died", model="died.model").save("paper").name
            'validation.html'
        """
        tables = tables_of(self.summary) | {"characteristics": self._cohort.characteristics()}
        source = Path(self._cohort.source).name  # the page may be shared, and its folders are nobody's business
        return write_folder(
            Path(folder), source, self.summary, self.methods, tables, self._drawings, self._inputs, force
        )

    @cached_property
    def _drawings(self) -> dict[str, Callable[[], "CaptionedFigure"]]:
        from biomedpy.report.validation.figures import drawings

        return drawings(self._cohort, self.summary)

    def __repr__(self) -> str:
        return validation_text.brief(self.summary)

    def _repr_html_(self) -> str:
        answer, tables = validation_text.answer(self.summary), validation_text.performance(self.summary)
        return fill("report/brief.html", answer=answer, tables=tables, notes=self.summary["notes"])


def _led_by(subject: str, cohort: Cohort, given: list[str]) -> Cohort:
    """A risk's column may have been `given` by its number, or in another letter case."""
    names = dict(zip(given, cohort.models, strict=True)) | {each.name: each for each in cohort.models}
    if (first := names.get(subject)) is None:
        raise InputError(f'`subject` is "{subject}", which is no `model` or `risk`. {suggest(subject, names)}')
    return replace(cohort, models=sorted(cohort.models, key=lambda each: each is not first))


def _check_kinds(table: Any, **columns: Any) -> None:
    if not isinstance(table, pd.DataFrame | str | os.PathLike):
        raise InputError(f"`table` is a DataFrame or a file's path, and not a {type(table).__name__}.")
    for name, given in columns.items():
        if isinstance(given, pd.Series | np.ndarray):
            raise InputError(f"`{name}` takes a column's name, not its values. Put them in the table, and name that.")


def _models(given: Any) -> dict[str, Model]:
    """By the caller's names, or by their files'."""
    if isinstance(given, Mapping):
        return {str(name): _loaded(each) for name, each in given.items()}
    listed = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    models = list(map(_loaded, listed))
    paths = [each._inputs[0] if type(each) is Model and each._inputs else None for each in models]
    names = [path.name if path else "model" for path in paths]
    for at, (path, each) in enumerate(zip(paths, listed, strict=True)):
        if path and paths.count(path) > 1:
            raise InputError(f"{path.name} is given twice as `model`. Give it once.")
        if path and [other and other.name for other in paths].count(path.name) > 1:
            names[at] = str(path if isinstance(each, Model) else each)
        elif not path and len(models) > 1:
            names[at] = f"model {at + 1}"
    return dict(zip(names, models, strict=True))


def _loaded(given: Any) -> Model:
    if isinstance(given, str | os.PathLike):
        return load_model(given)
    if not isinstance(given, Model):
        raise InputError(
            f"`model` is a model's file, or what `fit` or `load_model` returned, and not a {type(given).__name__}. "
            "One of our estimators can `save` such a file. For any other classifier, put its probabilities in a "
            "column, and name that with `risk`."
        )
    return given
