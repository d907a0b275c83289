"""Statistics over arrays and held-out predictions."""
