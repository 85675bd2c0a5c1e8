"""Checks of shadows: their edges, their place and their absence."""
