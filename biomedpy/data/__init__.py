"""From a user's file, a bundled set or a simulation to a table of numbers."""
