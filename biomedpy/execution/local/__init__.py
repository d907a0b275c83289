"""This machine's threads and child processes."""
