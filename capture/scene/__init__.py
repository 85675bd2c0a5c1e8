"""Reads the open scene into plain data."""
