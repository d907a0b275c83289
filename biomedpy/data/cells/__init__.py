"""A table's cells under their column names, with the user's options applied."""
