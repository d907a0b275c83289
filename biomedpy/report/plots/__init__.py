"""The look and the drawings that all figures share."""
