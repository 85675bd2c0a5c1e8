"""Meshes and points as arrays, and searches in them."""
