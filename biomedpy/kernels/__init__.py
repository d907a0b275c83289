"""Compiled code over bare arrays: the networks' training, and the metrics of any engine's scores."""
