"""Training a plan's trials, on this machine or on a Dask cluster.

`runner` takes a plan into a run, where `placement` says. `cluster` sends batches of trials to workers, on which
`worker` hands each split's recipes to `trials`.
"""
