"""A run's report: a module for each chapter, which `page.py` lists."""
