"""Reads shadow settings, and renders shadows."""
