"""Detectors for views that were never approved (Nantes 2011, sections 4.4 to 4.6 and chapter 5)."""

IS_LIBRARY = True
"""It declares no check, and is slow to load."""
