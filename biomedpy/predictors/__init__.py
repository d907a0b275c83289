"""Trained models that outlive their training, in plain numpy. A new kind is a file here, and a line in KINDS."""

from biomedpy.predictors.base import Predictor
from biomedpy.predictors.network import Feedforward

KINDS: dict[str, type[Predictor]] = {"network": Feedforward}
