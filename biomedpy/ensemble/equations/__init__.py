"""The models that people can read: one linear fit to all rows, with its equation in the table's own units."""

from biomedpy.ensemble.equations.lasso import fit_lasso
from biomedpy.ensemble.equations.logistic import fit_logistic

EQUATIONS = {"logreg": fit_logistic, "lasso": fit_lasso}  # by `fit`'s `model`
