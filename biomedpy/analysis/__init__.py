"""Pairing, tables and tests."""
