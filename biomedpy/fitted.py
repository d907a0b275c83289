"""A model that was just built, with its estimate and its page."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from biomedpy.ensemble.assembly import Ensemble
from biomedpy.model.file import is_model, write_model
from biomedpy.model.model import Model
from biomedpy.outputs import check_output, writing
from biomedpy.report import model_text
from biomedpy.report.model_page import is_model_page, model_page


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

    def __init__(self, ensemble: Ensemble, inputs: Sequence[Any]) -> None:
        super().__init__(ensemble.classifier, inputs)
        self._ensemble, self.estimate, self.text = ensemble, model_text.as_json(ensemble), model_text.as_text(ensemble)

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
        page = _checked_page(path, self._inputs, force)
        with writing(page) as partial_page, writing(Path(path)) as partial:
            write_model(self._classifier, partial)
            partial_page.write_text(model_page(self._ensemble), encoding="utf-8")
        return page


def delivered(build: Callable[[], Ensemble], out: Any, inputs: Sequence[Any], force: bool) -> FittedModel:
    """A bad `out` is refused before the work starts."""
    if out is not None:
        _checked_page(out, inputs, force)
    model = FittedModel(build(), inputs)
    if out is not None:
        model.save(out, force)
    return model


def _checked_page(out: str | os.PathLike[str], inputs: Sequence[Any], force: bool) -> Path:
    check_output(Path(out), inputs, is_model, force)
    check_output(page := Path(f"{Path(out)}.html"), inputs, is_model_page, force)
    return page
