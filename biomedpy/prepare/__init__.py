"""From a table's values to an engine's inputs, fitted on training rows alone."""
