"""The public functions and classes. `biomedpy/__init__.py` lists them."""
