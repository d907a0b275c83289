"""Explore many classifiers for a biomedical table, and compare them soundly.

The names in `__all__` are the public interface. Every other module and name may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from biomedpy.errors import InputError, RunError
from biomedpy.version import __version__

if TYPE_CHECKING:
    from biomedpy import roc
    from biomedpy.estimators import EnsembleClassifier, NetworkClassifier
    from biomedpy.model.file import load_model
    from biomedpy.run import Run, explore, open_run

__all__ = [
    "EnsembleClassifier",
    "InputError",
    "NetworkClassifier",
    "Run",
    "RunError",
    "__version__",
    "explore",
    "load_model",
    "open_run",
    "roc",
]

# Imported at first use, so that `biomedpy --help` need not wait for pandas or numba.
_HOMES = {
    "Run": "run",
    "explore": "run",
    "open_run": "run",
    "load_model": "model.file",
    "EnsembleClassifier": "estimators",
    "NetworkClassifier": "estimators",
}


def __getattr__(name: str) -> Any:
    if name == "roc":
        return import_module("biomedpy.roc")
    if name in _HOMES:
        return getattr(import_module(f"biomedpy.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'biomedpy' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
