"""What an equation asks of a table beyond what an ensemble does, since people read its odds ratios."""

from biomedpy._utils.notes import Note, Remedy
from biomedpy.data.checks.dependence import MATCHED_SETS
from biomedpy.data.checks.trends import codes_taken_for_a_trend
from biomedpy.data.findings import column_refusal
from biomedpy.data.table import Table


def equation_refusals(table: Table) -> list[Note]:
    matched = [_matched_refusal(str(note.column)) for note in table.notes if note.code == MATCHED_SETS]
    return [*matched, *codes_taken_for_a_trend(table)]


def _matched_refusal(name: str) -> Note:
    finding = "it holds the sets of a matched study, and odds ratios that ignore the matching are biased."
    remedies = [
        Remedy("Use conditional logistic regression elsewhere, such as clogit in R or Stata."),
        Remedy("If the rows were not matched", {"trust": [name]}),
    ]
    return column_refusal("matched-odds-ratios", name, finding, remedies)
