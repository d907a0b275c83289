"""From many trials to one model: choosing its members, and judging that choice."""
