"""The checks against a baseline: layout, shape and colour."""
