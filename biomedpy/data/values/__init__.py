"""How people write numbers, categories and columns' names."""
