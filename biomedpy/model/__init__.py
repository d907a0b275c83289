"""The saved model: its members, its file and its export."""
