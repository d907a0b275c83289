"""What the commands that write or read a model share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from biomedpy.cli.console import say, show, show_json

if TYPE_CHECKING:
    from biomedpy.ensemble.assembly import Ensemble

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `fit` or `ensemble` wrote.")]
Out = Annotated[Path, typer.Option("--out", metavar="MODEL", help="The model's file. Its page is MODEL.html.")]
Sensitivity = Annotated[
    float | None,
    typer.Option("--sensitivity", metavar="X", help="Set the threshold for this, such as 0.9. Default: Youden's."),
]
Force = Annotated[
    bool, typer.Option("--force", help="Replace a file that is not an earlier result. An input is never replaced.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]


def _page(out: Path) -> Path:
    return out.with_name(f"{out.name}.html")


def check_destination(out: Path, inputs: Sequence[Path | None], force: bool) -> None:
    from biomedpy.model.file import is_model
    from biomedpy.outputs import check_output
    from biomedpy.report.model_page import is_model_page

    check_output(out, inputs, is_model, force)
    check_output(_page(out), inputs, is_model_page, force)


def deliver(ensemble: "Ensemble", out: Path, as_json: bool) -> None:
    from biomedpy.model.file import write_model
    from biomedpy.outputs import writing
    from biomedpy.report import model_text as summary
    from biomedpy.report.model_page import model_page

    with writing(_page(out)) as page, writing(out) as model:
        write_model(ensemble.classifier, model)
        page.write_text(model_page(ensemble), encoding="utf-8")
    if as_json:
        show_json(summary.as_json(ensemble) | {"model": str(out), "page": str(_page(out))})
    else:
        show(summary.as_text(ensemble))
    say(f"The model is {out}, and its page is {_page(out)}")
