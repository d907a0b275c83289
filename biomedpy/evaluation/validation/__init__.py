"""The statistics of `validate`: from a table to a cohort, to typed results, and last to JSON and tables."""
