"""Shared types, point clouds and the baseline store. Private, and free of Blender."""
