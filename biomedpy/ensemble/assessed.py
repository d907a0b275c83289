"""A model that was just built, with its estimate: all that `fit` and `ensemble` report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy._utils.notes import Note
from biomedpy.data.table import Table
from biomedpy.evaluation.assessment import Assessment, assess
from biomedpy.model.classifier import Classifier
from biomedpy.model.explanation import Equation
from biomedpy.outcomes.classes import Classes
from biomedpy.outcomes.predictions import Predictions
from biomedpy.resampling.designs import Design
from biomedpy.stats.calibration import Calibration, calibration


class ChosenConfiguration(NamedTuple):
    engine: str  # its label
    kind: str  # of its predictors
    settings: dict[str, str | int | float | None]  # those that vary; None for one that only other engines have
    weight: float  # a model's add up to 1
    auc: float  # of this configuration alone, on held-out rows


class ExternalValidation(NamedTuple):
    """On a test file."""

    assessment: Assessment
    calibrations: dict[str, Calibration]  # by class; of two, the positive one alone


@dataclass(frozen=True, eq=False)
class AssessedModel:
    name: str  # the dataset's
    classifier: Classifier
    assessment: Assessment  # on held-out rows
    design: Design  # which held them out,
    repeats: int  # and how often
    method: str  # how the estimate was made, with {} for what was chosen
    sensitivity: float | None  # what the threshold was to reach
    candidates: int  # how many configurations competed
    chosen: Sequence[ChosenConfiguration]
    importances: Floats | None  # for each feature, if the table was at hand
    run_notes: Sequence[Note]  # on which trials competed
    table_notes: Sequence[Note]  # on the table, and on the equation that was fitted to it
    external: ExternalValidation | None = None

    @property
    def equation(self) -> Equation | None:
        explanation = self.classifier.explanation
        return explanation if isinstance(explanation, Equation) else None

    @property
    def is_binary(self) -> bool:
        return len(self.classifier.classes) == 2

    @property
    def beats_chance(self) -> bool:
        lowest = self.assessment.auc.low
        return lowest is not None and lowest > 0.5

    def with_notes(self, notes: Sequence[Note]) -> "AssessedModel":
        """Further notes on the table. One that it has already is not repeated."""
        return replace(self, table_notes=list(dict.fromkeys([*self.table_notes, *notes])))

    def validated_on(self, test: Table) -> "AssessedModel":
        classes = self.classifier.classes
        probabilities = self.classifier.probabilities(test.values)
        predictions = Predictions(
            rows=np.arange(len(probabilities)),
            outcome=Classes(test.labels, classes),
            groups=test.groups,
            scores=probabilities,
            threshold=self.classifier.threshold,
        )
        scored_classes = classes[1:] if self.is_binary else classes
        calibrations = {
            name: calibration(predictions.truth[:, column], probabilities[:, column], test.groups)
            for column, name in enumerate(scored_classes)
        }
        return replace(self, external=ExternalValidation(assess([predictions], crossed=False), calibrations))
