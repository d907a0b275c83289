"""A model's page, which needs no other file and holds no row of patient data."""

from biomedpy._utils.text import counted
from biomedpy.data.table import DEPENDENT_ROWS
from biomedpy.ensemble.assembly import Ensemble
from biomedpy.report.model import explanation as explanation_text
from biomedpy.report.model import text as summary
from biomedpy.report.model.explanation import Rows
from biomedpy.report.model.figures import drawings
from biomedpy.report.plots.style import embedded, plain, render, styled
from biomedpy.report.templates import fill
from biomedpy.version import __version__

_SHOWN_COLUMNS = 500


def is_model_page(start: bytes) -> bool:
    return b'<meta name="generator" content="biomedpy model page">' in start


def model_page(ensemble: Ensemble) -> str:
    with styled(text_as_text=True):
        pictures = [draw() for draw in drawings(ensemble).values()]
        plots = {
            each.name: {"caption": each.caption, "image": embedded(render(each.figure, "svg"))} for each in pictures
        }
    equation = summary.equation_of(ensemble)
    return fill(
        "report/model/page.html",
        ensemble=ensemble,
        summary=summary,
        cautions=[*summary.cautions(ensemble), *(it for it in ensemble.warnings if not it.startswith(DEPENDENT_ROWS))],
        plots=plots,
        equation=equation and list(explanation_text.equation(equation.as_json())),
        members=_members(ensemble),
        columns=_columns(ensemble),
        version=__version__,
    )


def model_brief(ensemble: Ensemble) -> str:
    """For a notebook."""
    notes = [summary.rule(ensemble), summary.make_up(ensemble), *summary.cautions(ensemble)]
    tables = [{"rows": rows} for rows in summary.tables(ensemble)[:1]]
    return fill("report/brief.html", answer=summary.answer(ensemble), tables=tables, notes=notes)


def _members(ensemble: Ensemble) -> Rows:
    def spelled(value: object) -> str:
        return f"{value:g}".replace("nan", "") if isinstance(value, float) else "" if value is None else str(value)

    return [[*ensemble.chosen.columns[:-2], "Weight", "AUC alone"]] + [
        [*map(spelled, settings), f"{weight:.1%}", f"{area:.3f}"]
        for *settings, weight, area in ensemble.chosen.itertuples(index=False)
    ]


def _columns(ensemble: Ensemble) -> Rows:
    features = ensemble.classifier.features
    rows = [
        [each.name, "numbers" if each.levels is None else plain(", ".join(each.levels), 100)]
        for each in features[:_SHOWN_COLUMNS]
    ]
    more = len(features) - len(rows)
    return [["Column", "Values"], *rows, *[[f"and {counted(more, 'more column')}", ""]] * (more > 0)]
