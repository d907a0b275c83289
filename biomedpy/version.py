"""The release, and the version of its arithmetic."""

__version__ = "0.3.0"

# Part of every trial's id. Raise it whenever a change to kernels, splits or preparation alters a result.
NUMERICS_VERSION = 1
