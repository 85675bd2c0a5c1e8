"""Faults within one mesh."""
