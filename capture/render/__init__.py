"""Renders objects alone and scenes as a whole."""
