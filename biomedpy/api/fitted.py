"""A model that was just built, with its estimate and its page."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from biomedpy._utils.outputs import check_output, writing
from biomedpy.data.cells.cells import Source
from biomedpy.data.cells.reading import Reading
from biomedpy.ensemble.assembly import Ensemble, build_ensemble
from biomedpy.errors import InputError, suggest
from biomedpy.model.file import is_model, write_model
from biomedpy.model.model import Model
from biomedpy.report.model import text as model_text
from biomedpy.store.reader import StoredRun
from biomedpy.store.records import Provenance

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FittedModel(Model):
    """What `fit` and `Run.ensemble` return. It predicts as a loaded model does.

    Attributes:
        estimate: How it will do on new patients: what `biomedpy fit` prints as JSON.
        text: The same in words.

    Example:
        >>> import biomedpy
        >>> estimate = biomedpy.open_run("run").ensemble().estimate
        >>> estimate["auc_ci95"][0] < estimate["auc"] < estimate["auc_ci95"][1]
        True
    """

    def __init__(self, ensemble: Ensemble, inputs: Sequence[Any], origin: Provenance | None = None) -> None:
        super().__init__(ensemble.classifier, inputs)
        self._ensemble, self._origin = ensemble, origin
        self.estimate, self.text = model_text.as_json(ensemble), model_text.as_text(ensemble)

    def figure(self, name: str = "curves") -> "Figure":
        """One of the figures of the model's page.

        Args:
            name: `curves` (ROC and calibration) or `importances`; of an ensemble also `dependence`, of a linear model
                `odds_ratios`, and with a test file of two classes `calibration`.

        Returns:
            A new matplotlib figure. Your back end and style stay as they are.

        Example:
            >>> import biomedpy
            >>> biomedpy.open_run("run").ensemble().figure("importances").savefig("importances.pdf")
        """
        from biomedpy.report.model.figures import drawings
        from biomedpy.report.plots.style import styled

        if name not in (found := drawings(self._ensemble)):
            raise InputError(f"This model has no figure {name}. {suggest(name, found)}")
        with styled():
            return found[name]().figure

    def save(self, path: str | os.PathLike[str], force: bool = False) -> Path:
        """Writes the model, and its page beside it.

        Args:
            path: The model's file. The page has `.html` added.
            force: Whether to replace a file that is not an earlier model. An input is never replaced.

        Returns:
            The page's path.

        Example:
            >>> import biomedpy
            >>> biomedpy.open_run("run").ensemble().save("haber.model").name
            'haber.model.html'
        """
        from biomedpy.report.model.page import model_page

        page = _checked_page(path, self._inputs, force, self._origin)
        with writing(page) as partial_page:
            partial_page.write_text(model_page(self._ensemble), encoding="utf-8")
            with writing(Path(path)) as partial:
                write_model(self._classifier, partial)
        return page

    def _repr_html_(self) -> str:
        from biomedpy.report.model.page import model_brief

        return model_brief(self._ensemble)


def build_and_save(
    build: Callable[[], Ensemble], out: Any, inputs: Sequence[Any], force: bool, origin: Provenance | None = None
) -> FittedModel:
    """A bad `out` is refused before the work starts. `origin` is that of the run that it is built from."""
    if out is not None:
        _checked_page(out, inputs, force, origin)
    model = FittedModel(build(), inputs, origin)
    if out is not None:
        model.save(out, force)
    return model


def from_run(
    run: StoredRun, dataset: str | None, engine: str | None, sensitivity: float | None, table: Source | None,
    out: Any, force: bool,
) -> FittedModel:  # fmt: skip
    inputs = [table, *(run.folder / name for name in ("run.sqlite", "results.csv", "report.html"))]
    inputs += [file for record in run.provenance.datasets for file in record.files]
    return build_and_save(
        lambda: build_ensemble(run, dataset, sensitivity, table, engine), out, inputs, force, run.provenance
    )


def _checked_page(out: str | os.PathLike[str], inputs: Sequence[Any], force: bool, origin: Provenance | None) -> Path:
    from biomedpy.report.model.page import is_model_page

    for path, is_ours in (Path(out), is_model), (page := Path(f"{Path(out)}.html"), is_model_page):
        check_output(path, inputs, is_ours, force)
        if force and origin and path.is_file() and _was_explored(path, origin):
            raise InputError(f"{path}: writing it would overwrite an input of the run. Choose another name.")
    return page


def _was_explored(path: Path, origin: Provenance) -> bool:
    """By its content, since an old run keeps no paths, and a file may have moved."""
    with suppress(OSError):
        if (
            path.stat().st_size < 4 * len(origin.source) + 9
            and path.read_bytes().split() == origin.source.encode().split()
        ):
            return True
    for record in origin.datasets:
        names = [feature["name"] for feature in record.features]
        with suppress(InputError):
            if record.options:
                cells = Reading().like(record.options).read(path, names, {"sheet": record.options.get("sheet")})
                if all(cells.named(name) is not None for name in names):
                    return True
    return False
