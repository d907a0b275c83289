"""Whether intervals cover and tests keep their level, in seeded simulations through the public functions.

    python -m benchmarks.coverage_studies [NAME ...] [--studies N]

A name is a module's or a design's. Each module but the harness has `DESIGNS`: by its name, each design is a function
from the number of studies to rows of the table. A new module needs no entry anywhere.

The package is not called `coverage`, since numba imports whatever has that name beside a running script.
"""
