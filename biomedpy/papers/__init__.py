"""Each paper's tables, figures and sentences."""
