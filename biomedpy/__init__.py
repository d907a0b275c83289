"""Explore many classifiers for a biomedical table, and compare them soundly."""

from biomedpy.errors import InputError
from biomedpy.version import __version__

__all__ = ["InputError", "__version__"]
