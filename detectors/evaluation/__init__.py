"""Measures the detectors for new views on injected defects (Nantes 2011, sections 4.6 and 5.4)."""

IS_LIBRARY = True
"""It declares no check, and is slow to load."""
