"""New cases as a cohort, against what a model remembers of its training rows."""
