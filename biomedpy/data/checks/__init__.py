"""What makes a whole table misleading: dependent rows, leaks, and new cases unlike the training rows."""
