"""The release, and the version of its arithmetic."""

__version__ = "0.3.0"

# Part of every trial's id. Raise it when a change alters every result, as one to the splits would.
# An engine or a preparation has revisions of its own: see exploration/revisions.py.
NUMERICS_VERSION = 1
