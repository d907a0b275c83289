"""Ensembles, the saved model, scikit-learn estimators and export."""
