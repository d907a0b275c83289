"""The tables of a run: which method is better, and by how much."""
