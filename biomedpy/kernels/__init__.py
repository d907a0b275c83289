"""Compiled code over bare arrays. It knows nothing else of biomedpy."""
