__version__ = "0.1.0"

# Part of every trial's id. Raise it whenever a change to kernels, splits or preparation alters a result.
NUMERICS_VERSION = 1
