"""Dask: clusters, batching, and what a worker runs."""
