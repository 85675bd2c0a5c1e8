"""Judges views that were never approved, with the learned detectors, and merges their scores."""
