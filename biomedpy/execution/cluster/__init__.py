"""Dask: reaching workers or starting them as batch jobs, and feeding them trials."""
