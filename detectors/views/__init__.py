"""Judges views that were never approved, with the learned detectors, and merges their scores."""

IS_LIBRARY = True
"""It declares no check, and is slow to load."""
