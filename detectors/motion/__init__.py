"""Checks of things that move."""
